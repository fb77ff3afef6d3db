"""The user's own values and columns as plain lists and arrays, and back."""

import datetime as dt
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd


def _timestamp(text: str, zone: str | None) -> pd.Timestamp:
    moment = pd.Timestamp(text)
    return moment.tz_convert(zone) if zone else moment


def _zone(moment: pd.Timestamp) -> str | None:
    return getattr(moment.tz, "key", None) or getattr(moment.tz, "zone", None)


def _column(values: pd.Series | pd.Index) -> list[Any]:
    """The type's name, and what its values are made of."""
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return [
            "category",
            np.asarray(values.array.codes),
            dtype.categories,
            bool(dtype.ordered),
        ]
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return ["array", values.to_numpy()]
    name = str(dtype)
    if isinstance(dtype, pd.ArrowDtype) and name == "string[pyarrow]":
        name = "utf8[pyarrow]"  # pandas reads the other name as a type of its own.
    return [name, values.tolist()]


def _values(kind: str, *parts: Any) -> pd.Series:
    if kind == "category":
        return pd.Series(pd.Categorical.from_codes(parts[0], parts[1], parts[2]))
    if kind == "array":
        return pd.Series(parts[0])
    plain = pd.Series(parts[0], dtype=object)
    try:
        typed = plain.astype(kind)  # type: ignore[call-overload]
    except (ImportError, TypeError, NameError, NotImplementedError):
        return plain  # An Arrow type, where there is no pyarrow.
    # Before pandas 3, "str" turns a missing value into the text "nan".
    return typed.mask(plain.isna()) if kind == "str" else typed


def _frame(index: pd.Index, names: pd.Index, columns: list[list[Any]]) -> pd.DataFrame:
    table = pd.DataFrame(dict(enumerate(_values(*column) for column in columns)))
    return table.set_axis(index).set_axis(names, axis=1)


def _index(name: Any, column: list[Any]) -> pd.Index:
    values = _values(*column)
    return pd.Index(values.array, dtype=values.dtype, name=name, tupleize_cols=False)


#: By tag: the type, its parts, and the function that makes it from them. Subclasses first.
KINDS: dict[str, tuple[type, Callable[[Any], list[Any]], Callable[..., Any]]] = {
    "na": (type(pd.NA), lambda v: [], lambda: pd.NA),
    "nat": (type(pd.NaT), lambda v: [], lambda: pd.NaT),
    "decimal": (Decimal, lambda v: [str(v)], Decimal),
    "fraction": (Fraction, lambda v: [v.numerator, v.denominator], Fraction),
    "uuid": (UUID, lambda v: [str(v)], UUID),
    "timestamp": (pd.Timestamp, lambda v: [v.isoformat(), _zone(v)], _timestamp),
    "datetime": (dt.datetime, lambda v: [v.isoformat()], dt.datetime.fromisoformat),
    "date": (dt.date, lambda v: [v.isoformat()], dt.date.fromisoformat),
    "time": (dt.time, lambda v: [v.isoformat()], dt.time.fromisoformat),
    "timedelta": (dt.timedelta, lambda v: [pd.Timedelta(v).isoformat()], pd.Timedelta),
    "period": (pd.Period, lambda v: [str(v), v.freqstr], pd.Period),
    "interval": (pd.Interval, lambda v: [v.left, v.right, v.closed], pd.Interval),
    "range_index": (
        pd.RangeIndex,
        lambda v: [v.start, v.stop, v.step, v.name],
        lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    ),
    "multi_index": (
        pd.MultiIndex,
        lambda v: [v.get_level_values(level) for level in range(v.nlevels)],
        lambda *levels: pd.MultiIndex.from_arrays(levels),
    ),
    "index": (pd.Index, lambda v: [v.name, _column(v)], _index),
    "series": (
        pd.Series,
        lambda v: [v.name, _column(v)],
        lambda name, column: (
            _values(*column)
            .to_frame()
            .set_axis(pd.Index([name], dtype=object, tupleize_cols=False), axis=1)
            .iloc[:, 0]
        ),
    ),
    "frame": (
        pd.DataFrame,
        lambda v: [v.index, v.columns, [_column(column) for _, column in v.items()]],
        _frame,
    ),
}
