import numpy as np
import pandas as pd
import pytest

from stanrvm import rvm
from stanrvm._io.saved.retired import Continuation
from stanrvm._model.rows import Rows
from stanrvm._predictive.terms.diffusion import Diffusion
from tests.predictors import EP, awkward_rows, inputs_of, predictor_of


def test_it_is_nothing_within_the_data_and_widens_beyond_them_without_moving_the_mean():
    predictor = predictor_of("counts")
    term, rows = predictor.term(Diffusion), inputs_of(predictor, awkward_rows("counts"))
    added = term.columns(rows) @ term.weights[..., 0]
    assert not added[:4].any()
    assert (added[4:6].std(axis=1) > 0.01).all()
    np.testing.assert_allclose(added.mean(axis=1), 0, atol=1e-12)


def test_past_a_walk_the_variance_grows_with_the_distance_at_the_walks_own_rate():
    """Over the first steps, before any spline's cube has come to count."""
    rates = []
    for seed in range(4):
        walk = np.random.default_rng(seed).normal(0, 2, 200).cumsum()
        table = pd.DataFrame({"t": np.arange(200), "y": walk})
        fit = rvm("y ~ t", table, family="gaussian", **EP | {"draws": 500})
        near, far = fit.predict_draws({"t": [200, 204]}).var(axis=(0, 1))
        rates.append((far - near) / 4)
    assert np.mean(rates) == pytest.approx(2**2, rel=0.25)


def test_a_released_fits_curve_still_straightens_only_from_eight_sds():
    ends = np.array([-1.0]), np.array([1.0])
    parts = np.array([0]), *ends, np.array([1.5]), np.array([-1]), np.zeros((1, 2, 1))
    term = Continuation(lambda x: x, *parts, np.arange(0), np.empty(0), np.empty(0))
    rows = Rows.of(np.array([[8.0], [11.0]]), np.zeros(2), np.ones(2))
    np.testing.assert_allclose(term.columns(rows)[:, 0], [7**1.5, 10 * 8**0.5])
