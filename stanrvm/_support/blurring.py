"""Statistics that a fit keeps, made so that none is the value of one training row."""

import numpy as np

from .arrays import Array, squared_distances


def blurred(chosen: Array, values: Array) -> Array:
    """Any of `chosen` that just one of `values` equals moves a third of the way to the next."""
    ordered = np.r_[-np.inf, np.sort(values), np.inf]
    first, last = (np.searchsorted(ordered, chosen, side) for side in ("left", "right"))
    down, up = ordered[first - 1] - chosen, ordered[last] - chosen
    step = np.where(up < -down, up, down)
    return chosen + np.where((last - first == 1) & np.isfinite(step), step / 3, 0)


def blended(points: Array) -> Array:
    """Each point moved a third of the way to the mean of its two nearest, or to the origin."""
    if len(points) < 3:
        return 2 * points / 3
    squares = squared_distances(points, points)
    np.fill_diagonal(squares, np.inf)
    nearest = np.argsort(squares.round(9), axis=1, kind="stable")[:, :2]
    return (2 * points + points[nearest].mean(axis=1)) / 3
