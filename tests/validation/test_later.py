import numpy as np
import pandas as pd

from stanrvm import rvm

FAST = {"seed": 1, "draws": 250}


def walk(seed, size=230):
    rng = np.random.default_rng(seed)
    y = np.cumsum(rng.normal(size=size)) + rng.normal(size=size)
    return pd.DataFrame({"day": pd.date_range("2021", periods=size), "y": y})


def test_with_a_date_the_summary_has_figures_for_later_rows(few_folds):
    summary = rvm("y ~ day", walk(1), engine="ep", **FAST).summary()
    assert summary.later.overall.rmse > 1.3 * summary.evaluation.overall.rmse
    assert "later" in str(summary).lower()
