"""prevalence= and sampling_weights=."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, log_loss

from stanrvm import RVMError, compare, cross_validate, rvm
from stanrvm._api.cli import main
from tests.examples import logistic_rows, quick, responses

pytestmark = pytest.mark.slow

POPULATION = logistic_rows(np.random.default_rng(0), 20_000, -4.5)
RATE = POPULATION.y.mean()
CASE_CONTROL = POPULATION.groupby("y").sample(120, random_state=0)
NEW = POPULATION[:5_000]


def fitted(data=CASE_CONTROL, **options):
    return rvm("y ~ .", data, **{"engine": "evidence", "seed": 1, "draws": 200} | options)


@pytest.mark.study
@pytest.mark.parametrize("engine", ["evidence", "nuts"])
def test_prevalence_gives_the_populations_probabilities_and_metrics(engine):
    fit = fitted(prevalence=RATE, engine=engine, draws=None)
    for each in (fit, fit.sparsify(), pickle.loads(pickle.dumps(fit))):
        p, own = each.predict_proba(NEW)[1], each.evaluate()
        assert p.mean() == pytest.approx(RATE, rel=0.25)
        ends = own.overall_intervals
        assert ends.lower.log_loss < log_loss(NEW.y, p) < ends.upper.log_loss
        precision = average_precision_score(NEW.y, p)
        assert ends.lower.average_precision < precision < ends.upper.average_precision
        assert own.per_class.support[1] == pytest.approx(240 * RATE)
    assert "prevalence of 1 0.0" in str(fit)
    assert fit.predict(NEW, "balanced").equals(fit.predict(NEW, RATE))


def test_only_the_intercept_moves_and_recall_is_no_more_certain():
    plain, shifted = fitted(), fitted(prevalence=0.01)
    gap = shifted.predict_draws(NEW[:9], "link") - plain.predict_draws(NEW[:9], "link")
    np.testing.assert_allclose(gap, np.log(0.01 / 0.99))
    before, after = (f.evaluate(decision="balanced").per_class for f in (plain, shifted))
    for name in ("recall", "recall_lower", "recall_upper"):
        np.testing.assert_allclose(before[name], after[name], atol=0.04)


def test_new_rows_are_weighted_to_the_prevalence():
    fit, new = fitted(prevalence=0.02), POPULATION.groupby("y").sample(200, random_state=1)
    p, weight = fit.predict_proba(new)[1], np.where(new.y, 0.02, 0.98)
    assert fit.evaluate(new).overall.log_loss == pytest.approx(
        log_loss(new.y, p, sample_weight=weight)
    )


@pytest.mark.study
@pytest.mark.parametrize("scale", [1e-6, 1, 1e9])
def test_sampling_weights_by_class_are_a_prevalence_at_any_scale(scale):
    weights = scale * np.where(CASE_CONTROL.y, RATE, 1 - RATE)
    first, second = fitted(sampling_weights=weights), fitted(prevalence=RATE)
    np.testing.assert_allclose(
        first.predict_proba(NEW[:50]), second.predict_proba(NEW[:50]), 1e-6
    )
    one, other = first.evaluate(), second.evaluate()
    pd.testing.assert_frame_equal(one.overall_intervals, other.overall_intervals, atol=1e-6)
    assert compare(first, second).elpd_diff.min() == pytest.approx(0, abs=1e-6)


def test_sampling_weights_correct_a_biased_sample_and_add_no_certainty():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=3000), "noise": rng.normal(size=3000)})
    table = table.assign(y=table.x + table.noise, w=np.where(table.noise > 0, 500, 2000))
    sample = table[rng.random(3000) < 150 / table.w].drop(columns="noise")
    middle, effective = pd.DataFrame({"x": [0]}), sample.w.sum() ** 2 / (sample.w**2).sum()
    assert fitted(sample.drop(columns="w")).predict(middle)[0] > 0.35
    fit = fitted(sample, sampling_weights="w")
    draws = fit.predict_draws(middle)
    weighted = np.polyfit(sample.x, sample.y, 1, w=np.sqrt(sample.w))[1]
    assert draws.mean() == pytest.approx(weighted, abs=0.1)
    assert draws.std() == pytest.approx(effective**-0.5, rel=0.3)
    assert f"worth {effective:.0f}" in str(fit)
    errors = fit.predict(sample) - sample.y
    assert fit.evaluate(sample).overall.rmse == pytest.approx(
        np.average(errors**2, weights=sample.w) ** 0.5
    )


@pytest.mark.parametrize("family", ["categorical", "one_vs_all"])
def test_many_classes_take_a_dict_in_which_one_may_be_left_out(family):
    table = responses(3000, seed=3).query("abs(x1) < 2.5 and x2 < 8")
    table = table[(table.kind == "low") | (table.index % 5 == 0)]
    shares = table.kind.value_counts(normalize=True)
    sample = table.groupby("kind").sample(100, random_state=0)
    fit = quick(family, "evidence", sample, prevalence=shares[["high", "mid"]].to_dict())
    np.testing.assert_allclose(fit.predict_proba(table).mean()[shares.index], shares, atol=0.06)


def test_cross_validation_and_the_command_line_take_them(tmp_path, capsys):
    table = CASE_CONTROL.assign(w=np.where(CASE_CONTROL.y, RATE, 1 - RATE))
    options = {"engine": "evidence", "seed": 1, "draws": 100}
    first = cross_validate("y ~ .", table, sampling_weights="w", **options)
    second = cross_validate("y ~ .", CASE_CONTROL, prevalence=RATE, **options)
    pd.testing.assert_series_equal(first.overall, second.overall, rtol=1e-4)
    assert first.overall.log_loss == pytest.approx(
        fitted(prevalence=RATE).evaluate().overall.log_loss, abs=0.02
    )
    table.to_csv(path := tmp_path / "sample.csv", index=False)
    main(
        [
            "fit",
            str(path),
            "y ~ .",
            "--engine=evidence",
            "--sampling-weights=w",
            "--prevalence=0.2",
        ]
    )
    assert "prevalence of 1 0.2" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x1", {"prevalence": 5}, "prevalence must be"),
        ("y ~ x1", {"prevalence": {"fraudd": 0.1}}, "names 'fraudd', but the classes of 'y'"),
        ("y ~ x1", {"prevalence": {"fraud": 0.1, "ok": 0.5}}, "add up to 0.6, not 1"),
        ("kind ~ x1", {"prevalence": 0.1}, "must be a dict"),
        ("kind ~ x1", {"prevalence": {"low": 0.5}}, "needs a share for each of"),
        ("kind ~ x1", {"prevalence": {"low": 0.5, "mid": 0.5}}, "leaves nothing for 'high'"),
        ("cost ~ x1", {"prevalence": 0.1}, "'cost' is numeric"),
        ("y ~ x1", {"weights": "calls", "sampling_weights": "x2"}, "not both"),
        ("y ~ x2", {"sampling_weights": "x1"}, "sampling_weights column 'x1' has a negative"),
    ],
)
def test_a_bad_design_is_refused(formula, options, message):
    with pytest.raises(RVMError, match=message):
        rvm(formula, responses(), **options)


def test_weights_that_are_not_whole_numbers_are_relative():
    table = responses().assign(w=lambda d: d.x2 / d.x2.sum())
    first, second = (
        rvm("cost ~ x1", table, engine="ep", seed=1, **{name: "w"}).predict(table)
        for name in ("weights", "sampling_weights")
    )
    pd.testing.assert_series_equal(first, second)
