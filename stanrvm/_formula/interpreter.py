"""The value of a syntax tree on some columns, as R would have it.

NA is NaN or, in text, None.
"""

import ast
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from .._support.arrays import Array
from .._support.wording import listed
from . import functions
from .functions import is_text

#: What summaries and stateful transforms learnt in training, by the text of the call.
State = dict[str, Any]

_TAKE_TEXT = ("I", "c", "ifelse", functions.IS_NA, *functions.FACTORS, *functions.CONVERSIONS)
_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.And: lambda a, b: _unless(
        np.logical_and(a, b), _any_missing(a, b) & (a != 0) & (b != 0)
    ),
    ast.Or: lambda a, b: _unless(
        np.logical_or(a, b), _any_missing(a, b) & ~_is_true(a) & ~_is_true(b)
    ),
    ast.Not: lambda a: _unless(np.logical_not(a), np.isnan(a)),
}
_COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


@dataclass
class Interpreter:
    columns: Mapping[str, Array]
    state: State

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(id=name):
                return self.columns[name]
            case ast.Constant(value=constant):
                return constant
            case ast.BinOp(left=left, op=ast.MatMult(), right=right):
                if _varies_by_row(right):
                    raise ValueError("%in% needs constants on its right, as in c(1, 2)")
                return _is_in(self.value(left), self.value(right))
            case ast.BinOp(left=left, op=op, right=right):
                return _ARITHMETIC[type(op)](self.number(left), self.number(right))
            case ast.UnaryOp(op=op, operand=operand):
                return _ARITHMETIC[type(op)](self.number(operand))
            case ast.BoolOp(op=op, values=operands):
                return reduce(_ARITHMETIC[type(op)], map(self.number, operands))
            case ast.Compare(left=left, ops=[op], comparators=[right]):
                return _compare(type(op), self.value(left), self.value(right))
            case ast.Call():
                return self.call(node)
        raise ValueError("it is not an expression that formulas allow")

    def number(self, node: ast.expr) -> Array:
        values = np.asarray(self.value(node))
        if is_text(values):
            raise TypeError("it does arithmetic on text")
        return values.astype(float)

    def call(self, node: ast.Call) -> Any:
        name, arguments = function_name(node), arguments_of(node)
        if name not in functions.NAMES or not arguments:
            raise ValueError("it is not a call that formulas allow")
        first = (self.value if name in _TAKE_TEXT else self.number)(arguments[0])
        rest = [self.value(argument) for argument in arguments[1:]]
        named = {str(k.arg).replace(".", "_"): self.value(k.value) for k in node.keywords}
        if name in functions.FACTORS:
            return _within_levels(first, *rest, **named)
        makes_levels = function_name(arguments[0]) in (*functions.FACTORS, "cut")
        if name in functions.CONVERSIONS and makes_levels:
            raise ValueError("for the positions of levels, make a column with .cat.codes + 1")
        if name == functions.IS_NA and not (
            isinstance(arguments[0], ast.Name) or may_be_missing(node)
        ):
            raise ValueError("is.na() takes a column's name, or a term that has NA or cut()")
        if name in functions.LISTS and any(map(_varies_by_row, arguments)):
            raise ValueError(f"{name}() and : take constants, and not columns")
        if name in functions.ROWWISE:
            return functions.ROWWISE[name](first, *rest, **named)
        key = ast.unparse(node)
        if name in functions.SUMMARIES:
            if key not in self.state:
                first = first[~np.isnan(first)] if named.pop("na_rm", False) else first
                found = functions.SUMMARIES[name](first, *rest, **named)
                self.state[key] = found if np.ndim(found) else float(found)
            return self.state[key]
        if any(map(_varies_by_row, (*arguments[1:], *(k.value for k in node.keywords)))):
            raise ValueError(f"{name}() takes one variable")
        learnt = self.state.setdefault(key, {})
        result = functions.STATEFUL[name](first, *rest, **named, _state=learnt)
        result = getattr(result, "__wrapped__", result)
        return np.column_stack([*result.values()]) if isinstance(result, dict) else result


def function_name(node: ast.AST) -> str:
    """The name of the function that a node calls, written as mean(x) or as x.mean().

    Empty for any other node.
    """
    if not isinstance(node, ast.Call):
        return ""
    return getattr(node.func, "id", getattr(node.func, "attr", ""))


def arguments_of(call: ast.Call) -> list[ast.expr]:
    """The positional ones. In x.mean(), x is the first."""
    return [call.func.value, *call.args] if isinstance(call.func, ast.Attribute) else call.args


def may_be_missing(tree: ast.expr) -> bool:
    """Whether it can be missing where its columns are not: by NA, or outside a cut()."""
    return any(
        (isinstance(node, ast.Constant) and node.value is None) or function_name(node) == "cut"
        for node in ast.walk(tree)
    )


def _varies_by_row(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        if function_name(node) in functions.SUMMARIES:
            return False
        return any(map(_varies_by_row, (*node.args, *node.keywords)))
    return isinstance(node, ast.Name) or any(map(_varies_by_row, ast.iter_child_nodes(node)))


def _any_missing(a: Any, b: Any) -> Any:
    return pd.isna(a) | pd.isna(b)


def _is_true(values: Array) -> Array:
    return np.abs(values) > 0


def _unless(truth: Any, is_missing: Any) -> Any:
    return np.where(is_missing, np.nan, truth) if np.any(is_missing) else truth


def _within_levels(values: Array, *levels: Any, **named: Any) -> Array:
    """R would make a value that is not among the levels missing, and say nothing."""
    levels = (*levels, *([named.pop("levels")] if "levels" in named else []))
    if len(levels) > 1 or set(named) - {"ordered"}:
        raise ValueError("it takes one argument, and perhaps levels = c(...)")
    if levels and (
        others := [
            v
            for v in pd.unique(values[pd.notna(values)])
            if v not in np.ravel(levels[0]).tolist()
        ]
    ):
        raise ValueError(f"its levels leave out {listed(others)}")
    return values


def _compare(op: type, left: Any, right: Any) -> Any:
    """A comparison, refused where it would be silently false or alphabetical."""
    if left is None or right is None:
        raise ValueError("nothing equals NA. Write is.na(x)")
    if is_text(left) != is_text(right) and not any(np.all(pd.isna(v)) for v in (left, right)):
        raise TypeError("it compares text with a number")
    if is_text(left) and op not in (ast.Eq, ast.NotEq):
        raise TypeError("text has no order; use == or %in%")
    return _unless(_COMPARISONS[op](left, right), _any_missing(left, right))


def _is_in(values: Array, choices: Any) -> Array:
    """R's %in%."""
    matches = (_compare(ast.Eq, values, choice) == 1 for choice in np.atleast_1d(choices))
    return reduce(np.logical_or, matches)
