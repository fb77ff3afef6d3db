"""What each threshold on the event's probability would give."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._design.response import Classes
from .._model.rows import Rows
from .._predictive import decisions
from .._predictive.scores import Scores
from .._support.arguments import between
from .._support.arrays import Array
from .._support.errors import RVMValueError
from . import metrics


def against_rest(
    response: Classes, rows: Rows, scores: Scores, event: Any
) -> tuple[Rows, Array]:
    """The rows with one class coded 1, and its probability; by default the event."""
    p = scores.mean
    if event is None and p.ndim > 1:
        raise RVMValueError(
            f"With {p.shape[1]} classes, name one to take against the rest, "
            f"as in event={response.by_code[-1]!r}."
        )
    code = 1 if event is None else response.code_of(event)
    p = p[:, code] if p.ndim > 1 else p if code else 1 - p
    return replace(rows, y=(rows.y == code).astype(float)), p


def thresholds(
    response: Classes, rows: Rows, scores: Scores, event: Any, costs: Any, at: Any
) -> pd.DataFrame:
    """The table of `Fit.thresholds`, from the user's `event`, `costs` and `at`."""
    matrix, labels = 1 - np.eye(2), response.by_code
    if costs is not None:
        if len(labels) > 2:
            raise RVMValueError(
                f"No threshold can weigh the costs of {len(labels)} classes. Use "
                "evaluate(decision=costs)."
            )
        step = 1 if event is None or response.code_of(event) else -1
        matrix = decisions.cost_matrix(costs, labels[::step])
    cuts = None if at is None else np.array([*map(decisions.threshold, np.ravel(at))])
    return threshold_table(*against_rest(response, rows, scores, event), matrix, cuts)


def checked_target(at: Any, **targets: float | None) -> tuple[str, float] | None:
    """The metric that was given a target, if one was, and that target."""
    given = [(name, value) for name, value in targets.items() if value is not None]
    if len(given) + (at is not None) > 1:
        raise RVMValueError("Give only one of at=, recall= and precision=.")
    for name, value in given:
        return name, 1.0 if value == 1 else between(name, value, 0, 1)
    return None


def just_reaching(table: pd.DataFrame, metric: str, target: float) -> pd.DataFrame:
    """The highest threshold with enough recall, or that with most recall and enough
    precision."""
    reached = table[table[metric] >= target - 1e-12].sort_index(ascending=False)
    if reached.empty:
        best = table[metric].max()
        most = "no row has the event" if np.isnan(best) else f"the most is {best:.3g}"
        raise RVMValueError(f"No threshold gives a {metric} of {target:g}: {most}.")
    return reached.iloc[[0 if metric == "recall" else int(np.argmax(reached["recall"]))]]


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
    total, by_row = running[-1].sum(), np.broadcast_to(costs, (len(rows), 2, 2))
    unflagged, if_flagged = rows.weight * by_row[np.arange(len(rows)), rows.y.astype(np.intp)].T
    change = np.bincount(np.searchsorted(-levels, -probability), if_flagged - unflagged)
    odds = metrics.ratio(cuts, 1 - cuts)
    columns = {
        "flagged": flagged.sum(axis=1),
        **{name: values[:, 1] for name, values in metrics.per_class(cells).items()},
        "cost": (unflagged.sum() + np.r_[0, np.cumsum(change)][reached]) / total,
        "net_benefit": (flagged[:, 1] - np.where(flagged[:, 0] > 0, odds * flagged[:, 0], 0))
        / total,
    }
    return pd.DataFrame(columns, pd.Index(cuts, name="threshold"))
