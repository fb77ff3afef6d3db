import numpy as np
import pandas as pd
import pytest

from stanrvm import rvm
from stanrvm._predictive.terms.departure import Departure
from tests.predictors import CALLS, inputs_of, predictor_of


def walk(seed):
    rng = np.random.default_rng(seed)
    y = np.cumsum(rng.normal(size=230)) + (0.3, 1, 3)[seed % 3] * rng.normal(size=230)
    return pd.DataFrame({"t": np.arange(230), "y": y})


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "engine"), [(25, "ep"), (18, "evidence")])
def test_few_vectors_that_leave_a_walk_at_the_wrong_slope_still_cover_it(seed, engine):
    """Without the term, each of these covers three steps in ten."""
    table = walk(seed)
    fit = rvm("y ~ t", table[:200], engine=engine, seed=seed)
    band = (fit.sparsify() if engine == "ep" else fit).predict_interval(table[200:])
    assert table.y[200:].between(band.lower, band.upper).mean() >= 0.8


def test_it_adds_nothing_among_the_data_and_grows_as_a_line_past_them():
    predictor, table = predictor_of("pruned"), CALLS["pruned"][1]
    term, end = predictor.term(Departure), table.x1.max()
    assert term.columns(inputs_of(predictor, table)).max() < 1e-12
    near, middle, far = (
        term.columns(inputs_of(predictor, table[:1].assign(x1=end + k))).sum()
        for k in (1, 2, 3)
    )
    assert far - middle == pytest.approx(middle - near)
    assert far > middle
