"""The encoder in ONNX: from the user's columns to features, offsets and groups."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from numbers import Real
from operator import add
from typing import Any

import numpy as np

from ..._design.columns import level_text
from ..._design.encoder import Encoder
from ..._design.grouping import Grouping
from ..._formula import functions
from ..._formula.expression import Expression
from ..._formula.interpreter import Interpreter, arguments_of, function_name
from ..._support.errors import RVMValueError
from .graph import Graph, Tensor

_OPERATORS: dict[type, Callable[..., Tensor]] = {
    ast.Add: Tensor.__add__,
    ast.Sub: Tensor.__sub__,
    ast.Mult: Tensor.__mul__,
    ast.Div: Tensor.__truediv__,
    ast.FloorDiv: lambda a, b: ((a - _remainder(a, b)) / b).apply("Round"),
    ast.Mod: lambda a, b: _remainder(a, b),
    ast.Pow: lambda a, b: a.apply("Pow", b),
    ast.USub: Tensor.__neg__,
    ast.UAdd: lambda a: a,
    ast.And: lambda a, b: a.where(b.where(1, 0), 0),
    ast.Or: lambda a, b: a.where(1, b.where(1, 0)),
    ast.Not: lambda a: a.where(0, 1),
}
_COMPARISONS = {
    ast.Eq: "Equal",
    ast.Lt: "Less",
    ast.LtE: "LessOrEqual",
    ast.Gt: "Greater",
    ast.GtE: "GreaterOrEqual",
}
_OWN_OPERATORS = ("abs", "exp", "floor", "sign", "sin", "sqrt", "tanh")
_FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "asinh": Tensor.asinh,
    "as.integer": lambda x: _truncated(x),
    "as.numeric": lambda x: x,
    "ceiling": lambda x: -(-x).apply("Floor"),
    "cos": Tensor.cos,
    "expm1": lambda x: x.apply("Exp") - 1,
    "ifelse": lambda test, yes, no: test.where(yes, no),
    "log": lambda x, base=None: x.apply("Log") / (1 if base is None else base.apply("Log")),
    "log10": lambda x: x.apply("Log") / np.log(10),
    "log1p": lambda x: (x + 1).apply("Log"),
    "log2": lambda x: x.apply("Log") / np.log(2),
    "pmax": lambda x, y: x.apply("Max", y),
    "pmin": lambda x, y: x.apply("Min", y),
    "round": lambda x, digits=0: _rounded(x, x.graph("Pow", 10, digits)),
    "tan": lambda x: x.apply("Sin") / x.cos(),
    "trunc": lambda x: _truncated(x),
}


def _truncated(x: Tensor) -> Tensor:
    return x.apply("Sign") * x.apply("Abs").apply("Floor")


def _rounded(x: Tensor, unit: Tensor) -> Tensor:
    """As R does."""
    size, truth = x.apply("Abs"), x.graph.truth
    whole = (size * unit).apply("Floor")
    below, above = whole / unit, -(-size * unit).apply("Floor") / unit
    sides = size - below, above - size
    goes_up = truth("Equal", *sides).where(
        whole.apply("Mod", 2, fmod=1), truth("Greater", *sides)
    )
    return x.apply("Sign") * goes_up.where(above, below)


def _remainder(a: Tensor, b: Tensor) -> Tensor:
    """With the divisor's sign."""
    own = a.apply("Mod", b, fmod=1)
    return own + b * a.graph.truth("Less", own * b, 0)


class _InexpressibleError(Exception):
    """Its message says what ONNX lacks."""


@dataclass(frozen=True)
class _Text:
    strings: Tensor


@dataclass(frozen=True)
class Encoded:
    """As `Inputs`, with each tensor as (row, 1, column)."""

    x: Tensor
    unknown: Tensor
    offset: Tensor | float
    groups: list[Tensor]
    #: Not 0 for a row that the fit would refuse, or give no prediction.
    is_refused: Tensor


class Terms:
    def __init__(self, graph: Graph, encoder: Encoder) -> None:
        for name in encoder.calendars:
            raise RVMValueError(
                f"to_onnx() cannot express {name!r}, a column of dates or times. Turn it into "
                "numbers, such as days and weekday, and fit again."
            )
        self.graph, self.encoder = graph, encoder
        self.columns: dict[str, Tensor | _Text] = {}
        self.missing: dict[str, Tensor] = {}
        for name, kind in encoder.kinds.items():
            levels = self._known_levels(name)
            is_text = kind == "label" and not (levels and _are_numbers(levels))
            given = graph.input(name, is_text=is_text)
            self.columns[name] = _Text(given) if is_text else given
            if is_text:
                self.missing[name] = (given.position_in([""]) + 1) * (0 if "" in levels else 1)
            else:
                self.missing[name] = graph.truth("IsNaN", given)
        self.zero = 0 * next(iter(self.missing.values()))
        self.faults = [self.zero, *(self.missing[name] for name in encoder.needed)]

    def _known_levels(self, name: str) -> list[Any]:
        found = list(self.encoder.levels.items())
        for each in self.encoder.groupings:
            found += zip(each.variables, zip(*each.levels, strict=True), strict=True)
        whole = (each for each in found if each[0].is_column or each[0].is_factor)
        return [level for v, own in whole if _unwrapped(v.tree) == name for level in own]

    def encoded(self) -> Encoded:
        encoder, layout = self.encoder, self.encoder.layout
        values = {variable: self._values(variable) for variable in encoder.variables}
        x, unknown = [], []
        for position, term in enumerate(encoder.terms):
            unknown.append(reduce(add, (values[v][1] for v in term)))
            if (own := layout.pooled[layout.term == position]).all():
                x += [values[term[0]][0]] * len(own)
                continue
            sizes = [len(encoder.levels.get(variable, [0])) for variable in term]
            product = self.zero + 1
            for variable, codes in zip(term, np.indices(sizes), strict=True):
                value = values[variable][0]
                if variable in encoder.levels:
                    value = self.graph.truth("Equal", value, codes.ravel())
                product *= value
            x.append(product)
        offset = reduce(add, (self._number(each)[0] for each in encoder.offsets), 0.0)
        groups = list(map(self._group, encoder.groupings))
        groups += [self.zero - 1] if encoder.subjects else []
        x, unknown = x or [self.zero], unknown or [self.zero]
        joined = self.graph.joined
        return Encoded(joined(x), joined(unknown), offset, groups, joined(self.faults).sum())

    def _evaluated(self, variable: Expression) -> tuple[Any, Tensor]:
        """Its value, and where a missing value leaves it unknown."""
        try:
            value = self._value(variable.tree)
        except _InexpressibleError as error:
            raise RVMValueError(
                f"to_onnx() cannot express the term {variable.label!r}: {error}. Work it out "
                "as a column of the table, or leave it out, and fit again."
            ) from None
        return value, reduce(add, (self.missing[name] for name in variable.needed), self.zero)

    def _number(self, variable: Expression) -> tuple[Tensor, Tensor]:
        value, is_unknown = self._evaluated(variable)
        fills = self.encoder.fills or {}
        value = is_unknown.where(np.ravel(fills.get(variable, 0.0)), value)
        is_finite = self.graph.truth("Less", value.apply("Abs"), np.inf)
        self.faults.append(1 - is_finite)
        return is_finite.where(value, 0), is_unknown

    def _values(self, variable: Expression) -> tuple[Tensor, Tensor]:
        if variable not in self.encoder.levels:
            return self._number(variable)
        codes, is_missing = self._codes(variable, self.encoder.levels[variable])
        is_unknown = self.graph.truth("Less", codes, 0)
        if self.encoder.refuse_new_levels:
            self.faults.append(is_missing.where(0, is_unknown))
        return codes, is_unknown

    def _codes(self, variable: Expression, levels: Sequence[Any]) -> tuple[Tensor, Tensor]:
        value, is_missing = self._evaluated(variable)
        if isinstance(value, _Text):
            value, levels = value.strings, list(map(level_text, levels))
            if len(set(levels)) < len(levels):
                raise RVMValueError(
                    f"to_onnx() cannot express {variable.label!r}: two of its levels have the "
                    "same text."
                )
        return is_missing.where(-1, value.position_in(levels)), is_missing

    def _group(self, grouping: Grouping) -> Tensor:
        combined, keys = self.zero, np.zeros(len(grouping.levels))
        for variable, own in zip(
            grouping.variables, zip(*grouping.levels, strict=True), strict=True
        ):
            levels = {level: code for code, level in enumerate(dict.fromkeys(own))}
            combined = combined * (len(levels) + 1) + self._codes(variable, list(levels))[0] + 1
            keys = keys * (len(levels) + 1) + [levels[level] + 1 for level in own]
        return combined.position_in(keys.tolist())

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(id=name):
                return self.columns[name]
            case ast.Constant(value=None):
                raise _InexpressibleError("it has no form for NA")
            case ast.Constant(value=constant):
                return constant if isinstance(constant, str) else self.graph.constant(constant)
            case ast.BinOp(left=left, op=ast.MatMult(), right=right):
                try:
                    choices = np.ravel(
                        Interpreter({}, self.encoder.state).value(right)
                    ).tolist()
                except KeyError:
                    raise _InexpressibleError("%in% needs constants on its right") from None
                return reduce(add, (self._equal(left, ast.Constant(c)) for c in choices)).where(
                    1, 0
                )
            case ast.BinOp(left=left, op=op, right=right):
                return _OPERATORS[type(op)](self._tensor(left), self._tensor(right))
            case ast.UnaryOp(op=op, operand=operand):
                return _OPERATORS[type(op)](self._tensor(operand))
            case ast.BoolOp(op=op, values=operands):
                return reduce(_OPERATORS[type(op)], map(self._tensor, operands))
            case ast.Compare(
                left=left, ops=[ast.Eq() | ast.NotEq() as op], comparators=[right]
            ):
                is_equal = self._equal(left, right)
                return is_equal if isinstance(op, ast.Eq) else 1 - is_equal
            case ast.Compare(left=left, ops=[op], comparators=[right]):
                sides = self._tensor(left), self._tensor(right)
                return self.graph.truth(_COMPARISONS[type(op)], *sides)
        assert isinstance(node, ast.Call)
        return self._call(node)

    def _tensor(self, node: ast.expr) -> Tensor:
        if not isinstance(value := self._value(node), Tensor):
            raise _InexpressibleError("it computes with text")
        return value

    def _equal(self, left: ast.expr, right: ast.expr) -> Tensor:
        match self._value(left), self._value(right):
            case (_Text(strings), str(text)) | (str(text), _Text(strings)):
                return strings.position_in([text]) + 1
        return self.graph.truth("Equal", self._tensor(left), self._tensor(right))

    def _call(self, node: ast.Call) -> Any:
        name, arguments = function_name(node), arguments_of(node)
        if name in ("I", *functions.FACTORS):
            return self._value(arguments[0])
        if name == functions.IS_NA:
            return self.missing[getattr(arguments[0], "id", "")]
        if name in functions.SUMMARIES:
            return self.graph.constant(self.encoder.state[ast.unparse(node)])
        if name in ("center", "scale"):
            learnt = self.encoder.state[ast.unparse(node)]
            centre, scale = (learnt.get(key) for key in ("center", "scale"))
            centred = self._tensor(arguments[0]) - (0 if centre is None else centre)
            return centred / (1 if scale is None else scale)
        if name in _OWN_OPERATORS:
            return self._tensor(arguments[0]).apply(name.capitalize())
        if name not in _FUNCTIONS:
            raise _InexpressibleError(f"it has no form for {name}()")
        if any(keyword.arg == "na.rm" for keyword in node.keywords):
            raise _InexpressibleError(f"it has no form for {name}() with na.rm")
        named = {str(keyword.arg): self._tensor(keyword.value) for keyword in node.keywords}
        return _FUNCTIONS[name](*map(self._tensor, arguments), **named)


def _are_numbers(levels: Sequence[Any]) -> bool:
    return all(isinstance(level, Real | np.bool_) for level in levels)


def _unwrapped(tree: ast.expr) -> str | None:
    """The name of the column that this is, or is a call on."""
    return getattr(tree.args[0] if isinstance(tree, ast.Call) else tree, "id", None)
