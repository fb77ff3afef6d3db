from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from stanrvm import Generic, rvm
from stanrvm._approximation.expectation_propagation import propagate
from stanrvm._engines.nuts import engine as nuts
from stanrvm._engines.nuts import subsample
from stanrvm._families.bernoulli import Bernoulli
from stanrvm._families.categorical import Categorical
from tests import reference
from tests.examples import claims, problem_of, settings

PRIOR = Generic(a=3, b=30)


@pytest.fixture(scope="module")
def rare():
    rng = np.random.default_rng(0)
    phi = np.column_stack([np.ones(4000), rng.normal(size=(4000, 4))])
    y = rng.random(4000) < expit(phi @ [-9, 3, -2, 0, 1])
    return problem_of(phi, y.astype(float), np.ones(4000), Bernoulli())


@pytest.fixture(scope="module")
def exact(rare):
    posterior = nuts.fit(rare, PRIOR, settings(thin_rows=False, draws=2000))
    assert posterior.diagnostics.correction is None
    return means(rare, posterior)


def means(model, posterior):
    return reference.chain_means(model.reweighted(np.arange(10), np.ones(10)), posterior.draws)


@pytest.mark.study
def test_a_thinned_fit_matches_the_fit_on_all_rows(rare, exact):
    posterior = nuts.fit(rare, PRIOR, settings(seed=2, draws=2000))
    correction = posterior.diagnostics.correction
    assert posterior.diagnostics.ok
    assert correction.rows_sampled < 1000
    assert correction.efficiency > 0.9
    assert reference.largest_z(means(rare, posterior), exact) < 4


@pytest.mark.study
def test_a_thinned_softmax_matches_the_fit_on_all_rows():
    rng = np.random.default_rng(0)
    phi = np.column_stack([np.ones(2000), rng.normal(size=(2000, 2))])
    y = (phi @ [[0, -7, -8], [0, 4, 0], [0, 0, -4]] + rng.gumbel(size=(2000, 3))).argmax(1)
    model = problem_of(phi, y.astype(float), np.ones(2000), Categorical(3))
    thinned, whole = (nuts.fit(model, PRIOR, settings(thin_rows=on)) for on in (True, False))
    assert thinned.diagnostics.ok
    assert thinned.diagnostics.correction.rows_sampled < 1000
    assert reference.largest_z(means(model, thinned), means(model, whole)) < 4


def test_with_separable_classes_the_stand_in_falls_off_in_every_direction():
    rng = np.random.default_rng(0)
    phi = np.column_stack([np.ones(6000), rng.normal(size=(6000, 12))])
    y = 1.0 * (phi[:, 1] + 0.1 * rng.logistic(size=6000) > 1.5)
    model = problem_of(phi, y, np.ones(6000), Bernoulli())
    subsampler = subsample.Subsampler(model, 0.1, propagate(model, 0.1).sites)
    assert np.linalg.eigvalsh(next(subsampler._growing()).H)[0] < -0.1
    assert np.linalg.eigvalsh(subsampler.subsample(0.03).H)[0] > -1e-9


def biased(monkeypatch, size):
    """Make the stand-in for the rows left out pull the intercept up."""

    thin_honestly = subsample.Subsampler.subsample

    def thin(*arguments):
        honest = thin_honestly(*arguments)
        return honest and replace(honest, h=honest.h + size * np.eye(5)[0])

    monkeypatch.setattr(subsample.Subsampler, "subsample", thin)


def test_the_correction_removes_a_bias_in_the_thinned_rows(rare, exact, monkeypatch):
    biased(monkeypatch, 0.8)
    posterior = nuts.fit(rare, PRIOR, settings(seed=2, draws=2000, step_up=False))
    assert 0.7 < posterior.diagnostics.correction.efficiency < 0.95
    assert reference.largest_z(means(rare, posterior), exact) < 4


@pytest.mark.slow
def test_a_thinning_that_fails_its_check_gives_way_to_all_rows(rare, monkeypatch):
    biased(monkeypatch, 5)
    health = nuts.fit(rare, PRIOR, settings()).diagnostics
    assert "too coarse" in health.earlier[0]
    assert health.ok
    assert health.correction is None


def test_a_thinned_fit_says_so():
    fit = rvm("y ~ x1", claims(3000), seed=1)
    assert fit.diagnostics.ok
    assert "of 3,000 distinct rows" in str(fit)
