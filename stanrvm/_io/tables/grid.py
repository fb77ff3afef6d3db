"""A file's cells as text, before any is known to be a name, a number or a note."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._support.arrays import Array
from ..._support.missing_tokens import MISSING

NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
Row = list[str]


def is_word(cell: str) -> bool:
    """Neither a missing value nor anything like a number, such as $3."""
    digits = cell.strip("$€£¥%() -") or ("0" if "-" in cell else "")
    return cell.casefold() not in MISSING and not NUMBER.fullmatch(digits)


@dataclass(frozen=True)
class Body:
    """A table's cells by column name, without its header or notes."""

    #: Arrow's chunked arrays of text.
    columns: dict[str, Any]
    lines: Array
    sep: str
    has_header: bool


@dataclass
class Grid:
    #: Arrow arrays. An empty cell may be null.
    columns: list[Any]
    #: Each row's line in the file.
    lines: Array
    #: The cells of each row that has more or fewer than there are columns.
    ragged: Mapping[int, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: Sequence[Sequence[str | None]], lines: Iterable[int]) -> "Grid":
        columns = [pa.array(column, pa.string()) for column in zip_longest(*rows, fillvalue="")]
        return cls(columns, np.array(list(lines)))

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self, start: int, stop: int) -> list[list[str]]:
        """The rows' cells, with their padding taken off."""
        parts = (column[start:stop].to_pylist() for column in self.columns)
        found = (
            self.ragged.get(k, row) for k, row in enumerate(zip(*parts, strict=True), start)
        )
        return [["" if cell is None else cell.strip() for cell in row] for row in found]

    def where(self, cells: Sequence[str], start: int) -> Array:
        """The rows from `start` on that begin with these cells."""
        at = None
        for column, cell in zip(self.columns, cells, strict=False):
            taken = column[start:] if at is None else column.take(at)
            found = pc.indices_nonzero(
                pc.equal(pc.utf8_trim_whitespace(pc.fill_null(taken, "")), cell)
            ).to_numpy()
            at = start + found.astype(np.intp) if at is None else at[found]
            if not len(at):
                break
        return np.arange(0) if at is None else at
