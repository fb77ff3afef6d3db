"""A formula's terms as numeric columns, frozen in training and replayed on new rows."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._model.layout import Layout
from .._model.rows import Inputs
from .._support import limits
from .._support.arrays import Array, row_chunks
from .._support.errors import RVMValueError, warn
from .._support.wording import counted, listed, located, quoted
from . import columns
from .columns import Kind, Table
from .expression import Expression, State
from .formula import Formula, Term

_FEWEST_IDENTIFIERS = 10
_IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|index|row|key)$|^unnamed)|[a-z]I[dD]$")


@dataclass(frozen=True)
class Encoder:
    """Everything that training fixed about the features and the offset."""

    terms: tuple[Term, ...]
    offsets: tuple[Expression, ...]
    #: Every column that those read.
    kinds: Mapping[str, Kind]
    state: State
    levels: Mapping[Expression, tuple[Any, ...]]
    layout: Layout
    #: Whether a new level is an error, or a row of zeros: none of the known levels.
    refuse_new_levels: bool

    @property
    def feature_columns(self) -> list[str]:
        """The columns that the terms read, which leaves out those of an offset alone."""
        return list(dict.fromkeys(c for term in self.terms for v in term for c in v.columns))

    def batches(self, table: Table) -> Iterator[tuple[Array, Inputs]]:
        """The complete rows' positions and inputs, in pieces of bounded size."""
        complete = np.flatnonzero(table.complete(self.kinds))
        try:
            for part in row_chunks(len(complete), len(self.layout.names)):
                yield (complete[part], self.encode(table.take(complete[part], self.kinds)))
        except RVMValueError:
            # Raise again from the whole frame, so that the message counts every row.
            self._values(table.take(complete, self.kinds))
            raise

    def encode(self, table: Table) -> Inputs:
        """The inputs of rows that have no gaps."""
        index, values = table.frame.index, self._values(table)
        offset = sum((values.pop(variable) for variable in self.offsets), np.zeros(len(index)))
        blocks = {
            variable: (value[:, None] == np.arange(len(self.levels[variable])))
            if variable in self.levels
            else value.reshape(len(index), -1)
            for variable, value in values.items()
        }
        x = np.hstack([_product(term, blocks, index) for term in self.terms])
        return Inputs.of(x, offset=offset)

    def _values(self, table: Table) -> dict[Expression, Array]:
        """Each variable's numbers, or the codes of its levels."""
        read = {
            name: columns.replayed_values(name, table.column(name), kind)
            for name, kind in self.kinds.items()
        }
        index = table.frame.index
        values = {}
        for variable in dict.fromkeys(v for term in self.terms for v in term):
            value = variable.evaluate(read, index, self.state)
            is_level = variable in self.levels
            values[variable] = self._codes(variable, value, index) if is_level else value
        for variable in self.offsets:
            values[variable] = _offset(
                variable, variable.evaluate(read, index, self.state), index
            )
        return values

    def _codes(self, variable: Expression, values: Array, index: pd.Index) -> Array:
        levels = self.levels[variable]
        codes = columns.level_codes(values, levels)
        if not (codes < 0).any():
            return codes
        level = values[codes < 0][0]
        found = f"{quoted(level)} ({located(index, values == level)})"
        known = f"Known levels: {listed(levels)}."
        if isinstance(level, str) not in {isinstance(each, str) for each in levels}:
            held, holds = ("numbers", "text")[:: 1 if isinstance(level, str) else -1]
            raise RVMValueError(
                f"{variable.title} held {held} in training but now holds {holds}, such "
                f"as {found}.\n{known}"
            )
        if self.refuse_new_levels:
            raise RVMValueError(
                f"{variable.title} has a level that training did not: {found}.\n{known} "
                "To accept new ones, fit with new_levels='neutral'."
            )
        return codes


def _offset(variable: Expression, values: Array, index: pd.Index) -> Array:
    if variable.is_factor or values.dtype == object or values.ndim > 1:
        raise RVMValueError(f"offset({variable.label}) must be one number for each row.")
    columns.refuse_huge(variable.label, values[:, None], index)
    return values.astype(float)


def _product(term: Term, blocks: Mapping[Expression, Array], index: pd.Index) -> Array:
    result = blocks[term[0]].astype(float)
    for variable in term[1:]:
        with np.errstate(over="ignore"):
            result = result[:, :, None] * blocks[variable][:, None, :]
        result = result.reshape(len(index), -1)
    columns.refuse_huge(_label(term), result, index)
    return result


def _label(term: Term) -> str:
    return ":".join(variable.label for variable in term)


def freeze(formula: Formula, table: Table, refuse_new_levels: bool) -> Encoder:
    """Learn the kinds, levels and transforms from training rows that have no gaps."""
    kinds = {name: columns.kind_of(name, table.column(name)) for name in formula.input_columns}
    values = {
        name: columns.values_of(name, table.column(name), kind) for name, kind in kinds.items()
    }
    state: State = {}
    levels: dict[Expression, tuple[Any, ...]] = {}
    names: dict[Expression, list[str]] = {}
    for variable in formula.variables:
        if not variable.is_factor:
            for name in variable.columns:
                if kinds[name] == "label":
                    columns.refuse_numbers_as_text(name, table.column(name))
        value = variable.evaluate(values, table.frame.index, state)
        if variable.is_factor or value.dtype == object:
            levels[variable] = _levels(variable, value, table)
            suffixes = [f"[{_level_text(level)}]" for level in levels[variable]]
        elif value.ndim == 2:
            suffixes = [f"[{i + 1}]" for i in range(value.shape[1])]
        else:
            suffixes = [""]
            if variable.label in formula.implied:
                _warn_of_identifier(variable.label, value)
        names[variable] = [variable.label + suffix for suffix in suffixes]
    layout = _layout(formula, names, levels)
    if (cells := len(table.frame) * len(layout.names)) > limits.DATA_CELLS:
        raise RVMValueError(
            f"{len(table.frame):,} rows of {len(layout.names):,} feature columns make "
            f"{cells:,} cells; the limit is {limits.DATA_CELLS:,}. Use fewer features, or a "
            "sample of the rows."
        )
    return Encoder(
        formula.terms, formula.offsets, kinds, state, levels, layout, refuse_new_levels
    )


def _level_text(level: Any) -> str:
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)


def _levels(variable: Expression, values: Array, table: Table) -> tuple[Any, ...]:
    if values.ndim > 1:
        raise RVMValueError(f"{variable.title} needs one value for each row.")
    dtype = table.column(variable.columns[0]).dtype
    levels = columns.ordered_levels(values, getattr(dtype, "categories", ()))
    remedy = "Group its rare levels, or leave it out"
    if variable.is_column:
        remedy += f" with '- {columns.spelt(variable.label)}'"
    found = f"{variable.title} has {len(levels):,} levels in {len(values):,} rows"
    if len(levels) > limits.LEVELS:
        raise RVMValueError(f"{found}; the limit is {limits.LEVELS}. {remedy}.")
    if not variable.is_factor and len(levels) > max(_FEWEST_IDENTIFIERS, len(values) / 2):
        raise RVMValueError(f"{found}, so it looks like an identifier. {remedy}.")
    columns.warn_of_twins(variable.title, levels)
    return levels


def _warn_of_identifier(name: str, values: Array) -> None:
    if len(values) <= _FEWEST_IDENTIFIERS or (values != np.round(values)).any():
        return
    steps = np.diff(np.sort(values))
    if steps.min() > 0 and (steps.max() == 1 or _IDENTIFIER_NAME.search(name)):
        warn(
            f"Column {name!r} looks like an identifier, yet '.' makes it a feature. "
            f"Leave it out with '- {columns.spelt(name)}', or name it to keep it."
        )


def _layout(
    formula: Formula,
    names: Mapping[Expression, list[str]],
    levels: Mapping[Expression, tuple[Any, ...]],
) -> Layout:
    widths = [math.prod(len(names[v]) for v in term) for term in formula.terms]
    if sum(widths) > limits.FEATURE_COLUMNS:
        widest = formula.terms[widths.index(max(widths))]
        raise RVMValueError(
            f"The formula makes {counted(sum(widths), 'feature column')}; the limit is "
            f"{limits.FEATURE_COLUMNS:,}. The widest term is {_label(widest)!r}, with "
            f"{max(widths):,}. Use fewer terms, or group rare levels."
        )
    return Layout(
        names=tuple(
            ":".join(parts)
            for term in formula.terms
            for parts in itertools.product(*(names[v] for v in term))
        ),
        terms=tuple(_label(term) for term in formula.terms),
        term=np.repeat(np.arange(len(widths)), widths),
        indicator=np.repeat([all(v in levels for v in term) for term in formula.terms], widths),
    )
