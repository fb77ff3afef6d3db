"""Metrics for one decision rule, and their display beside another's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from .._wording import counted, quoted
from .blocks import Block, Grid, amount, percent, with_interval
from .text import Printable

_PER_CLASS = {
    "recall": "recall",
    "specificity": "specificity",
    "precision": "precision",
    "f1": "F1",
}
_OF_DECISIONS = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "g_mean": "G-mean",
    "mcc": "MCC",
}
_OF_PROBABILITIES = {
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "log_loss": "log-loss",
    "brier": "Brier score",
}


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Printable):
    """How well a fit classifies some rows. A metric that is undefined is NaN.

    Attributes:
        confusion: True classes (rows) against predicted ones (columns).
        per_class: A row a class: support, recall, specificity, precision and f1, each
            metric with `_lower` and `_upper` columns.
        overall: accuracy, balanced_accuracy, g_mean, mcc, roc_auc, average_precision,
            log_loss and brier.
        overall_intervals: `lower` and `upper` for each of those.
        decision: The rule's name.
        threshold: The probability at which the rule predicts the event.
        prob: The intervals' probability.
        rows: How many rows were scored.
        leave_one_out: Whether those are the training rows, each left out in turn.
        caveat: A note on rows whose Pareto k is above the limit; empty if none is.
    """

    confusion: pd.DataFrame
    per_class: pd.DataFrame
    overall: pd.Series
    overall_intervals: pd.DataFrame
    decision: str
    threshold: float
    prob: float
    rows: int
    leave_one_out: bool
    caveat: str

    def _blocks(self) -> Iterator[Block]:
        return side_by_side([self])

    def _overall(self, name: str) -> str:
        return with_interval(self.overall[name], *self.overall_intervals.loc[name])

    def _of_class(self, position: int, name: str) -> str:
        row = self.per_class.iloc[position]
        return with_interval(row[name], row[f"{name}_lower"], row[f"{name}_upper"])

    def _heading(self) -> tuple[str, str]:
        by_link = self.decision == "posterior_mean"
        cut = "mean logit >= 0" if by_link else f"event if p >= {self.threshold:.3g}"
        return self.decision.replace("_", " "), cut


def side_by_side(rules: Sequence[Evaluation]) -> Iterator[Block]:
    """Evaluations of the same rows, a column for each rule."""
    first = rules[0]
    labels = [quoted(label) for label in first.confusion.index]
    source = counted(first.rows, "row")
    if first.leave_one_out:
        source = f"leave-one-out on the {first.rows:,} training rows"
    names, cuts = zip(*(rule._heading() for rule in rules), strict=True)
    yield Grid(
        f"Confusion matrix: {source}",
        [["rule", "true class", *(f"as {label}" for label in labels)]],
        [
            ["" if i else name, label, *map(amount, rule.confusion.iloc[i])]
            for name, rule in zip(names, rules, strict=True)
            for i, label in enumerate(labels)
        ],
        first.caveat,
    )
    rows = []
    for i, label in enumerate(labels):
        rows.append([f"class {label}", *[""] * len(rules)])
        rows += [
            [f"  {title}", *(rule._of_class(i, name) for rule in rules)]
            for name, title in _PER_CLASS.items()
        ]
    rows += [
        [title, *(rule._overall(name) for rule in rules)]
        for name, title in _OF_DECISIONS.items()
    ]
    title = f"Decisions, with {percent(first.prob)} intervals"
    yield Grid(title, [["", *names], ["", *cuts]], rows)
    yield Grid(
        f"Probabilities, with {percent(first.prob)} intervals",
        [],
        [[title, first._overall(name)] for name, title in _OF_PROBABILITIES.items()],
    )
