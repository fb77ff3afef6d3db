"""What must hold for every family under every engine."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest

from stanrvm import RVMError, RVMWarning, compare, read_table
from tests.examples import CASES, COVERING_CASES, RESPONSE, covering, expected, quick, responses

NEW = responses(40, seed=1).query("abs(x1) < 1.7 and x2 < 6")


def test_predictions_keep_the_rows_and_do_not_depend_on_their_batch(each_fit):
    whole, order = expected(each_fit, NEW), np.random.default_rng(0).permutation(len(NEW))
    shuffled = NEW.iloc[order].set_axis([7] * len(NEW))
    shuffled.iloc[3, 0] = np.nan
    got = expected(each_fit, shuffled)
    np.testing.assert_allclose(got[3], expected(each_fit, shuffled[3:4])[0])
    np.testing.assert_allclose(np.delete(got, 3, 0), np.delete(whole[order], 3, 0))
    assert each_fit.predict(shuffled).notna().all()
    one = each_fit.predict_interval(NEW.iloc[[5]])
    pd.testing.assert_frame_equal(one, each_fit.predict_interval(NEW).iloc[[5]])
    assert (
        len(each_fit.predict(NEW.head(0))) == len(each_fit.predict_interval(NEW.head(0))) == 0
    )


def test_labels_probabilities_and_metrics_agree(each_fit):
    said, truth = each_fit.predict(NEW), NEW[RESPONSE[each_fit.family]]
    overall = each_fit.evaluate(NEW).overall
    if not each_fit.classes:
        assert overall.rmse == pytest.approx(np.sqrt(((said - truth) ** 2).mean()))
        return
    p = each_fit.predict_proba(NEW)
    np.testing.assert_allclose(p.sum(axis=1), 1)
    assert said.tolist() == p.idxmax(axis=1).tolist()
    assert overall.accuracy == pytest.approx((said == truth).mean())


def test_an_unseen_level_is_predicted_with_one_warning_or_on_request_refused(each_fit):
    with pytest.warns(RVMWarning, match=r"'region'.*'north'") as caught:
        assert each_fit.predict(NEW.assign(region="north")).notna().all()
    assert len(caught) == 1
    with pytest.raises(RVMError, match=r"'region'.*'north'"):
        each_fit.predict(NEW.assign(region="north"), new_levels="error")


def test_row_order_level_names_and_dtypes_change_nothing(each_fit, case):
    def altered(frame):
        names = {"east": "z", "south": "y", "west": "x"}
        return frame.assign(
            region=frame.region.map(names).astype("category"), x2=frame.x2.astype("Float64")
        )

    other = quick(*case, altered(responses().sample(frac=1, random_state=0)))
    first, second = expected(each_fit, NEW), expected(other, altered(NEW))
    assert np.abs(first - second).max() < (1e-6 if case[1] == "evidence" else 0.12) * np.ptp(
        first
    )


def test_units_change_nothing(each_fit, case):
    def altered(frame):
        return frame.assign(x1=frame.x1 * 1e-6, x2=frame.x2 + 1e9, cost=frame.cost * 1e6 + 1e9)

    first, second = (
        expected(each_fit, NEW),
        expected(quick(*case, altered(responses())), altered(NEW)),
    )
    second = (second - 1e9) / 1e6 if RESPONSE[case[0]] == "cost" else second
    assert np.abs(first - second).max() < (1e-3 if case[1] == "evidence" else 0.12) * np.ptp(
        first
    )


@pytest.mark.filterwarnings("ignore:13 of the 39 rows are exact copies")
@pytest.mark.usefixtures("few_folds")
def test_a_weight_is_a_repeat_and_a_seed_fixes_the_draws(case):
    data, counts = responses(40), np.arange(40) % 3
    weighted = quick(*case, data, weights=counts)
    repeated = quick(*case, data.loc[data.index.repeat(counts)])
    assert weighted.draws().equals(repeated.draws())
    pd.testing.assert_series_equal(weighted.evaluate().overall, repeated.evaluate().overall)


def own_elpd(fit):
    overall = fit.evaluate().overall
    return 90 * (-overall.log_loss if fit.classes else overall.log_predictive_density)


@pytest.mark.parametrize(("family", "engine"), COVERING_CASES)
def test_leave_one_out_is_near_the_folds(family, engine):
    fit = quick(family, engine)
    assert fit.loo().elpd == pytest.approx(own_elpd(fit), abs=15)


def test_every_part_of_a_fit_works_and_prints_nothing(each_fit, capfd):
    sparse = each_fit.sparsify(2)
    assert len(sparse.relevance_vectors) == 2
    ranking = compare(sparse=sparse, full=each_fit)
    assert ranking.elpd["full"] == pytest.approx(own_elpd(each_fit))
    assert ranking.elpd["sparse"] == pytest.approx(own_elpd(sparse))
    assert ranking.elpd_diff.tolist() == pytest.approx([0, -np.ptp(ranking.elpd)])
    assert each_fit.importance().index[0] == "x1"
    assert each_fit.sparsity_path(most=3).kl.is_monotonic_decreasing
    for fit in (each_fit, sparse):
        assert max(map(len, str(fit.summary()).splitlines())) <= 88
        assert ("R-hat" in str(fit.summary())) == (fit.diagnostics.settled is None)
    assert capfd.readouterr() == ("", "")


def test_exports_and_pickles_read_back_whole(each_fit, tmp_path):
    each_fit.to_csv(tmp_path / "draws.csv")
    pd.testing.assert_frame_equal(
        read_table(tmp_path / "draws.csv"), each_fit.draws(), check_exact=True
    )
    copy = pickle.loads(pickle.dumps(each_fit))
    np.testing.assert_array_equal(expected(copy, NEW), expected(each_fit, NEW))


DEGENERATE = {
    "three rows": lambda d: d.groupby("kind").head(1).assign(y=["fraud", "ok", "ok"]),
    "equal rows": lambda d: d.assign(x1=1.0, x2=2.0, region="east"),
    "twin columns": lambda d: d.assign(x2=d.x1),
    "separable": lambda d: d.assign(
        y=d.x1 > 0,
        kind=pd.cut(d.x1, [-9, 0, 1, 9], labels=[*"abc"]),
        cost=d.x1,
        calls=9 * (d.x1 > 0),
    ),
    "one rare row": lambda d: d.assign(
        y=d.index == 0,
        kind=["a", *["b", "c"] * 9, "b"],
        cost=1.5 * (d.index == 0),
        calls=1 * (d.index == 0),
    ),
    "no signal": lambda d: d.assign(x1=d.index % 2, x2=d.index % 2, region="east"),
    "wide": lambda d: d.head(8).join(
        pd.DataFrame(np.sin(np.outer(range(8), range(1, 30)))).add_prefix("v")
    ),
}


@pytest.mark.parametrize(("case", "kind"), covering(CASES, DEGENERATE), ids=str)
@pytest.mark.usefixtures("few_folds")
def test_degenerate_data_give_a_fit_or_a_refusal(case, kind):
    data = DEGENERATE[kind](responses(20))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RVMWarning)
        if kind == "equal rows":
            with pytest.raises(RVMError, match="same value"):
                quick(*case, data)
            return
        fit = quick(
            *case,
            data,
            ". - y - kind - cost - calls",
            basis="auto",
            draws=30,
            warmup=30,
            chains=1,
        )
        assert np.isfinite(expected(fit, data)).all()
        assert np.isfinite(expected(fit.sparsify(), data)).all()
        assert "Posterior" in str(fit.summary())


def test_a_timeout_is_a_clear_error(case):
    with pytest.raises(TimeoutError, match="timeout given in control") as caught:
        quick(*case, control={"timeout": 1e-3})
    assert isinstance(caught.value, RVMError)
