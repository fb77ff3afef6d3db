"""Metrics with their intervals, as labelled tables."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._arrays import Array
from .._features import Rows
from .._prediction import Scores
from . import intervals, metrics
from .decisions import Rule


@dataclass(frozen=True)
class MetricTables:
    confusion: pd.DataFrame
    per_class: pd.DataFrame
    overall: pd.Series
    overall_intervals: pd.DataFrame


def tabulate(
    rows: Rows, scores: Scores, rule: Rule, labels: pd.Index, codes: Array, prob: float
) -> MetricTables:
    """Score `rule` on `rows`. `codes` gives each of `labels` its 0 or 1."""
    cells = metrics.confusion(rows.y, rule.decide(scores), rows.weight)[codes][:, codes]
    replicates = intervals.replicate_confusion(cells)
    counts = cells.astype(int) if (cells == np.round(cells)).all() else cells

    by_class: dict[str, Any] = {"support": counts.sum(axis=1)}
    draws = metrics.per_class(replicates)
    for name, estimate in metrics.per_class(cells).items():
        lower, upper = intervals.bounds(estimate, draws[name], prob)
        by_class |= {name: estimate, f"{name}_lower": lower, f"{name}_upper": upper}

    tallies = metrics.tally(rows.y, scores.probability, rows.weight)
    overall = metrics.of_decisions(cells) | metrics.of_probabilities(*tallies)
    draws = metrics.of_decisions(replicates) | intervals.replicate_probabilities(*tallies)
    ends = [intervals.bounds(overall[name], draws[name], prob) for name in overall]
    return MetricTables(
        pd.DataFrame(counts, labels.rename("true"), labels.rename("predicted")),
        pd.DataFrame(by_class, labels.rename("class")),
        pd.Series({name: float(value) for name, value in overall.items()}),
        pd.DataFrame(np.array(ends), list(overall), ["lower", "upper"]),
    )
