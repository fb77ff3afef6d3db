import numpy as np
from scipy.optimize import lsq_linear

from stanrvm._families.links import Identity
from stanrvm._sparsity.matching import Target


def test_with_signs_it_is_bounded_least_squares():
    rng = np.random.default_rng(0)
    phi, y = np.c_[np.ones(50), rng.normal(size=(50, 4))], rng.normal(size=(50, 1))
    target = Target(Identity(), y, np.zeros((50, 1)), np.full(50, 1 / 50), 1e-10)
    found = target.matched(phi, np.ones((4, 1)), np.zeros((5, 1)), 1e-14)[:, 0]
    wanted = lsq_linear(phi, y[:, 0], ([-np.inf, 0, 0, 0, 0], np.inf), "bvls").x
    np.testing.assert_allclose(found, wanted, atol=1e-8)
    assert 0 < (wanted == 0).sum() < 4
