"""Metrics for one decision rule, and their display beside another's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import pandas as pd

from .._support.wording import counted, quoted
from .printable import Printable
from .sections import Grid, Section, amount, percent, with_interval

ON_NEW_ROWS = "The fit's predictions of the rows that were given."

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
    "macro_precision": "macro precision",
    "macro_f1": "macro F1",
}
_OF_PROBABILITIES = {
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "log_loss": "log-loss",
    "brier": "Brier score",
    "ranked_probability_score": "ranked probability score",
}
_OF_NUMBERS = {
    "concordance": "concordance",
    **_OF_PROBABILITIES,
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R squared",
    "log_predictive_density": "log predictive density",
}


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Printable):
    """How well a fit predicts some rows. A metric that is undefined is NaN.

    Attributes:
        confusion: True classes (rows) against predicted ones (columns). Like
            `per_class`, it is empty for a regression.
        per_class: A row a class: support, recall, specificity, precision and f1, each
            metric with `_lower` and `_upper` columns.
        overall: accuracy, balanced_accuracy, g_mean, mcc, roc_auc, average_precision,
            log_loss and brier; for many classes also macro_recall, macro_precision and
            macro_f1. For a regression: rmse, mae, r2, log_predictive_density (a row), and
            the coverage of predictive intervals of probability `prob`. Grades add
            ranked_probability_score. Lifetimes have concordance and brier, and trials have
            roc_auc, log_loss, brier and rmse, each with the last two of a regression's.
        overall_intervals: `lower` and `upper` for each of those.
        decision: The rule's name.
        threshold: The probability at which the rule predicts the event; otherwise NaN.
        prob: The intervals' probability.
        rows: How many rows were scored.
        leave_one_out: Whether those are the training rows, each left out of the fit that
            scored it.
        caveat: A warning, if the fit could not be validated; otherwise empty.
        method: How the figures were obtained, in a sentence.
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
    method: str = field(default=ON_NEW_ROWS, kw_only=True)

    def _sections(self) -> Iterator[Section]:
        return side_by_side([self])

    def _overall(self, name: str) -> str:
        return with_interval(self.overall[name], *self.overall_intervals.loc[name])

    def _rows(self, titles: dict[str, str]) -> list[list[str]]:
        return [[title, self._overall(n)] for n, title in titles.items() if n in self.overall]

    def _of_class(self, position: int, name: str) -> str:
        row = self.per_class.iloc[position]
        return with_interval(row[name], row[f"{name}_lower"], row[f"{name}_upper"])

    def _heading(self) -> tuple[str, str]:
        by_link = self.decision == "posterior_mean"
        cut = "mean logit >= 0" if by_link else f"event if p >= {self.threshold:.3g}"
        return self.decision.replace("_", " "), cut

    def _source(self) -> str:
        if self.leave_one_out:
            return f"the {self.rows:,} training rows, each held out"
        return counted(self.rows, "row")

    def _note(self) -> str:
        return f"By {self.method} {self.caveat}".strip() if self.leave_one_out else ""


def side_by_side(rules: Sequence[Evaluation]) -> Iterator[Section]:
    """Evaluations of the same rows under different rules."""
    first = rules[0]
    within = f"with {percent(first.prob)} intervals"
    if first.confusion.empty:
        titles = _OF_NUMBERS | {"coverage": f"coverage of {percent(first.prob)} intervals"}
        yield Grid(
            f"Predictions: {first._source()}, {within}", [], first._rows(titles), first._note()
        )
        return
    labels = [quoted(label) for label in first.confusion.index]
    names, cuts = zip(*(rule._heading() for rule in rules), strict=True)
    yield Grid(
        f"Confusion matrix: {first._source()}",
        [["rule", "true class", *(f"as {label}" for label in labels)]],
        [
            ["" if i else name, label, *map(amount, rule.confusion.iloc[i])]
            for name, rule in zip(names, rules, strict=True)
            for i, label in enumerate(labels)
        ],
        first._note(),
        naming=2,
    )
    header, rows = [["", *names]], []
    if len(labels) == 2:
        header.append(["", *cuts])
        for i, label in enumerate(labels):
            rows.append([f"class {label}", *[""] * len(rules)])
            rows += [
                [f"  {title}", *(rule._of_class(i, name) for rule in rules)]
                for name, title in _PER_CLASS.items()
            ]
    else:
        for name, rule in zip(names, rules, strict=True):
            yield _each_class(rule, labels, f"Each class under the {name} rule, {within}")
    rows += [
        [title, *(rule._overall(name) for rule in rules)]
        for name, title in _OF_DECISIONS.items()
        if name in first.overall
    ]
    yield Grid(f"Decisions, {within}", header, rows)
    yield Grid(f"Probabilities, {within}", [], first._rows(_OF_PROBABILITIES))


def _each_class(rule: Evaluation, labels: Sequence[str], title: str) -> Grid:
    shown = ("recall", "precision", "f1")
    return Grid(
        title,
        [["", *map(_PER_CLASS.__getitem__, shown)]],
        [[label, *(rule._of_class(i, n) for n in shown)] for i, label in enumerate(labels)],
    )
