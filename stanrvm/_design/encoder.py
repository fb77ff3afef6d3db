"""A formula's terms as numeric columns, replayed on any rows as training froze them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._formula.expression import Expression, State
from .._formula.formula import Term, columns_of, label_of, needed_columns, variables_of
from .._model.layout import FeatureLayout
from .._model.rows import Inputs
from .._support.arrays import Array, row_chunks
from .._support.errors import RVMValueError, warn
from .._support.wording import listed, located, quoted
from . import columns
from .columns import Table, ValueKind
from .feature_model import FeatureModel
from .grouping import Grouping
from .noise import KnownSds
from .reading import Reading
from .subjects import Subjects
from .times import TREND, Calendar


@dataclass(frozen=True)
class Encoder:
    """Everything that training fixed about the features, the offset and the groups."""

    #: The kernel's, the linear ones, the groups' slopes, then the noise's.
    terms: tuple[Term, ...]
    offsets: tuple[Expression, ...]
    #: Every column that those read. One with a calendar is a number of days.
    kinds: Mapping[str, ValueKind]
    state: State
    levels: Mapping[Expression, tuple[Any, ...]]
    layout: FeatureLayout
    #: Whether a new level is an error, or is taken as a missing one.
    refuse_new_levels: bool
    calendars: Mapping[str, Calendar] = field(default_factory=dict)
    #: What stands in for a missing value of each variable that has no levels, until the
    #: `feature_model` fills it; None if missing values are not kept.
    fills: Mapping[Expression, Array] | None = None
    groupings: tuple[Grouping, ...] = ()
    known_sds: KnownSds | None = None
    #: Only if the formula has no group term. A column that labels them is the one grouping.
    subjects: Subjects | None = None
    #: None if nothing can be unknown. A fit from before format 7 has none either: it keeps its
    #: stand-ins, and has no level in place of an unknown one.
    feature_model: FeatureModel | None = None

    @cached_property
    def variables(self) -> list[Expression]:
        return variables_of(self.terms)

    @property
    def feature_columns(self) -> list[str]:
        """The columns that the terms read, and not just an offset or a grouping."""
        return columns_of(self.variables)

    @property
    def kernel_columns(self) -> list[str]:
        return columns_of(variables_of(self.terms[: len(self.layout.of_kernel.terms)]))

    @property
    def group_columns(self) -> list[str]:
        return columns_of(v for grouping in self.groupings for v in grouping.variables)

    @property
    def group_names(self) -> list[str]:
        """The grouping factors' names, one for each column of a row's `groups`."""
        return (
            [Subjects.name] if self.subjects else [grouping.name for grouping in self.groupings]
        )

    @property
    def trend_columns(self) -> list[int]:
        """The feature columns that are dates, as numbers of days."""
        dates = (name for name, calendar in self.calendars.items() if calendar.kind == "date")
        trends = {f"{name}[{TREND}]" for name in dates}
        return [j for j, name in enumerate(self.layout.names) if name in trends]

    @cached_property
    def needed(self) -> list[str]:
        """The columns without which a row cannot be predicted."""
        return needed_columns(
            self.variables, self.offsets, keeps_missing=self.fills is not None
        )

    def with_pooled_width(self, width: int) -> "Encoder":
        """The same encoder, with the codes of each pooled category in this many columns."""
        layout = self.layout
        at = np.repeat(np.arange(len(layout.names)), np.where(layout.pooled, width, 1))
        copy = 1 + np.arange(len(at)) - np.searchsorted(at, at)
        names = (
            f"{layout.names[j]}[{k}]" if k > 1 else layout.names[j]
            for j, k in zip(at, copy, strict=True)
        )
        return replace(self, layout=replace(layout.take(at), names=tuple(names)))

    @property
    def subject_column(self) -> str | None:
        """The column that labels subjects which were found, if predictions read one."""
        return self.subjects.label if self.subjects else None

    def with_subject_column(self, table: Table) -> Table:
        """The table, in which rows with no column for their subject are new subjects'."""
        if (name := self.subject_column) is None or name in table.positions:
            return table
        return Table.of(table.frame.assign(**{name: None}))

    def used(self, table: Table) -> list[str]:
        """The columns that it reads, with that of the known sds if the table has it."""
        column = self.known_sds.column if self.known_sds else None
        return [*self.kinds, *([column] if column and column in table.positions else [])]

    def usable(self, table: Table) -> Array:
        """The positions of the rows that can be predicted."""
        for name in self.kinds:
            table.column(name)
        missing = self.missing_terms(table).values()
        return np.flatnonzero(table.complete(self.needed) & ~np.any(list(missing), axis=0))

    def warn_of_new_levels(self, table: Table) -> None:
        """Warn once of all the values that will be taken as unknown."""
        if not self.refuse_new_levels and (found := self.new_levels(table)):
            warn(
                f"Some levels were not in training: {'; '.join(found)}. Each counts as "
                "unknown, and gets a wider interval."
            )

    def new_levels(self, table: Table) -> list[str]:
        """Describe the new levels of each variable that has any and whose columns the table
        has.
        """
        variables = [v for v in self.levels if set(v.columns) <= table.positions.keys()]
        kinds = {name: self.kinds[name] for name in columns_of(variables)}
        reading, found = Reading.of(table, kinds, self.calendars), []
        for variable in variables if len(table.frame) else ():
            values, rows = reading.evaluated(variable, self.state)
            index = reading.index[rows]
            if (is_new := self._codes(variable, values, index) < 0).any():
                levels = listed(pd.unique(values[is_new]))
                found.append(f"{variable.label!r} has {levels} ({located(index, is_new)})")
        return found

    def missing_terms(self, table: Table) -> dict[str, Array]:
        """The missing terms that rule a row out, beyond its missing columns."""
        needed = (*self.offsets, *(self.variables if self.fills is None else ()))
        if not (makers := [variable for variable in needed if variable.may_be_missing]):
            return {}
        return self.read(table).missing_variables(makers, self.state)

    def batches(self, table: Table) -> Iterator[tuple[Array, Inputs]]:
        """The positions and inputs of the usable rows, in pieces of bounded size."""
        usable = self.usable(table)
        try:
            for part in row_chunks(len(usable), len(self.layout.names)):
                is_all = part.stop - part.start == len(table.frame)
                yield (
                    usable[part],
                    self.encode(
                        table if is_all else table.take(usable[part], self.used(table))
                    ),
                )
        except RVMValueError:
            # Raise again from the whole frame, so that the message counts every row.
            reading = self.read(table.take(usable, self.kinds))
            for variable in self.variables:
                self._values(reading, variable)
            self._offset(reading)
            raise

    def read(self, table: Table) -> Reading:
        return Reading.of(table, self.kinds, self.calendars)

    def encode(self, table: Table) -> Inputs:
        """The inputs of rows that have what is `needed`."""
        inputs = self.inputs(self.read(table))
        if self.known_sds is None:
            return inputs
        return replace(inputs, noise_offset=self.known_sds.log_ratios(table))

    def inputs(self, reading: Reading, original: Callable[[], Inputs] | None = None) -> Inputs:
        """The inputs of some rows, with whatever is unknown filled.

        If they are `original` rows with a column changed, the change does not move their fills.
        """
        inputs = self._unfilled(reading)
        if self.feature_model is None or not inputs.unknown.any():
            return inputs
        return self.feature_model.filled(inputs, original() if original else None)

    def _unfilled(self, reading: Reading) -> Inputs:
        values = {variable: self._values(reading, variable) for variable in self.variables}
        x = np.empty((len(reading.index), len(self.layout.names)))
        unknown = np.zeros((len(x), len(self.terms)), bool)
        starts = np.searchsorted(self.layout.term, np.arange(len(self.terms) + 1)).tolist()
        for position, term in enumerate(self.terms):
            if self.layout.pooled[starts[position]]:
                block = values[term[0]][0][:, None]
            else:
                block = _product([self._columns(v, values[v][0]) for v in term])
            x[:, starts[position] : starts[position + 1]] = block
            for variable in term:
                unknown[:, position] |= values[variable][1]
        if not np.abs(x).max(initial=0) <= columns.LARGEST:
            for position, term in enumerate(self.terms):
                of_term = np.nan_to_num(x[:, self.layout.term == position], nan=np.inf)
                columns.refuse_huge(label_of(term), of_term, reading.index)
        groups = np.full((len(x), len(self.group_names)), -1, np.int64)
        for codes, grouping in zip(groups.T, self.groupings, strict=False):
            codes[:] = grouping.codes(
                [reading.labels(v, self.state) for v in grouping.variables]
            )
        if self.subjects and self.subjects.traits:
            groups[:, 0] = self.subjects.traits.codes(x)
        return Inputs.of(x, offset=self._offset(reading), groups=groups, unknown=unknown)

    def _columns(self, variable: Expression, values: Array) -> Array:
        if variable in self.levels:
            return values[:, None] == np.arange(len(self.levels[variable]))
        return values.reshape(len(values), -1)

    def _values(self, reading: Reading, variable: Expression) -> tuple[Array, Array | bool]:
        """A variable's numbers or the codes of its levels, and where it is unknown."""
        present, rows = reading.evaluated(variable, self.state)
        if variable in self.levels:
            codes = np.full(len(reading.index), -1)
            codes[rows] = self._codes(variable, present, reading.index[rows])
            return codes, codes < 0
        present = expanded(variable, present, self.calendars)
        if isinstance(rows, slice):
            return present, False
        if self.fills is None:
            raise RVMValueError(f"{variable.title} is missing on some of these rows.")
        values = np.tile(self.fills[variable], (len(reading.index), 1))
        values[rows] = present.reshape(len(rows), values.shape[1])
        return values, np.bincount(rows, minlength=len(values)) == 0

    def _codes(self, variable: Expression, values: Array, index: pd.Index) -> Array:
        levels = self.levels[variable]
        codes = columns.level_codes(values, levels)
        if not (codes < 0).any():
            return codes
        level = values[codes < 0][0]
        found = f"{quoted(level)} ({located(index, values == level)})"
        known = f"Known levels: {listed(levels)}."
        if isinstance(level, str) not in {isinstance(known, str) for known in levels}:
            held, holds = ("numbers", "text")[:: 1 if isinstance(level, str) else -1]
            raise RVMValueError(
                f"{variable.title} held {held} in training but now holds {holds}, such "
                f"as {found}.\n{known}"
            )
        if self.refuse_new_levels:
            raise RVMValueError(
                f"{variable.title} has a level that training did not: {found}.\n{known} "
                "To accept new ones, predict or fit with new_levels='neutral'."
            )
        return codes

    def _offset(self, reading: Reading) -> Array:
        total = np.zeros(len(reading.index))
        for variable in self.offsets:
            values = variable.evaluate(reading.values, reading.index, self.state)
            if variable.is_factor or values.dtype == object or values.ndim > 1:
                raise RVMValueError(
                    f"offset({variable.label}) must be one number for each row."
                )
            columns.refuse_huge(variable.label, values[:, None], reading.index)
            total += values
        return total


def expanded(variable: Expression, values: Array, calendars: Mapping[str, Calendar]) -> Array:
    """A column of dates, written by itself, becomes its trend and its cycles."""
    calendar = calendars.get(variable.label) if variable.is_column else None
    return calendar.features(values) if calendar else values


def _product(blocks: list[Array]) -> Array:
    result = blocks[0]
    for block in blocks[1:]:
        with np.errstate(over="ignore", invalid="ignore"):
            result = (result[:, :, None].astype(float) * block[:, None, :]).reshape(
                len(block), -1
            )
    return result
