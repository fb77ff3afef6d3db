import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from stanrvm import Diagnostics
from stanrvm._model.convergence import convergence


@pytest.mark.parametrize(("chains", "length"), [(4, 1000), (2, 101), (3, 12)])
def test_rhat_and_ess_are_arvizs(chains, length):
    rng = np.random.default_rng(length)
    noise = rng.standard_t(3, (7, chains, length))
    memories = [-0.7, -0.3, 0, 0.5, 0.9, 0.99, 0.3]
    series = np.array([lfilter([1], [1, -m], e) for m, e in zip(memories, noise, strict=True)])
    series[2] += np.arange(chains)[:, None]
    series[6] = np.repeat(series[6], 2, axis=1)[:, :length]
    expected = [
        array_stats.rhat(series),
        array_stats.ess(series, method="bulk"),
        array_stats.ess(series, method="tail", prob=0.05),
    ]
    np.testing.assert_allclose(convergence(np.moveaxis(series, 0, 2)), expected, rtol=1e-4)


def test_a_chain_that_never_moves_is_not_healthy():
    rhat, bulk, _ = convergence(np.ones((4, 500, 1)))[:, 0]
    assert not Diagnostics(0, rhat, bulk).ok


@pytest.mark.parametrize(
    ("figures", "ok"),
    [
        ((0, 1.01, 400), True),
        ((1, 1.0, 900), False),
        ((0, 1.011, 900), False),
        ((0, 1.0, 399), False),
    ],
)
def test_health_needs_all_three_checks(figures, ok):
    assert Diagnostics(*figures).ok is ok
