"""Predicting and scoring classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._arguments import one_of
from .._arrays import Array
from .._design.columns import Table
from .._design.design import Design
from .._design.response import Classes
from .._errors import RVMValueError
from .._evaluation import decisions
from .._evaluation.intervals import central
from .._evaluation.tables import tabulate
from .._evaluation.thresholds import threshold_table
from .._features import Rows
from .._prediction import Predictor, Reducer, Scores, average

#: A summary adds the balanced rule when a class has less than this share of an even split.
_IMBALANCED = 0.8


@dataclass(frozen=True)
class Classifier:
    design: Design
    response: Classes
    model: Predictor

    def classifier(self, purpose: str) -> "Classifier":
        return self

    @property
    def totals(self) -> Array:
        return self.design.rows.totals(len(self.response.classes))

    @property
    def is_imbalanced(self) -> bool:
        return bool(self.totals.min() < _IMBALANCED * self.totals.mean())

    def rule(self, decision: Any) -> decisions.Rule:
        return decisions.rule_for(decision, self.response.by_code, self.totals)

    def predict(self, table: Table, decision: Any) -> pd.Series:
        rule = self.rule(decision)
        mean = average if rule.on_link else self.model.mean
        codes = self.model.by_row(self.design.encoder, table, lambda f: rule.decide(mean(f)))
        return self.response.decode(codes, table.frame.index)

    def probabilities(self, table: Table) -> pd.DataFrame:
        p = np.minimum(self._by_row(table, self.model.mean), 1)
        if p.ndim == 1:
            p = np.column_stack([1 - p, p])[:, self.response.codes]
        return pd.DataFrame(p, table.frame.index, self.response.index)

    def interval(self, table: Table, prob: float, of: str | None) -> pd.DataFrame:
        if of not in (None, "mean"):
            raise RVMValueError(
                f"of={of!r} is for regression. A classifier's interval is for the "
                "probability: leave it out."
            )

        def summarise(f: Array) -> Array:
            p = self.model.family.inverse_link(f)
            return np.stack([average(p), *central(p, prob, axis=1)], axis=1)

        ends, names = self._by_row(table, summarise, 3), pd.Index(["mean", "lower", "upper"])
        if ends.ndim > 2:
            names = pd.MultiIndex.from_product([names, self.response.index])
        return pd.DataFrame(ends.reshape(len(ends), len(names)), table.frame.index, names)

    def draws(self, table: Table, scale: str) -> Array:
        """(row, draw), and then the classes if there are many."""
        link = one_of("scale", scale, ("response", "link")) == "link"
        transform = np.asarray if link else self.model.family.inverse_link
        return self._by_row(table, transform, len(self.model.w))

    def metrics(self, rows: Rows, scores: Scores, decision: Any, prob: float) -> dict[str, Any]:
        """The fields of an Evaluation that depend on the task."""
        rule, response = self.rule(decision), self.response
        tables = tabulate(rows, scores, rule, response.index, response.codes, prob)
        return vars(tables) | {"decision": rule.name, "threshold": rule.threshold}

    def against_rest(self, rows: Rows, scores: Scores, event: Any) -> tuple[Rows, Array]:
        """The rows with one class coded 1, and its probability; by default the event."""
        if event is None and scores.mean.ndim > 1:
            raise RVMValueError(
                f"With {scores.mean.shape[1]} classes, name one to take against the rest, "
                f"as in event={self.response.by_code[-1]!r}."
            )
        code = 1 if event is None else self.response.code_of(event)
        p = scores.mean
        p = p[:, code] if p.ndim > 1 else p if code else 1 - p
        return Rows(rows.x, 1.0 * (rows.y == code), rows.weight), p

    def thresholds(
        self, rows: Rows, scores: Scores, event: Any, costs: Any, at: Any
    ) -> pd.DataFrame:
        matrix, labels = 1 - np.eye(2), self.response.by_code
        if costs is not None:
            if len(labels) > 2:
                raise RVMValueError(
                    f"No threshold can weigh the costs of {len(labels)} classes. Use "
                    "evaluate(decision=costs)."
                )
            step = 1 if event is None or self.response.code_of(event) else -1
            matrix = decisions.cost_matrix(costs, labels[::step])
        cuts = None if at is None else np.array([*map(decisions.threshold, np.ravel(at))])
        return threshold_table(*self.against_rest(rows, scores, event), matrix, cuts)

    def _by_row(self, table: Table, reduce: Reducer, *shape: int) -> Array:
        """With many classes, a last axis holds them in the user's order."""
        outputs = self.model.family.outputs
        if outputs == 1:
            return self.model.by_row(self.design.encoder, table, reduce, *shape)
        codes = self.response.codes
        return self.model.by_row(
            self.design.encoder, table, lambda f: reduce(f)[..., codes], *shape, outputs
        )
