"""From columns of text to numbers, booleans and labels."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..._support.arrays import EXACT_INTEGERS, Array
from ..._support.errors import RVMValueError, warn
from ..._support.missing_tokens import MISSING, SURELY_MISSING
from ..._support.parallel import on_threads_if_large
from ..._support.wording import counted, listed
from . import numbers
from .formula_injection import all_unguarded
from .grid import Body
from .options import Options

#: The share of a column's rows that can be words by mistake.
_STRAY = 0.02
_USUAL_MISSING = ("", "NA", "NaN", "nan", "?", ".")


@dataclass(frozen=True)
class Column:
    """A column's distinct cells, and its values under each decimal mark that fits them all."""

    name: str
    #: An Arrow array.
    distinct: Any
    codes: Array
    absent: Array
    readings: dict[str, Array]

    @classmethod
    def of(cls, name: str, cells: Any, options: Options, marks: str) -> "Column":
        cells = pa.chunked_array(cells) if isinstance(cells, list) else cells
        encoded = pc.fill_null(cells, "").dictionary_encode().combine_chunks()
        distinct, codes = encoded.dictionary, encoded.indices.to_numpy()
        if not (stripped := pc.utf8_trim_whitespace(distinct)).equals(distinct):
            encoded = stripped.dictionary_encode()
            distinct, codes = encoded.dictionary, encoded.indices.to_numpy()[codes]
        if options.missing is None:
            absent = _among(pc.utf8_lower(distinct), MISSING)
        else:
            absent = _among(distinct, ["", *options.missing])
        marks = "" if name in options.known.labels else marks
        return cls(
            name, distinct, codes, absent, numbers.readings(distinct.filter(~absent), marks)
        )

    def cell(self, row: int) -> str:
        return str(self.distinct[self.codes[row]].as_py())

    def first_row(self, present: Array) -> int:
        """The first row of any of these cells that are not absent."""
        return int(np.isin(self.codes, np.flatnonzero(~self.absent)[present]).argmax())

    def numbers(self, mark: str) -> Any:
        values = self.readings.get(mark, next(iter(self.readings.values())))
        if (
            self.absent.any()
            and values.dtype.kind == "i"
            and (abs(values) >= EXACT_INTEGERS).any()
        ):
            at = np.where(self.absent, -1, np.cumsum(~self.absent) - 1)[self.codes]
            return pd.array(values).take(at, allow_fill=True)
        if self.absent.any():
            whole = np.full(len(self.distinct), np.nan)
            whole[~self.absent] = values
            values = whole
        return values[self.codes]


def _among(cells: Any, values: Collection[str]) -> Array:
    return np.asarray(pc.is_in(cells, pa.array(values, cells.type)))


def typed(body: Body, options: Options) -> tuple[dict[str, Any], str | None]:
    """Each column's values, and the decimal mark if the file or the user has shown it.

    The body's columns are taken out of it, so that each one's text goes once it is read.
    """
    columns, lines, sep = body.columns, body.lines, body.sep
    names, shown = list(columns), set(options.decimal or "")

    def read(position: int) -> Array | Column:
        name = names[position]
        cells = columns.pop(name)
        has_commas = sep != "," and numbers.has(cells[: numbers.SAMPLE], ",")
        likely = options.decimal or ("," if has_commas else ".")
        if quick := _quickly(name, cells, options, likely):
            values, is_shown = quick
            if is_shown:
                shown.add(likely)
            return values
        column = Column.of(name, cells, options, options.decimal or ".,")
        # Between commas, "1,2" is as likely a list as a number.
        if len(column.readings) == 1 and not (sep == "," and "," in column.readings):
            shown.update(column.readings)
        return column

    by_column = on_threads_if_large(read, len(names), len(lines) * len(names))
    found: dict[str, Any] = dict(zip(names, by_column, strict=True))
    mark = options.known.how_read.get("decimal")
    if shown:  # The file's own evidence comes first, and settles nothing if it conflicts.
        mark = shown.pop() if len(shown) == 1 else None
    for name, column in found.items():
        if isinstance(column, Column) and column.readings:
            _check_mark(column, mark, sep, lines)
            found[name] = column.numbers(mark or ".")
        elif isinstance(column, Column):
            if name not in options.known.labels:
                _warn_of_stray_words(column, lines)
            found[name] = labels(column, options)
    return found, mark


def _quickly(name: str, cells: Any, options: Options, mark: str) -> tuple[Array, bool] | None:
    if name in options.known.labels:
        return None
    if options.missing is None and (found := numbers.plain(cells, mark)):
        return found
    missing = pa.array(_USUAL_MISSING if options.missing is None else ["", *options.missing])

    def known(values: Any) -> Any:
        return pc.if_else(pc.is_in(values, missing), None, values)

    if not numbers.could_be_plain(known(cells[: numbers.SAMPLE]), mark):
        return None
    return numbers.plain(known(cells), mark)


def _check_mark(column: Column, mark: str | None, sep: str, lines: Array) -> None:
    readings = column.readings
    if sep == "," and mark != "," and [*readings] == [","]:
        warn(
            f"Column {column.name!r} is read as numbers with a decimal comma. Pass read_table "
            "decimal=',' to confirm that, or decimal='.' to keep it as text."
        )
    if mark or len(readings) < 2 or not (differs := readings["."] != readings[","]).any():
        return
    cell = column.cell(row := column.first_row(differs))
    if "," in cell or sep == ";":
        raise RVMValueError(
            f"{cell!r}, in column {column.name!r} on line {lines[row]}, could have a decimal "
            "mark or a thousands mark. Pass read_table decimal='.' or decimal=','."
        )


def _warn_of_stray_words(column: Column, lines: Array) -> None:
    """A unit or a slip among numbers makes the whole column text."""
    if not any(map(numbers.is_number, filter(None, column.distinct[:10].to_pylist()))):
        return
    is_word = [not numbers.is_number(cell) for cell in column.distinct.to_pylist()]
    rows = np.flatnonzero((is_word & ~column.absent)[column.codes])
    if 0 < len(rows) <= max(1, _STRAY * len(lines)) < len(lines) / 3:
        warn(
            f"Column {column.name!r} is read as text, though it holds numbers, because line "
            f"{lines[rows[0]]} has {column.cell(rows[0])!r}. Correct that, "
            "or pass it to read_table in missing=."
        )


def labels(column: Column, options: Options) -> Any:
    """Read a column as labels.

    Among text, a word such as 'None' may be meant. It is kept, and reported.
    """
    values = all_unguarded(column.distinct)
    lower, absent = pc.utf8_lower(values), column.absent
    known = options.known.labels.get(column.name)
    if known is None and not absent.all() and _among(lower, ["true", "false"])[~absent].all():
        flags = _among(lower, ["true"])
        flags = np.where(absent, None, flags) if absent.any() else flags  # type: ignore[call-overload]
        return flags[column.codes]
    if options.missing is None:
        absent = absent & ~_among(values, known or ())
        doubtful = absent & ~_among(lower, SURELY_MISSING)
        # One more sign beside a lone sign, as with '+' and '-', is a coding.
        if doubtful.any() and set(values[:3].to_pylist()) != {"+", "-"}:
            rows = counted(int(doubtful[column.codes].sum()), "row")
            words = listed(values.filter(doubtful).to_pylist())
            warn(
                f"Column {column.name!r} has {words} ({rows}), kept as a level. If that means "
                f"missing, use read_table(..., missing=[{words}]); missing=[] keeps it without "
                "this warning."
            )
        absent = absent & ~doubtful
    return values.to_pandas().mask(absent).array.take(column.codes)
