"""A fit's own figures are those of new rows."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest

from stanrvm import Fit, Hierarchical, RVMWarning, compare, cross_validate, load, rvm
from stanrvm._api.fit import model_of
from stanrvm._cmdstan import build
from stanrvm._fitting.train import retrain
from stanrvm._support import parallel
from stanrvm._support.errors import StanError
from stanrvm._validation import refits
from stanrvm._validation.validation import validation
from tests.examples import claims, expected, logistic_rows, normal_features, quick, responses
from tests.kept import FOLDER

pytestmark = pytest.mark.slow


def noise(seed, rows=120, columns=30):
    return normal_features(np.random.default_rng(seed), rows, columns).assign(
        y=np.arange(rows) < rows / 6
    )


@pytest.fixture(scope="module")
def noise_fits():
    return [
        {
            engine: rvm("y ~ .", noise(seed), engine=engine, seed=1)
            for engine in ("nuts", "evidence")
        }
        for seed in range(3)
    ]


@pytest.mark.study
@pytest.mark.parametrize("engine", ["nuts", "evidence"])
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.filterwarnings("ignore:After . vectors? no training row adds")
def test_pure_noise_shows_no_skill(noise_fits, engine, sparse):
    fits = [each[engine].sparsify(2) if sparse else each[engine] for each in noise_fits]
    results = [fit.evaluate() for fit in fits]
    assert 0.35 < np.mean([each.overall.roc_auc for each in results]) < 0.6
    assert max(each.overall_intervals.lower.roc_auc for each in results) < 0.52
    constant = -np.log(1 / 6) / 6 - 5 * np.log(5 / 6) / 6
    assert np.mean([each.overall.log_loss for each in results]) > 0.98 * constant


@pytest.mark.study
def test_on_noise_no_column_size_or_engine_stands_out(noise_fits):
    fit = noise_fits[0]["nuts"]
    table = pd.concat([each["nuts"].importance() for each in noise_fits])
    assert ((table.lower > 0) | (table.upper < 0)).mean() <= 0.1
    path = fit.sparsity_path(most=4).log_loss
    assert path.min() > 0.97 * path[0]
    assert fit.sparsity_path(noise(0), most=4).log_loss[4] < 0.9 * path[0]
    for each in noise_fits:
        worse = compare(**each).iloc[1]
        assert -worse.elpd_diff < 2 * worse.se_diff


def test_loo_gives_the_folds_figure_where_it_would_flatter():
    fit = rvm("y ~ .", noise(0), seed=1)
    loo = fit.loo()
    assert loo.elpd == pytest.approx(-120 * fit.evaluate().overall.log_loss)
    assert "would flatter" in loo.caveat
    assert loo.pareto_k.isna().all()


@pytest.mark.study
@pytest.mark.parametrize("engine", ["nuts", "evidence"])
def test_a_regression_on_wide_noise_reports_the_noise(engine):
    rng = np.random.default_rng(0)
    table = normal_features(rng, 60, 100).assign(y=rng.normal(size=60))
    # sigma has a long tail towards 0 here, where some seeds and processors mix too slowly.
    with warnings.catch_warnings(record=True) as warned:
        warnings.filterwarnings("always", "The run is unhealthy", RVMWarning)
        fit = rvm("y ~ .", table, engine=engine, seed=1)
    assert len(warned) == (not fit.diagnostics.ok)
    assert fit.diagnostics.ok or engine == "nuts"
    own = fit.evaluate().overall
    assert own.rmse == pytest.approx(table.y.std(), rel=0.12)
    assert own.r2 < 0.1


@pytest.mark.parametrize(
    "family", ["bernoulli", "categorical", "gaussian", "student_t", "poisson"]
)
def test_expectation_propagation_predicts_as_the_sampler_does(family):
    fit = quick(family, "nuts", basis="auto", draws=1000, warmup=100)
    model, new = model_of(fit), responses(200, seed=1).query("abs(x1) < 1.7 and x2 < 6")
    approximate = Fit(retrain(model.spec, model.design))
    assert model_of(approximate).posterior.method == "Expectation propagation"
    sampled = expected(fit, new)
    assert np.abs(expected(approximate, new) - sampled).mean() < 0.02 * np.ptp(sampled)
    name = "log_loss" if fit.classes else "log_predictive_density"
    assert approximate.evaluate(new).overall[name] == pytest.approx(
        fit.evaluate(new).overall[name], abs=0.03
    )


def test_each_row_is_scored_by_a_fit_of_the_other_folds():
    data = claims(200).groupby("y").head(30)
    fit = rvm("y ~ x1 + x2", data, engine="evidence", event="fraud", seed=1)
    found = validation(model_of(fit))
    assert sorted(found.folds.position) == [*range(60)]
    for number in (0, 9):
        own = found.folds.fold == number
        held = data.iloc[found.folds.position[own]]
        again = rvm("y ~ x1 + x2", data.drop(held.index), engine="evidence", seed=1)
        np.testing.assert_allclose(
            found.scores.mean[own], again.predict_proba(held).fraud, atol=0.02
        )
    events = np.bincount(found.folds.fold, data.y.iloc[found.folds.position] == "fraud")
    assert events.tolist() == [3] * 10


def test_the_output_says_how_its_figures_were_obtained(fit, data):
    result = fit.evaluate()
    assert result.leave_one_out
    assert result.method.startswith("10-fold cross-validation, choosing the scaling, kernel")
    assert result.method in " ".join(str(fit.summary()).split())
    assert "projection" in fit.sparsify().evaluate().method
    assert "cross-validation" not in str(fit.evaluate(data)) + fit.evaluate(data).method


def test_it_is_run_once_on_any_cores_and_saved_with_the_fit(data, tmp_path, monkeypatch):
    fit, alone = (rvm("y ~ x1", data, engine="evidence", seed=seed) for seed in (1, 2))
    text = str(fit.evaluate())
    monkeypatch.setattr(parallel, "usable_cores", lambda: 1)
    assert str(alone.evaluate()) == text
    monkeypatch.setattr(refits, "retrain", pytest.fail)
    fit.save(tmp_path / "fit.rvm")
    for copy in (fit, load(tmp_path / "fit.rvm"), pickle.loads(pickle.dumps(fit))):
        assert str(copy.evaluate()) == text


def test_a_file_of_format_1_says_that_it_cannot_be_validated():
    fit = load(FOLDER / "1-bernoulli-nuts.rvm")
    assert "cannot be validated, because a file of format 1" in " ".join(
        str(fit.summary()).split()
    )
    for call in (fit.thresholds, fit.importance, fit.loo, fit.sparsity_path):
        with pytest.warns(RVMWarning, match="cannot be validated"):
            call()
    with pytest.warns(RVMWarning, match="cannot be validated"):
        compare(fit, fit.sparsify(1))


def test_a_table_that_a_fold_cannot_fit_says_so():
    table = pd.DataFrame({"x": np.arange(30) == 0, "y": np.arange(30) % 2})
    result = rvm("y ~ x", table, engine="evidence", seed=1).evaluate()
    assert "without one of its folds the rows cannot be fitted" in result.caveat


def test_leave_one_out_stands_in_for_the_population_when_stan_cannot_run(monkeypatch):
    options = {"prior": Hierarchical(mu_mean=-1), "prevalence": 0.02}
    validated, fit = (quick("bernoulli", "nuts", **options) for _ in range(2))
    wanted = validated.evaluate().overall.log_loss

    def refuse(*_):
        raise StanError("There is no CmdStan.")

    monkeypatch.setattr(build, "executable", refuse)
    result = fit.evaluate()
    assert "There is no CmdStan." in result.caveat
    assert result.overall.log_loss == pytest.approx(wanted, abs=0.02)


def test_separable_classes_get_a_loss_near_zero():
    table = logistic_rows(np.random.default_rng(0), 150).eval("marker = y * 1.0")
    own = rvm("y ~ .", table, engine="evidence", seed=1).evaluate().overall
    assert own.roc_auc == 1
    assert own.log_loss < 0.06


def test_a_class_of_one_row_is_scored_as_rare_and_not_as_impossible():
    table = responses(60).assign(kind=lambda d: d.kind.mask(d.index == 0, "odd"))
    result = quick("categorical", "evidence", table).evaluate()
    assert result.per_class.recall["odd"] == 0
    assert result.overall.log_loss < 1.2
    assert not result.caveat


@pytest.mark.study
def test_oversampled_copies_do_not_validate_each_other():
    table = noise(1, 100, 5)
    copied = pd.concat([table, *[table[table.y]] * 4], ignore_index=True)
    fit = rvm("y ~ .", copied, seed=1)
    assert fit.evaluate(copied).overall.roc_auc > 0.85
    for own in (fit.evaluate(), cross_validate("y ~ .", copied, seed=1)):
        assert own.overall.roc_auc < 0.65
        assert np.ptp(own.overall_intervals.loc["roc_auc"]) > 0.25


@pytest.mark.filterwarnings("ignore:The weights")
@pytest.mark.parametrize("weight", [1 / 90, 3, 5000])
def test_no_weight_breaks_it(weight):
    fit = rvm("y ~ x1 + x2", claims(), engine="evidence", weights=np.full(90, weight), seed=1)
    own, new = fit.evaluate(), fit.evaluate(claims(2000, seed=1)).overall
    lower, upper = own.overall_intervals.loc["log_loss"]
    assert 0.7 * lower < new.log_loss < 1.4 * upper


def test_a_table_of_counts_is_validated_as_its_observations_are():
    share = np.array([0.1, 0.3, 0.6, 0.9])
    counts = pd.DataFrame({"g": [*"abcd"] * 2, "y": [1] * 4 + [0] * 4})
    counts["n"] = np.round(500 * np.r_[share, 1 - share])
    own = rvm("y ~ g", counts, weights="n", engine="evidence", seed=1).evaluate()
    entropy = -(share * np.log(share) + (1 - share) * np.log1p(-share)).mean()
    assert entropy < own.overall.log_loss < entropy + 0.01
    assert own.confusion.to_numpy().sum() == 2000
    assert np.ptp(own.overall_intervals.loc["log_loss"]) < 0.08
