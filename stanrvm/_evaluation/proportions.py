"""Metrics for successes out of trials. The intervals take a row, not a trial, as one draw."""

import numpy as np

from .._model.rows import Rows
from .._predictive.scores import Scores
from .._support.arrays import Array
from .concordance import pair_totals, pseudo_values
from .metrics import SMALLEST_PROBABILITY
from .tables import MetricTables, tables_of_means


def _metrics(means: dict[str, Array]) -> dict[str, Array]:
    trials = means.pop("trials")
    by_trial = {name: means[name] / trials for name in ("log_loss", "brier", "rmse")}
    return means | by_trial | {"rmse": np.sqrt(by_trial["rmse"])}


def tabulate(rows: Rows, scores: Scores, unit: float, prob: float) -> MetricTables:
    """The metrics of successes out of trials.

    `rmse` is of the rows' shares. Like the first three, it weighs each row by its trials.
    """
    (successes, failures), trials = rows.y.T, rows.y.sum(axis=1)
    p = np.clip(scores.mean, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    outcome, mass = np.tile([1, 0], len(p)), (rows.weight[:, None] * rows.y).ravel()
    totals = pair_totals(outcome, outcome >= 0, np.repeat(p, 2), mass)
    concordant, partners = ((rows.y * total.reshape(-1, 2)).sum(axis=1) for total in totals)
    terms = {
        "roc_auc": pseudo_values(concordant, partners, rows.weight),
        "log_loss": -successes * np.log(p) - failures * np.log1p(-p),
        "brier": successes * (1 - p) ** 2 + failures * p**2,
        "rmse": trials * (successes / trials - p) ** 2,
        "log_predictive_density": scores.log_density,
        "coverage": scores.is_covered(prob),
        "trials": trials,
    }
    return tables_of_means(terms, rows.weight, unit, prob, _metrics)
