"""How a table spells missing values, and text that a spreadsheet must not run."""

import re

#: In lower case. These never name a level.
SURELY_MISSING = frozenset(
    {"", "?", "nan", "<na>", "<null>", "\\n", "#n/a", "#nv", "#na", "#null!", "#div/0!"}
    | {"#value!", "#ref!", "#num!", "#name?"}
)
#: Among numbers, so do these.
MISSING = SURELY_MISSING | {"na", "n/a", "n.a.", "null", "none", "nil", "missing", "."} | {
    "-", "--", "\u2013", "\u2014"
}  # fmt: skip

_FORMULA = re.compile(r"'*\s*[-+=@\t\r\uff0b\uff0d\uff1d\uff20]")


def guarded(text: str) -> str:
    """With an apostrophe in front, if a spreadsheet would take it for a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
