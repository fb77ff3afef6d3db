import numpy as np
import pandas as pd
import pytest
from scipy import stats

from stanrvm import RBF, Generic, Hierarchical, RVMError, datasets, rvm
from stanrvm._cmdstan import build
from stanrvm._engines import exchange
from stanrvm._engines.gibbs import engine as gibbs
from stanrvm._engines.gibbs.conditionals import Hierarchy, draw_polya_gamma, truncated_normal
from stanrvm._engines.nuts import engine as nuts
from stanrvm._model.posterior import Draws
from tests import reference
from tests.examples import settings, tiny

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("prior", "intercept"),
    [
        (Generic.published(), False),
        (Generic(a=3, b=10), True),
        (Hierarchical.published(), False),
        (Hierarchical(mu_mean=-1), True),
    ],
)
def test_gibbs_agrees_with_nuts_on_weights_hyperparameters_and_predictions(prior, intercept):
    model = tiny(intercept=intercept)
    model = model.reweighted(np.arange(8), np.ceil(model.count))
    by_gibbs = gibbs.fit(model, prior, settings(chains=16, warmup=200, draws=800))
    by_nuts = nuts.fit(model, prior, settings(draws=2000))
    means = [reference.chain_means(model, p.draws) for p in (by_gibbs, by_nuts)]
    assert reference.largest_z(*means) < 4


@pytest.mark.parametrize(
    "prior", [Hierarchical(c=3, d=2, mu_bounds=(-1, 1)), Hierarchical(mu_mean=1, tau_scale=1)]
)
@pytest.mark.parametrize("step", ["draw_eta", "draw_rho", "draw_mu", "draw_tau", "interweave"])
def test_each_conditional_leaves_the_joint_prior_unchanged(prior, step):
    """Geweke's check, step by step, so that no step's error hides behind another."""
    model, rng = tiny(intercept=False), np.random.default_rng(0)
    w, eta, scalars = reference.prior_draws(model, prior, 20_000, rng)
    state = Hierarchy(prior, eta, **scalars)

    def summary():
        spread = state.eta.std(axis=1) / (state.tau * np.sqrt(1 - state.rho))
        offset = (state.eta.mean(axis=1) - state.mu) / (state.tau * np.sqrt(1 + 3 * state.rho))
        fitted = w[:, 0] * np.exp(state.eta[:, 0] / 2)
        return np.array(
            [state.mu, state.rho, state.tau, state.eta[:, 0], spread, offset, fitted]
        )

    before = summary()
    arguments = (w, rng) if step in ("draw_eta", "interweave") else (rng,)
    with np.errstate(all="ignore"):
        for _ in range(5):
            getattr(state, step)(*arguments)
    assert not np.allclose(summary(), before)
    assert stats.ks_2samp(before, summary(), axis=1).pvalue.min() > 1e-3


@pytest.mark.parametrize("mean", [0.4, -30.0, 45.0])
def test_the_truncated_normal_is_exact_far_from_its_bounds(mean):
    draws = truncated_normal(np.full(5000, mean), np.ones(5000), 0, 1, np.random.default_rng(0))
    assert stats.kstest(draws, stats.truncnorm(-mean, 1 - mean, mean).cdf).pvalue > 1e-3


def test_exchange_moves_keep_the_posterior_and_free_a_stuck_chain():
    model, prior = tiny(intercept=False), Generic(a=1, b=2)
    exact = reference.importance_means(model, prior)
    draws = nuts.fit(model, prior, settings(draws=3000)).draws
    order = np.argsort(draws.w, axis=2)
    stuck = Draws(*(np.take_along_axis(values, order, 2) for values in (draws.w, draws.alpha)))
    assert reference.largest_z(reference.chain_means(model, stuck), exact) > 10
    rng = np.random.default_rng(0)
    for _ in range(12):
        stuck = exchange.exchanged(model, prior, stuck, rng)
    assert reference.largest_z(reference.chain_means(model, stuck), exact) < 4


@pytest.mark.parametrize("prior", ["generic", "hierarchical"])
@pytest.mark.usefixtures("few_folds")
def test_gibbs_gives_the_same_kind_of_fit_with_no_cmdstan(prior, monkeypatch, tmp_path):
    data = datasets.simulate(8, 16, seed=0).assign(y=lambda d: d.y * np.tile([1, 1, 1, -1], 6))
    by_nuts = rvm("y ~ .", data, prior=prior, kernel=RBF(), seed=1)
    monkeypatch.setattr(build, "executable", pytest.fail)
    length = {"chains": 8, "warmup": 200, "draws": 2500} if prior == "hierarchical" else {}
    fit = rvm("y ~ .", data, prior=prior, kernel=RBF(), engine="gibbs", seed=1, **length)
    assert fit.diagnostics.ok
    assert [*fit.draws()] == [*by_nuts.draws()]
    np.testing.assert_allclose(fit.predict_proba(data), by_nuts.predict_proba(data), atol=0.02)
    assert "Gibbs" in str(fit.summary())
    with pytest.raises(RVMError, match="engine='nuts'"):
        fit.to_cmdstan_csv(tmp_path)


def test_gibbs_allows_for_an_offset():
    model, prior = tiny(intercept=False, offset=True), Hierarchical(mu_mean=0)
    model = model.reweighted(np.arange(8), np.ceil(model.count))
    draws = gibbs.fit(model, prior, settings(chains=16, warmup=200, draws=600)).draws
    sampled = reference.chain_means(model, draws)
    assert reference.largest_z(sampled, reference.importance_means(model, prior, 200_000)) < 4


def test_gibbs_is_reproducible():
    runs = [
        gibbs.fit(
            tiny(intercept=True).reweighted(np.arange(8), np.ones(8)),
            Hierarchical(mu_mean=0),
            settings(warmup=5, draws=10, seed=s),
        )
        for s in (1, 1, 2)
    ]
    np.testing.assert_array_equal(runs[0].draws.stacked(), runs[1].draws.stacked())
    assert not np.array_equal(runs[0].draws.w, runs[2].draws.w)


@pytest.mark.filterwarnings("ignore:The weights are not whole")
def test_gibbs_refuses_what_it_cannot_draw_exactly(data):
    with pytest.raises(RVMError, match="whole-number weights"):
        rvm("y ~ x1", data, engine="gibbs", weights=data.x2)
    with pytest.raises(RVMError, match="no use for 'adapt_delta'"):
        rvm("y ~ x1", data, engine="gibbs", control={"adapt_delta": 0.9})


@pytest.mark.parametrize("logit", [0.5, -49.0, 51.0, -400.0, 1e5])
def test_polya_gamma_draws_have_their_moments_at_any_logit(logit):
    count, size = np.array([1.0, 3.0]), abs(logit)
    draws = draw_polya_gamma(count, np.full((40_000, 2), logit), np.random.default_rng(0))
    slope = np.tanh(size / 2)
    variance = count * (2 * slope - size * (1 - slope**2)) / (4 * size**3)
    np.testing.assert_allclose(draws.mean(axis=0), count * slope / (2 * size), rtol=0.02)
    np.testing.assert_allclose(draws.var(axis=0), variance, rtol=0.06)


@pytest.mark.study
@pytest.mark.filterwarnings("ignore:'x' has 400", "ignore:The run is unhealthy")
def test_gibbs_agrees_with_nuts_when_one_row_has_a_huge_logit():
    rng = np.random.default_rng(0)
    x = np.r_[400, rng.normal(size=149)]
    table = pd.DataFrame({"x": x, "y": rng.logistic(size=150) < 3 * x})
    new = pd.DataFrame({"x": [-1, 1]})
    by_nuts, by_gibbs = (
        rvm("y ~ x", table, kernel="linear", engine=engine, seed=1).predict_proba(new)[True]
        for engine in ("nuts", "gibbs")
    )
    assert by_nuts[0] < 0.1 < 0.9 < by_nuts[1]
    np.testing.assert_allclose(by_gibbs, by_nuts, atol=0.02)
