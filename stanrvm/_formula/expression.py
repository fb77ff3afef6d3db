"""One variable of a formula, such as `x` or `log(x + 1)`, and its evaluation."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._support.wording import located
from . import functions
from .interpreter import Interpreter, State, function_name, may_be_missing

__all__ = ["Expression", "State"]


@dataclass(frozen=True, eq=False)
class Expression:
    """A syntax tree with the text that the user wrote for it."""

    label: str
    tree: ast.expr
    #: As in R, whether a missing value counts only where the result depends on it. It is False
    #: in a fit from a file of format 5 or earlier.
    is_lazy: bool = True

    @classmethod
    def of_column(cls, name: str) -> "Expression":
        return cls(name, ast.Name(name, ast.Load()))

    @classmethod
    def missing_indicator(cls, name: str, spelling: str) -> "Expression":
        """is.na(name)."""
        function, column = (
            ast.Name(function, ast.Load()) for function in (functions.IS_NA, name)
        )
        return cls(f"{functions.IS_NA}({spelling})", ast.Call(function, [column], []))

    @cached_property
    def columns(self) -> list[str]:
        """The columns that it reads."""
        nodes = list(ast.walk(self.tree))
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        names = (n.id for n in nodes if isinstance(n, ast.Name) and n not in called)
        return list(dict.fromkeys(names))

    @cached_property
    def read(self) -> list[str]:
        """The columns whose values it works with: those that it never asks is.na() of."""
        asked = {_asked_about(node) for node in ast.walk(self.tree)}
        return [name for name in self.columns if name not in asked]

    @cached_property
    def needed(self) -> list[str]:
        """The columns without which it surely has no value."""
        surely = _always_read(self.tree) if self.is_lazy else self.read
        return [name for name in self.read if name in surely]

    @cached_property
    def makes_missing(self) -> bool:
        """Whether it can be missing where none of its columns is."""
        return may_be_missing(self.tree)

    @property
    def may_be_missing(self) -> bool:
        """Whether it can be missing where no `needed` column is."""
        return self.makes_missing or self.needed != self.read

    @cached_property
    def converted(self) -> list[str]:
        """The columns that it asks as.numeric() of."""
        calls = (node for node in ast.walk(self.tree) if isinstance(node, ast.Call))
        conversions = (c for c in calls if function_name(c) in functions.CONVERSIONS)
        return [
            name
            for c in conversions
            for argument in c.args
            if (name := getattr(argument, "id", None))
        ]

    def levels_in_order(self, state: State) -> list[Any]:
        """The levels that it declares, or the intervals of a cut() that has been evaluated."""
        learnt = (state.get(ast.unparse(node)) for node in ast.walk(self.tree))
        cuts = (
            call["labels"] for call in learnt if isinstance(call, dict) and "labels" in call
        )
        return self.declared_levels or (next(cuts, []) if self.makes_missing else [])

    @property
    def flagged(self) -> str | None:
        """The column's name, if this is just is.na() of one."""
        return _asked_about(self.tree)

    @property
    def is_column(self) -> bool:
        return isinstance(self.tree, ast.Name)

    @property
    def has_logarithm(self) -> bool:
        return any(function_name(node) in ("log", "log1p") for node in ast.walk(self.tree))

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
        """The columns of a response that are the outcome itself. A number of trials is not."""
        parts = self.tree.args if isinstance(self.tree, ast.Call) and self.pair else [self.tree]
        plain = [part.id for part in parts if isinstance(part, ast.Name)]
        return self.columns if self.pair == "Surv" else plain

    @property
    def declared_levels(self) -> list[Any]:
        """The levels of factor(x, levels = c(...)), in their order."""
        if not (isinstance(self.tree, ast.Call) and self.is_factor):
            return []
        given = [
            *self.tree.args[1:],
            *(k.value for k in self.tree.keywords if k.arg == "levels"),
        ]
        return np.ravel(Interpreter({}, {}).value(given[0])).tolist() if given else []

    @property
    def title(self) -> str:
        """How a message begins when it is about this variable."""
        return f"{'Column' if self.is_column else 'Term'} {self.label!r}"

    def evaluate(
        self,
        columns: Mapping[str, Array],
        index: pd.Index,
        state: State,
        *,
        allows_missing: Array | None = None,
    ) -> Array:
        """The expression's value on each row. What `state` lacks is learnt from these rows.

        `allows_missing` marks the rows on which it may be NA.
        """
        try:
            with np.errstate(all="ignore"):
                values = np.asarray(Interpreter(columns, state).value(self.tree))
        except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
            raise RVMValueError(
                f"{self.title} cannot be computed: {str(error).rstrip('.')}."
            ) from None
        if values.shape[:1] != (len(index),):
            raise RVMValueError(f"{self.title} does not give one value for each row.")
        values = values.astype(object) if values.dtype.kind in "OU" else values
        is_valid = pd.notna(values) if values.dtype == object else np.isfinite(values)
        if allows_missing is not None:
            is_valid = is_valid | (pd.isna(values).T & allows_missing).T
        if not (finite := is_valid.reshape(len(index), -1).all(axis=1)).all():
            raise RVMValueError(
                f"{self.title} is infinite or undefined ({located(index, ~finite)}). "
                "Change the term, or mark those values as missing."
            )
        return values


def _always_read(node: ast.AST) -> set[str]:
    """The columns in which NA makes the value NA, whatever the others hold."""
    match node:
        case ast.Name(id=name):
            return {name}
        case ast.BoolOp() | ast.BinOp(op=ast.MatMult()):
            return set()
        case ast.Call(func=ast.Name(id="ifelse"), args=[test, yes, no]):
            return _always_read(test) | (_always_read(yes) & _always_read(no))
        case ast.Call(func=ast.Name(id="pmax" | "pmin"), keywords=[_, *_]):
            return set()
        case ast.Call(func=ast.Name(), args=parts, keywords=named):
            return set().union(*map(_always_read, (*parts, *named)))
    return set().union(*map(_always_read, ast.iter_child_nodes(node)))


def _asked_about(node: ast.AST) -> str | None:
    match node:
        case ast.Call(func=ast.Name(id=functions.IS_NA), args=[ast.Name(id=name)]):
            return name
    return None
