from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from stanrvm import RVMError
from stanrvm._families.gaussian import Gaussian
from stanrvm._families.poisson import Poisson
from stanrvm._fitting.response_scale import ResponseScale
from tests.examples import (
    encode,
    responses,
)


def test_only_a_response_with_a_scale_is_standardised_and_it_can_be_restored():
    rows = encode("cost ~ x1", responses()).rows
    scale = ResponseScale.of(rows, Gaussian(), centred=True)
    y = scale.standardised_rows(rows, Gaussian()).y
    np.testing.assert_allclose(y, stats.zscore(rows.y), atol=1e-7)
    np.testing.assert_allclose(scale.in_units(y), rows.y)
    assert ResponseScale.of(rows, Poisson(), centred=True) == ResponseScale()
    with pytest.raises(RVMError, match="Rescale it"):
        ResponseScale.of(replace(rows, y=1e-120 * rows.y), Gaussian(), centred=True)
