import numpy as np
import pytest

from tests.predictors import CALLS, predictor_of


def test_the_shift_is_the_difference_of_the_two_log_odds():
    share = (CALLS["rare"][1].y == "fraud").mean()
    wanted = np.log(0.02 / 0.98) - np.log(share / (1 - share))
    assert predictor_of("rare").population_shift == pytest.approx([wanted])
    assert predictor_of("counts").population_shift == 0
