"""Which values are piles, and which only look common."""

import numpy as np
import pytest

from stanrvm._families.piles import piles, resolution


def found(y):
    return piles(np.asarray(y, float), np.ones(len(y)))


@pytest.mark.parametrize(("factor", "constant"), [(1, 0), (-1, 0), (0.0037, 0), (1, 412.7)])
def test_a_pile_is_found_wherever_it_lies_and_in_any_units(factor, constant):
    rng = np.random.default_rng(0)
    y = np.round(rng.normal(38, 8, 600))
    y[:150], y[150:210] = 40, 20
    expected = sorted(constant + factor * np.array([20.0, 40.0]))
    assert found(constant + factor * y) == expected
    capped = np.minimum(rng.normal(size=300), 1.0)
    assert found(constant + factor * capped) == [constant + factor]


@pytest.mark.parametrize("sd", [1, 2, 5, 30])
def test_the_mode_of_a_rounded_bell_is_no_pile(sd):
    for seed in range(30):
        y = np.round(np.random.default_rng(seed).normal(100, sd, 400))
        assert not set(found(y)) - {y.min(), y.max()}


def test_a_few_ties_at_an_end_are_no_pile():
    assert found(np.r_[np.zeros(4), np.random.default_rng(0).gamma(2, size=200)]) == []


def test_the_resolution_is_the_step_of_the_grid():
    y = np.random.default_rng(0).normal(size=200)
    assert resolution(y) == 0
    assert resolution(3.3 + y.round(1)) == pytest.approx(0.1)
    assert resolution(np.round(1e5 * y)) == 1
