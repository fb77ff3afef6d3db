"""R's expression syntax, translated to a Python syntax tree that is never executed."""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass

from .._support import limits
from .._support.errors import RVMValueError
from .._support.wording import listed, nearest
from . import functions

_TOKEN = re.compile(
    r"""(?P<space>\s+)
      | (?P<quoted>`[^`]+`)
      | (?P<text>"[^"]*"|'[^']*')
      | (?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
      | (?P<name>[^\W\d][\w.]*|\.[^\W\d][\w.]*)
      | (?P<symbol>%in%|%/%|%%|\*\*|[<>=!]=|[-+*/^:~|&!<>=(),.])""",
    re.VERBOSE,
)
# R's & | ! bind more loosely than comparisons, as Python's words do. %in% binds
# tightly, so it borrows @.
_OPERATORS = {"^": "**", "&": "and", "|": "or", "!": "not", "%%": "%", "%/%": "//", "%in%": "@"}
_CONSTANTS = {"TRUE": "True", "FALSE": "False", "True": "True", "False": "False"}


@dataclass(frozen=True)
class Token:
    kind: str
    text: str
    start: int

    @property
    def nesting(self) -> int:
        return {"(": 1, ")": -1}.get(self.text, 0)


def tokenize(source: str) -> list[Token]:
    """Split a formula into names, numbers, text and symbols; check its brackets."""
    tokens: list[Token] = []
    start = depth = 0
    while start < len(source):
        match = _TOKEN.match(source, start)
        if not match:
            raise RVMValueError(
                f"Cannot read the formula from {source[start : start + 20]!r}. "
                "Put backticks round a column name that has spaces or symbols."
            )
        if match.lastgroup != "space":
            tokens.append(Token(str(match.lastgroup), match.group(), start))
            depth += tokens[-1].nesting
        if depth > limits.FORMULA_NESTING:
            raise RVMValueError(
                f"The formula nests brackets more than {limits.FORMULA_NESTING} deep. "
                "Compute the term as a column of the data."
            )
        if depth < 0:
            break
        start = match.end()
    if depth:
        raise RVMValueError(f"The brackets in the formula {source!r} do not match.")
    return tokens


def to_tree(
    tokens: list[Token], source: str, columns: Collection[str], *, is_response: bool = False
) -> ast.expr:
    """A tree in which each Name's id is a column's or a function's own name."""
    names: dict[str, str] = {}

    def alias(name: str) -> str:
        return names.setdefault(name, f"n{len(names)}")

    words = []
    for position, token in enumerate(tokens):
        after = tokens[position + 1].text if position + 1 < len(tokens) else ""
        if token.kind == "quoted":
            words.append(alias(token.text[1:-1]))
        elif token.kind == "text":
            words.append(repr(token.text[1:-1]))
        elif token.kind != "name":
            words.append(_OPERATORS.get(token.text, token.text))
        elif after == "(" and is_response and not position and token.text in functions.PAIRS:
            words.append(alias(token.text))
        elif after == "(":
            owner, function = _function(token.text, source, columns)
            if owner is None:
                words.append(alias(function))
            else:
                words.append(f"{alias(owner) if owner else ''}.{function}")
        elif after == "=":
            words.append(token.text)
        else:
            words.append(_CONSTANTS.get(token.text) or alias(token.text))
    try:
        tree = ast.parse(" ".join(words), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise RVMValueError(
            f"Cannot read {source!r} in the formula. Put backticks round a column "
            "name that has spaces or symbols."
        ) from None
    level: list[ast.AST] = [tree]
    for _ in range(limits.EXPRESSION_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise RVMValueError(
            f"A term of the formula chains over {limits.EXPRESSION_DEPTH} operations. "
            "Compute it as a column of the data."
        )
    originals = {short: name for name, short in names.items()}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = originals[node.id]
    return tree


def _function(name: str, source: str, columns: Collection[str]) -> tuple[str | None, str]:
    """Split `x.mean` into its owner and its function; a plain function has no owner."""
    if name in functions.NAMES:
        return None, name
    owner, dot, last = name.rpartition(".")
    if owner in ("np", "numpy"):
        if last in functions.NAMES and last != "std":  # NumPy's std is not R's sd.
            return None, last
    elif dot and last in functions.SUMMARIES:
        return owner, last
    if name in ("offset", "linear"):
        raise RVMValueError(f"{name}() must be a term of its own, and not inside another.")
    if name in functions.PAIRS:
        raise RVMValueError(f"{name}() can only be the whole response, to the left of '~'.")
    if source in columns:
        raise RVMValueError(f"Write the column {source!r} in backticks: `{source}`.")
    raise RVMValueError(
        f"The formula calls {name}() in {source!r}, which cannot be frozen and replayed"
        f" on new rows.{nearest(name, functions.NAMES)}\nCompute it as a column of the "
        f"data, or use one of {listed(sorted(functions.NAMES, key=str.lower), 50)}."
    )
