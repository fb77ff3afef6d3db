import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from tests.examples import claims, fitted_probability


def test_the_path_names_each_vector_and_its_loss(fit, data):
    new = claims(300, seed=1)
    path = fit.sparsity_path(new, most=12)
    assert [*path.index] == [*range(13)]
    assert path.kl.is_monotonic_decreasing
    base_rate = np.full(300, fitted_probability(fit).mean())
    assert path.log_loss[0] == pytest.approx(log_loss(new.y == "fraud", base_rate), abs=1e-4)
    vectors = fit.sparsify().relevance_vectors
    assert len(vectors) == (path.explained >= 0.95).idxmax()
    assert set(vectors.index) == set(path.rows[len(vectors)])
    pd.testing.assert_frame_equal(vectors[data.columns], data.loc[vectors.index])
