"""From columns of text to numbers, booleans and labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..._support.arrays import Array
from ..._support.errors import RVMValueError, warn
from ..._support.missing_tokens import MISSING, SURELY_MISSING
from ..._support.wording import counted, listed
from .formula_injection import unguarded
from .layout import Cells
from .options import Options

_AFFIX = re.compile(r"([-+]?)([$€£¥]?) ?(.*?) ?([$€£¥%]?)", re.DOTALL)
#: Full-width forms, and the minus, spaces and apostrophe of typeset numbers.
_TYPED = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {
    0x2212: ord("-"), 0xA0: ord(" "), 0x202F: ord(" "), 0x2019: ord("'")
}  # fmt: skip
#: The share of a column's rows that can be words by mistake.
_STRAY = 0.02
_PLAIN = re.compile(r"[-+\d.eE\n]*", re.ASCII)
_CODE = re.compile(r"^0\d+$", re.MULTILINE)


def _number(point: str, group: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}([{group} ']\d{{3}})+"
    digits = rf"(({whole})([{point}]\d*)?|[{point}]\d+)(e[-+]?\d+)?"
    return re.compile(rf"[-+]?({digits}|inf|infinity)", re.IGNORECASE | re.ASCII)


_STYLES = {".": _number(".", ","), ",": _number(",", ".")}


@dataclass(frozen=True)
class _Column:
    """A column's distinct cells, and its values under each decimal mark that fits them all."""

    name: str
    distinct: Array
    codes: Array
    absent: Array
    readings: dict[str, Array]


def typed(cells: Cells, options: Options, sep: str = "") -> pd.DataFrame:
    """`sep` is the file's separator, which hints at its decimal mark."""
    names = [unguarded(name) for name in cells.names]
    columns = [_column(*pair, options) for pair in zip(names, cells.columns, strict=True)]
    marks = {mark for c in columns if len(c.readings) == 1 for mark in c.readings}
    values = {}
    for column in columns:
        if column.readings:
            distinct = _numbers(column, marks, sep, cells.lines)
        else:
            distinct = _labels(column, options)
            if column.name not in options.labels:
                _warn_of_stray_words(column, cells.lines)
        values[column.name] = distinct[column.codes]
    return pd.DataFrame(values)


def _column(name: str, cells: Sequence[str], options: Options) -> _Column:
    codes, distinct = pd.factorize(np.array(cells, dtype=object))
    if options.missing is None:
        absent = np.array([cell.casefold() in MISSING for cell in distinct])
    else:
        absent = np.array([not cell or cell in options.missing for cell in distinct])
    present, readings = distinct[~absent].tolist(), {}
    # Zeros in front mark a code, such as a postcode.
    if name not in options.labels and not _CODE.search("\n".join(present)):
        for mark in options.decimal or ".,":
            if (values := _read(present, mark)) is not None:
                readings[mark] = values
    return _Column(name, distinct, codes, absent, readings)


def _read(cells: list[str], mark: str) -> Array | None:
    """The cells as numbers with this decimal mark, if they all are."""
    joined = "\n".join(cells)
    if not (_PLAIN.fullmatch(joined) and (mark == "." or "." not in joined)):
        plain, units = [], set()
        for cell in cells:
            cell = cell.translate(_TYPED)
            cell = f"-{cell[:-1]}" if cell.endswith("-") else cell
            cell = f"-{cell[1:-1]}" if cell[:1] + cell[-1:] == "()" else cell
            sign, before, digits, after = _AFFIX.fullmatch(cell).groups()  # type: ignore[union-attr]
            if not _STYLES[mark].fullmatch(sign + digits):
                return None
            units.add(before + after)
            digits = re.sub("[ ',]" if mark == "." else "[ '.]", "", digits).replace(",", ".")
            plain.append(sign + digits + "e-2" * (after == "%"))
        if len(units) > 1:
            return None
        cells = plain
    for kind in (np.int64, float):
        try:
            return np.array(cells, dtype=object).astype(kind)
        except (ValueError, OverflowError):
            continue
    return None


def _numbers(column: _Column, marks: set[str], sep: str, lines: Sequence[int]) -> Array:
    """`marks` are those that the file's other columns need."""
    readings = column.readings
    values = next(iter(readings.values()))
    if len(readings) > 1 and (differs := readings["."] != readings[","]).any():
        first = np.flatnonzero(~column.absent)[differs.argmax()]
        cell = column.distinct[first]
        if len(marks) == 1:
            values = readings[min(marks)]
        elif "," in cell or sep == ";":
            raise RVMValueError(
                f"{cell!r}, in column {column.name!r} on line "
                f"{lines[int((column.codes == first).argmax())]}, could have a decimal mark or "
                "a thousands mark. Pass read_table decimal='.' or decimal=','."
            )
    if not column.absent.any():
        return values
    whole = np.full(len(column.distinct), np.nan)
    whole[~column.absent] = values
    return whole


def _warn_of_stray_words(column: _Column, lines: Sequence[int]) -> None:
    """A unit or a slip among numbers makes the whole column text."""

    def reads(cell: str) -> bool:
        return any(_read([cell], mark) is not None for mark in _STYLES)

    if not any(map(reads, column.distinct[:10])):
        return
    is_word = [not reads(cell) for cell in column.distinct]
    rows = np.flatnonzero((is_word & ~column.absent)[column.codes])
    if 0 < len(rows) <= max(1, _STRAY * len(lines)) < len(lines) / 3:
        warn(
            f"Column {column.name!r} is read as text, though it holds numbers, because line "
            f"{lines[rows[0]]} has {column.distinct[column.codes[rows[0]]]!r}. Correct that, "
            "or pass it to read_table in missing=."
        )


def _labels(column: _Column, options: Options) -> Array:
    """Among text, a word such as 'None' may be meant. It is kept, and reported."""
    values = np.array([unguarded(cell) for cell in column.distinct], dtype=object)
    absent, known = column.absent.copy(), options.labels.get(column.name)
    truths = {cell.casefold() for cell in values[~absent]}
    if known is None and truths and truths <= {"true", "false"}:
        flags = np.array([cell.casefold() == "true" for cell in values])
        return np.where(absent, None, flags) if absent.any() else flags  # type: ignore[call-overload]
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
    return values
