import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit, logit

from stanrvm import RVMError, RVMWarning, plots, rvm
from tests.examples import (
    VISITED,
    expected,
    normal_features,
    responses,
    shrunk_effects,
    visited,
    visits,
)

EVIDENCE = {"engine": "evidence", "seed": 1}
LINKS = {"difference": lambda p: p, "ratio": np.log, "odds_ratio": logit}


@pytest.mark.parametrize("scale", LINKS)
def test_linear_terms_give_the_contrasts_of_statsmodels(scale):
    data = visits(1_000)
    fit = visited("bernoulli", "linear(x1 + x2 + region)", data, engine="nuts")
    glm = smf.glm("sick ~ x1 + x2 + region", data, family=sm.families.Binomial()).fit()
    draws = np.random.default_rng(0).multivariate_normal(glm.params, glm.cov_params(), 4_000)
    table, base = fit.effects(scale=scale), data.region.mode()[0]
    pairs = [(name, *data[name].quantile([0.25, 0.75])) for name in ("x1", "x2")]
    pairs += [("region", base, level) for level in sorted({*data.region} - {base})]

    def mean(rows):
        x = np.c_[np.ones(len(rows)), rows.region == "south", rows.region == "west"]
        return LINKS[scale](expit(np.c_[x, rows.x1, rows.x2] @ draws.T).mean(axis=0))

    assert list(table.term) == [name for name, *_ in pairs]
    for (name, *values), own in zip(pairs, table.to_numpy()[:, 2:].astype(float), strict=True):
        before, after = (mean(data.assign(**{name: value})) for value in values)
        wanted = [np.mean(after - before), *np.quantile(after - before, [0.05, 0.95])]
        own = own if scale == "difference" else np.log(own)
        np.testing.assert_allclose(own, wanted, atol=0.25 * np.std(after - before))


def test_an_effect_is_the_mean_change_in_the_predictions(each_fit):
    data = responses()
    before, after = (expected(each_fit, data.assign(x1=value)).mean(0) for value in (-1, 0.5))
    table = each_fit.effects(terms={"x1": (-1, 0.5)})
    change = np.atleast_1d(after - before)
    if len(each_fit.classes) == 2:
        change = change[[each_fit.classes.index(each_fit.event)]]
    shrunk = shrunk_effects(each_fit, terms={"x1": (-1, 0.5)})
    np.testing.assert_allclose(shrunk.estimate, change, atol=1e-9)
    assert (abs(table.estimate - change) < (table.upper - table.lower) / 2).all()
    assert set(table.contrast) == {"-1 to 0.5"}
    assert list(table.get("class", each_fit.classes)) == list(each_fit.classes)


@pytest.mark.parametrize("family", VISITED)
def test_every_family_has_effects_curves_and_reasons(family):
    data, fit = visits(), visited(family, "x1 + linear(arm) + (1 | clinic)")
    table = fit.effects(terms={"arm": ("control", "treated")})
    assert table.estimate.iloc[-1] > 0
    assert (table.lower < table.estimate).all()
    assert (table.estimate < table.upper).all()
    ends = fit.effect_curve("arm").estimate.to_numpy().reshape(2, -1)
    # A lifetime's estimates are medians, whose difference is only near the difference's.
    np.testing.assert_allclose(
        ends[1] - ends[0], table.estimate, 0.02 * ("Surv" in fit.formula) + 1e-7
    )
    link = fit.predict_draws(data[:20], "link").mean(axis=(0, 1))
    np.testing.assert_allclose(fit.explain(data[:20]).sum(axis=1), link, atol=1e-8)


def test_subgroups_show_an_interaction_and_need_not_be_in_the_formula():
    rng = np.random.default_rng(0)
    data = normal_features(rng, 400, 2).assign(side=lambda d: np.where(d.x1 > 0, "up", "down"))
    data["y"] = data.x0 * data.x1 + rng.normal(0, 0.2, 400)
    fit = rvm("y ~ x0 + x1", data, **EVIDENCE)
    table = fit.effects(terms={"x0": (0, 1)}, by="side")
    assert list(table.side) == ["down", "up"]
    np.testing.assert_allclose(table.estimate, data.groupby("side").x1.mean(), atol=0.1)
    pd.testing.assert_frame_equal(fit.effects(data, terms={"x0": (0, 1)}, by="side"), table)


@pytest.mark.slow
@pytest.mark.usefixtures("few_folds")
def test_curves_stay_among_the_data_when_columns_are_near_copies():
    rng = np.random.default_rng(0)
    level, signal = rng.normal(size=(2, 120, 1))
    data = pd.DataFrame(level + 0.02 * signal * np.sin(np.arange(30))).add_prefix("v")
    data += rng.normal(0, 1e-3, data.shape)
    data["y"] = 20 + 3 * level + 5 * signal + rng.normal(0, 0.3, (120, 1))
    fit = rvm("y ~ .", data, **EVIDENCE)
    with pytest.warns(RVMWarning, match="No row has 'v1' changed alone"):
        curve = fit.effect_curve("v1")
    assert curve.estimate.between(data.y.min(), data.y.max()).all()
    assert fit.effects(terms="v1").contrast[0].endswith("with 29 tied columns")
    assert len(fit.summary().effects) == 1


@pytest.mark.slow
def test_on_pure_noise_the_intervals_hold_zero():
    rng = np.random.default_rng(1)
    data = normal_features(rng, 60, 40).assign(y=rng.normal(size=60))
    table = rvm("y ~ .", data, seed=1).effects()
    assert ((table.lower < 0) & (table.upper > 0)).mean() >= 0.9


def test_an_outlier_moves_neither_the_contrast_nor_the_curve():
    data = responses(200)
    wild = data.assign(x1=data.x1.mask(data.index == 0, 1e9))
    with pytest.warns(RVMWarning, match="far from its other values"):
        fit, clean = (rvm("cost ~ x1 + region", each, **EVIDENCE) for each in (wild, data[1:]))
    own, wanted = (each.effects(terms="x1").iloc[0] for each in (fit, clean))
    assert own.contrast == wanted.contrast
    assert own.estimate == pytest.approx(wanted.estimate, abs=1)
    assert fit.effect_curve("x1").value.max() < 4


def test_an_effect_beyond_the_data_has_a_wider_interval(fit_of):
    fit = fit_of("gaussian", "evidence")
    near, far = (fit.effects(terms={"x1": (0, end)}).iloc[0] for end in (1, 6))
    assert far.upper - far.lower > 5 * (near.upper - near.lower)
    assert far.lower < 10 * np.sin(12) < far.upper


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"terms": "age"}, "'age'"),
        ({"terms": {"x1": 3}}, "two values for 'x1'"),
        ({"terms": {"region": ("east", "north")}}, "'north'"),
        ({"scale": "odds_ratio"}, "for probabilities"),
        ({"by": "x2"}, "90 subgroups"),
        ({"by": "ward"}, "'ward'"),
    ],
)
def test_a_bad_request_is_named(fit_of, options, message):
    with pytest.raises(RVMError, match=message):
        fit_of("gaussian", "evidence").effects(**options)


def test_a_ratio_of_means_that_may_be_negative_is_refused_for_that_reason():
    x = np.linspace(-2, 2, 60)
    fit = rvm("y ~ x", {"x": x, "y": x + 0.1 * np.sin(40 * x)}, **EVIDENCE)
    with pytest.raises(RVMError, match="surely positive"):
        fit.effects(scale="ratio")
    with pytest.raises(RVMError, match="surely positive"):
        plots.forest(fit, scale="ratio")


@pytest.mark.parametrize("engine", ["evidence", "nuts"])
def test_a_few_vectors_do_not_make_an_idle_columns_effect_seem_sure(engine):
    fit = visited("binomial", "x1 + x2 + linear(arm) + (1 | clinic)", engine=engine).sparsify(3)
    own = fit.effects(terms="x2").iloc[0]
    assert own.lower < 0 < own.upper


def test_a_row_counts_for_each_of_its_trials():
    table = pd.DataFrame({"arm": ["A", "B"] * 2, "site": ["big", "big", "small", "small"]})
    table = table.assign(k=[5_000, 6_000, 200, 100], n=[50_000, 50_000, 2_000, 2_000])
    fit = rvm("cbind(k, n - k) ~ linear(arm * site)", table, engine="ep", seed=1)
    assert fit.effects(terms="arm").estimate.item() == pytest.approx(900 / 52_000, abs=1e-3)


def test_a_date_has_a_row_for_its_trend_and_one_for_each_cycle():
    rng = np.random.default_rng(0)
    when = pd.Timestamp("2021") + pd.to_timedelta(rng.integers(0, 200 * 24, 400), "h")
    y = 2 * np.sin(when.hour / 24 * 2 * np.pi) + rng.normal(0, 0.3, 400)
    found = rvm("y ~ when", {"when": when, "y": y}, engine="ep", seed=1).effects()
    found = found.set_index(found.contrast.str.split(",").str[0]).estimate
    assert found["trend"] == pytest.approx(0, abs=0.2)
    assert found["time of day"] == pytest.approx(4, abs=0.3)


def test_a_tied_column_is_also_moved_alone():
    rng = np.random.default_rng(0)
    size = rng.normal(size=300)
    a, b = size + 0.2 * rng.normal(size=(2, 300))
    table = pd.DataFrame({"a": a, "b": b, "y": 5 * (a - b) + rng.normal(0, 0.3, 300)})
    alone = rvm("y ~ .", table, engine="ep", seed=1).effects(terms="a").iloc[-1]
    step, words = alone.contrast.split(" ", 1)
    assert words == "more, alone"
    assert alone.estimate == pytest.approx(5 * float(step), rel=0.1)


def test_a_declared_first_level_is_the_reference():
    table = responses().astype({"region": pd.CategoricalDtype(["west", "east", "south"])})
    found = rvm("cost ~ x1 + region", table, engine="ep", seed=1).effects(terms="region")
    assert found.contrast.tolist() == ["east vs west", "south vs west"]


def test_rows_with_missing_values_count_in_an_effect():
    table = responses(200).assign(x2=lambda d: d.x2.mask(d.index % 4 == 0))
    found = rvm("cost ~ x1 + x2", table, engine="ep", seed=1).effects(terms={"x1": (0, 0.7)})
    assert found.lower.item() < 10 * np.sin(1.4) < found.upper.item()


def test_a_sample_of_a_wide_tables_rows_gives_the_average_over_them_all():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(900, 100))).add_prefix("x")
    data["y"] = rng.random(900) < expit(2 * data.x0 + 2 * data.x1 - 5)
    fit = rvm("y ~ .", data, kernel="linear", engine="ep", seed=1, draws=100)
    low, high = (fit.predict_proba(data.assign(x0=v))[True].mean() for v in (-1, 1))
    found = shrunk_effects(fit, terms={"x0": (-1, 1)}).estimate[0]
    assert found == pytest.approx(high - low, rel=0.1)
