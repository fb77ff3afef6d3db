"""What each threshold on the event's probability would give."""

import numpy as np
import pandas as pd

from .._arrays import Array
from .._features import Rows
from . import metrics


def threshold_table(
    rows: Rows, probability: Array, costs: Array, at: Array | None
) -> pd.DataFrame:
    """The event's metrics and the mean cost a row, at `at` or at every distinct cut."""
    levels, others, events = metrics.tally(rows.y, probability, rows.weight)
    cuts = levels[::-1] if at is None else at
    reached = np.searchsorted(-levels, -cuts, side="right")
    running = np.vstack([[0, 0], np.cumsum(np.column_stack([others, events]), axis=0)])
    flagged = running[reached]
    cells = np.stack([running[-1] - flagged, flagged], axis=-1)
    columns = {
        "flagged": flagged.sum(axis=1),
        **{name: values[:, 1] for name, values in metrics.per_class(cells).items()},
        "cost": (cells * costs).sum(axis=(1, 2)) / running[-1].sum(),
    }
    return pd.DataFrame(columns, pd.Index(cuts, name="threshold"))
