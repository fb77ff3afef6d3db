import numpy as np

from stanrvm._families.gaussian import Gaussian
from stanrvm._fitting.basis_choice import learn_basis_kernel
from tests.examples import (
    claims,
    spec_of,
    training_set,
)


def test_a_kernel_is_learnt_only_where_a_feature_varies():
    x, spec = np.linspace(-2, 2, 40)[:, None], spec_of("y ~ x1", claims())
    y = np.sin(2 * x[:, 0]) + np.random.default_rng(0).normal(0, 0.1, 40)
    learnt = learn_basis_kernel(spec, training_set(x, y, Gaussian()))
    assert (learnt.whole_basis(7).block.size, learnt.basis_to_prune(None).block.size) == (7, 40)
    assert learn_basis_kernel(spec, training_set(0 * x, y, Gaussian())).kernel is None
