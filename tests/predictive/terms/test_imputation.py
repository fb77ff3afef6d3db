import numpy as np
import pandas as pd
import pytest

from stanrvm import RVMWarning, rvm
from tests.examples import (
    normal_features,
)


def linear(rows, seed):
    rng = np.random.default_rng(seed)
    table = normal_features(rng, rows, 3)
    return table.assign(y=2 * table.x0 + table.x1**2 + 0.5 * rng.normal(size=rows))


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["evidence", "nuts"])
def test_a_missing_value_in_a_column_that_had_none_widens_the_interval_by_that_columns_effect(
    engine,
):
    train = linear(300, 0)
    fit = rvm("y ~ .", train, missing="keep", engine=engine, seed=1)
    new = linear(2_000, 1).query("abs(x0) < 2.5 and abs(x1) < 2.5 and abs(x2) < 2.5")
    with pytest.warns(RVMWarning, match="far from"):
        whole = fit.predict_interval(pd.concat([new, new.head(1) + 30]))[:-1]
    for name, sd, effect in (("x0", 2, "2 * x0"), ("x1", 2**0.5, "x1**2"), ("x2", 0, "0 * x2")):
        ends = fit.predict_interval(new.assign(**{name: np.nan}))
        width = (ends.upper - ends.lower).mean()
        unknown = new.eval(f"{effect} + y - 2 * x0 - x1**2")
        assert width == pytest.approx(np.ptp(unknown.quantile([0.05, 0.95])), rel=0.15)
        assert width > (1 + sd / 2) * 0.99 * (whole.upper - whole.lower).mean()
        assert new.y.between(ends.lower, ends.upper).mean() == pytest.approx(0.9, abs=0.05)
        shift = new.eval(effect).mean() - train.eval(effect).mean()
        assert (new.y - ends["mean"]).mean() == pytest.approx(shift, abs=0.15)
        np.testing.assert_allclose(fit.predict(new.assign(**{name: np.nan})), ends["mean"])
