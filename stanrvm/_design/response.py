"""The response: its family, and its coding as numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .. import _limits
from .._arrays import Array
from .._errors import RVMValueError
from .._families.bernoulli import Bernoulli
from .._families.classes import Categorical, OneVsAll
from .._families.family import Family
from .._families.regression import Gaussian, Regression, StudentT
from .._wording import listed, located, quoted
from . import columns
from .columns import Table
from .expression import Expression, State

_OF_CLASSES = {family.name: family for family in (Categorical, OneVsAll)}
_OF_NUMBERS: dict[str, type[Regression]] = {"gaussian": Gaussian, "student_t": StudentT}
FAMILIES = ("auto", Bernoulli.name, *_OF_CLASSES, *_OF_NUMBERS)
#: Whole numbers with no more distinct values than this could be classes or counts.
_MOST_AMBIGUOUS = 10

#: Codings that say which class is the event, as (event, other) in lower case.
_CODINGS = (
    ("1", "0"),
    ("1", "-1"),
    ("+1", "-1"),
    ("true", "false"),
    ("t", "f"),
    ("yes", "no"),
    ("y", "n"),
    ("positive", "negative"),
    ("pos", "neg"),
    ("+", "-"),
)


@dataclass(frozen=True)
class Numbers:
    """A numeric response."""

    expression: Expression
    state: State
    family: Family

    @property
    def name(self) -> str:
        return self.expression.label

    def encode(self, table: Table) -> Array:
        """Its values, on rows that have no gaps."""
        column = _evaluate(self.expression, table, self.state)
        values = columns.replayed_values(self.name, column, "number")
        columns.refuse_huge(self.name, values[:, None], column.index)
        return values

    def decode(self, values: Array, index: pd.Index) -> pd.Series:
        return pd.Series(values, index=index, name=self.name)


@dataclass(frozen=True)
class Classes:
    """A response of classes. `labels` holds them in the user's own dtype.

    With two, the event has code 1. More are coded by their size, so that neither their
    names nor their order can reach the fit.
    """

    expression: Expression
    state: State
    family: Family
    labels: pd.Series
    #: Each code's position among `labels`.
    positions: Array

    @property
    def name(self) -> str:
        return self.expression.label

    @property
    def classes(self) -> tuple[Any, ...]:
        return tuple(self.labels.tolist())

    @property
    def codes(self) -> Array:
        """The code of each of `classes`."""
        return np.argsort(self.positions)

    @property
    def by_code(self) -> tuple[Any, ...]:
        classes = self.classes
        return tuple(classes[position] for position in self.positions)

    @property
    def index(self) -> pd.Index:
        """The classes, to label a table's rows or columns."""
        return pd.Index(list(self.classes))

    def code_of(self, label: Any) -> int:
        return int(self.codes[_position(label, self.classes, self.name)])

    def encode(self, table: Table) -> Array:
        """Each row's code, on rows that have no gaps."""
        values = _evaluate(self.expression, table, self.state).to_numpy(dtype=object)
        codes = columns.level_codes(values, self.by_code)
        if (codes < 0).any():
            raise RVMValueError(
                f"The response {self.name!r} has a class that training did not: "
                f"{quoted(values[codes < 0][0])} "
                f"({located(table.frame.index, codes < 0)}).\n"
                f"Known classes: {listed(self.classes)}."
            )
        return codes.astype(float)

    def decode(self, codes: Array, index: pd.Index) -> pd.Series:
        """The label for each code, and a gap for each NaN."""
        labels, complete = self.labels, ~np.isnan(codes)
        positions = np.full(len(index), -1)
        positions[complete] = self.positions[codes[complete].astype(np.intp)]
        if not complete.all() and labels.dtype.kind in "biu":
            labels = labels.convert_dtypes()
        values = labels.array.take(positions, allow_fill=True)
        return pd.Series(values, index=index, name=self.name, dtype=values.dtype)


Response = Numbers | Classes


@dataclass(frozen=True)
class Asked:
    """What the user said about the response."""

    family: str = "auto"
    event: Any = None
    noise: float | None = None


def _evaluate(expression: Expression, table: Table, state: State) -> pd.Series:
    """The response's values; a plain column, or factor() of one, keeps its dtype."""
    values = {}
    for name in expression.columns:
        column = table.column(name)
        values[name] = columns.values_of(name, column, columns.kind_of(name, column))
    result = expression.evaluate(values, table.frame.index, state)
    for name, value in values.items():
        if expression.is_column or result is value:
            return table.column(name)
    if result.ndim > 1:
        raise RVMValueError(f"The response {expression.label!r} must be one column.")
    return pd.Series(result)


def freeze(
    expression: Expression, table: Table, x: Array, weight: Array, asked: Asked
) -> Response:
    """Settle the family and the coding on training rows that have no gaps."""
    state: State = {}
    name, column = expression.label, _evaluate(expression, table, state)
    if (distinct := column.nunique()) == 1:
        kind = "value" if asked.family in _OF_NUMBERS else "class"
        raise RVMValueError(
            f"The response {name!r} has one {kind}, {quoted(column.iloc[0])}, in the rows "
            "that can be used. A fit needs rows of two or more."
        )
    family = asked.family
    if family == "auto":
        family = _guess(expression, column, distinct)
    if asked.event is not None and (distinct > 2 or family in _OF_NUMBERS):
        raise RVMValueError(
            f"event= is for a response of two classes, and {name!r} is not one. Leave it "
            f'out, or write "I({columns.spelt(name)} == {quoted(asked.event)}) ~ ...".'
        )
    if family in _OF_NUMBERS:
        _check_numbers(name, column, family)
        return Numbers(expression, state, _OF_NUMBERS[family](asked.noise))
    if asked.noise is not None:
        raise RVMValueError(f"noise= is for regression, but {name!r} is taken as classes.")
    _check_classes(name, column, distinct, family)
    values = column.to_numpy(dtype=object)
    classes = columns.ordered_levels(values, getattr(column.dtype, "categories", ()))
    columns.warn_of_twins(f"The response {name!r}", classes)
    codes = columns.level_codes(values, classes)
    labels = column.iloc[np.unique(codes, return_index=True)[1]].reset_index(drop=True)
    totals = np.bincount(codes, weight)
    if len(classes) > 2:
        # Classes of equal size go by their features' totals.
        sums = [np.bincount(codes, weight * feature) for feature in x.T[:20]]
        order = np.lexsort(np.array([*sums[::-1], -totals.astype(np.float32)]))
        return Classes(expression, state, _OF_CLASSES[family](len(classes)), labels, order)
    event = _default_event(classes, totals)
    if asked.event is not None:
        event = _position(asked.event, classes, name)
    return Classes(expression, state, Bernoulli(), labels, np.array([1 - event, event]))


def _guess(expression: Expression, column: pd.Series, distinct: int) -> str:
    name = expression.label
    if distinct == 2 or expression.is_factor:
        return Categorical.name
    if columns.kind_of(name, column) == "label":
        if distinct > _MOST_AMBIGUOUS:
            columns.refuse_numbers_as_text(name, column)
        return Categorical.name
    values = column.to_numpy(dtype=float)
    if distinct <= _MOST_AMBIGUOUS and (values == np.round(values)).all():
        raise RVMValueError(
            f"The response {name!r} has {distinct} distinct whole numbers "
            f"({listed(np.sort(column.unique()))}), which could be classes or amounts. Say "
            "which, with family='categorical' or family='gaussian'."
        )
    return Gaussian.name


def _check_numbers(name: str, column: pd.Series, family: str) -> None:
    if columns.kind_of(name, column) == "label":
        columns.refuse_numbers_as_text(name, column)
        raise RVMValueError(
            f"family={family!r} needs numbers, but {name!r} holds classes such as "
            f"{quoted(column.iloc[0])}. Use family='categorical'."
        )


def _check_classes(name: str, column: pd.Series, distinct: int, family: str) -> None:
    found = f"The response {name!r} has {distinct:,} distinct values"
    if family == Bernoulli.name and distinct > 2:
        raise RVMValueError(
            f"{found} ({listed(column.unique(), 6)}), but family='bernoulli' fits two classes. "
            "Use family='categorical', or make two in the formula, as in \"I(score > 5) ~ .\"."
        )
    if distinct > _limits.CLASSES:
        raise RVMValueError(
            f"{found}; the limit is {_limits.CLASSES} classes. Group the rare ones or, for "
            "numbers, use family='gaussian'."
        )


def _position(label: Any, classes: tuple[Any, ...], name: str) -> int:
    if pd.api.types.is_scalar(label) and not pd.isna(label) and label in classes:
        return classes.index(label)
    raise RVMValueError(
        f"event={label!r} is not a class of {name!r}. Its classes: {listed(classes)}."
    )


def _default_event(classes: tuple[Any, ...], totals: Array) -> int:
    """The class that the coding marks; otherwise the rarer; on a tie the later."""
    words = [
        label.strip().lower() if isinstance(label, str) else str(label).lower()
        for label in classes
    ]
    words = [word.removesuffix(".0") for word in words]
    for event, other in _CODINGS:
        if set(words) == {event, other}:
            return words.index(event)
    return int(totals[1] <= totals[0])
