import numpy as np
import pytest

from stanrvm import RVMError, compare, rvm
from tests.examples import (
    claims,
    trial,
)

EP = {"engine": "ep", "seed": 1, "draws": 100}


def test_each_subgroups_metrics_are_those_of_its_rows_alone():
    fit, new = rvm("y ~ .", trial(150), **EP), trial(seed=1)
    found = fit.evaluate(new, by="sex")
    for sex, rows in new.groupby("sex"):
        rmse = np.sqrt(np.mean((fit.predict(rows) - rows.y) ** 2))
        assert found.by_group.loc[sex, ["rows", "rmse"]].tolist() == pytest.approx(
            [len(rows), rmse]
        )
    assert "Each subgroup" in str(found)
    own = fit.evaluate(by="sex").by_group
    assert own.rows.sum() == 150
    assert own.rmse["m"] > 1.4 * own.rmse["f"]


def test_a_subgroup_with_one_class_has_no_auc():
    table = claims(200)
    fit = rvm("y ~ x1", table, **EP)
    found = fit.evaluate(table.assign(site=table.y == "ok"), by="site").by_group
    assert found.roc_auc.isna().all()
    assert found.log_loss.notna().all()


def test_fits_are_compared_on_new_rows_with_a_paired_error():
    table, new = claims(200), claims(300, seed=1)
    fits = {name: rvm(f"y ~ {name}", table, **EP) for name in ("x2", "x1")}
    logs = {
        n: np.log(f.predict_proba(new).to_numpy()[range(300), 1 * (new.y == "ok")])
        for n, f in fits.items()
    }
    found, gaps = compare(fits, data=new), logs["x2"] - logs["x1"]
    assert found.index.tolist() == ["x1", "x2"]
    assert found.loc["x2", ["elpd_diff", "se_diff"]].tolist() == pytest.approx(
        [gaps.sum(), gaps.std() * 300**0.5]
    )
    with pytest.raises(RVMError, match="data= is the rows to compare on"):
        compare(data=fits["x1"], other=fits["x2"])
