"""R's .rds and .rda files. A column is read as its class means it, or refused."""

import io
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._support.errors import RVMValueError, warn
from ..._support.extras import require
from ..._support.wording import listed
from .binary import reading, with_value_labels

#: Classes that do not change what the values mean.
_PLAIN = {"AsIs", "labelled", "ts", "numeric", "double", "integer", "character", "logical"}
_SECONDS = {"secs": 1, "mins": 60, "hours": 3_600, "days": 86_400, "weeks": 604_800}


@dataclass(frozen=True)
class _Object:
    """What has a class in R, before it is converted."""

    value: Any
    attributes: Mapping[str, Any]

    @property
    def classes(self) -> list[str]:
        return list(map(str, self.attributes["class"]))


class _EveryClass(Mapping[str, Callable[..., _Object]]):
    """rdata would return the bare values of a class for which it was given no constructor."""

    def __getitem__(self, name: str) -> Callable[..., _Object]:
        return _Object

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0


def read(content: bytes, name: str | None, *, is_workspace: bool) -> pd.DataFrame:
    """An .rds file's data frame, or the one of this `name` in an .rda file."""
    library = require("rdata", "Reading an R file")
    with reading("an R file"), warnings.catch_warnings():
        # An old file names no encoding. Text that is not ASCII then gets a warning of its own.
        warnings.filterwarnings("ignore", "Unknown encoding")
        load = library.read_rda if is_workspace else library.read_rds
        found = load(io.BytesIO(content), constructor_dict=_EveryClass())
        frames = {
            key: value
            for key, value in (found if is_workspace else {name: found}).items()
            if isinstance(value, _Object) and "data.frame" in value.classes
        }
        if not frames:
            raise RVMValueError("It holds no data frame.")
        if name not in frames and (name is not None or len(frames) > 1):
            raise RVMValueError(
                f"It has the data frames {listed(map(str, frames))}. Pass read_table one as "
                "sheet=."
            )
        return _frame(frames[name] if name else next(iter(frames.values())))


def _frame(frame: _Object) -> pd.DataFrame:
    names = Counter(map(str, frame.attributes.get("names", ())))
    if twice := [name for name, count in names.items() if count > 1]:
        raise RVMValueError(f"It has several columns named {listed(twice)}. Rename them in R.")
    columns = dict(zip(names, dict(frame.value).values(), strict=True))
    table = pd.DataFrame({name: _column(name, column) for name, column in columns.items()})
    if (rows := frame.attributes["row.names"]).dtype.kind not in "iu" and len(rows):
        table.index = pd.Index(rows.tolist())
    labels = {
        name: found for name, column in columns.items() if (found := _value_labels(column))
    }
    return with_value_labels(table, labels)


def _value_labels(column: Any) -> dict[Any, str]:
    """haven keeps them as a vector of codes, with the labels as its names."""
    if not isinstance(column, _Object) or "haven_labelled" not in column.classes:
        return {}
    # rdata keeps no names on text, so codes that are text stay as they are.
    if not hasattr(codes := column.attributes.get("labels"), "dims") or codes is None:
        return {}
    # A code for a missing value has a label too, and a tagged one's code is NaN.
    is_kept = _labelled(pd.Series(codes.to_numpy()), column.attributes).notna().to_numpy()
    values, names = (
        side.to_numpy()[is_kept].tolist() for side in (codes, codes[codes.dims[0]])
    )
    return dict(zip(values, names, strict=True))


def _column(name: str, column: Any) -> Any:
    if not isinstance(column, _Object):
        return _plain(name, column)
    if "POSIXct" in column.classes and not _zone(column.attributes):
        warn(
            f"Column {name!r} has times with no time zone, so they are given in UTC. R showed "
            "them on its own machine's clock. For that, use .dt.tz_convert() with the "
            "machine's zone."
        )
    for r_class in column.classes:
        if convert := _CONVERTERS.get(r_class):
            return convert(_plain(name, column.value), column.attributes)
    if set(column.classes) <= _PLAIN:
        return _plain(name, column.value)
    raise RVMValueError(
        f"Its column {name!r} has the R class {listed(column.classes)}, which cannot be read "
        "here. In R, drop it or make it numbers, text or a factor."
    )


def _plain(name: str, values: Any) -> pd.Series:
    """A vector, perhaps with names, or a matrix of one column such as scale() makes."""
    values = values.to_numpy() if hasattr(values, "dims") else values
    is_vector = isinstance(values, np.ndarray) and values.shape[1:] in ((), (1,))
    if not is_vector or values.dtype.kind == "c":
        kind = "list" if isinstance(values, list | dict) else "matrix, or complex"
        raise RVMValueError(
            f"Its column {name!r} is a {kind}. In R, drop it or make it plain columns."
        )
    dtype = {"i": "Int32", "b": "boolean", "f": "float64"}.get(values.dtype.kind, "string")
    return pd.Series(np.ma.getdata(values).ravel(), dtype=dtype).mask(
        np.ma.getmaskarray(values).ravel()
    )


def _factor(codes: pd.Series, attributes: Mapping[str, Any]) -> pd.Categorical:
    """addNA() makes NA a level. Here it is missing."""
    levels = list(attributes["levels"].tolist())
    values = codes.astype(object).map(dict(enumerate(levels, 1)))
    named = [level for level in levels if level is not None]
    return pd.Categorical(values, named, ordered="ordered" in attributes["class"])


def _zone(attributes: Mapping[str, Any]) -> str:
    return str(next(iter(attributes.get("tzone", ())), ""))


def _moments(seconds: pd.Series, attributes: Mapping[str, Any]) -> pd.Series:
    """Read R's POSIXct.

    With no zone of its own, R showed it in that of a machine which the file does not name.
    """
    zone = _zone(attributes)
    moments = pd.to_datetime(seconds.astype(float), unit="s", utc=True)
    return moments.dt.tz_convert(str(zone)) if zone else moments


def _integer64(doubles: pd.Series, attributes: Mapping[str, Any]) -> pd.Series:
    """bit64 keeps the bits in doubles, and NA is the least of them."""
    whole = doubles.to_numpy().view(np.int64)
    return pd.Series(whole, dtype="Int64").mask(whole == np.iinfo(np.int64).min)


def _labelled(values: pd.Series, attributes: Mapping[str, Any]) -> pd.Series:
    """haven's. Its codes for missing values are missing; its labels are applied later."""
    values = values.mask(values.isin(list(attributes.get("na_values", ()))))
    if (span := attributes.get("na_range")) is None:
        return values
    return values.mask(values.between(*span))


def _duration(values: pd.Series, attributes: Mapping[str, Any]) -> pd.Series:
    return pd.to_timedelta(values.astype(float) * _SECONDS[attributes["units"][0]], unit="s")


_CONVERTERS: dict[str, Callable[[pd.Series, Mapping[str, Any]], Any]] = {
    "factor": _factor,
    "Date": lambda days, _: pd.to_datetime(days.astype(float), unit="D"),
    "POSIXct": _moments,
    "difftime": _duration,
    "integer64": _integer64,
    "haven_labelled": _labelled,
}
