"""Cutting a table's rows into the subgroups that a by= argument names."""

from collections.abc import Iterator
from typing import Any

from .._support.arrays import Array
from .._support.errors import RVMValueError
from .columns import Table

#: What a table of results can show.
_MOST_SUBGROUPS = 50


def names_in(by: Any) -> list[str]:
    return list(map(str, by if isinstance(by, list | tuple) else [by]))


def subgroups(table: Table, by: Any) -> Iterator[tuple[tuple[Any, ...], Array]]:
    """Each subgroup's values of those columns, in order, and the positions of its rows."""
    columns = [table.column(name).reset_index(drop=True) for name in names_in(by)]
    groups = columns[0].groupby(columns, observed=True, dropna=False)
    if groups.ngroups > _MOST_SUBGROUPS:
        raise RVMValueError(
            f"by={by!r} makes {groups.ngroups:,} subgroups; the limit is "
            f"{_MOST_SUBGROUPS}. Cut it into bands first, as with pandas.cut."
        )
    return ((key, subgroup.index.to_numpy()) for key, subgroup in groups)
