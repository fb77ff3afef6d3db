"""The result of a cross-validation."""

from dataclasses import dataclass

import pandas as pd

from .._support.wording import counted
from .evaluation import Evaluation


@dataclass(frozen=True, repr=False, eq=False)
class CrossValidation(Evaluation):
    """An `Evaluation` of every row by the fit that did not see it, averaged over repeats.

    The folds of a repeat are pooled before scoring, so a rare class's metrics rest on all
    its rows. Repeats reuse those rows, and so do not narrow the intervals.

    Attributes:
        repeats: The overall metrics, a row a repeat.
        folds: For each repeat and fold: its `rows`, whether the fit was `healthy`, and its
            overall metrics.
        predictions: By repeat and the data's index: the `fold`, the `observed` response,
            the `predicted` one, and each class's probability as `p[class]`.
    """

    repeats: pd.DataFrame
    folds: pd.DataFrame
    predictions: pd.DataFrame

    def _source(self) -> str:
        times = f", mean of {len(self.repeats)} repeats" if len(self.repeats) > 1 else ""
        folds = counted(len(self.folds) // len(self.repeats), "fold")
        return f"cross-validation on {self.rows:,} rows in {folds}{times}"
