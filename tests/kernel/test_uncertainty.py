import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1

from stanrvm import rvm
from stanrvm._families.gaussian import Gaussian
from stanrvm._kernel.default_kernel import mixture
from stanrvm._kernel.interactions import InteractionKernel, InteractionPrior
from stanrvm._kernel.latent import LatentModel
from stanrvm._kernel.uncertainty import Sensitivity
from tests.examples import training_set


def test_the_derivatives_are_those_of_the_posterior_mean_at_new_rows():
    rng = np.random.default_rng(0)
    z, new = rng.normal(size=(60, 3)), rng.normal(size=(5, 3))
    y = np.sin(2 * z[:, 0]) * z[:, 1] + z[:, 2] + 0.3 * rng.normal(size=60)
    prior = InteractionPrior.of(np.arange(3), np.ones(3), np.arange(0))
    kernel = InteractionKernel(prior, z, mixture, rng.normal(0, 0.3, 5), np.arange(25))
    (posterior,) = LatentModel(training_set(z, y, Gaussian())).posteriors(z, kernel.columns)
    # A unit rise in a log scale acts as a shift of twice the weight in its prior mean.
    own = Sensitivity(posterior, z, np.diag(2 * posterior.mean[:3]), kernel)
    amplitude, relevance = prior.at(kernel.u)

    def mean(at, scales, relevance):
        rows, centres = z * relevance, z[:25] * relevance
        inverse = np.linalg.inv(mixture(centres, centres) + 1e-5 * np.eye(25))

        def covariance(a):
            spanned = mixture(a * relevance, centres) @ inverse @ mixture(centres, rows)
            return 25 + (a * scales**2) @ z.T + amplitude**2 * spanned

        return covariance(at) @ np.linalg.solve(
            covariance(z) + np.diag(1 / posterior.weight), y
        )

    def slopes(at):
        """In each log scale and in each log relevance."""
        steps, before = np.exp(1e-6 * np.eye(3)), mean(at, np.ones(3), relevance)
        by_scale = [mean(at, step, relevance) - before for step in steps]
        by_width = [mean(at, np.ones(3), relevance * step) - before for step in steps]
        return 1e6 * np.c_[np.transpose(by_scale), np.transpose(by_width) @ own.relevance]

    rows, centres = new * relevance, z[:25] * relevance
    found = own.along(7).at(new, rows, centres, mixture(rows, centres))
    np.testing.assert_allclose(
        found @ found.T, slopes(new) @ slopes(new).T, rtol=2e-3, atol=1e-6
    )
    np.testing.assert_allclose(
        own.dof(), posterior.weight @ slopes(z) ** 2, rtol=2e-3, atol=1e-6
    )


@pytest.mark.study
@pytest.mark.filterwarnings("ignore:Predicting far")
def test_intervals_cover_on_few_rows_of_many_features():
    covered = []
    for seed in range(8):
        x, y = make_friedman1(550, noise=1, random_state=seed)
        data = pd.DataFrame(x).add_prefix("x").assign(y=y)
        ends = rvm("y ~ .", data[:50], seed=1).predict_interval(data[50:])
        covered.append(data.y[50:].between(ends.lower, ends.upper).mean())
    assert np.mean(covered) == pytest.approx(0.9, abs=0.04)
