import numpy as np
import pytest
from scipy import stats
from scipy.optimize import minimize

from stanrvm import rvm
from stanrvm._basis.noise_basis import NoiseBasis
from stanrvm._families.gaussian import Gaussian
from stanrvm._fitting.family_search import Likelihood
from tests.examples import (
    normal_features,
    training_set,
)
from tests.ordinary import checks, tables

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 6)) / np.sqrt(6)
MEAN, ERRORS = X @ RNG.normal(size=6), RNG.normal(size=300)


def test_a_gaussians_evidence_is_the_largest_that_its_closed_form_has():
    likelihood = Likelihood.of(Gaussian(), training_set(X, MEAN + ERRORS, Gaussian()))

    def loss(logs):
        covariance = 25 + np.exp(logs[0]) * X @ X.T + np.exp(logs[1]) * np.eye(300)
        return -stats.multivariate_normal(cov=covariance).logpdf(likelihood.data.rows.y)

    best = minimize(
        loss, [-1, -1], method="Nelder-Mead", options={"xatol": 0.02, "fatol": 0.01}
    )
    found = likelihood.ascent(X).with_constant_noise()
    assert found.log_evidence == pytest.approx(-best.fun, abs=0.3)


@pytest.mark.parametrize("slope", [0.0, 1.5])
def test_a_noise_is_found_to_vary_only_where_it_does(slope):
    data = training_set(X, MEAN + np.exp(slope * X[:, 0]) * ERRORS, Gaussian())
    offered = NoiseBasis.of_features(data.rows, data.layout)
    found = Likelihood.of(Gaussian(), data).ascent(X).with_best_noise(offered)
    assert np.polyfit(X[:, 0], found.log_ratio, 1)[0] == pytest.approx(slope, abs=0.25)
    assert bool(found.basis) == bool(slope)


def test_a_noise_that_follows_the_mean_does_not_feed_on_a_few_large_responses():
    case = tables.Case("losses with a Pareto tail", "as it is", "linear term", 300, 5_036)
    assert checks.failures(checks.measure(case)) == []  # Unchecked, its error is 6.8.


def test_a_noise_that_plainly_varies_is_kept_though_it_weights_the_large_values_down():
    rng = np.random.default_rng(0)
    table = normal_features(rng, 2_400, 1).assign(treated=np.arange(2_400) % 2)
    table["y"] = np.exp(0.6 * table.x0 + 0.7 * table.treated + rng.normal(0, 0.3, 2_400))
    fit = rvm("y ~ .", table[:400], family="gaussian", engine="ep", seed=1, draws=100)
    by_third = fit.evaluate(table[400:]).overall.filter(like="coverage_")
    assert by_third.between(0.82, 0.97).all()
