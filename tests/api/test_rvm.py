"""rvm() on awkward data, and with awkward arguments."""

import numpy as np
import pandas as pd
import pytest

from stanrvm import RBF, Generic, Hierarchical, RVMError, RVMWarning, datasets, rvm
from stanrvm._cmdstan import build
from tests.examples import claims, true_probability

FORMULA = "y ~ x1 + x2 + region"


@pytest.fixture
def no_stan(monkeypatch):
    monkeypatch.setattr(build, "executable", lambda *_: pytest.fail("Stan was started"))


@pytest.fixture(scope="module")
def long_fit():
    return rvm(FORMULA, claims(), seed=1, draws=2_000)


@pytest.mark.study
@pytest.mark.parametrize("prior", ["hierarchical", "generic"])
def test_both_priors_recover_the_true_probabilities(prior):
    new = claims(200, seed=100)
    truth, errors, covered = true_probability(new), [], []
    for seed in range(20):
        band = rvm("y ~ .", claims(200, seed), prior=prior, seed=1).predict_interval(new)
        errors.append(np.abs(band["mean"] - truth).mean())
        covered.append(truth.between(band.lower, band.upper).mean())
    assert np.mean(errors) < 0.06
    assert 0.8 < np.mean(covered) < 0.98


@pytest.mark.parametrize(
    "change",
    [
        lambda d: d.assign(x1=d.x1 * 1e6, x2=d.x2 * 1e-6),
        lambda d: d.assign(x1=d.x1 + 1e9),
        lambda d: d.assign(region=d.region.map({"east": "z", "south": "m", "west": "a"})),
        lambda d: d.astype({"region": pd.CategoricalDtype(["west", "east", "south"])}),
    ],
    ids=["scaled", "shifted", "renamed", "reordered"],
)
def test_units_and_level_names_do_not_matter(data, long_fit, change):
    fit, changed = long_fit, rvm(FORMULA, change(data), seed=1, draws=2_000)
    np.testing.assert_allclose(
        changed.predict_proba(change(data)), fit.predict_proba(data), atol=0.015
    )
    assert sorted(changed.relevance_vectors.index) == sorted(fit.relevance_vectors.index)


def test_row_order_does_not_matter(fit, data):
    assert rvm(FORMULA, data.sample(frac=1, random_state=0), seed=1).draws().equals(fit.draws())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.assign(y="ok"), "one class, 'ok'"),
        (lambda d: d.head(1), "one class"),
        (lambda d: d.head(0), "no row"),
        (
            lambda d: d.assign(x1=np.nan, x2=np.nan, region=None),
            "'x1' has a value in none of the rows",
        ),
        (lambda d: d.assign(x1=1.0, x2=0.0, region="a"), "same value of 'x1', 'x2', 'region'"),
        (lambda d: d.assign(x1=-np.inf), "'x1' has an infinite value"),
        (lambda d: d.to_numpy(), "must be a pandas DataFrame"),
    ],
)
@pytest.mark.usefixtures("no_stan")
def test_hopeless_data_is_refused_before_stan_starts(data, change, message):
    with pytest.raises(RVMError, match=message):
        rvm(FORMULA, change(data))


def degenerate():
    rng = np.random.default_rng(0)
    x = rng.normal(size=40)
    return {
        "one positive": pd.DataFrame({"x": x, "y": x == x.max()}),
        "two rows": pd.DataFrame({"x": [0.0, 1.0], "y": [False, True]}),
        "duplicated columns": pd.DataFrame(
            {"x": x, "again": x, "y": x + rng.normal(size=40) > 0}
        ),
        "separable": pd.DataFrame({"x": x + 5 * np.sign(x), "y": x > 0}),
        "wide": pd.DataFrame(rng.normal(size=(12, 60))).assign(y=[True, False, False] * 4),
        "one odd value": pd.DataFrame({"x": x == x.max(), "y": x > 0.5}),
        "far outlier": pd.DataFrame({"x": [1e12, *x[1:]], "y": [True, *(x[1:] > 0)]}),
        "no signal": pd.DataFrame({"x": [0, 0, 1, 1] * 10, "y": [False, True] * 20}),
    }


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in degenerate()),
        *((n, {"prior": "generic", "kernel": RBF()}) for n in ("two rows", "one odd value")),
        *((name, {"basis": "raw"}) for name in ("two rows", "far outlier", "no signal")),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:'x' has 1e")
@pytest.mark.usefixtures("few_folds")
def test_degenerate_data_gives_a_sensible_fit(name, options):
    data = degenerate()[name]
    fit = rvm("y ~ .", data, seed=1, **options)
    p = fit.predict_proba(data)[True]
    assert fit.diagnostics.ok
    assert p.between(0, 1).all()
    assert p[data.y].mean() >= p[~data.y].mean() - 0.01
    assert p.mean() == pytest.approx(data.y.mean(), abs=0.1)
    assert max(map(len, str(fit.summary()).splitlines())) <= 88


def test_a_constant_column_is_reported_and_changes_nothing(fit, data):
    with pytest.warns(RVMWarning, match="same value of 'k'"):
        padded = rvm(f"{FORMULA} + k", data.assign(k=0.1), seed=1)
    np.testing.assert_allclose(
        padded.predict_proba(data.assign(k=7)), fit.predict_proba(data), atol=0.015
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": "horseshoe"}, "'hierarchical', 'generic'"),
        ({"kernel": "laplace"}, "'rbf'"),
        ({"basis": "full"}, "'auto', 'raw'"),
        ({"basis": 0}, "from 1 to 1,000"),
        ({"basis": 2.5}, "whole number"),
        ({"family": "probit"}, "'bernoulli'"),
        ({"engine": "advi"}, "'nuts'"),
        ({"missing": "impute"}, "'drop', 'error'"),
        ({"new_levels": "drop"}, "'error', 'neutral'"),
        ({"chains": 0}, "from 1 to"),
        ({"draws": True}, "whole number"),
        ({"seed": -1}, "seed must be from 0"),
        ({"progress": "yes"}, "True or False"),
        ({"control": {"delta": 0.9}}, "'adapt_delta'"),
        ({"control": {"adapt_delta": 1}}, "between 0 and 1"),
    ],
)
@pytest.mark.usefixtures("no_stan")
def test_a_bad_argument_is_refused_with_the_choices(data, options, message):
    with pytest.raises(RVMError, match=message) as caught:
        rvm(FORMULA, data, **options)
    assert isinstance(caught.value, ValueError | TypeError)


@pytest.mark.parametrize(
    "make",
    [
        lambda: RBF(width=0),
        lambda: Generic(a=-1),
        lambda: Generic(b=np.nan),
        lambda: Hierarchical(c=1),
        lambda: Hierarchical(mu_bounds=(1, 0)),
        lambda: Hierarchical(mu_bounds=(0, 1), mu_mean=0),
        lambda: datasets.load("iris"),
        lambda: datasets.simulate(-1),
    ],
)
def test_impossible_values_are_refused(make):
    with pytest.raises(RVMError):
        make()


def test_the_published_priors_hold_the_papers_values_and_are_not_rescaled():
    data = datasets.simulate(6, 12, seed=0)
    for prior in (Generic.published(), Hierarchical.published()):
        assert (
            rvm("y ~ .", data, prior=prior, basis="raw", kernel=RBF(3), seed=1).prior == prior
        )
    assert Generic.published() == Generic(a=1, b=1 / 999)
    assert Hierarchical.published() == Hierarchical(c=1, d=1 / 999, mu_bounds=(0, 1))
