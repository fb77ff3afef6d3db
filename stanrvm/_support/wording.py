"""Phrases shared by messages and reports."""

import difflib
from collections.abc import Container, Iterable
from typing import Any

import numpy as np


def quoted(value: Any) -> str:
    """A label as the user would type it, without NumPy's wrapper."""
    if isinstance(value, tuple):  # A row of a MultiIndex.
        return repr(tuple(v.item() if isinstance(v, np.generic) else v for v in value))
    return repr(value.item() if isinstance(value, np.generic) else value)


def printable(text: str) -> str:
    """Control characters spelt out, so that a label cannot steer a terminal or a page."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def listed(values: Iterable[Any], most: int = 10) -> str:
    """Quoted values with commas between, cut short after `most`."""
    items = list(values)
    text = ", ".join(quoted(item) for item in items[:most])
    return text if len(items) <= most else f"{text} and {len(items) - most} more"


def counted(number: int, noun: str) -> str:
    """'1 row' or '3 rows'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def located(index: Any, mask: Any) -> str:
    """How many rows `mask` marks, and the index label of the first."""
    rows = np.flatnonzero(mask)
    first = "at" if len(rows) == 1 else "first at"
    return f"{counted(len(rows), 'row')}, {first} index {quoted(index[rows[0]])}"


def unused_name(name: str, taken: Container[Any]) -> str:
    """The name, with as many underscores after it as keep it apart from a user's names."""
    while name in taken:
        name += "_"
    return name


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the closest known name, or nothing."""
    by_case = {candidate.casefold(): candidate for candidate in known}
    close = difflib.get_close_matches(name.casefold(), by_case, n=1, cutoff=0.5)
    return f" Did you mean {by_case[close[0]]!r}?" if close else ""
