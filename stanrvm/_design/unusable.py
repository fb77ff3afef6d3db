"""Columns that cannot be features, each named with its remedy, and all at once."""

import re

import numpy as np
import pandas as pd

from .._formula.expression import Expression
from .._formula.formula import Formula
from .._support.arrays import Array
from .._support.errors import RVMValueError
from . import columns
from .columns import Table
from .times import Calendar

#: No more values than this can look like identifiers.
FEWEST_IDENTIFIERS = 10
#: The columns that one message explains, so that it fits a screen.
_MOST_EXPLAINED = 10
_LIKE_A_DATE = re.compile(r"\d{1,4}[-/.]\w{1,3}[-/.]\d{2,4}\b")


def refuse_identifier(variable: Expression, values: Array) -> None:
    """Refuse a column if most rows have a level that no other row has."""
    sizes = np.bincount(pd.factorize(values)[0])
    if len(sizes) <= FEWEST_IDENTIFIERS or (sizes == 1).sum() <= len(values) / 2:
        return
    remedy = "Group its rare levels, or leave it out"
    if variable.is_column:
        remedy += f" with '- {columns.spelt(variable.label)}'"
    if _LIKE_A_DATE.match(str(values[0])):
        remedy += ". If it holds dates, convert it with pandas.to_datetime"
    raise RVMValueError(
        f"{variable.title} has {len(sizes):,} levels in {len(values):,} rows, so it looks like "
        f"an identifier. {remedy}."
    )


def refuse_converted_levels(variable: Expression, column: pd.Series) -> None:
    if isinstance(column.dtype, pd.CategoricalDtype):
        raise RVMValueError(
            f"{variable.title} could mean the values of the categorical column {column.name!r} "
            "or, as in R, the positions of its levels. Make a column with .astype(float), or "
            "with .cat.codes + 1."
        )


def refuse_all(formula: Formula, table: Table) -> None:
    """If several columns that are features by themselves cannot be, say so of each."""
    faults = {}
    for variable in (variable for variable in formula.variables if variable.is_column):
        try:
            _check(variable, table.present(variable.label))
        except RVMValueError as error:
            faults[columns.spelt(variable.label)] = str(error)
    if len(faults) > 1:
        reasons = "".join(f"- {fault}\n" for fault in list(faults.values())[:_MOST_EXPLAINED])
        raise RVMValueError(
            f"{len(faults)} columns cannot be used as they are:\n{reasons}To fit without them "
            f"all: {' - '.join([formula.text.strip(), *faults])}"
        ) from None


def _check(variable: Expression, column: pd.Series) -> None:
    if not len(column) or Calendar.of(name := variable.label, column, reads_text=True):
        return
    values = columns.values_of(name, column, kind := columns.kind_of(name, column))
    if kind == "label":
        columns.refuse_numbers_as_text(name, column)
        refuse_identifier(variable, values)
