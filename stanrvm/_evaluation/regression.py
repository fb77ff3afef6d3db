"""A regression's metrics, with intervals from the Bayesian bootstrap."""

import numpy as np

from .._model.rows import Rows
from .._predictive.scores import Scores
from .._support.arrays import Array
from .metrics import ratio
from .tables import MetricTables, tables_of_means

#: The coverage among the rows with the lowest third of the predictions, and so on.
THIRDS = ("coverage_low", "coverage_middle", "coverage_high")


def _metrics(means: dict[str, Array]) -> dict[str, Array]:
    squared, first, second = (means.pop(name) for name in ("squared", "first", "second"))
    variance = np.where(second - first**2 > 1e-12 * second, second - first**2, 0)
    mae = means.pop("mae")
    thirds = {name: ratio(means.pop(name), means.pop(f"in {name}")) for name in THIRDS}
    errors = {"rmse": np.sqrt(squared), "mae": mae, "r2": 1 - ratio(squared, variance)}
    return errors | means | {name: np.clip(share, 0, 1) for name, share in thirds.items()}


def tabulate(rows: Rows, scores: Scores, unit: float, prob: float) -> MetricTables:
    """The metrics of a numeric response.

    `unit` is the weight of one independent observation.
    """
    error, centred = rows.y - scores.mean, rows.y - np.median(rows.y)
    terms = {
        "squared": error**2,
        "mae": np.abs(error),
        "crps": scores.crps,
        "log_predictive_density": scores.log_density,
        "coverage": scores.is_covered(prob),
        "first": centred,
        "second": centred**2,
    }
    order = np.argsort(scores.mean, kind="stable")
    third = np.empty(len(order), np.intp)
    third[order] = (
        3 * (np.cumsum(rows.weight[order]) - rows.weight[order] / 2) / rows.weight.sum()
    )
    for number, name in enumerate(THIRDS):
        terms |= {name: terms["coverage"] & (third == number), f"in {name}": third == number}
    return tables_of_means(terms, rows.weight, unit, prob, _metrics)
