"""Trials, overdispersed counts, amounts, grades and lifetimes, from the formula to the file."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, stats
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.tools.numdiff import approx_hess

from stanrvm import RVMError, compare, cross_validate, load, rvm
from stanrvm._api.cli import main
from tests.examples import VISITED, expected, visited, visits, with_studies

NEW_FAMILIES = ["binomial", "negative_binomial", "gamma", "ordinal", "weibull"]
DATA, NEW = visits(300, sd=0), visits(1_000, seed=1, sd=0).query("abs(x1) < 2.2 and x2 < 7")
pytestmark = pytest.mark.filterwarnings("ignore:Predicting far")


def by_likelihood(family, data):
    """Estimates and standard errors of the slopes, and then of what else `names` has."""
    x = np.c_[data.x1, data.arm == "treated"]
    if family == "ordinal":
        fit = OrderedModel(data.grade.to_numpy(), x, distr="logit").fit(method="bfgs", disp=0)
        return ["0|1"], fit.params[:3], fit.bse[:3]
    x = np.c_[x, np.ones(len(x))]
    if family == "binomial":
        fit = sm.GLM(np.c_[data.k, data.n - data.k], x, sm.families.Binomial()).fit()
        return ["Intercept"], fit.params, fit.bse

    def log_likelihood(p):
        mean = np.exp(x @ p[:3])
        if family == "gamma":
            return stats.gamma.logpdf(data.amount, p[3], scale=mean / p[3]).sum()
        if family == "negative_binomial":
            return stats.nbinom.logpmf(data["count"], p[3], p[3] / (p[3] + mean)).sum()
        life = stats.weibull_min(1 / p[3], scale=mean)
        return np.where(data.event, life.logpdf(data.time), life.logsf(data.time)).sum()

    bounds = [(-2, 2)] * 2 + [(0, 6)] + [(0.2, 20)]
    best = optimize.minimize(lambda p: -log_likelihood(p), [0, 0, 3, 1], bounds=bounds).x
    last = {"gamma": "shape", "negative_binomial": "theta", "weibull": "scale"}[family]
    errors = np.sqrt(np.diag(np.linalg.inv(-approx_hess(best, log_likelihood))))
    return ["Intercept", last], best, errors


@pytest.mark.parametrize(
    "options", [{}, {"engine": "nuts"}, {"engine": "nuts", "prior": "generic"}], ids=str
)
@pytest.mark.parametrize("family", NEW_FAMILIES)
def test_linear_terms_alone_give_the_maximum_likelihood_fit(family, options):
    fit = visited(family, "linear(x1 + arm)", DATA, **options)
    names, estimates, errors = by_likelihood(family, DATA)
    found = fit.coefficients().loc[["x1", "arm[treated]", *names]]
    assert fit.diagnostics.ok
    assert (np.abs(found["mean"] - estimates) < 0.3 * errors).all()
    np.testing.assert_allclose(found.sd, errors, 0.1)


def log_score(evaluation):
    overall = evaluation.overall
    return -overall.log_loss if "log_loss" in overall else overall.log_predictive_density


@pytest.mark.parametrize("engine", with_studies(["nuts", "evidence"], ["evidence"]))
@pytest.mark.parametrize(
    "family", with_studies(NEW_FAMILIES, ["negative_binomial", "gamma", "ordinal"])
)
@pytest.mark.slow
@pytest.mark.usefixtures("few_folds")
def test_the_kernel_beats_the_line_and_every_part_of_its_fit_works(family, engine, tmp_path):
    fit, line = (
        visited(family, t, DATA, engine=engine) for t in ("x1 + arm", "linear(x1 + arm)")
    )
    assert fit.diagnostics.ok
    assert fit.family == family
    assert compare(line=line, kernel=fit).index[0] == "kernel"
    sparse = fit.sparsify()
    full, few, straight = (each.evaluate(NEW) for each in (fit, sparse, line))
    assert log_score(full) > log_score(straight) + 0.015
    assert log_score(fit.evaluate()) == pytest.approx(log_score(full), abs=0.2)
    assert len(sparse.relevance_vectors) < 12
    assert log_score(few) > log_score(full) - 0.04
    if not fit.classes:
        most = 0.99 if family.endswith("binomial") else 0.94  # Whole numbers cover more.
        assert all(0.85 < each.overall.coverage < most for each in (full, few))
        assert fit.predict_interval(NEW).lower.min() >= 0
    assert max(map(len, str(fit.summary()).splitlines())) <= 88
    fit.save(tmp_path / "fit.rvm")
    copy = load(tmp_path / "fit.rvm")
    np.testing.assert_array_equal(expected(copy, NEW), expected(fit, NEW))
    assert copy.evaluate().overall.equals(fit.evaluate().overall)
    fit.to_html(tmp_path / "report.html")


@pytest.mark.parametrize("family", NEW_FAMILIES)
def test_a_weight_is_a_repeat(family):
    data, counts = visits(60), np.arange(60) % 3
    weighted = visited(family, "x1 + linear(arm)", data, weights=counts)
    repeated = visited(family, "x1 + linear(arm)", data.loc[data.index.repeat(counts)])
    np.testing.assert_allclose(expected(weighted, data), expected(repeated, data), 1e-4)


@pytest.mark.study
@pytest.mark.parametrize("family", NEW_FAMILIES)
def test_on_wide_noise_a_fit_claims_no_skill(family):
    data = visits(560, sd=0, curve=0).drop(columns="arm")
    data = data.join(
        pd.DataFrame(np.random.default_rng(0).normal(size=(560, 40))).add_prefix("v")
    )
    fit = visited(family, " + ".join(f"v{j}" for j in range(40)), data[:60], engine="nuts")
    constant = visited(family, "linear(x2)", data[:60])
    assert log_score(fit.evaluate(data[60:])) > log_score(constant.evaluate(data[60:])) - 0.1
    assert log_score(fit.evaluate()) < log_score(constant.evaluate()) + 0.1


def test_survival_is_the_share_of_simulated_lives_that_last():
    fit, times = visited("weibull", "x1", DATA), [0, 50, 200.5]
    found, lives = (
        fit.predict_survival(NEW[:9], times),
        fit.predict_draws(NEW[:9], "observation"),
    )
    assert found.columns.tolist() == times
    assert found.index.equals(NEW.index[:9])
    np.testing.assert_allclose(found, (lives[..., None] > times).mean(axis=(0, 1)), atol=0.03)
    with pytest.raises(RVMError, match="times must be numbers from 0"):
        fit.predict_survival(NEW, [-1])
    with pytest.raises(RVMError, match=r"Surv\(time, event\).*'gamma'"):
        visited("gamma", "linear(x1)").predict_survival(NEW, 1)


def test_an_event_is_coded_as_in_r_and_new_rows_are_read_as_training_was():
    fit = visited("weibull", "linear(x1)", DATA)
    for left, data in [
        ("Surv(time, event)", DATA.assign(event=DATA.event + 1)),
        ("Surv(time, event)", DATA.assign(event=DATA.event > 0)),
        (
            "Surv(event = event == 'dead', time = time)",
            DATA.assign(event=np.where(DATA.event, "dead", "alive")),
        ),
    ]:
        other, alive = (
            rvm(f"{left} ~ linear(x1)", data, family="weibull", engine="evidence", seed=1),
            DATA.event == 0,
        )
        assert other.draws().equals(fit.draws())
        assert log_score(other.evaluate(data[alive])) == log_score(fit.evaluate(DATA[alive]))


@pytest.mark.slow
def test_grades_keep_their_order_and_have_a_ranked_probability_score():
    order = ["poor", "fair", "good", "best"]
    words = DATA.assign(grade=np.array(order)[DATA.grade])
    numbers = visited("ordinal", "linear(x1)", DATA)
    levels = ", ".join(map(repr, order))
    written = rvm(
        f"ordered(grade, levels = c({levels})) ~ linear(x1)",
        words,
        family="ordinal",
        engine="evidence",
        seed=1,
    )
    typed = visited(
        "ordinal", "linear(x1)", words.assign(grade=pd.Categorical(words.grade, order, True))
    )
    for fit in (written, typed):
        assert list(fit.classes) == order
        assert fit.coefficients().index[-1] == "good|best"
        np.testing.assert_array_equal(fit.predict_proba(NEW), numbers.predict_proba(NEW))
    below = numbers.predict_proba(NEW).cumsum(axis=1).to_numpy()[:, :3]
    exact = ((below - (NEW.grade.to_numpy()[:, None] <= range(3))) ** 2).mean()
    found = numbers.evaluate(NEW)
    assert found.overall.ranked_probability_score == pytest.approx(exact)
    assert (
        found.confusion.sum(axis=1).tolist() == NEW.grade.value_counts().sort_index().tolist()
    )


@pytest.mark.slow
def test_grades_that_were_sampled_unequally_give_the_populations_shares():
    whole = visits(6_000, sd=0)
    sample, shares = whole.groupby("grade").head(200), whole.grade.value_counts(normalize=True)
    fit = visited("ordinal", "linear(x1 + arm)", sample, prevalence=shares)
    np.testing.assert_allclose(fit.predict_proba(whole).mean(), shares.sort_index(), atol=0.02)


def test_binomial_on_two_classes_is_one_trial_each():
    assert (
        rvm("sick ~ linear(x1)", DATA, family="binomial", engine="evidence").family
        == "bernoulli"
    )


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("count ~ x1", {"family": "gamma"}, r"needs numbers above 0, but 'count' has 0"),
        ("amount ~ x1", {"family": "negative_binomial"}, "needs whole numbers"),
        ("region ~ x1", {"family": "ordinal"}, "text, which has no order.*ordered"),
        ("ordered(region, levels = c('east', 'west')) ~ x1", {}, "leave out 'south'"),
        ("k / n ~ x1", {"family": "binomial"}, r"cbind\(k, n - k\)"),
        ("cbind(k, k - n) ~ x1", {}, "needs whole numbers from 0"),
        ("cbind(k, 0 * n) ~ x1", {}, "no trial at all"),
        ("cbind(0 * k, n) ~ x1", {}, "no success"),
        ("cbind(k, n - k) ~ x1", {"family": "poisson"}, "is for family='binomial'"),
        ("cbind(k, n - k) ~ k", {}, "'k' is the response"),
        ("Surv(time, grade) ~ x1", {}, "has the codes 0.0, 1.0, 2.0, 3.0"),
        ("Surv(time, arm) ~ x1", {}, "'arm' must hold numbers. Write arm == "),
        ("Surv(x1, event) ~ x2", {}, "needs times above 0"),
        ("Surv(time, 0 * event) ~ x1", {}, "is censored"),
        ("Surv(x2, time, event) ~ x1", {}, "Only right censoring"),
        ("Surv(time, event) ~ time", {}, "'time' is the response"),
        ("score ~ Surv(time, event)", {}, "only be the whole response"),
        ("Surv(time, event) ~ x1", {"engine": "gibbs"}, "cannot fit family='weibull'"),
        (
            "Surv(time, event) ~ x1",
            {"noise": 1},
            "A known noise= is for regression with a sigma",
        ),
    ],
)
def test_a_response_that_cannot_work_is_refused_by_name(formula, options, message):
    with pytest.raises(RVMError, match=message):
        rvm(formula, DATA, **options)


@pytest.mark.parametrize(
    ("left", "family", "advice"),
    [
        ("count", "auto", "counts. Try family='negative_binomial'"),
        ("amount", "auto", "positive amount. Try family='gamma'"),
        ("grade", "gaussian", "grades. Try family='ordinal'"),
        ("grade", "categorical", "grades. Try family='ordinal'"),
        ("5 * count", "poisson", "Poisson's. Try family='negative_binomial'"),
        ("k", "poisson", None),
        ("score", "auto", None),
        ("round(score)", "auto", None),
        ("region", "auto", None),
    ],
)
@pytest.mark.usefixtures("few_folds")
def test_the_summary_names_the_family_that_the_response_looks_like(left, family, advice):
    fit = rvm(f"{left} ~ linear(sin(2 * x1) + log(n))", DATA, family=family, engine="evidence")
    text = " ".join(str(fit.summary()).split())
    assert (advice in text) if advice else ("Try family" not in text)


@pytest.mark.parametrize("family", ["binomial", "ordinal", "weibull"])
def test_cross_validate_agrees_with_the_fits_own_figures(family):
    options = {"family": family, "engine": "evidence", "seed": 1}
    found = cross_validate(f"{VISITED[family]} ~ linear(x1 + arm)", DATA, **options).overall
    own = visited(family, "linear(x1 + arm)", DATA).evaluate().overall
    assert found.brier == pytest.approx(own.brier, rel=0.03)


@pytest.mark.usefixtures("few_folds")
def test_the_command_line_fits_lifetimes_and_predicts_survival(tmp_path, capsys):
    table, saved, out = (str(tmp_path / name) for name in ("lives.csv", "fit.rvm", "out.csv"))
    DATA.to_csv(table, index=False)
    formula = "Surv(time, event) ~ linear(x1) + (1 | clinic)"
    assert main(["fit", table, formula, "--engine", "evidence", "--save", saved]) == 0
    assert "concordance" in capsys.readouterr().out
    assert main(["predict", saved, table, "--times", "30", "90", "-o", out]) == 0
    np.testing.assert_allclose(
        pd.read_csv(out)["survival[90]"], load(saved).predict_survival(DATA, 90)[90]
    )
