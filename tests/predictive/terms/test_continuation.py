import numpy as np
import pandas as pd

from stanrvm import rvm
from stanrvm._api.fit import model_of
from stanrvm._predictive.terms.continuation import Continuation
from tests.predictors import EP, awkward_rows, inputs_of, predictor_of


def test_it_is_nothing_within_the_data_and_widens_beyond_them_without_moving_the_mean():
    predictor = predictor_of("counts")
    term, rows = predictor.term(Continuation), inputs_of(predictor, awkward_rows("counts"))
    added = term.columns(rows) @ term.weights[..., 0]
    assert not added[:4].any()
    assert (added[4:6].std(axis=1) > 0.01).all()
    np.testing.assert_allclose(added.mean(axis=1), 0, atol=1e-12)


def test_fewer_draws_keep_a_forecasts_mean():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"day": pd.date_range("2021", periods=80)})
    fit = rvm("y ~ day", table.assign(y=rng.normal(size=80).cumsum()), **EP)
    term = model_of(fit).predictor.term(Continuation)
    mean = term.weights.mean(axis=1)
    assert np.abs(mean).max() > 0.01
    for fewer in (term.on_draws(slice(None, None, 7)), term.at_posterior_mean()):
        np.testing.assert_allclose(fewer.weights.mean(axis=1), mean, atol=1e-12)
