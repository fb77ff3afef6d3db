"""Metrics for right-censored times."""

import numpy as np
import pandas as pd

from .._model.rows import Rows
from .._predictive.scores import Scores
from .._support.arrays import Array, weighted_quantiles
from .._support.kaplan_meier import kaplan_meier
from .concordance import pair_totals, pseudo_values
from .tables import MetricTables, tables_of_means


def brier_terms(rows: Rows, survival: Array, horizons: Array) -> Array:
    """Each row's squared error, averaged over the horizons (Graf et al., 1999).

    A row that is censored before a horizon has no say there. The others are weighted by the
    inverse of their probability of being uncensored for so long.
    """
    time, has_ended = rows.y[:, 0], rows.y[:, 1] > 0
    before, then = (
        kaplan_meier(time, has_ended, rows.weight, at, of_censoring=True)
        for at in (np.nextafter(time, 0), horizons)
    )
    if not (is_watched := then > 1e-12).any():
        return np.full(len(time), np.nan)
    lasts, survival = time[:, None] > horizons[is_watched], survival[:, is_watched]
    weight = np.where(lasts, 1 / then[is_watched], (has_ended / before)[:, None])
    losses = weight * (lasts - survival) ** 2 / is_watched.sum()
    # Each loss is weighted for the censoring up to its row's end, or else up to its horizon.
    until = np.r_[np.nextafter(time, 0), horizons[is_watched]]
    mass = np.r_[rows.weight * (losses * ~lasts).sum(axis=1), rows.weight @ (losses * lasts)]
    return losses.sum(axis=1) + _influence_of_censoring(rows, until, mass)


def _influence_of_censoring(rows: Rows, until: Array, mass: Array) -> Array:
    """What each row adds to the weighted losses by its part in the estimate of censoring.

    The mean is 0. Without these terms the Brier score's interval would be too wide.
    """
    times, position = np.unique(rows.y[:, 0], return_inverse=True)
    is_censored = rows.y[:, 1] == 0
    total, censored = (np.bincount(position, rows.weight * v) for v in (1, is_censored))
    at_risk = np.maximum(np.cumsum(total[::-1])[::-1] - (total - censored), 1e-300)
    last = np.searchsorted(times, until, "right")
    later = np.cumsum(np.bincount(last, mass, len(times) + 1)[::-1])[::-1][1:]
    jump = np.where(censored > 0, later, 0) / at_risk
    expected = np.r_[0, np.cumsum(jump * censored / at_risk)]
    return is_censored * jump[position] - expected[position + is_censored]


def tabulate(
    rows: Rows, scores: Scores, horizons: Array, unit: float, prob: float
) -> MetricTables:
    has_ended = rows.y[:, 1] > 0
    # A life that is censored at a time outlasts one that ends then.
    outcome = 2 * np.unique(rows.y[:, 0], return_inverse=True)[1] + ~has_ended
    totals = pair_totals(outcome, has_ended, scores.link, rows.weight)
    terms = {
        "concordance": pseudo_values(*totals, rows.weight),
        "brier": brier_terms(rows, scores.survival, horizons),
        "log_predictive_density": scores.log_density,
        "coverage": scores.is_covered(prob),
    }
    return tables_of_means(terms, rows.weight, unit, prob, lambda means: means)


def risk_groups(rows: Rows, scores: Scores) -> dict[str, Array]:
    """The positions of the rows in each third by predicted survival, by a name for it."""
    lasting = scores.survival.mean(axis=1)
    group = np.searchsorted(
        weighted_quantiles(lasting, rows.weight, np.arange(1, 3) / 3), lasting
    )
    names = ("high risk", "middle risk", "low risk") if group.any() else ("all rows",)
    return {names[k]: np.flatnonzero(group == k) for k in np.unique(group)}


def survival_table(rows: Rows, scores: Scores, horizons: Array) -> pd.DataFrame:
    """Each risk group's mean `predicted` survival at each horizon, beside Kaplan-Meier's.

    That is `observed`, and is NaN past the group's last row unless it has reached 0.
    """
    tables = {}
    for name, at in risk_groups(rows, scores).items():
        time, weight = rows.y[at, 0], rows.weight[at]
        observed = kaplan_meier(time, rows.y[at, 1] > 0, weight, horizons)
        columns = {
            "predicted": weight @ scores.survival[at] / weight.sum(),
            "observed": np.where((horizons > time.max()) & (observed > 0), np.nan, observed),
        }
        table = pd.DataFrame(columns, pd.Index(horizons, name="time"))
        tables[name] = table[~table.index.duplicated()]
    return pd.concat(tables, names=["group"])
