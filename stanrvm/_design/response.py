"""The response: its classes, which is the event, and its coding as 0 and 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._arrays import Array
from .._errors import RVMValueError
from .._wording import listed, located, quoted
from . import columns
from .columns import Table
from .expression import Expression, State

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
class Response:
    """A two-class response. `labels` holds the classes in the user's own dtype."""

    expression: Expression
    state: State
    labels: pd.Series
    event_position: int

    @property
    def name(self) -> str:
        return self.expression.label

    @property
    def classes(self) -> tuple[Any, ...]:
        return tuple(self.labels.tolist())

    @property
    def event(self) -> Any:
        return self.classes[self.event_position]

    @property
    def positions(self) -> Array:
        """The position among `classes` of code 0 and of code 1."""
        return np.array([1 - self.event_position, self.event_position])

    @property
    def by_code(self) -> tuple[Any, Any]:
        """The other class, then the event."""
        return self.classes[1 - self.event_position], self.event

    @property
    def index(self) -> pd.Index:
        """The classes, to label a table's rows or columns."""
        return pd.Index(list(self.classes))

    def encode(self, table: Table) -> Array:
        """1 for the event and 0 for the other class, on rows that have no gaps."""
        values = _evaluate(self.expression, table, self.state).to_numpy(dtype=object)
        codes = columns.level_codes(values, self.classes)
        if (codes < 0).any():
            raise RVMValueError(
                f"The response {self.name!r} has a class that training did not: "
                f"{quoted(values[codes < 0][0])} "
                f"({located(table.frame.index, codes < 0)}).\n"
                f"Known classes: {listed(self.classes)}."
            )
        return (codes == self.event_position).astype(float)

    def decode(self, codes: Array, index: pd.Index) -> pd.Series:
        """The label for each code, and a gap for each NaN."""
        labels, complete = self.labels, ~np.isnan(codes)
        positions = np.full(len(index), -1)
        positions[complete] = self.positions[codes[complete].astype(np.intp)]
        if not complete.all() and labels.dtype.kind in "biu":
            labels = labels.convert_dtypes()
        values = labels.array.take(positions, allow_fill=True)
        return pd.Series(values, index=index, name=self.name, dtype=values.dtype)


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


def freeze(expression: Expression, table: Table, weight: Array, event: Any) -> Response:
    """Learn the classes from training rows that have no gaps, and settle the event."""
    state: State = {}
    column = _evaluate(expression, table, state)
    values = column.to_numpy(dtype=object)
    classes = columns.ordered_levels(values, getattr(column.dtype, "categories", ()))
    if len(classes) == 1:
        raise RVMValueError(
            f"The response {expression.label!r} has one class, {quoted(classes[0])}, "
            "in the rows that can be used. A classifier needs rows of two."
        )
    if len(classes) > 2:
        raise RVMValueError(
            f"The response {expression.label!r} has {len(classes):,} distinct values "
            f"({listed(classes, 6)}), but stanrvm fits two classes. Make two in the "
            'formula, as in "I(score > 5) ~ ." or "I(kind == \'a\') ~ .".'
        )
    codes = columns.level_codes(values, classes)
    labels = column.iloc[np.unique(codes, return_index=True)[1]].reset_index(drop=True)
    if event is None:
        position = _default_event(classes, np.bincount(codes, weight))
    elif pd.api.types.is_scalar(event) and not pd.isna(event) and event in classes:
        position = classes.index(event)
    else:
        raise RVMValueError(
            f"event={event!r} is not a class of {expression.label!r}. "
            f"Its classes: {listed(classes)}."
        )
    return Response(expression, state, labels, position)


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
