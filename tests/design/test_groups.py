"""Group terms, from the formula to predictions for known and for new groups."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit
from statsmodels.stats.meta_analysis import combine_effects

from stanrvm import RVMError, RVMWarning, compare, cross_validate, load, rvm
from stanrvm._api.fit import model_of
from stanrvm._support import limits
from stanrvm._validation.folds import Folds
from tests.examples import (
    VISITED,
    encode,
    expected,
    normal_features,
    visited,
    visits,
)

DATA = visits(300, 30, sd=1)
pytestmark = pytest.mark.filterwarnings("ignore:Predicting far")


@pytest.mark.parametrize(
    ("terms", "names"),
    [
        ("(1 | clinic) + (1 | region)", ["clinic", "region"]),
        ("(1 | region/clinic)", ["region", "region:clinic"]),
        ("(x1 || clinic)", ["clinic", "x1 | clinic"]),
        ("(1 | clinic) + (0 + x1 | clinic)", ["clinic", "x1 | clinic"]),
        ("(arm + log(x2) || clinic)", ["clinic", "arm[treated] | clinic", "log(x2) | clinic"]),
    ],
)
def test_terms_are_read_as_lme4_reads_them(terms, names):
    assert [t.name for t in encode(f"score ~ {terms}", DATA).encoder.layout.groups] == names


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("score ~ (1 | clinic) + (x1 || clinic)", {}, r"\(1 \| clinic\) twice"),
        ("score ~ x1:(1 | clinic)", {}, "must be a term of its own"),
        ("score ~ (1 | )", {}, "Cannot read the group term"),
        ("score ~ (0 | clinic)", {}, "is empty"),
        ("score ~ (1 | clinics)", {}, "no column 'clinics'"),
        ("score ~ (1 | x1)", {}, "Every row is alone"),
        ("score ~ (1 | I(n > 0))", {}, "same group"),
        ("region ~ (1 | clinic)", {}, "family='categorical' each class"),
        ("sick ~ (1 | clinic)", {"engine": "gibbs"}, "engine='gibbs' cannot fit group"),
    ],
)
def test_a_term_that_cannot_work_is_refused_by_name(formula, options, message):
    with pytest.raises(RVMError, match=message):
        rvm(formula, DATA, **options)


def test_too_many_groups_are_refused():
    rows = np.arange(2 * limits.GROUPS + 2)
    with pytest.raises(RVMError, match="'g' has 20,001 groups; the limit is 20,000"):
        rvm("y ~ (1 | g)", pd.DataFrame({"g": rows // 2, "y": np.sin(rows)}))


@pytest.mark.parametrize("engine", ["evidence", "nuts"])
def test_a_linear_mixed_model_is_statsmodels(engine):
    data = DATA.assign(score=DATA.score + 6 * np.sin(7 * DATA.clinic) * DATA.x2)
    fit = visited("gaussian", "linear(x2 + arm) + (x2 || clinic)", data, engine=engine)
    model = smf.mixedlm("score ~ arm + x2", data, "1", {"slope": "0 + x2"}, groups="clinic")
    exact, found = model.fit(), fit.coefficients()
    fixed = found.loc[["Intercept", "arm[treated]", "x2"]]
    assert fit.diagnostics.ok
    assert (np.abs(fixed["mean"].to_numpy() - exact.fe_params) < 0.1 * exact.bse_fe).all()
    np.testing.assert_allclose(fixed.sd, exact.bse_fe, 0.12)
    sds = np.sqrt([exact.cov_re.iloc[0, 0], exact.vcomp[0], exact.scale])
    np.testing.assert_allclose(
        found["mean"][["sd(clinic)", "sd(x2 | clinic)", "sigma"]], sds, 0.06
    )
    effects = fit.group_effects()
    assert effects.index[[0, -1]].tolist() == ["clinic[0]", "x2 | clinic[29]"]
    modes = pd.DataFrame({k: v.to_numpy() for k, v in exact.random_effects.items()}).to_numpy()
    assert (np.abs(effects["mean"] - modes.ravel()) < 0.15 * effects.sd).all()


@pytest.mark.study
@pytest.mark.parametrize("family", VISITED)
def test_the_evidence_engine_agrees_with_nuts_on_crossed_groups(family):
    terms = "linear(sin(2 * x1) + arm) + (1 | clinic) + (1 | n)"
    exact, found = (
        visited(family, terms, DATA, engine=e).coefficients() for e in ("nuts", "evidence")
    )
    exact, found = exact.drop("sd(n)"), found.drop("sd(n)")
    assert (np.abs(found["mean"] - exact["mean"]) < 0.4 * exact.sd).all()
    np.testing.assert_allclose(found.sd, exact.sd, 0.3)


@pytest.fixture(scope="module")
def grouped():
    return visited("bernoulli", "x1 + linear(arm) + (1 | clinic)", DATA)


def test_a_known_group_has_its_effect_and_a_new_one_is_averaged_over(grouped):
    rows = DATA.iloc[[0] * 5].assign(clinic=[3, 4, 100, 101, np.nan])
    links, draws = grouped.predict_draws(rows, "link").reshape(-1, 5), grouped.draws()
    np.testing.assert_allclose(
        links[:, 0] - links[:, 1], draws["clinic[3]"] - draws["clinic[4]"], atol=1e-9
    )
    rest, p = links[:, 0] - draws["clinic[3]"].to_numpy(), expected(grouped, rows)[:, 1]
    nodes, weights = np.polynomial.hermite_e.hermegauss(30)
    exact = expit(rest[:, None] + np.outer(draws["sd(clinic)"], nodes)).mean(axis=0) @ weights
    np.testing.assert_allclose(p[3:], p[2], rtol=1e-12)
    assert p[2] == pytest.approx(exact / weights.sum(), abs=0.004)
    assert abs(np.corrcoef(links[:, 2] - rest, links[:, 3] - rest)[0, 1]) < 0.1


def test_a_label_of_another_type_is_not_taken_for_a_new_group(grouped):
    with pytest.raises(RVMError, match="'clinic' held numbers in training but now holds text"):
        grouped.predict(DATA.assign(clinic=DATA.clinic.astype(str)))
    assert grouped.predict(DATA.assign(clinic=1.0 * DATA.clinic)).equals(grouped.predict(DATA))


def test_long_identifiers_stay_apart():
    design = encode("score ~ (1 | clinic)", DATA.assign(clinic=DATA.clinic + 2**60))
    assert len(design.encoder.groupings[0].levels) == 30


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_groups_reach_the_summary_arviz_a_sparse_fit_and_a_file(grouped, tmp_path):
    text, posterior = " ".join(str(grouped.summary()).split()), grouped.to_arviz().posterior
    assert all(s in text for s in ("sd(clinic)", "30 of clinic", "'clinic' is kept whole"))
    np.testing.assert_allclose(
        posterior["clinic"].mean(("chain", "draw")), grouped.group_effects()["mean"]
    )
    assert {"arm[treated]", "sd(clinic)"} <= set(posterior)
    sparse = grouped.sparsify(1)
    assert sparse.group_effects().equals(grouped.group_effects())
    sparse.save(tmp_path / "fit.rvm")
    new = visits(50, 60, seed=1)
    assert load(tmp_path / "fit.rvm").predict_interval(new).equals(sparse.predict_interval(new))


@pytest.mark.parametrize(
    ("terms", "whole"),
    [
        ("(1 | clinic)", "clinic"),
        ("(1 | region) + (1 | clinic)", "clinic"),
        ("(1 | n/clinic)", "n"),
    ],
)
def test_folds_keep_the_outer_groups_whole(terms, whole):
    folds = Folds.of(encode(f"sick ~ {terms}", DATA))
    assert sorted(folds.position) == list(range(300))
    assert (
        pd.Series(folds.fold).groupby(DATA[whole].to_numpy()[folds.position]).nunique().max()
        == 1
    )


def repeated_visits():
    """Six visits each. A person has one outcome, and only x2 differs between visits."""
    rng = np.random.default_rng(0)
    people = normal_features(rng, 570, 3).rename_axis("id").reset_index()
    people["y"] = 1 * (rng.random(570) < expit(people.x0))
    rows = people.loc[people.index.repeat(6)].reset_index(drop=True)
    rows["x2"] += rng.normal(size=len(rows))
    return rows[rows.id < 70], rows[rows.id >= 70]


@pytest.mark.study
@pytest.mark.parametrize("engine", ["evidence", "nuts"])
def test_repeated_subjects_are_not_learnt_by_heart(engine):
    train, new = repeated_visits()
    fit = rvm("y ~ x0 + x1 + x2 + (1 | id)", train, engine=engine, seed=1)
    p = smf.logit("y ~ x0 + x1 + x2", train).fit(disp=0).predict(new)
    own, found = fit.evaluate(), fit.evaluate(new).overall
    assert found.log_loss < -np.log(np.where(new.y, p, 1 - p)).mean() + 0.03
    for name in ("roc_auc", "log_loss"):
        assert (
            own.overall_intervals.lower[name] < found[name] < own.overall_intervals.upper[name]
        )


def test_the_intervals_of_metrics_count_groups_and_not_rows():
    data = visits(600, 15, sd=2)
    fit, widths = visited("gaussian", "linear(x1) + (1 | clinic)", data), []
    for rows in (data.assign(clinic=data.clinic + 100), data.assign(clinic=data.index + 100)):
        widths.append(np.ptp(fit.evaluate(rows).overall_intervals.loc["rmse"]))
    assert widths[0] > 3 * widths[1]


def test_compare_and_cross_validate_hold_out_the_same_whole_groups():
    data = visits(300, 10, sd=2)
    mixed = visited("gaussian", "linear(x1) + (1 | clinic)", data)
    # Row by row this would win, since it has seen each row's clinic.
    fixed = visited("gaussian", "linear(x1 + factor(clinic))", data)
    assert fixed.evaluate().overall.rmse < mixed.evaluate().overall.rmse / 2
    assert compare(fixed=fixed, mixed=mixed).index[0] == "mixed"
    found = cross_validate(mixed.formula, data, engine="evidence", seed=1).predictions
    assert found.fold.groupby(data.clinic.to_numpy()).nunique().max() == 1
    assert model_of(mixed).design.outer_factor == 0


def _clinics(rng, count=12, each=20):
    site = np.repeat([f"Clinic{k}" for k in range(count)], each)
    return pd.DataFrame({"site": site, "x": rng.normal(size=count * each)})


def test_a_group_in_another_case_is_refused_unless_case_tells_groups_apart():
    table = _clinics(np.random.default_rng(0)).assign(y=lambda d: d.x + np.sin(d.index))
    formula, row = "y ~ linear(x) + (1 | site)", {"x": 0, "site": "CLINIC0"}
    with pytest.raises(
        RVMError, match="differs only by case from the training group 'Clinic0'"
    ):
        rvm(formula, table, engine="ep", seed=1).predict(row)
    with pytest.warns(RVMWarning, match="differ only by case"):
        fit = rvm(formula, table.replace({"site": {"Clinic2": "clinic1"}}), engine="ep", seed=1)
    assert fit.predict(row).item() == fit.predict(row | {"site": "new"}).item()


def test_a_logical_with_no_intercept_has_an_effect_for_each_value():
    rng = np.random.default_rng(0)
    table = _clinics(rng, 30).assign(flag=lambda d: d.x > 0)
    table["y"] = rng.normal(0, 2, (30, 2))[table.index // 20, 1 * table.flag]
    table["y"] += rng.normal(0, 0.3, 600)
    fit = rvm("y ~ linear(flag) + (0 + flag | site)", table, engine="ep", seed=1)
    assert fit.draws().sigma.mean() == pytest.approx(0.3, abs=0.04)


def test_a_meta_analysis_agrees_with_paule_and_mandel():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"se": rng.uniform(0.05, 0.3, 80), "study": range(80)})
    table["y"] = 0.3 + rng.normal(0, 0.4, 80) + rng.normal(0, table.se)
    found = rvm("y ~ 1 + (1 | study)", table, noise="se", seed=1).coefficients()["mean"]
    theirs = combine_effects(table.y, table.se**2, method_re="iterated")
    assert found["Intercept"] == pytest.approx(theirs.mean_effect_re, abs=0.01)
    assert found["sd(study)"] == pytest.approx(np.sqrt(theirs.tau2), abs=0.04)


def test_under_a_log_link_a_new_group_gets_the_median_of_its_mean_over_groups(tmp_path):
    onnxruntime, rng = pytest.importorskip("onnxruntime"), np.random.default_rng(0)
    table = _clinics(rng, 5)
    table["y"] = rng.poisson(
        np.exp(3 + 0.3 * table.x + rng.normal(0, 1.5, 5)[table.index // 20])
    )
    fit = rvm("y ~ linear(x) + (1 | site)", table, family="poisson", seed=1)
    draws, new = fit.draws(), {"x": 0.0, "site": "elsewhere"}
    expected = np.exp(draws["Intercept"] + draws["sd(site)"] ** 2 / 2).median()
    assert fit.predict(new).item() == pytest.approx(expected, rel=1e-3)
    fit.to_onnx(tmp_path / "m.onnx")
    feed = {"x": np.zeros((1, 1)), "site": np.array([["elsewhere"]], object)}
    exported = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, feed)[0]
    assert exported.item() == pytest.approx(fit.predict(new).item())
