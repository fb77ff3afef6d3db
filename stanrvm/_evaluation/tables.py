"""The tables that an evaluation is made of, whatever the response."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._support.arrays import Array
from . import bootstrap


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
