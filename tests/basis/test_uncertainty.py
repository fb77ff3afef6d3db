import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from stanrvm._basis.search import Search
from stanrvm._basis.widths import Joint, Space

from stanrvm import rvm
from stanrvm._families.gaussian import Gaussian
from stanrvm._kernel.default_kernel import mixture
from stanrvm._kernel.uncertainty import Sensitivity
from stanrvm._model.rows import Rows
from tests.examples import plain_layout


def test_the_moves_are_the_derivatives_of_the_posterior_mean_at_new_rows():
    rng = np.random.default_rng(0)
    z, new = rng.normal(size=(60, 3)), rng.normal(size=(5, 3))
    y = np.sin(2 * z[:, 0]) * z[:, 1] + z[:, 2] + 0.3 * rng.normal(size=60)
    search = Search(Rows.of(z, y, np.ones(60)), Gaussian(), plain_layout(3))
    space = Space.of(np.arange(3), np.ones(3), np.zeros(3), np.arange(0))
    joint, u = Joint(space, z, np.arange(25), mixture), rng.normal(0, 0.3, space.size)
    (model,), (root,) = search.models(z, joint.columns(u)), search.roots
    # A unit rise in a log scale acts as a move of twice the weight in its prior mean.
    own = Sensitivity(model, root, joint, u, np.diag(2 * model.mean[1:4]))
    moves = own.moves(np.arange(7), 7, 5.0)
    amplitude, relevance = space.at(u)

    def mean(at, scales, relevance):
        rows, centres = z * relevance, z[:25] * relevance
        inverse = np.linalg.inv(mixture(centres, centres) + 1e-5 * np.eye(25))

        def covariance(a):
            spanned = mixture(a * relevance, centres) @ inverse @ mixture(centres, rows)
            return 25 + (a * scales**2) @ z.T + amplitude**2 * spanned

        return covariance(at) @ np.linalg.solve(covariance(z) + np.diag(root**-2), y)

    def slopes(at):
        """In each log scale and in each log relevance."""
        steps, before = np.exp(1e-6 * np.eye(3)), mean(at, np.ones(3), relevance)
        by_scale = [mean(at, step, relevance) - before for step in steps]
        by_width = [mean(at, np.ones(3), relevance * step) - before for step in steps]
        return 1e6 * np.c_[np.transpose(by_scale), np.transpose(by_width) @ own.relevance]

    rows, centres = new * relevance, z[:25] * relevance
    found = moves.at(new, rows, centres, mixture(rows, centres))
    np.testing.assert_allclose(
        found @ found.T, slopes(new) @ slopes(new).T, rtol=2e-3, atol=1e-6
    )
    np.testing.assert_allclose(own.spent(), root**2 @ slopes(z) ** 2, rtol=2e-3, atol=1e-6)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Predicting far")
def test_intervals_cover_on_few_rows_of_many_features():
    covered = []
    for seed in range(8):
        x, y = make_friedman1(550, noise=1, random_state=seed)
        data = pd.DataFrame(x).add_prefix("x").assign(y=y)
        ends = rvm("y ~ .", data[:50], seed=1).predict_interval(data[50:])
        covered.append(data.y[50:].between(ends.lower, ends.upper).mean())
    assert np.mean(covered) == pytest.approx(0.9, abs=0.04)
