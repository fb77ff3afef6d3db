import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss

from stanrvm import load, rvm
from stanrvm._predictive.terms.tempering import Tempering


@pytest.mark.parametrize(("overstated", "is_tempered"), [(1, False), (10, True)])
def test_only_a_spread_that_exceeds_the_errors_is_cut(overstated, is_tempered):
    rng = np.random.default_rng(0)
    mean = 4 * rng.normal(size=(400, 5))
    y = (mean + rng.normal(size=mean.shape) + rng.gumbel(size=mean.shape)).argmax(axis=1)
    found = Tempering.of(y, np.ones(400), mean, np.full(mean.shape, overstated**2))
    assert (found is not None and found.spread <= 0.35) == is_tempered


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_wide_table_is_predicted_about_as_well_as_by_ridge_regression_and_saves_small(
    tmp_path,
):
    rng, y = np.random.default_rng(1), np.arange(600) % 5
    x = 0.4 * rng.normal(size=(5, 150))[y] + rng.normal(size=(600, 150))
    table = pd.DataFrame(x).add_prefix("x").assign(y=[f"class {k}" for k in y])
    fit = rvm("y ~ .", table[:60], engine="ep", seed=1, draws=250)
    ridge = LogisticRegressionCV(scoring="neg_log_loss", max_iter=999).fit(x[:60], y[:60])
    p = fit.predict_proba(table[60:])
    assert log_loss(y[60:], p) < 1.1 * log_loss(y[60:], ridge.predict_proba(x[60:]))
    assert "Tempered" in str(fit)
    fit.save(path := tmp_path / "fit.rvm")
    assert path.stat().st_size < 8 * fit.draws().size / 2
    pd.testing.assert_frame_equal(load(path).predict_proba(table[60:]), p)
