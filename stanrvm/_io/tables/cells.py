"""From columns of text to numbers, booleans and labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..._support.arrays import Array
from ..._support.errors import RVMValueError, warn
from ..._support.missing_tokens import MISSING, SURELY_MISSING
from ..._support.parallel import on_threads_if_large
from ..._support.wording import counted, listed
from . import numbers
from .formula_injection import unguarded
from .options import Options

#: The share of a column's rows that can be words by mistake.
_STRAY = 0.02
#: The spellings of a gap that the quick reading of numbers knows.
_USUAL_GAPS = ("", "NA", "NaN", "nan", "?", ".")


@dataclass(frozen=True)
class Column:
    """A column's distinct cells, and its values under each decimal mark that fits them all."""

    name: str
    distinct: Array
    codes: Array
    absent: Array
    readings: dict[str, Array]

    @classmethod
    def of(cls, name: str, cells: Any, options: Options, marks: str) -> "Column":
        cells = pa.chunked_array(cells) if isinstance(cells, list) else cells
        cells = pc.fill_null(cells, "")
        encoded = cells.dictionary_encode().combine_chunks()
        stripped = pc.utf8_trim_whitespace(encoded.dictionary).dictionary_encode()
        distinct = stripped.dictionary.to_numpy(zero_copy_only=False)
        codes = stripped.indices.to_numpy()[encoded.indices.to_numpy()]
        if options.missing is None:
            absent = np.array([cell.casefold() in MISSING for cell in distinct])
        else:
            absent = np.array([not cell or cell in options.missing for cell in distinct])
        marks = "" if name in options.known.labels else marks
        return cls(
            name, distinct, codes, absent, numbers.readings(list(distinct[~absent]), marks)
        )

    def first_row(self, present: Array) -> int:
        """Of any of these cells that are not absent."""
        return int(np.isin(self.codes, np.flatnonzero(~self.absent)[present]).argmax())

    def numbers(self, mark: str) -> Array:
        values = self.readings.get(mark, next(iter(self.readings.values())))
        if self.absent.any():
            whole = np.full(len(self.distinct), np.nan)
            whole[~self.absent] = values
            values = whole
        return values[self.codes]


def typed(
    columns: dict[str, Any], lines: Array, options: Options, sep: str
) -> tuple[dict[str, Any], str | None]:
    """Each column's values, and the decimal mark if the file or the user has shown it.

    `columns` is emptied.
    """
    names, shown = list(columns), set(options.decimal or "")

    def read(position: int) -> Array | Column:
        cells = columns.pop(name := names[position])
        if options.decimal != "," and (quick := _quickly(name, cells, options)):
            values, has_decimal_point = quick
            if has_decimal_point:
                shown.add(".")
            return values
        column = Column.of(name, cells, options, options.decimal or ".,")
        # Between commas, "1,2" is as likely a list as a number.
        if len(column.readings) == 1 and not (sep == "," and "," in column.readings):
            shown.update(column.readings)
        return column

    each = on_threads_if_large(read, len(names), len(lines) * len(names))
    found: dict[str, Any] = dict(zip(names, each, strict=True))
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


def _quickly(name: str, cells: Any, options: Options) -> tuple[Array, bool] | None:
    if name in options.known.labels:
        return None
    if options.missing is None and (found := numbers.plain(cells)):
        return found
    gaps = pa.array(_USUAL_GAPS if options.missing is None else ["", *options.missing])

    def known(some: Any) -> Any:
        return pc.if_else(pc.is_in(some, gaps), None, some)

    return numbers.plain(known(cells)) if numbers.could_be_plain(known(cells[:100])) else None


def _check_mark(column: Column, mark: str | None, sep: str, lines: Array) -> None:
    readings = column.readings
    if sep == "," and mark != "," and [*readings] == [","]:
        warn(
            f"Column {column.name!r} is read as numbers with a decimal comma. Pass read_table "
            "decimal=',' to confirm that, or decimal='.' to keep it as text."
        )
    if mark or len(readings) < 2 or not (differs := readings["."] != readings[","]).any():
        return
    cell = column.distinct[column.codes[row := column.first_row(differs)]]
    if "," in cell or sep == ";":
        raise RVMValueError(
            f"{cell!r}, in column {column.name!r} on line {lines[row]}, could have a decimal "
            "mark or a thousands mark. Pass read_table decimal='.' or decimal=','."
        )


def _warn_of_stray_words(column: Column, lines: Array) -> None:
    """A unit or a slip among numbers makes the whole column text."""

    def reads(cell: str) -> bool:
        return bool(numbers.readings([cell.lstrip("0") or "0"], ".,"))

    if not any(map(reads, filter(None, column.distinct[:10]))):
        return
    is_word = [not reads(cell) for cell in column.distinct]
    rows = np.flatnonzero((is_word & ~column.absent)[column.codes])
    if 0 < len(rows) <= max(1, _STRAY * len(lines)) < len(lines) / 3:
        warn(
            f"Column {column.name!r} is read as text, though it holds numbers, because line "
            f"{lines[rows[0]]} has {column.distinct[column.codes[rows[0]]]!r}. Correct that, "
            "or pass it to read_table in missing=."
        )


def labels(column: Column, options: Options) -> Any:
    """Among text, a word such as 'None' may be meant. It is kept, and reported."""
    values = np.array([unguarded(cell) for cell in column.distinct], dtype=object)
    absent, known = column.absent.copy(), options.known.labels.get(column.name)
    truths = {cell.casefold() for cell in values[~absent]}
    if known is None and truths and truths <= {"true", "false"}:
        flags = np.array([cell.casefold() == "true" for cell in values])
        flags = np.where(absent, None, flags) if absent.any() else flags  # type: ignore[call-overload]
        return flags[column.codes]
    if options.missing is None:
        meant = np.array([cell in (known or ()) for cell in values])
        absent &= ~meant
        doubtful = absent & [cell.casefold() not in SURELY_MISSING for cell in values]
        # One more sign beside a lone sign, as with '+' and '-', is a coding.
        if doubtful.any() and set(values) != {"+", "-"}:
            rows = counted(int(doubtful[column.codes].sum()), "row")
            warn(
                f"Column {column.name!r} has {listed(values[doubtful])} ({rows}), kept as a "
                f"level. If that means missing, use read_table(..., missing=["
                f"{listed(values[doubtful])}]); missing=[] keeps it without this warning."
            )
        absent &= ~doubtful
    values[absent] = np.nan
    return pd.Series(values).array.take(column.codes)
