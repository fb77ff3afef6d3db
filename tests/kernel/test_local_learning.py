import numpy as np
from scipy import stats

from stanrvm._kernel.local_learning import Residuals, _Kriging, learn_local_kernel
from tests.examples import (
    plain_layout,
)


def field(rows, seed=0):
    """Noisy values of a process with the kernel exp(-8 |x0 - x0'|); x1 is idle."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1.7, 1.7, (rows, 2))
    root = np.linalg.cholesky(np.exp(-8 * np.abs(x[:, :1] - x[:, 0])) + 0.1 * np.eye(rows))
    ones = np.ones((rows, 1))
    return x, Residuals(root @ rng.normal(size=(rows, 1)), 1.1 * ones, ones)


def test_with_every_row_a_neighbour_kriging_is_a_gaussian_process_and_has_its_slopes():
    (x, residuals), owner, rows = field(25), np.arange(2), np.arange(25)

    def by_hand(logs):
        z, y = x * np.exp(logs[2:]), residuals.values[:, 0]
        kernel = np.exp(2 * logs[0] - np.linalg.norm(z[:, None] - z, axis=2))
        inverse = np.linalg.inv(kernel + 1.1 * np.exp(2 * logs[1]) * np.eye(25))
        errors = inverse @ y / np.diag(inverse)
        return errors, stats.norm.logpdf(errors, 0, np.diag(inverse) ** -0.5).mean()

    logs = np.array([0.2, -0.7, 0.5, -0.3])
    kriging = _Kriging.at(logs, x, owner, residuals)
    slopes = [(by_hand(logs + h)[1] - by_hand(logs - h)[1]) / 2e-4 for h in 1e-4 * np.eye(4)]
    np.testing.assert_allclose(kriging.errors(rows), by_hand(logs)[0], atol=1e-4)
    np.testing.assert_allclose(kriging.slopes(rows), slopes, atol=1e-4)


def test_an_idle_column_gets_a_wide_kernel_and_no_centre_is_a_row():
    x, residuals = field(1_000)
    kernel, _ = learn_local_kernel(x, plain_layout(2), residuals, 300)
    spreads = kernel.inputs(x).std(axis=0)
    assert spreads[0] > 8 * spreads[1]
    assert np.abs(kernel.inputs(x)[:, None] - kernel.centres).sum(axis=2).min() > 1e-9


def test_independent_residuals_get_no_kernel():
    x, residuals = field(1_000)
    shuffled = residuals.take(np.random.default_rng(1).permutation(1_000))
    assert learn_local_kernel(x, plain_layout(2), shuffled, 300) is None
