"""R's expression syntax, parsed into a Python syntax tree that is never executed."""

import ast
import math
import re
from collections.abc import Collection
from dataclasses import dataclass

from .._support import limits
from .._support.errors import RVMValueError
from . import advice, functions

_TOKEN = re.compile(
    r"""(?P<space>\s+)
      | (?P<quoted>`[^`]+`)
      | (?P<text>"[^"]*"|'[^']*')
      | (?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?:L\b)?)
      | (?P<name>[^\W\d][\w.]*|\.[^\W\d][\w.]*)
      | (?P<symbol>%in%|%/%|%%|\*\*|[<>=!]=|[-+*/^:~|&!<>=(),.])""",
    re.VERBOSE,
)
#: Some of the precedences in R's ?Syntax. A higher one binds more tightly.
_NOT, _COMPARISON, _PRODUCT, _SPECIAL, _SIGN = 3, 4, 6, 7, 9
#: Each binary operator's precedence in R, and its node. %in% borrows @.
_BINARY: dict[str, tuple[int, type]] = {
    "|": (1, ast.Or),
    "&": (2, ast.And),
    "==": (_COMPARISON, ast.Eq),
    "!=": (_COMPARISON, ast.NotEq),
    "<": (_COMPARISON, ast.Lt),
    "<=": (_COMPARISON, ast.LtE),
    ">": (_COMPARISON, ast.Gt),
    ">=": (_COMPARISON, ast.GtE),
    "+": (5, ast.Add),
    "-": (5, ast.Sub),
    "*": (_PRODUCT, ast.Mult),
    "/": (_PRODUCT, ast.Div),
    "%%": (_SPECIAL, ast.Mod),
    "%/%": (_SPECIAL, ast.FloorDiv),
    "%in%": (_SPECIAL, ast.MatMult),
    ":": (8, range),
    "^": (10, ast.Pow),
    "**": (10, ast.Pow),
}
_UNARY = {"!": (_NOT, ast.Not), "-": (_SIGN, ast.USub), "+": (_SIGN, ast.UAdd)}
_CONSTANTS = {"TRUE": True, "FALSE": False, "True": True, "False": False}
#: These are constants unless the data has a column of that name.
_UNLESS_COLUMNS = {"T": True, "F": False, "NA": None, "Inf": math.inf, "pi": math.pi}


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
                + advice.for_syntax(source[start])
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


def _too_deep() -> RVMValueError:
    return RVMValueError(
        f"A term of the formula chains over {limits.EXPRESSION_DEPTH} operations. "
        "Compute it as a column of the data."
    )


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


@dataclass
class Parser:
    """Reads one expression by precedence climbing."""

    tokens: list[Token]
    source: str
    columns: Collection[str]
    is_response: bool = False
    at: int = 0

    def tree(self) -> ast.expr:
        """A tree in which each Name's id is a column's or a function's own name."""
        try:
            tree = self.expression(0)
            self.expect("")
        except RecursionError:
            raise _too_deep() from None
        level: list[ast.AST] = [tree]
        for _ in range(limits.EXPRESSION_DEPTH):
            level = [child for node in level for child in ast.iter_child_nodes(node)]
        if level:
            raise _too_deep()
        return tree

    def operator(self, symbol: str) -> tuple[int, type]:
        """A binary operator's precedence, and its kind of node."""
        return _BINARY[symbol]

    def peek(self, ahead: int = 0) -> Token:
        there = self.tokens[self.at + ahead : self.at + ahead + 1]
        return there[0] if there else Token("end", "", len(self.source))

    def take(self) -> Token:
        self.at += 1
        return self.peek(-1)

    def expect(self, text: str) -> None:
        if self.take().text != text:
            raise self.unreadable()

    def unreadable(self) -> RVMValueError:
        return RVMValueError(
            f"Cannot read {self.source!r} in the formula. {advice.for_syntax(self.source)}"
        )

    def expression(self, above: int) -> ast.expr:
        """Parse an expression, as far as the operators bind more tightly than `above`."""
        left, last = self.operand(), None
        while self.peek().text in _BINARY:
            precedence, kind = self.operator(self.peek().text)
            if precedence <= above:
                break
            if precedence == last == _COMPARISON:
                raise RVMValueError(f"{self.source!r} chains comparisons. Join them with &.")
            self.take()
            # ^ alone groups from the right.
            right = self.expression(precedence - 1 if kind is ast.Pow else precedence)
            if isinstance(left, ast.BoolOp) and precedence == last:
                left.values.append(right)
            elif issubclass(kind, ast.boolop):
                left = ast.BoolOp(kind(), [left, right])
            elif issubclass(kind, ast.cmpop):
                left = ast.Compare(left, [kind()], [right])
            elif issubclass(kind, ast.operator):
                left = ast.BinOp(left, kind(), right)
            else:
                left = ast.Call(_name("seq"), [left, right], [])
            last = precedence
        return left

    def operand(self) -> ast.expr:
        if (token := self.take()).text in _UNARY:
            precedence, kind = _UNARY[token.text]
            return ast.UnaryOp(kind(), self.expression(precedence))
        value = self.atom(token)
        while self.peek().kind == "name" and self.peek().text[1:] in functions.SUMMARIES:
            if (method := self.take().text)[0] != ".":
                raise self.unreadable()
            value = self.call(ast.Attribute(value, method[1:], ast.Load()))
        return value

    def atom(self, token: Token) -> ast.expr:
        text = token.text
        if text == "(":
            value = self.expression(0)
            self.expect(")")
            return value
        if token.kind == "number":
            text = text.removesuffix("L")
            return ast.Constant(
                int(text) if text.isdecimal() and len(text) < 300 else float(text)
            )
        if token.kind in ("text", "quoted"):
            return ast.Constant(text[1:-1]) if token.kind == "text" else _name(text[1:-1])
        if token.kind != "name":
            raise self.unreadable()
        if self.peek().text == "(":
            return self.normalised(self.call(self.function(text)))
        if text in _CONSTANTS:
            return ast.Constant(_CONSTANTS[text])
        is_column = text in self.columns or len(self.tokens) == 1
        if text in _UNLESS_COLUMNS and not is_column:
            return ast.Constant(_UNLESS_COLUMNS[text])
        return _name(text)

    def function(self, name: str) -> ast.expr:
        """Parse the function of a call. `x.mean` is a method of its owner."""
        if name in functions.NAMES or (
            name in functions.PAIRS and self.is_response and self.at == 1
        ):
            return _name(name)
        owner, dot, last = name.rpartition(".")
        if owner in ("np", "numpy"):
            if last in functions.NAMES and last != "std":  # NumPy's std is not R's sd.
                return _name(last)
        elif owner and dot and last in functions.SUMMARIES:
            return ast.Attribute(_name(owner), last, ast.Load())
        if self.source in self.columns:
            raise RVMValueError(
                f"Write the column {self.source!r} in backticks: `{self.source}`."
            )
        raise RVMValueError(advice.for_function(name, self.source))

    def call(self, function: ast.expr) -> ast.Call:
        call = ast.Call(function, [], [])
        self.expect("(")
        while self.peek().text != ")":
            if self.peek().kind == "name" and self.peek(1).text == "=":
                name, _ = self.take().text, self.take()
                if name in (keyword.arg for keyword in call.keywords):
                    raise RVMValueError(f"{self.source!r} gives {name}= twice.")
                call.keywords.append(ast.keyword(name, self.expression(0)))
            else:
                call.args.append(self.expression(0))
            if self.peek().text != ")":
                self.expect(",")
        self.take()
        return call

    def normalised(self, call: ast.Call) -> ast.Call:
        """bs() with R's order of arguments, and log() to base 2 or 10 exact at its powers."""
        name, named = getattr(call.func, "id", ""), [keyword.value for keyword in call.keywords]
        if name == "bs" and len(call.args) > 2:
            later = map(ast.keyword, ("knots", "degree", "intercept"), call.args[2:])
            return ast.Call(call.func, call.args[:2], [*later, *call.keywords])
        match name, call.args + named, [keyword.arg for keyword in call.keywords]:
            case "log", [x, ast.Constant(value=2 | 10 as base)], [] | ["base"]:
                return ast.Call(_name(f"log{base:.0f}"), [x], [])
        return call
