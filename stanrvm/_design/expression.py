"""One variable of a formula, such as `x` or `log(x + 1)`, and its evaluation."""

import ast
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd

from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._support.wording import listed, located
from . import functions

#: What summaries and stateful transforms learnt in training, by the text of the call.
State = dict[str, Any]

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
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Not: np.logical_not,
}
_COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


@dataclass(frozen=True, eq=False)
class Expression:
    """A syntax tree with the text that the user wrote for it."""

    label: str
    tree: ast.expr

    @classmethod
    def of_column(cls, name: str) -> "Expression":
        return cls(name, ast.Name(name, ast.Load()))

    @classmethod
    def of_gaps(cls, name: str, spelling: str) -> "Expression":
        """is.na(name)."""
        function, column = (ast.Name(each, ast.Load()) for each in (functions.IS_NA, name))
        return cls(f"{functions.IS_NA}({spelling})", ast.Call(function, [column], []))

    @cached_property
    def columns(self) -> list[str]:
        """The columns that it reads."""
        nodes = list(ast.walk(self.tree))
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        names = (n.id for n in nodes if isinstance(n, ast.Name) and n not in called)
        return list(dict.fromkeys(names))

    @cached_property
    def needed(self) -> list[str]:
        """The columns in which a gap leaves it unknown: those that it never asks is.na() of."""
        asked = {_asked_about(node) for node in ast.walk(self.tree)}
        return [name for name in self.columns if name not in asked]

    @property
    def flagged(self) -> str | None:
        """The column's name, if this is just is.na() of one."""
        return _asked_about(self.tree)

    @property
    def is_column(self) -> bool:
        return isinstance(self.tree, ast.Name)

    @property
    def is_factor(self) -> bool:
        """Whether the user asked for categories, with factor() or C()."""
        call = self.tree
        return isinstance(call, ast.Call) and getattr(call.func, "id", "") in functions.FACTORS

    @property
    def pair(self) -> str | None:
        """The function's name, if this is a response of two columns."""
        name = getattr(getattr(self.tree, "func", None), "id", None)
        return name if name in functions.PAIRS else None

    @property
    def outcome_columns(self) -> list[str]:
        """Of a response: the columns that are the outcome itself. A number of trials is not."""
        parts = self.tree.args if isinstance(self.tree, ast.Call) and self.pair else [self.tree]
        plain = [part.id for part in parts if isinstance(part, ast.Name)]
        return self.columns if self.pair == "Surv" else plain

    @property
    def declared_levels(self) -> list[Any]:
        """Those of factor(x, levels = c(...)), in their order."""
        if not (isinstance(self.tree, ast.Call) and self.is_factor):
            return []
        given = [
            *self.tree.args[1:],
            *(k.value for k in self.tree.keywords if k.arg == "levels"),
        ]
        return np.ravel(_Interpreter({}, {}).value(given[0])).tolist() if given else []

    @property
    def title(self) -> str:
        """How a message begins when it is about this variable."""
        return f"{'Column' if self.is_column else 'Term'} {self.label!r}"

    def evaluate(self, columns: Mapping[str, Array], index: pd.Index, state: State) -> Array:
        """Its value on each row. What `state` lacks is learnt from these rows."""
        try:
            with np.errstate(all="ignore"):
                values = np.asarray(_Interpreter(columns, state).value(self.tree))
        except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
            raise RVMValueError(
                f"{self.title} cannot be computed: {str(error).rstrip('.')}."
            ) from None
        if values.shape[:1] != (len(index),):
            raise RVMValueError(f"{self.title} does not give one value for each row.")
        if values.dtype.kind in "OU":
            return values.astype(object)
        finite = np.isfinite(values).reshape(len(index), -1).all(axis=1)
        if not finite.all():
            raise RVMValueError(
                f"{self.title} is infinite or undefined ({located(index, ~finite)}). "
                "Change the term, or mark those values as missing."
            )
        return values


def _asked_about(node: ast.AST) -> str | None:
    match node:
        case ast.Call(func=ast.Name(id=functions.IS_NA), args=[ast.Name(id=name)]):
            return name
    return None


@dataclass
class _Interpreter:
    columns: Mapping[str, Array]
    state: State

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(id=name):
                return self.columns[name]
            case ast.Constant(value=constant):
                return constant
            case ast.BinOp(left=left, op=ast.MatMult(), right=right):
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
        if _is_text(values):
            raise TypeError("it does arithmetic on text")
        return values.astype(float)

    def call(self, node: ast.Call) -> Any:
        arguments = node.args
        if isinstance(node.func, ast.Attribute):
            name, arguments = node.func.attr, [node.func.value, *arguments]
        else:
            name = getattr(node.func, "id", "")
        if name not in functions.NAMES or not arguments:
            raise ValueError("it is not a call that formulas allow")
        takes_text = name in ("I", "c", "ifelse", functions.IS_NA, *functions.FACTORS)
        first = (self.value if takes_text else self.number)(arguments[0])
        rest = [self.value(argument) for argument in arguments[1:]]
        named = {str(keyword.arg): self.value(keyword.value) for keyword in node.keywords}
        if name in functions.FACTORS:
            return _within_levels(first, *rest, **named)
        if name == functions.IS_NA and _asked_about(node) is None:
            raise ValueError("is.na() takes a column's name")
        if name in functions.ROWWISE:
            return functions.ROWWISE[name](first, *rest, **named)
        key = ast.unparse(node)
        if name in functions.SUMMARIES:
            if key not in self.state:
                self.state[key] = float(functions.SUMMARIES[name](first, *rest, **named))
            return self.state[key]
        if any(np.ndim(option) for option in (*rest, *named.values())):
            raise ValueError(f"{name}() takes one variable")
        learnt = self.state.setdefault(key, {})
        result = functions.STATEFUL[name](first, *rest, **named, _state=learnt)
        result = getattr(result, "__wrapped__", result)
        return np.column_stack([*result.values()]) if isinstance(result, dict) else result


def _within_levels(values: Array, *levels: Any, **named: Any) -> Array:
    """R would make a value that is not among the levels missing, and say nothing."""
    levels = (*levels, *([named.pop("levels")] if "levels" in named else []))
    if len(levels) > 1 or set(named) - {"ordered"}:
        raise ValueError("it takes one argument, and perhaps levels = c(...)")
    if levels and (
        others := [v for v in pd.unique(values) if v not in np.ravel(levels[0]).tolist()]
    ):
        raise ValueError(f"its levels leave out {listed(others)}")
    return values


def _is_text(values: Any) -> bool:
    values = np.asarray(values)
    if values.dtype.kind == "O":
        return any(isinstance(value, str) for value in values.ravel())
    return values.dtype.kind == "U"


def _compare(op: type, left: Any, right: Any) -> Any:
    """A comparison, refused where it would be silently false or alphabetical."""
    if _is_text(left) != _is_text(right):
        raise TypeError("it compares text with a number")
    if _is_text(left) and op not in (ast.Eq, ast.NotEq):
        raise TypeError("text has no order; use == or %in%")
    if np.any(pd.isna(left)) or np.any(pd.isna(right)):
        raise ValueError("it compares a value that is undefined")
    return _COMPARISONS[op](left, right)


def _is_in(values: Array, choices: Any) -> Array:
    """R's %in%."""
    matches = (_compare(ast.Eq, values, choice) for choice in np.atleast_1d(choices))
    return reduce(np.logical_or, matches)
