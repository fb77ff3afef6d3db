"""The algebra of + - : * / ^ and `.` on plain symbols, which formulaic does."""

import math
from functools import reduce
from operator import mul
from typing import Any

from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser, DefaultOperatorResolver
from formulaic.parser.types import Operator, OrderedSet

from .._support import limits
from .._support.errors import RVMValueError

OPERATORS = {"+", "-", ":", "*", "/", "^", "**", "(", ")", "%in%"}


class _Operators(DefaultOperatorResolver):
    """formulaic takes b %in% a as a / b. In R it is a:b alone, and binds between * and :."""

    @property
    def operators(self) -> list[Operator]:
        def within(inner: Any, outer: Any) -> Any:
            return OrderedSet(reduce(mul, outer, term) for term in inner)

        usual = {operator.symbol: operator.precedence for operator in super().operators}
        between = (usual["*"] + usual[":"]) / 2
        nesting = Operator(
            "in", arity=2, precedence=between, associativity="left", to_terms=within
        )
        return [
            *(operator for operator in super().operators if operator.symbol != "in"),
            nesting,
        ]


def expand(words: list[str], dot: list[str], text: str) -> tuple[list[list[str]], bool]:
    """The products of symbols, shortest first, and whether the intercept is left."""
    if _most_terms(words, len(dot)) > limits.FORMULA_TERMS:
        raise RVMValueError(
            f"The formula expands to over {limits.FORMULA_TERMS:,} terms. The kernel "
            "models interactions by itself, so few need to be written out."
        )
    try:
        parsed: Any = DefaultFormulaParser(operator_resolver=_Operators()).get_terms(
            " ".join(words), context={"__formulaic_variables_available__": dot}
        )
        terms = [[factor.expr for factor in term.factors] for term in parsed]
        if not {s for term in terms for s in term} <= {"1", *dot, *words} - OPERATORS:
            raise TypeError("an operator or a number stands where a term should")
    except (FormulaicError, TypeError, StopIteration, RecursionError):
        raise RVMValueError(
            f"Cannot read the terms of {text!r}. Join them with + - : or *, and put "
            "backticks round a column name that has spaces or symbols."
        ) from None
    products = ([symbol for symbol in term if symbol != "1"] for term in terms)
    return sorted(filter(None, products), key=len), ["1"] in terms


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
        elif word == ")" or word not in OPERATORS:
            size = max(dot, 1) if word == "." else 1
            last = sums.pop() + products.pop() if word == ")" else size
            products[-1] *= last + (before == "*")
    return sums[0] + products[0]
