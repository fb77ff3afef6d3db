"""Keeping a spreadsheet from running a cell's text as a formula."""

import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = re.compile(r"'*\s*[-+=@\t\r\uff0b\uff0d\uff1d\uff20]")


def guarded(text: str) -> str:
    """Put an apostrophe in front of text that a spreadsheet would take for a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def all_unguarded(cells: Any) -> Any:
    """Take those apostrophes off the text of an Arrow array."""
    is_marked = pc.starts_with(cells, "'")
    bare = map(unguarded, cells.filter(is_marked).to_pylist())
    return pc.replace_with_mask(cells, is_marked, pa.array(bare, cells.type))
