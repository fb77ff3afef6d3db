"""The response: its family, and its coding as numbers."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._families import candidates, registry
from .._families.bounds import Bounds
from .._families.family import Family
from .._families.ordinal import anchored
from .._formula.expression import Expression, State
from .._support import limits
from .._support.arrays import Array, are_whole
from .._support.errors import RVMValueError, warn
from .._support.wording import listed, located, quoted
from . import columns, paired
from .columns import Table
from .noise import Noise, formula_of
from .reading import Reading

#: The values of `family=`.
FAMILIES = ("auto", *registry.FAMILIES)
#: The key under which a frame's `attrs` have, by column, the label of code 1 beside a code 0.
EVENTS = "stanrvm events"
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
    #: Whether training chooses the family, or a part of it. Until then it is only a start.
    is_chosen: bool = False
    #: The values that it can take, if training chooses.
    bounds: Bounds = Bounds()

    @property
    def name(self) -> str:
        return self.expression.label

    @property
    def classes(self) -> tuple[Any, ...]:
        return ()

    by_code = classes

    @property
    def event(self) -> None:
        return None

    @property
    def event_position(self) -> int:
        return 0

    @property
    def output_names(self) -> list[str]:
        return []

    @property
    def horizons(self) -> Array:
        """For lifetimes, the times at which survival is scored: the events' deciles."""
        return np.asarray(self.state.get(paired.HORIZONS, ()))

    def encode(self, table: Table) -> Array:
        """The response's values, on rows that have no missing values."""
        if self.family.call:
            return paired.encode(self.expression, table, self.state, self.family)
        column = evaluate(self.expression, table, self.state)
        values = columns.replayed_values(self.name, column, "number")
        columns.refuse_huge(self.name, values[:, None], column.index)
        index = table.frame.index
        if not self.is_chosen and (outside := ~self.family.is_in_support(values)).any():
            raise RVMValueError(
                f"family={self.family.name!r} needs {self.family.support}, but {self.name!r} "
                f"has {quoted(values[outside][0])} ({located(index, outside)}). "
                f"family={candidates.able_name(values)!r} can fit such values, and "
                "family='auto' chooses among all that can."
            )
        if (outside := self.bounds.excludes(values)).any():
            warn(
                f"{self.name!r} has {quoted(values[outside][0])} ({located(index, outside)}), "
                f"beyond the bounds that its training values showed, {self.bounds.low:g} and "
                f"{self.bounds.high:g}. The fit gives such a value no probability. If it can "
                "happen, fit again with family='gaussian' or 'student_t'."
            )
        return values

    def decode(self, values: Array, index: pd.Index) -> pd.Series:
        return pd.Series(values, index=index, name=self.name)


@dataclass(frozen=True)
class Classes:
    """A response of classes. `labels` holds them in the user's own dtype.

    With two, the event has code 1. Grades are coded in their order. Other classes are coded
    by their size, so that neither their names nor their order can reach the fit.
    """

    expression: Expression
    state: State
    family: Family
    labels: pd.Series
    #: Each code's position among `labels`.
    positions: Array
    #: Each code's total weight in training.
    totals: Array
    bounds = Bounds()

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

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(list(self.classes))

    @property
    def index(self) -> pd.Index:
        """The classes, to label a table's rows or columns."""
        return self._index.copy()

    @property
    def event(self) -> Any:
        """The positive class of two; otherwise None."""
        return self.by_code[1] if len(self.labels) == 2 else None

    @property
    def event_position(self) -> int:
        """The event's position among `classes`, if there are two."""
        return int(self.positions[1])

    @property
    def names(self) -> list[str]:
        """The classes as distinct text, in the order of their codes."""
        names = list(map(str, self.by_code))
        return names if len(set(names)) == len(names) else list(map(repr, self.by_code))

    @property
    def output_names(self) -> list[str]:
        """The classes' names, if each has weights of its own."""
        return self.names if self.family.outputs > 1 else []

    @property
    def probability_names(self) -> list[str]:
        """The headings of a table's probabilities, in the user's order of the classes."""
        return [f"p[{self.names[code]}]" for code in self.codes]

    def code_of(self, label: Any) -> int:
        return int(self.codes[_position(label, self.classes, self.name)])

    def encode(self, table: Table) -> Array:
        """Each row's code, on rows that have no missing values."""
        values = evaluate(self.expression, table, self.state).to_numpy(dtype=object)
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
        """The label for each code, and a missing value for each NaN."""
        labels, complete = self.labels, ~np.isnan(codes)
        positions = np.full(len(index), -1)
        positions[complete] = self.positions[codes[complete].astype(np.intp)]
        if not complete.all() and labels.dtype.kind in "biu":
            labels = labels.convert_dtypes()
        values = labels.array.take(positions, allow_fill=True)
        return pd.Series(values, index=index, name=self.name, dtype=values.dtype)


Response = Numbers | Classes
#: The bounds on a known noise, over the response's range. Below the first, the data's precision
#: swamps the prior's in rounding. Above the second, its powers overflow.
_LEAST_NOISE, _MOST_NOISE = 1e-10, 1e40


@dataclass(frozen=True)
class ResponseOptions:
    """`rvm`'s arguments about the response."""

    family: str = "auto"
    event: Any = None
    noise: Noise = None


def evaluate(expression: Expression, table: Table, state: State) -> pd.Series:
    """The response's values; a plain column, or factor() of one, keeps its dtype."""
    values = Reading.of_response(table, expression).values
    result = expression.evaluate(values, table.frame.index, state)
    for name, value in values.items():
        if (expression.is_column or result is value) and table.column(name).dtype.kind != "m":
            return table.column(name)
    if result.ndim > 1:
        raise RVMValueError(f"The response {expression.label!r} must be one column.")
    return pd.Series(result)


def with_coded_event(
    options: ResponseOptions, expression: Expression, table: Table
) -> ResponseOptions:
    """Settle the event from a file's value labels.

    Where a file gave labels to the codes 0 and 1, the event is by default that of 1.
    """
    event = table.frame.attrs.get(EVENTS, {}).get(expression.label)
    if options.event is not None or event is None or not expression.is_column:
        return options
    column = table.column(expression.label)
    return (
        replace(options, event=event)
        if column.nunique() == 2 and (column == event).any()
        else options
    )


def freeze(
    expression: Expression,
    table: Table,
    state: State,
    x: Array,
    weight: Array,
    options: ResponseOptions,
) -> Response:
    """Settle the family and the coding on training rows that have no missing values."""
    kind = registry.FAMILIES.get(options.family)
    if expression.pair or (kind and kind.has_censoring):
        return _paired(expression, table, weight, options)
    name, column = expression.label, evaluate(expression, table, state)
    numeric = registry.names(has_classes=False)
    if kind and kind.has_trials:  # As in R, two classes are one trial each.
        _check_one_trial(name, column, options.family)
        options = replace(options, family="auto")
    if (distinct := column.nunique()) == 1:
        noun = "value" if options.family in numeric else "class"
        raise RVMValueError(
            f"The response {name!r} has one {noun}, {quoted(column.iloc[0])}, in the rows "
            "that can be used. A fit needs rows of two or more."
        )
    choice = (
        _guess(expression, column, distinct) if options.family == "auto" else options.family
    )
    if options.event is not None and (distinct > 2 or choice in numeric):
        raise RVMValueError(
            f"event= is for a response of two classes, and {name!r} is not one. Leave it "
            f'out, or write "I({columns.spelt(name)} == {quoted(options.event)}) ~ ...".'
        )
    sigma = options.noise if isinstance(options.noise, float) else None
    family = registry.create(choice, 0 if choice in numeric else distinct, sigma)
    _check_takes_noise(name, family, options.noise)
    if not family.has_classes:
        _check_numbers(name, column, choice)
        _check_noise(name, column, sigma)
        return Numbers(expression, state, family, options.family in registry.CHOOSING)
    _check_classes(name, column, distinct, family)
    values = column.to_numpy(dtype=object)
    declared = expression.levels_in_order(state) or list(
        getattr(column.dtype, "categories", ())
    )
    classes = columns.ordered_levels(values, declared)
    columns.warn_of_twins(f"The response {name!r}", classes)
    codes = columns.level_codes(values, classes)
    labels = column.iloc[np.unique(codes, return_index=True)[1]].reset_index(drop=True)
    totals = np.bincount(codes, weight)
    if family.is_ordered:
        _check_order(expression, column, classes, declared)
        if len(declared) > len(classes):  # A grade that no row has can still be predicted.
            labels = pd.Series(declared, dtype=labels.dtype)
            totals = np.bincount(
                columns.level_codes(values, tuple(declared)), weight, len(labels)
            )
        family, order = anchored(totals), np.arange(len(labels))
    elif len(classes) > 2:
        # Classes of equal size go by their features' totals.
        sums = [np.bincount(codes, weight * feature) for feature in x.T[:20]]
        order = np.lexsort(np.array([*sums[::-1], -totals.astype(np.float32)]))
    else:
        event = _default_event(classes, totals)
        if options.event is not None:
            event = _position(options.event, classes, name)
        order = np.array([1 - event, event])
    return Classes(expression, state, family, labels, order, totals[order])


def _check_takes_noise(name: str, family: Family, noise: Noise) -> None:
    taken = "is taken as classes" if family.has_classes else f"has family={family.name!r}"
    if isinstance(noise, float) and family.link != "identity":
        raise RVMValueError(
            f"A known noise= is for regression with a sigma in the response's units, but "
            f"{name!r} {taken}."
        )
    if formula_of(noise) and not family.dispersion:
        raise RVMValueError(
            f"A formula for noise= is for a family with a scale or a dispersion, but {name!r} "
            f"{taken}, which has neither."
        )


def _check_noise(name: str, column: pd.Series, noise: float | None) -> None:
    if noise is None:
        return
    spread = float(np.ptp(column.to_numpy(float)))
    if not _LEAST_NOISE <= noise / spread <= _MOST_NOISE:
        raise RVMValueError(
            f"noise={noise:g} is out of all proportion to {name!r}, whose range is "
            f"{spread:.3g}. Give it in the response's units."
        )


def _paired(
    expression: Expression, table: Table, weight: Array, options: ResponseOptions
) -> Numbers:
    call = expression.pair or registry.FAMILIES[options.family].call
    kinds = registry.BY_CALL[str(call)]
    name = next(iter(kinds)) if options.family == "auto" else options.family
    if name not in kinds:
        raise RVMValueError(
            f"{call}() is for family={' or '.join(map(repr, kinds))}, and not {name!r}. Leave "
            "family= out."
        )
    if options.event is not None:
        raise RVMValueError(f"event= has no use under family={name!r}. Leave it out.")
    response = Numbers(expression, {}, kinds[name]())
    _check_takes_noise(response.name, response.family, options.noise)
    paired.settle(
        response.name, response.encode(table), weight, response.state, response.family
    )
    return response


def _check_one_trial(name: str, column: pd.Series, family: str) -> None:
    is_share = column.dtype.kind == "f" and column.between(0, 1, "neither").any()
    if column.nunique() > 2 or is_share:
        raise RVMValueError(
            f"family={family!r} needs each row's successes and failures, and {name!r} is one "
            'column. Write "cbind(k, n - k) ~ ...".'
        )


def _check_order(
    expression: Expression, column: pd.Series, classes: tuple[Any, ...], declared: list[Any]
) -> None:
    dtype, name = column.dtype, next(iter(expression.columns))
    is_unordered = isinstance(dtype, pd.CategoricalDtype) and not dtype.ordered
    is_text = not declared and any(isinstance(label, str) for label in classes)
    if is_text or (is_unordered and not expression.declared_levels):
        levels = ", ".join(
            json.dumps(label, ensure_ascii=False) for label in classes[:_MOST_AMBIGUOUS]
        )
        what = "text, which has" if is_text else "a categorical that has"
        raise RVMValueError(
            f"The grades of {name!r} are {what} no order. Make it a pandas Categorical with "
            f"ordered=True, or write ordered({columns.spelt(name)}, levels = c({levels})) with "
            "the lowest first."
        )


def surely_numeric(family: str, values: Array) -> str:
    """A `family=` under which these values cannot be taken for classes."""
    is_unclear = family == "auto" and _could_be_classes(values)
    return registry.FOR_NUMBERS if is_unclear else family


def _could_be_classes(values: Array) -> bool:
    distinct = np.unique(values)
    return len(distinct) <= (_MOST_AMBIGUOUS if are_whole(distinct) else 2)


def _guess(expression: Expression, column: pd.Series, distinct: int) -> str:
    name = expression.label
    if distinct == 2 or expression.is_factor:
        return registry.FOR_CLASSES
    if columns.kind_of(name, column) == "label":
        if distinct > _MOST_AMBIGUOUS:
            columns.refuse_numbers_as_text(name, column)
        return registry.FOR_CLASSES
    if _could_be_classes(column.to_numpy(dtype=float)):
        raise RVMValueError(
            f"The response {name!r} has {distinct} distinct whole numbers "
            f"({listed(np.sort(column.unique()))}), which could be classes or amounts. Say "
            "which, with family='categorical', 'ordinal' for grades, or one of "
            f"{listed(registry.names(has_classes=False))}."
        )
    return registry.FOR_NUMBERS


def _check_numbers(name: str, column: pd.Series, family: str) -> None:
    if columns.kind_of(name, column) == "label":
        columns.refuse_numbers_as_text(name, column)
        raise RVMValueError(
            f"family={family!r} needs numbers, but {name!r} holds classes such as "
            f"{quoted(column.iloc[0])}. Use family='categorical'."
        )


def _check_classes(name: str, column: pd.Series, distinct: int, family: Family) -> None:
    found = f"The response {name!r} has {distinct:,} distinct values"
    if distinct > family.class_count:
        raise RVMValueError(
            f"{found} ({listed(column.unique(), 6)}), but family={family.name!r} fits two "
            "classes. Use family='categorical', or make two in the formula, as in "
            '"I(score > 5) ~ .".'
        )
    if distinct > limits.CLASSES:
        raise RVMValueError(
            f"{found}; the limit is {limits.CLASSES} classes. Group the rare ones or, for "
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
