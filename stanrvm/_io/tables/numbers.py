"""Numbers as people write them: with thousands marks, currencies and a ledger's signs."""

import contextlib
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._support.arrays import EXACT_INTEGERS, Array

#: The cells that are tried first, so that a column of words is soon known to be one.
SAMPLE = 100
_AFFIX = re.compile(r"([-+(]?) ?([$€£¥]?) *([-(]?)(.*?)(\)?) ?([$€£¥%]?)([-)]?)", re.DOTALL)
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
#: Full-width forms, and the minus, spaces and apostrophe of typeset numbers.
_TYPED = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {
    0x2212: ord("-"), 0xA0: ord(" "), 0x202F: ord(" "), 0x2019: ord("'")
}  # fmt: skip
_CODE = re.compile(r"^0\d+$", re.MULTILINE)
_GROUPED = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"


def _number(point: str, group: str) -> re.Pattern[str]:
    """Indian digits are in pairs, before the last three."""
    whole = rf"\d+|[1-9]\d{{0,2}}([{group} ']\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}}"
    digits = rf"(({whole})([{point}]\d*)?|[{point}]\d+)(e[-+]?\d+)?"
    return re.compile(rf"{digits}|inf|infinity", re.IGNORECASE | re.ASCII)


_STYLES = {".": _number(".", ","), ",": _number(",", "\\.")}


def plain(cells: Any, mark: str) -> tuple[Array, bool] | None:
    """Arrow's quick reading of text with nulls, and whether it shows `mark` to be the decimal
    mark. None unless every cell is a plain number, and can mean only one."""
    if not could_be_plain(cells[:SAMPLE], mark):
        return None
    if mark == "," and has(cells, "."):
        return None
    cells = _with_points(cells, mark)
    with contextlib.suppress(pa.ArrowInvalid):
        if not has(cells[:SAMPLE], "."):
            whole = cells.cast(pa.int64())
            padded = pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 1))
            found = _joined(whole)
            is_rounded = whole.null_count and (np.abs(found) >= EXACT_INTEGERS).any()
            return None if is_rounded or pc.any(padded).as_py() else (found, False)
    with contextlib.suppress(pa.ArrowInvalid):
        values = cells.cast(pa.float64())
        for part in (cells[:SAMPLE], cells):
            is_grouped = pc.match_substring_regex(part, _GROUPED)
            if pc.any(pc.and_not(pc.match_substring(part, "."), is_grouped)).as_py():
                return _joined(values), True
    return None


def could_be_plain(cells: Any, mark: str) -> bool:
    try:
        _with_points(cells, mark).cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return True


def has(cells: Any, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(cells, mark)).as_py())


def _with_points(cells: Any, mark: str) -> Any:
    return cells if mark == "." else pc.replace_substring(cells, mark, ".")


def _joined(values: Any) -> Array:
    """Arrow's chunks as one writable array, with NaN for a null."""
    return np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in values.chunks])


def readings(cells: Any, marks: str) -> dict[str, Array]:
    """An Arrow array's text as numbers, under each of these decimal marks that fits it all."""
    marks = "".join(_readings(cells[:SAMPLE].to_pylist(), marks))
    return _readings(cells.to_pylist(), marks) if marks else {}


def is_number(cell: str) -> bool:
    """Whether text is a number, under either mark, and even with zeros in front."""
    return bool(_readings([cell.lstrip("0") or "0"], ".,"))


def _readings(cells: list[str], marks: str) -> dict[str, Array]:
    if _CODE.search("\n".join(cells)):  # Zeros in front mark a code, such as a postcode.
        return {}
    return {mark: values for mark in marks if (values := _read(cells, mark)) is not None}


def _read(cells: list[str], mark: str) -> Array | None:
    if re.fullmatch(rf"[-+\d{mark}eE\n]*", "\n".join(cells), re.ASCII):
        found = _converted([cell.replace(",", ".") for cell in cells])
        if found is not None:
            return found
    bare, units = [], set()
    for cell in cells:
        parts = _AFFIX.fullmatch(cell.translate(_TYPED)).groups()  # type: ignore[union-attr]
        before, currency, inner, digits, closing, unit, after = parts
        sign = before + inner + closing + after
        if currency + unit and sign == "-" and not digits:  # An accountant's zero.
            sign, digits = "", "0"
        if sign not in _SIGNS or not _STYLES[mark].fullmatch(digits):
            return None
        units.add(currency + unit)
        digits = re.sub("[ ',]" if mark == "." else "[ '.]", "", digits).replace(",", ".")
        bare.append(_SIGNS[sign] + digits + ("e-2" if unit == "%" else ""))
    return None if len(units) > 1 else _converted(bare)


def _converted(cells: list[str]) -> Array | None:
    for kind in (np.int64, float):
        try:
            return np.array(cells, dtype=object).astype(kind)
        except OverflowError:  # So long a whole number is an identifier, which a double spoils.
            return None
        except ValueError:
            continue
    return None
