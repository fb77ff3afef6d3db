"""Some of a table's columns as arrays, and a formula's variables worked out from them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._formula.expression import Expression, State
from .._support.arrays import Array
from .._support.errors import RVMValueError
from . import columns
from .columns import Table, ValueKind
from .times import Calendar


@dataclass(frozen=True)
class Reading:
    """Some columns' values, with NaN or None where missing, and masks of those rows."""

    values: dict[str, Array]
    missing: dict[str, Array]
    index: pd.Index

    @classmethod
    def of(
        cls, table: Table, kinds: Mapping[str, ValueKind], calendars: Mapping[str, Calendar]
    ) -> "Reading":
        index, missing, values = table.frame.index, table.missing(kinds), {}
        for name, kind in kinds.items():
            column = (
                table.column(name)[~missing[name]] if name in missing else table.column(name)
            )
            if not len(column):
                present = np.empty(0)
            elif name in calendars:
                present = calendars[name].days(name, column)
            else:
                present = columns.replayed_values(name, column, kind)
            values[name] = present
            if name in missing:
                values[name] = np.full(len(index), None if kind == "label" else np.nan)
                values[name][~missing[name]] = present
        return cls(values, missing, index)

    @classmethod
    def of_response(cls, table: Table, response: Expression) -> "Reading":
        """Read the response's columns, each as the kind that it is.

        In a sum or a difference, dates are days.
        """
        kinds: dict[str, ValueKind] = {}
        calendars = {}
        for name in response.columns:
            column = table.present(name)
            calendar = Calendar.in_arithmetic(column)
            if calendar and not (response.is_column and calendar.kind != "duration"):
                calendars[name] = calendar
            kinds[name] = "number" if name in calendars else columns.kind_of(name, column)
        return cls.of(table, kinds, calendars)

    def take(self, rows: Array | slice) -> "Reading":
        values, missing = (
            {n: v[rows] for n, v in d.items()} for d in (self.values, self.missing)
        )
        return Reading(values, missing, self.index[rows])

    def with_values(self, new: Mapping[str, Array]) -> "Reading":
        """The same reading with these columns replaced, missing values and all."""
        missing = self.missing | {name: pd.isna(values) for name, values in new.items()}
        missing = {name: mask for name, mask in missing.items() if mask.any()}
        return Reading(self.values | dict(new), missing, self.index)

    def evaluated(self, variable: Expression, state: State) -> tuple[Array, Array | slice]:
        """A variable's values on the rows that have what it needs, and which those are."""
        masks = [self.missing[name] for name in variable.needed if name in self.missing]
        if not masks and not variable.may_be_missing:
            return variable.evaluate(self.values, self.index, state), slice(None)
        at = np.flatnonzero(~np.any([np.zeros(len(self.index), bool), *masks], axis=0))
        if not len(at):
            return np.empty(0), at
        inputs = {name: self.values[name][at] for name in variable.columns}
        gaps = [self.missing[name][at] for name in variable.read if name in self.missing]
        allowed = np.any([np.full(len(at), variable.makes_missing), *gaps], axis=0)
        values = variable.evaluate(inputs, self.index[at], state, allows_missing=allowed)
        is_known = pd.notna(values).reshape(len(at), -1).all(axis=1)
        return values[is_known], slice(None) if not masks and is_known.all() else at[is_known]

    def missing_variables(
        self, variables: Iterable[Expression], state: State
    ) -> dict[str, Array]:
        """For each variable, by label, the rows where it is missing though its
        columns are not."""
        found = {}
        for variable in variables:
            mask = np.ones(len(self.index), bool)
            mask[self.evaluated(variable, state)[1]] = False
            for name in set(variable.needed) & self.missing.keys():
                mask &= ~self.missing[name]
            found[variable.label] = mask
        return {label: mask for label, mask in found.items() if mask.any()}

    def labels(self, variable: Expression, state: State) -> Array:
        """A variable's values on every row, as objects, with None where it is unknown."""
        present, rows = self.evaluated(variable, state)
        if present.ndim > 1:
            raise RVMValueError(f"{variable.title} needs one value for each row.")
        labels = np.full(len(self.index), None)
        labels[rows] = present
        return labels
