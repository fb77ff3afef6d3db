"""Predictions of classes, under the user's labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._design.columns import Table
from .._design.response import Classes
from .._support.arguments import one_of
from .._support.arrays import Array, central_interval
from .._support.errors import RVMValueError
from .conditional import Conditional, average
from .decisions import on_rows, rule_for, varies_by_row
from .extrapolation import ExtrapolationCheck
from .predictor import Predictor, Reducer


@dataclass(frozen=True)
class Classifier:
    predictor: Predictor
    response: Classes
    extrapolation: ExtrapolationCheck

    def predict(self, table: Table, decision: Any) -> pd.Series:
        if varies_by_row(decision):
            at = self.predictor.encoder.usable(table)
            rule = rule_for(on_rows(decision, table, at), self.response)
            shape = [len(self.response.classes)] if len(self.response.classes) > 2 else []
            means = self.extrapolation.by_row(self.predictor, table, Conditional.point, *shape)
            codes = np.full(len(means), np.nan)
            codes[at] = rule.decide(means[at])
            return self.response.decode(codes, table.frame.index)
        rule = rule_for(decision, self.response)

        def decide(given: Conditional) -> Array:
            return rule.decide(average(given.eta) if rule.on_link else given.point())

        codes = self.extrapolation.by_row(self.predictor, table, decide)
        return self.response.decode(codes, table.frame.index)

    def probabilities(self, table: Table) -> pd.DataFrame:
        p = np.minimum(self._by_row(table, Conditional.point), 1)
        if p.ndim == 1:
            p = np.column_stack([1 - p, p])[:, self.response.codes]
        return pd.DataFrame(p, table.frame.index, self.response.index)

    def interval(self, table: Table, prob: float, of: str | None) -> pd.DataFrame:
        if of not in (None, "mean"):
            raise RVMValueError(
                f"of={of!r} is for regression. A classifier's interval is for the "
                "probability: leave it out."
            )

        def summarise(given: Conditional) -> Array:
            p = given.mean
            return np.stack([average(p), *central_interval(p, prob, axis=1)], axis=1)

        ends, names = self._by_row(table, summarise, 3), pd.Index(["mean", "lower", "upper"])
        if ends.ndim > 2:
            names = pd.MultiIndex.from_product([names, self.response.index])
        return pd.DataFrame(ends.reshape(len(ends), len(names)), table.frame.index, names)

    def draws(self, table: Table, scale: str) -> Array:
        """Draws of the probabilities or logits as (row, draw), and then the classes if there
        are many.
        """
        link = one_of("scale", scale, ("response", "link")) == "link"
        joint = replace(self, predictor=self.predictor.with_groups_apart())
        size = len(self.predictor.w)
        if link and self.predictor.family.outputs == 1:
            return self.extrapolation.by_row(
                joint.predictor, table, lambda given: given.eta, size
            )
        return joint._by_row(table, lambda given: given.eta if link else given.mean, size)

    def _by_row(self, table: Table, reduce: Reducer, *shape: int) -> Array:
        """Reduce each row's distribution.

        With many classes, a last axis holds them in the user's order.
        """
        codes = self.response.codes
        if len(codes) == 2:
            return self.extrapolation.by_row(self.predictor, table, reduce, *shape)
        return self.extrapolation.by_row(
            self.predictor, table, lambda given: reduce(given)[..., codes], *shape, len(codes)
        )
