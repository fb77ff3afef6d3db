"""A formula's response and terms. formulaic does the algebra of + - : * / ^ and `.`."""

import ast
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser

from .._support import limits
from .._support.errors import RVMTypeError, RVMValueError
from .expression import Expression
from .syntax import Token, to_tree, tokenize

_ALGEBRA = {"+", "-", ":", "*", "/", "^", "**", "(", ")", "%in%"}

Term = tuple[Expression, ...]


@dataclass(frozen=True)
class Formula:
    """A parsed formula. Each term is a product of variables."""

    text: str
    response: Expression
    terms: tuple[Term, ...]
    #: What each offset() holds. Their sum is added to the linear predictor.
    offsets: tuple[Expression, ...]
    #: Columns that came in through `.` and were never named.
    implied: frozenset[str]
    #: Every column that the text names, even to remove it.
    named: tuple[str, ...]

    @property
    def variables(self) -> list[Expression]:
        return list(dict.fromkeys(v for term in self.terms for v in term))

    @property
    def input_columns(self) -> list[str]:
        """The columns that a prediction needs."""
        return list(
            dict.fromkeys(c for v in (*self.variables, *self.offsets) for c in v.columns)
        )


def label_of(term: Term) -> str:
    return ":".join(variable.label for variable in term)


def needed_columns(
    variables: Sequence[Expression], offsets: Sequence[Expression], *, keeps_gaps: bool
) -> list[str]:
    """Those in which a gap rules a row out. Nothing can stand in for an offset."""
    needing = offsets if keeps_gaps else (*variables, *offsets)
    return list(dict.fromkeys(name for variable in needing for name in variable.needed))


def parse(text: Any, columns: Sequence[str], reserved: Collection[str] = ()) -> Formula:
    """Read `text`; `.` stands for `columns` less the response's and `reserved`."""
    if not isinstance(text, str):
        raise RVMTypeError(
            f"formula must be text such as 'y ~ x1 + x2', not {type(text).__name__}."
        )
    if len(text) > limits.FORMULA_LENGTH:
        raise RVMValueError(
            f"The formula is over {limits.FORMULA_LENGTH:,} characters long. "
            "Write 'y ~ .' for all the columns."
        )
    tokens = tokenize(text)
    tildes = [i for i, token in enumerate(tokens) if token.text == "~"]
    if len(tildes) != 1 or tildes[0] in (0, len(tokens) - 1):
        raise RVMValueError(
            f"The formula {text!r} needs a response, one '~' and features, as in 'y ~ x1 + x2'."
        )
    response = _expression(tokens[: tildes[0]], text, columns)
    dot = [c for c in columns if c not in response.columns and c not in reserved]
    variables = _Variables(text, columns)
    algebra = variables.replace(tokens[tildes[0] + 1 :])
    named = [c for v in (response, *variables.by_symbol.values()) for c in v.columns]
    dot_symbols = [variables.symbol(Expression.of_column(name)) for name in dot]
    products = _without_offsets(_expand(algebra, dot_symbols, text), variables.offsets, text)
    terms = tuple(tuple(variables.by_symbol[symbol] for symbol in term) for term in products)
    offsets = tuple(variables.by_symbol[symbol] for symbol in variables.offsets)
    formula = Formula(text, response, terms, offsets, frozenset(dot) - set(named), tuple(named))
    if response.is_column and response.label in formula.input_columns:
        raise RVMValueError(
            f"Column {response.label!r} is the response, so it cannot be a feature too."
        )
    return formula


def variable(text: str) -> Expression:
    """One variable, from the label that `parse` gave it."""
    return _expression(tokenize(text), text, ())


def _expression(tokens: list[Token], text: str, columns: Collection[str]) -> Expression:
    source = text[tokens[0].start : tokens[-1].start + len(tokens[-1].text)]
    tree = to_tree(tokens, source, columns)
    return Expression(tree.id if isinstance(tree, ast.Name) else source, tree)


class _Variables:
    """Gives each variable a plain symbol, so that formulaic evaluates nothing."""

    def __init__(self, text: str, columns: Collection[str]) -> None:
        self.text, self.columns = text, columns
        self.by_symbol: dict[str, Expression] = {}
        #: The symbols that stand for an offset().
        self.offsets: list[str] = []
        self._symbols: dict[tuple[bool, str], str] = {}

    def symbol(self, variable: Expression, *, is_offset: bool = False) -> str:
        key = is_offset, ast.dump(variable.tree)
        symbol = self._symbols.setdefault(key, f"v{len(self._symbols)}")
        self.by_symbol.setdefault(symbol, variable)
        if is_offset and symbol not in self.offsets:
            self.offsets.append(symbol)
        return symbol

    def _symbol_of(self, tokens: list[Token]) -> str:
        is_offset = tokens[0].text == "offset" and len(tokens) > 1
        inner = tokens[2:-1] if is_offset else tokens
        if not inner:
            raise RVMValueError("offset() needs a term, as in offset(log(exposure)).")
        return self.symbol(_expression(inner, self.text, self.columns), is_offset=is_offset)

    def replace(self, tokens: list[Token]) -> list[str]:
        words: list[str] = []
        start = 0
        while start < len(tokens):
            token, end = tokens[start], start + 1
            if token.kind in ("name", "quoted"):
                end = _end_of_call(tokens, end)
                words.append(self._symbol_of(tokens[start:end]))
            elif token.text in ("0", "1", ".", *_ALGEBRA) or (
                token.text.isdecimal() and words[-1:] in (["^"], ["**"])
            ):
                words.append("in" if token.text == "%in%" else token.text)
            else:
                raise RVMValueError(
                    f"The formula {self.text!r} has {token.text!r} between its terms. "
                    "Put arithmetic inside I(), and backticks round a column name "
                    "that is a number or has symbols."
                )
            start = end
        return words


def _end_of_call(tokens: list[Token], position: int) -> int:
    """The position after the brackets that open at `position`, if any do."""
    depth = 0
    while position < len(tokens) and (depth or tokens[position].text == "("):
        depth += tokens[position].nesting
        position += 1
    return position


def _expand(words: list[str], dot: list[str], text: str) -> list[list[str]]:
    if _most_terms(words, len(dot)) > limits.FORMULA_TERMS:
        raise RVMValueError(
            f"The formula expands to over {limits.FORMULA_TERMS:,} terms. The kernel "
            "models interactions by itself, so few need to be written out."
        )
    try:
        parsed: Any = DefaultFormulaParser().get_terms(
            " ".join(words), context={"__formulaic_variables_available__": dot}
        )
        terms = [[factor.expr for factor in term.factors] for term in parsed]
        if not {s for term in terms for s in term} <= {"1", *dot, *words} - {"in"}:
            raise TypeError("an operator or a number stands where a term should")
    except (FormulaicError, TypeError, StopIteration, RecursionError):
        raise RVMValueError(
            f"Cannot read the terms of {text!r}. Join them with + - : or *, and put "
            "backticks round a column name that has spaces or symbols."
        ) from None
    if ["1"] not in terms:
        raise RVMValueError(
            f"The formula {text!r} removes the intercept, but the model always has "
            "one. Every level of a category gets a column in any case."
        )
    products = ([symbol for symbol in term if symbol != "1"] for term in terms)
    return sorted(filter(None, products), key=len)


def _without_offsets(
    products: list[list[str]], offsets: list[str], text: str
) -> list[list[str]]:
    """The features' terms. Each offset must be a term of its own, and in no other."""
    features = [term for term in products if not set(term) & set(offsets)]
    others = [term for term in products if set(term) & set(offsets)]
    if sorted(others) != sorted([symbol] for symbol in offsets):
        raise RVMValueError(
            f"In the formula {text!r}, each offset() must be a term of its own, added with +. "
            "Put any sign or product inside it, as in offset(-2 * log(t))."
        )
    if not features:
        raise RVMValueError(f"The formula {text!r} leaves no feature to learn from.")
    return features


def _most_terms(words: list[str], dot: int) -> float:
    """An upper bound on the products that expansion forms, without forming them."""
    sums, products, last = [0.0], [1.0], 1.0
    for before, word in zip(["", *words], words, strict=False):
        if word == "(":
            sums.append(0.0)
            products.append(1.0)
        elif word in ("+", "-"):
            sums[-1] += products[-1]
            products[-1] = 1.0
        elif word == "*":
            products[-1] += 1
        elif before in ("^", "**") and word.isdecimal():
            power = min(float(word[:9]), 1e3)
            products[-1] *= power * math.exp(min((power - 1) * math.log(last), 100))
        elif word == ")" or word not in _ALGEBRA:
            size = max(dot, 1) if word == "." else 1
            last = sums.pop() + products.pop() if word == ")" else size
            products[-1] *= last + (before == "*")
    return sums[0] + products[0]
