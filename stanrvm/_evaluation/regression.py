"""A regression's metrics, with intervals from the Bayesian bootstrap."""

import numpy as np
import pandas as pd

from .._model.rows import Rows
from .._prediction.scores import Scores
from .._support.arrays import Array
from .bootstrap import replicate_means
from .metrics import ratio
from .tables import MetricTables, overall_tables


def _metrics(means: Array) -> dict[str, Array]:
    squared, absolute, density, covered, first, second = np.moveaxis(means, -1, 0)
    variance = np.where(second - first**2 > 1e-12 * second, second - first**2, 0)
    return {
        "rmse": np.sqrt(squared),
        "mae": absolute,
        "r2": 1 - ratio(squared, variance),
        "log_predictive_density": density,
        "coverage": covered,
    }


def tabulate(rows: Rows, scores: Scores, unit: float, prob: float) -> MetricTables:
    """`coverage` is the share of rows inside their predictive interval of this `prob`.

    `unit` is the weight of one independent observation.
    """
    error, centred = rows.y - scores.mean, rows.y - np.median(rows.y)
    covered = scores.is_covered(prob)
    terms = np.column_stack(
        [error**2, np.abs(error), scores.log_density, covered, centred, centred**2]
    )
    draws, total = _metrics(replicate_means(terms, rows.weight, unit)), rows.weight.sum()
    inside, rng = rows.weight @ covered, np.random.default_rng(0)
    draws["coverage"] = rng.beta(
        inside / unit + 0.5, (total - inside) / unit + 0.5, len(draws["rmse"])
    )
    overall = overall_tables(_metrics(rows.weight @ terms / total), draws, prob)
    return MetricTables(pd.DataFrame(), pd.DataFrame(), *overall)
