"""A regression's metrics, with intervals from the Bayesian bootstrap."""

import numpy as np

from .._model.rows import Rows
from .._prediction.scores import Scores
from .._support.arrays import Array
from .metrics import ratio
from .tables import MetricTables, tables_of_means


def _metrics(means: dict[str, Array]) -> dict[str, Array]:
    squared, first, second = (means.pop(name) for name in ("squared", "first", "second"))
    variance = np.where(second - first**2 > 1e-12 * second, second - first**2, 0)
    mae = means.pop("mae")
    return {"rmse": np.sqrt(squared), "mae": mae, "r2": 1 - ratio(squared, variance)} | means


def tabulate(rows: Rows, scores: Scores, unit: float, prob: float) -> MetricTables:
    """`unit` is the weight of one independent observation."""
    error, centred = rows.y - scores.mean, rows.y - np.median(rows.y)
    terms = {
        "squared": error**2,
        "mae": np.abs(error),
        "log_predictive_density": scores.log_density,
        "coverage": scores.is_covered(prob),
        "first": centred,
        "second": centred**2,
    }
    return tables_of_means(terms, rows.weight, unit, prob, _metrics)
