"""Predicting and scoring a numeric response."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from .._arguments import one_of
from .._arrays import Array
from .._basis.reach import Reach
from .._design.columns import Table
from .._design.design import Design
from .._errors import RVMValueError, warn
from .._evaluation import decisions, regression
from .._evaluation.intervals import central
from .._features import Rows
from .._prediction import Predictor, Reducer, Scores, average
from .._wording import listed, located


@dataclass(frozen=True)
class Regressor:
    design: Design
    model: Predictor
    is_imbalanced = False

    def classifier(self, purpose: str) -> NoReturn:
        raise RVMValueError(
            f"{purpose} is for classes, and this fit has family={self.model.family.name!r}. "
            "Use predict(), predict_interval() or evaluate()."
        )

    def predict(self, table: Table, decision: Any) -> pd.Series:
        self._refuse(decision)
        self._warn_of_far_rows(table)
        # The mean is linear in the weights, so one draw at their mean gives it.
        model = Predictor(self.model.basis, self.model.family, self.model.w.mean(0)[None], {})
        means = model.by_row(self.design.encoder, table, average)
        return self.design.response.decode(means, table.frame.index)

    def interval(self, table: Table, prob: float, of: str | None) -> pd.DataFrame:
        noisy = of is None or one_of("of", of, ("observation", "mean")) == "observation"

        def summarise(f: Array) -> Array:
            ends = central(f + self.model.errors if noisy else f, prob, axis=1)
            return np.column_stack([average(f), *ends])

        ends = self._by_row(table, summarise, 3)
        return pd.DataFrame(ends, table.frame.index, ["mean", "lower", "upper"])

    def draws(self, table: Table, scale: str) -> Array:
        """(row, draw)."""
        noisy = one_of("scale", scale, ("response", "link", "observation")) == "observation"
        rng, model = np.random.default_rng(0), self.model
        transform = (lambda f: model.simulated(f, rng)) if noisy else np.asarray
        return self._by_row(table, transform, len(model.w))

    def metrics(self, rows: Rows, scores: Scores, decision: Any, prob: float) -> dict[str, Any]:
        """The fields of an Evaluation that depend on the task."""
        self._refuse(decision)
        return vars(regression.tabulate(rows, scores, prob)) | {
            "decision": "",
            "threshold": np.nan,
        }

    def _refuse(self, decision: Any) -> None:
        if not decisions.is_default(decision):
            self.classifier("decision=")

    def _by_row(self, table: Table, reduce: Reducer, *shape: int) -> Array:
        self._warn_of_far_rows(table)
        return self.model.by_row(self.design.encoder, table, reduce, *shape)

    @cached_property
    def _reach(self) -> Reach:
        return Reach.of(self.design.rows, self.design.encoder.layout)

    def _warn_of_far_rows(self, table: Table) -> None:
        encoder, reach = self.design.encoder, self._reach
        far, outside = np.zeros(len(table.frame), bool), np.zeros(len(reach.low), bool)
        for positions, x in encoder.batches(table):
            far[positions] = reach.is_far(x)
            outside |= reach.outside(x).any(axis=0)
        if far.any():
            names = [encoder.layout.names[j] for j in reach.scaling.columns[outside]]
            where = f", outside its range of {listed(names)}" if names else ""
            warn(
                f"Predicting far from the training data ({located(table.frame.index, far)})"
                f"{where}. A relevance vector machine's error bars may be too narrow there, "
                "and its mean is a guess."
            )
