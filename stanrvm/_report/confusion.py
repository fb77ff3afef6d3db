"""A classifier's decisions on a page: one confusion matrix, and a row for each class."""

import math
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from .._support.wording import quoted
from .sections import Grid, amount, metric, percent, with_interval

OF_DECISIONS = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "g_mean": "G-mean",
    "mcc": "MCC",
    "macro_precision": "macro precision",
    "macro_f1": "macro F1",
}
#: With more classes than this, only so many of the commonest confusions are listed.
_MOST_IN_MATRIX, _CONFUSIONS = 12, 8
#: If the labels are longer than this in all, the matrix's columns are numbered.
_MOST_LABEL_CHARACTERS = 45


class Decisions(Protocol):
    """The fields of an `Evaluation` that are shown here."""

    @property
    def confusion(self) -> pd.DataFrame: ...
    @property
    def per_class(self) -> pd.DataFrame: ...
    @property
    def overall(self) -> pd.Series: ...
    @property
    def decision(self) -> str: ...
    @property
    def threshold(self) -> float: ...
    @property
    def prob(self) -> float: ...
    @property
    def _event(self) -> int: ...


def confusion_sections(
    rules: Sequence[Decisions], *, with_totals: bool = False
) -> Iterator[Grid]:
    """The confusion tables for evaluations of the same rows under one rule or two, with any
    event first.

    Among many classes, a second rule has only its line of totals.
    """
    first = rules[0]
    size = len(first.confusion)
    order = [first._event, 1 - first._event] if size == 2 else list(range(size))
    labels = [quoted(first.confusion.index[i]) for i in order]
    shown = rules if size == 2 else rules[:1]
    if size > _MOST_IN_MATRIX:
        yield _commonest_confusions(first, labels)
    else:
        yield _matrix(shown, order, labels)
    rows = []
    for rule in shown:
        rows += [] if rule is first else [[f"{_name(rule)} rule:", "", "", ""]]
        rows += [
            [label, *(_of_class(rule, i, name) for name in ("recall", "precision", "f1"))]
            for i, label in zip(order, labels, strict=True)
        ]
    title = f"Each class, with {percent(first.prob)} intervals"
    title += "; one's recall is the other's specificity" if size == 2 else ""
    notes = [_totals(rule) for rule in rules] if with_totals else []
    yield Grid(title, [["", "recall", "precision", "F1"]], rows, notes)


def _name(rule: Decisions) -> str:
    return rule.decision.replace("_", " ")


def _in_words(rule: Decisions) -> str:
    name = f"{_name(rule)} rule"
    if len(rule.confusion) > 2:
        return name
    if rule.decision == "posterior_mean":
        return f"{name}, mean logit >= 0"
    return f"{name}, {'by row' if math.isnan(rule.threshold) else f'p >= {rule.threshold:.3g}'}"


def _of_class(rule: Decisions, position: int, name: str) -> str:
    row = rule.per_class.iloc[position]
    return with_interval(row[name], row[f"{name}_lower"], row[f"{name}_upper"])


def _totals(rule: Decisions) -> str:
    names = list(OF_DECISIONS)[:4]
    figures = ", ".join(f"{OF_DECISIONS[name]} {metric(rule.overall[name])}" for name in names)
    return f"{_name(rule).capitalize()}: {figures}"


def _matrix(rules: Sequence[Decisions], order: list[int], labels: list[str]) -> Grid:
    """A second rule's counts are in brackets."""
    first, *others = (rule.confusion.to_numpy()[order][:, order] for rule in rules)
    cells = [[amount(count) for count in row] for row in first]
    title = f"Confusion matrix: {_in_words(rules[0])}"
    for rule, counts in zip(rules[1:], others, strict=True):
        title += f" ({_in_words(rule)})"
        for (i, j), count in np.ndenumerate(counts):
            cells[i][j] += f" ({amount(count)})"
    heads = [f"as {label}" for label in labels]
    if len(labels) > 2 and sum(map(len, heads)) > _MOST_LABEL_CHARACTERS:
        heads = ["as 1", *map(str, range(2, len(labels) + 1))]
        labels = [f"{k:>2} {label}" for k, label in enumerate(labels, 1)]
    rows = [[label, *row] for label, row in zip(labels, cells, strict=True)]
    return Grid(title, [["true class", *heads]], rows)


def _commonest_confusions(rule: Decisions, labels: list[str]) -> Grid:
    counts = rule.confusion.to_numpy()
    errors = counts - np.diag(np.diag(counts))
    worst = np.argsort(-errors, axis=None, kind="stable")[:_CONFUSIONS]
    rows = [
        [labels[i], labels[j], f"{amount(errors[i, j])} of {amount(counts[i].sum())}"]
        for i, j in zip(*np.unravel_index(worst, errors.shape), strict=True)
        if errors[i, j]
    ]
    title = f"The commonest confusions by the {_in_words(rule)}"
    title += f", of {amount(errors.sum())} errors in {amount(counts.sum())} rows"
    return Grid(
        title, [["true class", "taken as", "rows"]], rows or [["none", "", ""]], naming=2
    )
