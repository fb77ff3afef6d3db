"""The tables that an evaluation is made of, whatever the response."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._support.arrays import Array
from . import bootstrap

_SHARES = ("concordance", "roc_auc")


@dataclass(frozen=True)
class MetricTables:
    confusion: pd.DataFrame
    per_class: pd.DataFrame
    overall: pd.Series
    overall_intervals: pd.DataFrame
    #: The decision rule's name and threshold, if there is a rule.
    decision: str = ""
    threshold: float = np.nan

    @property
    def confusion_shares(self) -> Array:
        """Each cell's share of its true class."""
        cells = self.confusion.to_numpy()
        return cells / np.maximum(cells.sum(axis=1, keepdims=True), 1e-300)


def overall_tables(
    estimates: Mapping[str, Array], draws: Mapping[str, Array], prob: float
) -> tuple[pd.Series, pd.DataFrame]:
    ends = [bootstrap.bounds(estimates[name], draws[name], prob) for name in estimates]
    return (
        pd.Series({name: float(value) for name, value in estimates.items()}),
        pd.DataFrame(np.array(ends), list(estimates), ["lower", "upper"]),
    )


def tables_of_means(
    terms: Mapping[str, Array],
    weight: Array,
    unit: float,
    prob: float,
    metrics: Callable[[dict[str, Array]], dict[str, Array]],
) -> MetricTables:
    """The tables for `metrics` that are functions of the means of each row's `terms`.

    One of them is `coverage`: the share of rows inside their predictive interval of this
    `prob`. `unit` is the weight of one independent observation.
    """
    table, total = np.column_stack(list(terms.values())), weight.sum()
    estimates, draws = (
        metrics(dict(zip(terms, means.T, strict=True)))
        for means in (weight @ table / total, bootstrap.replicate_means(table, weight, unit))
    )
    inside, rng = float(weight @ terms["coverage"]), np.random.default_rng(0)
    outside, size = max(total - inside, 0), len(draws["coverage"])
    draws["coverage"] = rng.beta(inside / unit + 0.5, outside / unit + 0.5, size)
    draws |= {name: np.clip(draws[name], 0, 1) for name in _SHARES if name in draws}
    return MetricTables(pd.DataFrame(), pd.DataFrame(), *overall_tables(estimates, draws, prob))
