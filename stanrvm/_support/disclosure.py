"""Disclosure control: no statistic that a fit keeps may be one training row's value.

A fit that is saved without its rows must predict exactly as the whole fit does. So medians and
knots are moved when they are learnt, and not when the file is written.
"""

import numpy as np

from .arrays import Array, squared_distances


def off_single_rows(statistics: Array, values: Array) -> Array:
    """A statistic that equals just one of `values` moves a third of the way to the next.

    Half way, it would tell that two values lie equally far on either side.
    """
    ordered = np.r_[-np.inf, np.sort(values), np.inf]
    first, last = (np.searchsorted(ordered, statistics, side) for side in ("left", "right"))
    down, up = ordered[first - 1] - statistics, ordered[last] - statistics
    step = np.where(up < -down, up, down)
    return statistics + np.where((last - first == 1) & np.isfinite(step), step / 3, 0)


def microaggregated(points: Array) -> Array:
    """Each point moved a third of the way to the mean of its two nearest neighbours.

    With fewer than three points, they move towards the origin.
    """
    if len(points) < 3:
        return 2 * points / 3
    squares = squared_distances(points, points)
    np.fill_diagonal(squares, np.inf)
    nearest = np.argsort(squares.round(9), axis=1, kind="stable")[:, :2]
    return (2 * points + points[nearest].mean(axis=1)) / 3
