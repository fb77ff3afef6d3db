"""Learning an encoder from the training rows: kinds, levels, transforms and fills."""

import itertools
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._model.layout import Layout
from .._support import limits
from .._support.arrays import Array
from .._support.errors import RVMValueError, warn
from .._support.wording import counted, listed
from . import columns
from .columns import Kind, Table
from .encoder import Encoder, Reading, expanded
from .expression import Expression, State
from .formula import Formula, Term, label_of
from .times import Calendar

_FEWEST_IDENTIFIERS = 10
_IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|index|row|key)$|^unnamed)|[a-z]I[dD]$")
_LIKE_A_DATE = re.compile(r"\d{1,4}[-/.]\w{1,3}[-/.]\d{2,4}\b")


@dataclass(frozen=True)
class _Columns:
    """Those that one variable makes."""

    names: list[str]
    indicator: Array
    is_pooled: bool = False


def without_empty_columns(formula: Formula, table: Table) -> Formula:
    """Less the terms that need a column with no value at all, which get a warning."""
    needed = dict.fromkeys(name for variable in formula.variables for name in variable.needed)
    empty = [name for name, gaps in table.gaps(needed).items() if gaps.all()]
    terms = [t for t in formula.terms if not any(c in empty for v in t for c in v.needed)]
    if not empty or not terms:
        return formula
    warn(f"Left out {counted(len(empty), 'column')} with no value at all: {listed(empty)}.")
    return replace(formula, terms=tuple(terms))


def freeze(
    formula: Formula, table: Table, *, refuse_new_levels: bool, keeps_gaps: bool
) -> Encoder:
    """If gaps are kept, each column that has any also gets the term is.na(column)."""
    kinds, calendars = _kinds(formula, table)
    reading = Reading.of(table, kinds, calendars)
    terms = (*formula.terms, *_flags(formula, reading))
    state: State = {}
    levels: dict[Expression, tuple[Any, ...]] = {}
    fills: dict[Expression, Array] = {}
    made: dict[Expression, _Columns] = {}
    for variable in dict.fromkeys(v for term in terms for v in term):
        for name in variable.needed:
            if kinds[name] == "label" and not variable.is_factor:
                columns.refuse_numbers_as_text(name, table.present(name))
        value = reading.evaluated(variable, state)[0]
        if not len(value):
            raise RVMValueError(f"{variable.title} has a value in none of the rows.")
        if variable.is_factor or value.dtype == object:
            levels[variable] = _levels(variable, value, table, terms)
            made[variable] = _of_levels(variable, levels[variable])
            continue
        if variable.label in formula.implied and variable.label not in calendars:
            _warn_of_identifier(variable.label, value)
        value = expanded(variable, value, calendars)
        made[variable] = _of_numbers(variable, value, calendars)
        fills[variable] = np.median(value.reshape(len(value), -1).astype(float), axis=0)
    layout = _layout(terms, made)
    if (cells := len(table.frame) * len(layout.names)) > limits.DATA_CELLS:
        raise RVMValueError(
            f"{len(table.frame):,} rows of {len(layout.names):,} feature columns make "
            f"{cells:,} cells; the limit is {limits.DATA_CELLS:,}. Use fewer features, or a "
            "sample of the rows."
        )
    kept = fills if keeps_gaps else None
    return Encoder(
        terms, formula.offsets, kinds, state, levels, layout, refuse_new_levels, calendars, kept
    )


def _kinds(formula: Formula, table: Table) -> tuple[dict[str, Kind], dict[str, Calendar]]:
    """Text is read as dates only where no term works with it as text."""
    every = (*formula.variables, *formula.offsets)
    computed = {name for v in every if not v.is_column for name in v.needed}
    kinds: dict[str, Kind] = {}
    calendars = {}
    for name in formula.input_columns:
        column = table.present(name)
        if calendar := Calendar.of(name, column, reads_text=name not in computed):
            calendars[name] = calendar
        kinds[name] = "number" if calendar else columns.kind_of(name, column)
    return kinds, calendars


def _flags(formula: Formula, reading: Reading) -> list[Term]:
    written = {t[0].flagged for t in formula.terms if len(t) == 1}
    needed = dict.fromkeys(name for variable in formula.variables for name in variable.needed)
    names = [name for name in needed if name in reading.gaps and name not in written]
    return [(Expression.of_gaps(name, columns.spelt(name)),) for name in names]


def _of_levels(variable: Expression, levels: tuple[Any, ...]) -> _Columns:
    if len(levels) > limits.LEVELS:
        return _Columns([variable.label], np.zeros(1, bool), is_pooled=True)
    texts = (int(v) if isinstance(v, float) and v.is_integer() else v for v in levels)
    return _Columns([f"{variable.label}[{text}]" for text in texts], np.ones(len(levels), bool))


def _of_numbers(
    variable: Expression, value: Array, calendars: Mapping[str, Calendar]
) -> _Columns:
    label = variable.label
    if variable.is_column and (calendar := calendars.get(label)):
        return _Columns([f"{label}[{part}]" for part in calendar.parts], calendar.indicator)
    if value.ndim == 2:
        size = value.shape[1]
        return _Columns([f"{label}[{i + 1}]" for i in range(size)], np.zeros(size, bool))
    return _Columns([label], np.array([variable.flagged is not None]))


def _levels(
    variable: Expression, values: Array, table: Table, terms: tuple[Term, ...]
) -> tuple[Any, ...]:
    if values.ndim > 1:
        raise RVMValueError(f"{variable.title} needs one value for each row.")
    dtype = table.column(variable.columns[0]).dtype
    levels = columns.ordered_levels(values, getattr(dtype, "categories", ()))
    remedy = "Group its rare levels, or leave it out"
    if variable.is_column:
        remedy += f" with '- {columns.spelt(variable.label)}'"
    if _LIKE_A_DATE.match(str(levels[0])):
        remedy += ". If it holds dates, convert it with pandas.to_datetime"
    found = f"{variable.title} has {len(levels):,} levels in {len(values):,} rows"
    is_pooled = len(levels) > limits.LEVELS
    if (is_pooled or not variable.is_factor) and _are_mostly_single(values, len(levels)):
        raise RVMValueError(f"{found}, so it looks like an identifier. {remedy}.")
    if is_pooled and any(variable in term and len(term) > 1 for term in terms):
        raise RVMValueError(
            f"{found}; in a product of terms the limit is {limits.LEVELS}. Write it as a term "
            "of its own: the kernel finds interactions by itself."
        )
    columns.warn_of_twins(variable.title, levels)
    return levels


def _are_mostly_single(values: Array, levels: int) -> bool:
    """Whether most rows have a level that no other row has."""
    if levels <= max(_FEWEST_IDENTIFIERS, len(values) / 2):
        return False
    return bool((np.bincount(pd.factorize(values)[0]) == 1).sum() > len(values) / 2)


def _warn_of_identifier(name: str, values: Array) -> None:
    if len(values) <= _FEWEST_IDENTIFIERS or (values != np.round(values)).any():
        return
    steps = np.diff(np.sort(values))
    if steps.min() > 0 and (steps.max() == 1 or _IDENTIFIER_NAME.search(name)):
        warn(
            f"Column {name!r} looks like an identifier, yet '.' makes it a feature. "
            f"Leave it out with '- {columns.spelt(name)}', or name it to keep it."
        )


def _layout(terms: tuple[Term, ...], made: Mapping[Expression, _Columns]) -> Layout:
    widths = [math.prod(len(made[v].names) for v in term) for term in terms]
    if sum(widths) > limits.FEATURE_COLUMNS:
        widest = terms[widths.index(max(widths))]
        raise RVMValueError(
            f"The formula makes {counted(sum(widths), 'feature column')}; the limit is "
            f"{limits.FEATURE_COLUMNS:,}. The widest term is {label_of(widest)!r}, with "
            f"{max(widths):,}. Use fewer terms, or group rare levels."
        )

    def products(part: str) -> list[tuple[Any, ...]]:
        each = ([getattr(made[v], part) for v in term] for term in terms)
        return [product for parts in each for product in itertools.product(*parts)]

    return Layout(
        names=tuple(map(":".join, products("names"))),
        terms=tuple(map(label_of, terms)),
        term=np.repeat(np.arange(len(widths)), widths),
        indicator=np.array(list(map(all, products("indicator")))),
        pooled=np.repeat([made[term[0]].is_pooled for term in terms], widths),
    )
