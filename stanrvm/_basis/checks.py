"""What must hold before a basis is chosen."""

from typing import Any

from .._kernel.scaling import varies
from .._model.layout import FeatureLayout
from .._model.rows import Rows
from .._support import limits
from .._support.arguments import one_of, whole
from .._support.errors import RVMValueError
from .._support.wording import listed


def checked_size(basis: Any) -> int | str:
    """The `basis` argument: 'auto', 'raw' or a number of centres."""
    if isinstance(basis, str):
        return one_of("basis, unless it is a number,", basis, ("auto", "raw"))
    return whole("basis", basis, 1, limits.CENTRES)


def constant_terms(rows: Rows, layout: FeatureLayout) -> list[str]:
    varying = set(layout.term[varies(rows.x)])
    return [name for j, name in enumerate(layout.terms) if j not in varying]


def check_variation(rows: Rows, layout: FeatureLayout) -> None:
    if layout.terms and not varies(rows.x).any() and not layout.groups:
        raise RVMValueError(
            f"Every row has the same value of {listed(layout.terms)}, so nothing tells the "
            "rows apart. Add a feature that varies."
        )


def check_limits(rows: int, size: int | str, outputs: int) -> None:
    if size == "raw" and rows > limits.RAW_ROWS:
        raise RVMValueError(
            f"basis='raw' makes a column for each of the {rows:,} rows; the limit "
            f"is {limits.RAW_ROWS:,}. Use basis='auto'."
        )
    if size == "auto":
        return
    columns = min(size, rows) if isinstance(size, int) else rows
    if columns * outputs > limits.WEIGHTS:
        raise RVMValueError(
            f"basis={size!r} makes {columns * outputs:,} weights over {outputs} classes; the "
            f"limit is {limits.WEIGHTS:,}. Use basis='auto', or engine='evidence'."
        )
    if columns * rows > limits.BASIS_CELLS:
        raise RVMValueError(
            f"basis={size!r} on {rows:,} rows makes {columns * rows:,} cells; the limit is "
            f"{limits.BASIS_CELLS:,}. Use basis='auto', or fewer centres."
        )
