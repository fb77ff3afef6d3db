"""Statistics that a fit keeps, made so that none is the value of one training row."""

import numpy as np

from .arrays import Array, squared_distances


def blurred(chosen: Array, values: Array) -> Array:
    """Any of `chosen` that just one of `values` equals is averaged with its two neighbours."""
    ordered = np.sort(values)
    first, last = (np.searchsorted(ordered, chosen, side) for side in ("left", "right"))
    around = ordered[np.clip([first - 1, first, first + 1], 0, len(ordered) - 1)]
    return np.where(last - first == 1, around.mean(axis=0), chosen)


def blended(points: Array) -> Array:
    """Each point moved a third of the way to the mean of its two nearest."""
    if len(points) < 3:
        return np.zeros_like(points)
    squares = squared_distances(points, points)
    np.fill_diagonal(squares, np.inf)
    nearest = np.argsort(squares.round(9), axis=1, kind="stable")[:, :2]
    return (2 * points + points[nearest].mean(axis=1)) / 3
