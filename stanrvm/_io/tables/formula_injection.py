"""Keeping a spreadsheet from running a cell's text as a formula."""

import re

_FORMULA = re.compile(r"'*\s*[-+=@\t\r\uff0b\uff0d\uff1d\uff20]")


def guarded(text: str) -> str:
    """With an apostrophe in front, if a spreadsheet would take it for a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
