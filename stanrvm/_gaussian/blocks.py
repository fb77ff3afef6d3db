"""Products of columns through a curvature that couples several outputs."""

import numpy as np

from .._arrays import Array


def gram(left: Array, right: Array, curvature: Array) -> Array:
    """The sum over rows of left' curvature right; weights go column by column."""
    outputs = curvature.shape[1]
    total = np.zeros((left.shape[1], outputs, right.shape[1], outputs))
    for a in range(outputs):
        for b in range(a + 1):
            if curvature[:, a, b].any():
                total[:, a, :, b] = total[:, b, :, a] = (left.T * curvature[:, a, b]) @ right
    return total.reshape(left.shape[1] * outputs, -1)
