"""Harrell's concordance: how often a pair's predictions are in the order of its outcomes."""

import numpy as np

from .._support.arrays import Array
from .metrics import ratio


def pair_totals(
    outcome: Array, is_exact: Array, predicted: Array, weight: Array
) -> tuple[Array, Array]:
    """For each row, the total weight of its concordant partners, and of all its partners.

    Two rows are partners if the smaller outcome is exact. Tied predictions count half.
    """
    rank = np.unique(predicted, return_inverse=True)[1]
    as_first = _later(outcome, rank, weight) * is_exact
    as_second = _later(-outcome, rank.max() - rank, weight * is_exact)
    concordant, partners = as_first + as_second
    return concordant, partners


def pseudo_values(concordant: Array, partners: Array, weight: Array) -> Array:
    """Terms whose mean is the concordance, and which vary as its jackknife does."""
    typical = np.average(partners, weights=weight)
    estimate = ratio(np.average(concordant, weights=weight), typical)
    return estimate + 2 * ratio(concordant - estimate * partners, typical)


def _later(outcome: Array, rank: Array, weight: Array) -> Array:
    """For each row, the weight of the rows with a larger outcome and rank, and of those with a
    larger outcome, as (2, row).

    A larger rank agrees with the row's own down to one binary digit, and there has a 1.
    """
    outcome = np.unique(outcome, return_inverse=True)[1]

    def within(group: Array, mass: Array) -> Array:
        keys = group * len(outcome) + outcome
        order = np.argsort(keys)
        running = np.r_[0, np.cumsum(mass[order])]
        last, same_rank = np.searchsorted(
            keys[order], [(group + 1) * len(outcome) - 1, keys], "right"
        )
        return running[last] - running[same_rank]

    larger = within(rank, weight) / 2
    for digit in range(int(rank.max()).bit_length()):
        has_one = (rank >> digit) & 1
        larger += (1 - has_one) * within(rank >> (digit + 1), weight * has_one)
    return np.array([larger, within(0 * rank, weight)])
