"""Training rows merged and put in an order of their own."""

import numpy as np

from .._arrays import Array
from .._features import Layout, Rows


def merge(rows: Rows, layout: Layout) -> tuple[Rows, Array]:
    """The distinct rows with their total weights, and where each first stood.

    The order depends on the values alone: not on the rows' order or the features'
    units, and on the levels' names only between levels with equal counts.
    """
    totals = np.round([rows.weight @ rows.x, (rows.weight * rows.y) @ rows.x], 6)
    columns = np.lexsort((*(totals * layout.indicator), layout.term))
    order = np.lexsort((rows.y, *(rows.x[:, j] for j in columns[::-1])))
    ordered = rows.take(order)
    differs = (ordered.x[1:] != ordered.x[:-1]).any(axis=1) | (np.diff(ordered.y) != 0)
    starts = np.flatnonzero(np.concatenate([[True], differs]))
    weight = np.add.reduceat(ordered.weight, starts)
    return Rows(ordered.x[starts], ordered.y[starts], weight), order[starts]
