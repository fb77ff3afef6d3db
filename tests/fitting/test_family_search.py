import numpy as np
import pytest

from stanrvm._families import candidates
from stanrvm._families.gaussian import Gaussian
from stanrvm._fitting.family_search import FamilySearch
from tests.examples import (
    training_set,
)

X = np.random.default_rng(0).normal(size=(400, 1))


def searched(y):
    search = FamilySearch(training_set(X, y, Gaussian()), X, learns_noise=False)
    return search, search.best(candidates.supported_families(y, np.ones(400)), Gaussian())


def test_the_ladder_is_climbed_to_the_power_that_made_the_data():
    z = 1.3 + 0.2 * X[:, 0] + np.random.default_rng(1).normal(0, 0.1, 400)
    assert searched(z**4)[1].transform.power == 0.25
    assert searched(z)[1] == Gaussian()


def test_evidence_is_of_the_response_in_its_own_units():
    y = X[:, 0] + np.random.default_rng(1).normal(size=400)
    small, large = (searched(unit * y)[0].scores[Gaussian()] for unit in (1, 1_000))
    assert small - large == pytest.approx(400 * np.log(1_000), abs=1e-3)
