"""linear() terms: their columns, their coefficients, and what they keep from the kernel."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from stanrvm import RVMError, RVMWarning, load, plots, rvm
from stanrvm._basis.confounding import NuisanceColumns
from tests.examples import encode, normal_features, visited, visits

DATA = visits(300, sd=0)


@pytest.mark.parametrize(
    "terms",
    ["x1 + region", "arm * region", "x1 * arm + log(x2)", "region + region:x1", "region / arm"],
)
def test_coefficients_are_least_squares_under_treatment_contrasts(terms):
    found = visited("gaussian", f"linear({terms})", DATA).coefficients().drop("sigma")
    exact = smf.ols(f"score ~ {terms}".replace("log", "np.log"), DATA).fit()
    names = [name.replace("[T.", "[").replace("np.", "") for name in exact.params.index]
    assert sorted(found.index) == sorted(names)
    np.testing.assert_allclose(
        (found["mean"][names] - exact.params.to_numpy()) / exact.bse.to_numpy(), 0, atol=0.05
    )
    np.testing.assert_allclose(found.sd[names], exact.bse, 0.08)


def test_coefficients_follow_the_users_units():
    plain = visited("gaussian", "linear(x1)", DATA).coefficients()["mean"]
    moved = DATA.assign(x1=1e-8 * DATA.x1 + 1e-6, score=1e5 * DATA.score)
    found = visited("gaussian", "linear(x1)", moved).coefficients()["mean"]
    assert found.x1 == pytest.approx(1e13 * plain.x1, rel=1e-5)
    assert found.Intercept == pytest.approx(1e5 * plain.Intercept - 1e-6 * found.x1, rel=1e-5)


@pytest.mark.parametrize("engine", ["evidence", "nuts", "gibbs"])
def test_each_engine_gives_logistic_regression(engine):
    fit, exact = (
        visited("bernoulli", "linear(x1 + arm)", DATA, engine=engine),
        smf.logit("sick ~ x1 + arm", DATA).fit(disp=0),
    )
    found = fit.coefficients().loc[["Intercept", "arm[treated]", "x1"]]
    np.testing.assert_allclose(found["mean"], exact.params, atol=0.04)
    np.testing.assert_allclose(found.sd, exact.bse, 0.08)
    assert list(fit.draws()) == ["chain", "draw", "Intercept", "x1", "arm[treated]", "w[0]"]
    assert str(fit).startswith("Bayesian generalised linear model")
    assert fit.relevance_vectors.empty
    assert fit.sparsify() is fit
    with pytest.raises(RVMError, match="has none"):
        fit.sparsify(2)


def test_many_classes_have_contrasts_with_the_first():
    found = rvm(
        "grade ~ linear(x1)", DATA, family="categorical", engine="evidence"
    ).coefficients()
    exact = smf.mnlogit("grade ~ x1", DATA).fit(disp=0).params
    np.testing.assert_allclose(found["mean"], exact.to_numpy().ravel(), atol=0.02)
    assert found.index[-1] == "x1 (3 vs 0)"


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["evidence", "nuts"])
@pytest.mark.usefixtures("few_folds")
def test_the_kernel_removes_confounding_and_sparsify_leaves_the_coefficient(engine):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=400)})
    data["treated"] = rng.logistic(size=400) < data.x**2 - 1
    data["y"] = data.x**2 + 0.5 * data.treated + rng.normal(0, 0.5, 400)
    line, fit = (
        rvm(f, data, engine=engine, seed=1)
        for f in ("y ~ linear(.)", "y ~ linear(treated) + .")
    )
    assert line.coefficients().lower.treated > 1
    assert fit.coefficients().lower.treated < 0.5 < fit.coefficients().upper.treated < 0.7
    assert fit.summary().kernel.index.tolist() == ["x"]
    assert fit.sparsify(1).draws().treated.equals(fit.draws().treated)
    assert "treated" in str(fit.summary())
    if engine == "nuts":
        assert plots.prior_posterior(fit, "treated").get_xlabel() == "treated"


def test_a_dot_leaves_out_what_the_other_parts_of_the_formula_use():
    data = DATA[["score", "x1", "x2", "arm", "clinic"]]
    for terms, names, roles in [
        (". + linear(arm) + (1 | clinic)", ("x1", "x2", "arm"), [0, 0, 3, 1]),
        ("linear(.) + x2 - clinic", ("x2", "x1", "arm"), [0, 1, 3, 1]),
    ]:
        layout = encode(f"score ~ {terms}", data).encoder.layout
        assert (layout.terms, layout.role.tolist()) == (names, roles)


@pytest.mark.filterwarnings("ignore:Some levels were not in training")
def test_a_new_level_or_a_missing_value_is_among_the_known_values_with_a_wider_interval():
    data = DATA.assign(score=DATA.score + 30 * (DATA.region == "east"))
    fit = visited("gaussian", "linear(region + x1)", data, new_levels="neutral", missing="keep")
    new = pd.DataFrame({"region": ["east", "south", "west", "north", None], "x1": 0.0})
    found = fit.predict_interval(new, of="mean")
    shares = data.region.value_counts(normalize=True).sort_index()
    np.testing.assert_allclose(
        found["mean"][3:], shares.to_numpy() @ found["mean"][:3], atol=0.1
    )
    assert (found.upper - found.lower)[3:].min() > 25


def test_one_outlier_does_not_narrow_the_prior():
    data = DATA.assign(x1=DATA.x1.mask(DATA.index == DATA.sick.idxmax(), 1e6))
    with pytest.warns(RVMWarning, match=r"'x1' has 1000000 .* [\d.]+\. If it is a slip"):
        found = visited("bernoulli", "linear(x1)", data).coefficients()["mean"].x1
    assert found == pytest.approx(smf.logit("sick ~ x1", DATA).fit(disp=0).params.x1, abs=0.05)


def test_a_column_that_repeats_others_is_named():
    with pytest.warns(RVMWarning, match=r"'I\(x1 \+ x2\)' can be made exactly"):
        visited("gaussian", "linear(x1 + x2 + I(x1 + x2))", DATA)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_column_may_have_a_parameters_name():
    fit = visited(
        "gaussian", "linear(sigma + chain)", DATA.assign(sigma=DATA.x1, chain=DATA.x2)
    )
    assert fit.coefficients().index.tolist() == ["Intercept", "sigma_", "chain_", "sigma"]
    assert fit.draws().columns.is_unique
    assert fit.to_arviz().posterior["sigma_"].mean() == pytest.approx(fit.draws().sigma_.mean())


@pytest.mark.parametrize(
    ("terms", "options", "message"),
    [
        ("x1 + linear(x1)", {}, "'x1' is both inside linear"),
        ("x1 * linear(arm)", {}, r"each linear\(\) must be a term of its own"),
        ("log(linear(x1))", {}, "not inside another"),
        ("linear()", {}, "needs a term"),
        ("linear(0 + arm)", {}, "removes the intercept"),
        ("x1 + linear(arm)", {"basis": "raw"}, "basis='raw'"),
    ],
)
def test_a_misplaced_linear_term_is_refused(terms, options, message):
    with pytest.raises(RVMError, match=message):
        visited("gaussian", terms, DATA, **options)


def confounded():
    rng = np.random.default_rng(0)
    data = normal_features(rng, 150, 25)
    confounding = data.sum(axis=1) / 5
    data = data.assign(dose=confounding + rng.normal(0, 0.4, 150))
    # The noise is orthogonal to every column, so least squares gives dose exactly 0.
    noise = sm.OLS(rng.normal(size=150), sm.add_constant(data)).fit().resid
    return data.assign(y=confounding + noise)


@pytest.mark.study
@pytest.mark.parametrize("prior", ["hierarchical", "generic"])
def test_the_propensity_takes_out_most_confounding_that_shrinkage_leaves(monkeypatch, prior):
    data = confounded()

    def bias():
        fit = rvm("y ~ linear(dose) + .", data, prior=prior, seed=1)
        return fit.coefficients().loc["dose", "mean"]

    corrected = bias()
    monkeypatch.setattr(NuisanceColumns, "of", lambda *_, **__: None)
    assert abs(corrected) < 0.3 * bias()


@pytest.mark.slow
@pytest.mark.usefixtures("few_folds")
def test_a_pruned_confounder_does_not_give_an_interval_that_misses(tmp_path):
    fit = rvm("y ~ linear(dose) + .", confounded(), engine="evidence", seed=1)
    found, draws, summary = fit.coefficients().loc["dose"], fit.draws().dose, fit.summary()
    assert found.lower < 0 < found.upper
    assert found["mean"] == pytest.approx(draws.mean())
    assert found.equals(summary.coefficients.loc["dose"])
    assert found.equals(summary.parameters.loc["dose"])
    fit.save(tmp_path / "bare.rvm", training_rows=False)
    assert load(tmp_path / "bare.rvm").coefficients().lower.dose == found.lower


@pytest.mark.parametrize("seed", [7, 15])
def test_a_centre_at_every_row_still_leaves_a_coefficient_to_estimate(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(150, 25))).add_prefix("x")
    confounding = table.sum(axis=1) / 5
    table["dose"] = confounding + rng.normal(0, 0.4, 150)
    y = confounding + 0.5 * table.dose + rng.normal(size=150)
    ols = sm.OLS(y, sm.add_constant(table)).fit()
    fit = rvm("y ~ linear(dose) + .", table.assign(y=y), basis=150, engine="ep", seed=1)
    found = fit.coefficients().loc["dose"]
    assert found.sd < 2 * ols.bse["dose"]
    assert abs(found["mean"] - ols.params["dose"]) < ols.bse["dose"]


@pytest.mark.parametrize("engine", ["evidence", "ep"])
def test_a_confounder_in_the_kernel_does_not_pass_its_effect_to_a_coefficient(engine):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 6))
    dose = x.sum(axis=1) / 2 + rng.normal(0, 0.5, 300)
    table = pd.DataFrame(x).add_prefix("x").assign(dose=dose)
    table["y"] = 0.5 * dose + x.sum(axis=1) / 2 + rng.normal(size=300)
    found = rvm("y ~ . - dose + linear(dose)", table, engine=engine, seed=1).coefficients()
    assert found.lower["dose"] < 0.5 < found.upper["dose"] < 0.9
