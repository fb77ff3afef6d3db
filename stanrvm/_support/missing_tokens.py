"""The tokens with which tables mark a missing value."""

#: In lower case. These never name a level.
SURELY_MISSING = frozenset(
    {"", "?", "nan", "<na>", "<null>", "\\n", "#n/a", "#nv", "#na", "#null!", "#div/0!"}
    | {"#value!", "#ref!", "#num!", "#name?"}
)
#: Among numbers, so do these.
MISSING = SURELY_MISSING | {"na", "n/a", "n.a.", "null", "none", "nil", "missing", "."} | {
    "-", "--", "\u2013", "\u2014"
}  # fmt: skip
