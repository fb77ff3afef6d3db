"""Reading a DataFrame's columns as numbers or labels, whatever their dtype."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from .._support.arrays import EXACT_INTEGERS, Array
from .._support.errors import RVMValueError, warn
from .._support.missing_tokens import MISSING
from .._support.wording import listed, located, nearest, quoted

ValueKind = Literal["number", "label"]

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_TIMES = {"datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period"}
#: Text with no more distinct numerals than this may be codes, such as '1', '2' and 'more'.
_MOST_NUMERIC_CODES = 10
#: Squares of anything larger overflow in means and distances.
LARGEST = 1e150


@dataclass(frozen=True)
class Table:
    """A frame whose columns are found by the text of their names."""

    frame: pd.DataFrame
    positions: dict[str, list[int]]

    @classmethod
    def of(cls, data: pd.DataFrame) -> "Table":
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(data.columns):
            positions.setdefault(str(name), []).append(position)
        return cls(data, positions)

    def column(self, name: str) -> pd.Series:
        if name not in self.positions:
            raise RVMValueError(
                f"The data has no column {name!r}.{nearest(name, self.positions)}\n"
                f"Its columns: {listed(self.positions)}."
            )
        if len(self.positions[name]) > 1:
            raise RVMValueError(
                f"The data has {len(self.positions[name])} columns named {name!r}. "
                "Rename or drop all but one."
            )
        return self._columns[self.positions[name][0]]

    @cached_property
    def _columns(self) -> list[pd.Series]:
        return [column for _, column in self.frame.items()]

    def missing(self, names: Iterable[str]) -> dict[str, Array]:
        """For each named column that has missing values, the rows that lack one."""
        masks = {name: _missing(self.column(name)) for name in names}
        return {name: mask for name, mask in masks.items() if mask.any()}

    def present(self, name: str) -> pd.Series:
        """A column less its missing values."""
        column = self.column(name)
        return column[~is_missing] if (is_missing := _missing(column)).any() else column

    def complete(self, names: Iterable[str]) -> Array:
        """The rows that have a value in every named column."""
        keep = np.ones(len(self.frame), dtype=bool)
        for mask in self.missing(names).values():
            keep &= ~mask
        return keep

    def take(self, rows: Array | slice, names: Iterable[str]) -> "Table":
        """Some rows, by position, of the named columns."""
        columns = [self.positions[name][0] for name in dict.fromkeys(names)]
        return Table.of(self.frame.iloc[:, columns].iloc[rows])


def _missing(column: pd.Series) -> Array:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return np.isnan(column.to_numpy())
    if pd.api.types.is_float_dtype(column.dtype):
        # Arrow and masked floats can hold a NaN that isna() does not report.
        return np.isnan(column.to_numpy(dtype=float, na_value=np.nan))
    return column.isna().to_numpy()


def kind_of(name: str, column: pd.Series) -> ValueKind:
    """Whether a column without missing values holds numbers or labels. Booleans are numbers."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "label"
    if column.dtype.kind in "biuf":
        return "number"
    inferred = infer_dtype(column)
    if inferred == "unknown-array":
        inferred = infer_dtype(column.astype(object))
    if inferred in _NUMBERS:
        return "number"
    if inferred in _TIMES:
        raise RVMValueError(
            f"Column {name!r} holds dates or times, which cannot be used here. Turn it into "
            "a number, such as days since a start."
        )
    if inferred == "string":
        return "label"
    values = column.to_numpy(dtype=object)
    numeric = np.array([isinstance(v, Real | Decimal | np.bool_) for v in values])
    if numeric.all():
        return "number"
    odd = ~numeric & np.array([not isinstance(v, str) for v in values])
    if odd.any():
        raise RVMValueError(
            f"Column {name!r} holds a {type(values[odd][0]).__name__} "
            f"({located(column.index, odd)}). Use numbers, booleans or text."
        )
    # pandas 2 overflows on such a label.
    refuse_huge(
        name, np.array([[v if isinstance(v, int) else 0] for v in values]), column.index
    )
    return "label"


def values_of(name: str, column: pd.Series, kind: ValueKind) -> Array:
    """A column without missing values as finite floats, or as an object array of labels."""
    if kind == "label":
        return column.to_numpy(dtype=object)
    try:
        values = column.to_numpy(dtype=float)
    except OverflowError:  # Python's integers have no limit.
        values = np.array(
            [float(Decimal(v)) if isinstance(v, int) else float(v) for v in column]
        )
    if not (finite := np.isfinite(values)).all():
        raise RVMValueError(
            f"Column {name!r} has an infinite value "
            f"({located(column.index, ~finite)}). Replace it or mark it as missing."
        )
    return values


def replayed_values(name: str, column: pd.Series, kind: ValueKind) -> Array:
    """A new column's values, if it is of the kind that it was in training."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if kind == "number" and kind_of(name, column) == "label":
        text = np.array([isinstance(value, str) for value in column])
        words = text & _unreadable(column)
        odd = words if words.any() else text
        raise RVMValueError(
            f"Column {name!r} held numbers in training but now holds text, such as "
            f"{quoted(column.iloc[int(odd.argmax())])} ({located(column.index, odd)})."
            " Convert it with pandas.to_numeric."
        )
    return values_of(name, column, kind)


def _unreadable(column: pd.Series) -> Array:
    text = column.astype(str).str.strip().str.replace(",", ".")
    return pd.to_numeric(text, errors="coerce").isna().to_numpy()


def refuse_numbers_as_text(name: str, column: pd.Series) -> None:
    """Refuse text that is plainly numbers. Codes such as '1', '2', 'more' pass."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return
    distinct = pd.Series(column.unique(), dtype=object)
    words = distinct[_unreadable(distinct)]
    numbers = len(distinct) - len(words)
    only_marks = all(str(word).strip().lower() in MISSING for word in words)
    mostly_numbers = numbers > max(len(words), _MOST_NUMERIC_CODES)
    if not numbers or not (only_marks or mostly_numbers):
        return
    found = f"Column {name!r} holds numbers as text"
    if len(words):
        where = located(column.index, column.isin(words))
        found = f"Column {name!r} holds numbers mixed with {listed(words, 3)} ({where})"
    raise RVMValueError(
        f"{found}. Convert it with pandas.to_numeric(..., errors='coerce'), or write "
        f"factor({spelt(name)}) in the formula if its values are categories."
    )


def refuse_huge(name: str, values: Array, index: pd.Index) -> None:
    if (huge := (np.abs(values) > LARGEST).any(axis=1)).any():
        raise RVMValueError(
            f"{name!r} has a value above 1e150 ({located(index, huge)}). "
            "Rescale it, or mark it as missing."
        )


def warn_of_twins(title: str, levels: Iterable[Any]) -> None:
    """Report labels that differ only by case or spaces."""
    groups: dict[str, list[str]] = {}
    for level in levels:
        if isinstance(level, str):
            key = "".join(unicodedata.normalize("NFKC", level).casefold().split())
            groups.setdefault(key, []).append(level)
    if twins := [group for group in groups.values() if len(group) > 1]:
        warn(
            f"{title} has labels that differ only by case or spaces, and are kept apart: "
            f"{'; '.join(map(listed, twins[:5]))}. If they mean the same, merge them, as "
            "with .str.strip().str.lower()."
        )


def spelt(name: str) -> str:
    """A column's name as a formula spells it."""
    return name if name.replace(".", "_").isidentifier() else f"`{name}`"


def ordered_levels(values: Array, declared: Iterable[Any] = ()) -> tuple[Any, ...]:
    """The distinct values: in their declared order if they have one, else sorted."""
    present = pd.unique(values).tolist()
    rank = {level: position for position, level in enumerate(declared)}
    if all(level in rank for level in present):
        return tuple(sorted(present, key=rank.__getitem__))
    return tuple(sorted(present, key=_sort_key))


def _sort_key(level: Any) -> tuple[Any, ...]:
    """Numbers first. Text goes without regard to case, as in most of R's locales."""
    return (1, level.casefold(), level) if isinstance(level, str) else (0, level)


def has_long_numbers(column: pd.Series) -> bool:
    """Whether it has whole numbers that doubles cannot tell apart."""
    return column.dtype.kind in "iu" and bool((column.abs() > EXACT_INTEGERS).any())


def other_spellings(level: Any) -> set[Any]:
    """A float32 such as 0.1 is 0.10000000149 as a double, and 0.1 again after a CSV."""
    if not isinstance(level, float) or level.is_integer():
        return set()
    both = {float(single := np.float32(level)), float(str(single))}
    return both - {level} if level in both else set()


def level_codes(values: Array, levels: tuple[Any, ...]) -> Array:
    """Each value's position in `levels`, or -1. As in Python, 1 == 1.0 == True."""
    codes, distinct = pd.factorize(values)
    position = {level: code for code, level in enumerate(levels)}

    def code_of(value: Any) -> int:
        return next(
            (position[v] for v in (value, *other_spellings(value)) if v in position), -1
        )

    return np.array([code_of(value) for value in distinct], dtype=np.intp)[codes]


def level_text(level: Any) -> str:
    """A level as a parameter's name has it."""
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)
