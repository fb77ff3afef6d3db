"""The encoder in ONNX: from the user's columns to features, offsets and groups."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from numbers import Real
from operator import add
from typing import Any

import numpy as np

from .._design.columns import level_text
from .._design.encoder import Encoder
from .._design.grouping import Grouping
from .._formula import functions
from .._formula.expression import Expression
from .._formula.interpreter import Interpreter, arguments_of, function_name
from .._support.arrays import EXACT_INTEGERS
from .._support.errors import RVMValueError
from . import times, transforms
from .feature_model import filled_and_imputed
from .graph import Graph, Tensor
from .operators import COMPARISONS, FUNCTIONS, OPERATORS, OWN_OPERATORS, is_true, lacks, unless


class _InexpressibleError(Exception):
    """A term that ONNX cannot express. Its message says what ONNX lacks."""


@dataclass(frozen=True)
class _Text:
    strings: Tensor
    is_missing: Tensor


@dataclass(frozen=True)
class _Coded:
    """Positions among some labels, with NaN where there is none."""

    positions: Tensor
    labels: list[Any]


@dataclass(frozen=True)
class Encoded:
    """Encoded rows in a graph: the fields of `Inputs`, with each tensor as (row, 1, column)."""

    x: Tensor
    unknown: Tensor
    offset: Tensor | float
    groups: list[Tensor]
    #: Not 0 for a row that the fit would refuse, or give no prediction.
    is_refused: Tensor
    #: The number of feature columns.
    width: int
    #: The imputations of x along the second axis, if the encoder has a model of the features.
    imputed: Tensor | None = None


class GraphEncoder:
    """Declares a graph's inputs, and encodes them as an `Encoder` would."""

    def __init__(self, graph: Graph, encoder: Encoder) -> None:
        self.graph, self.encoder = graph, encoder
        self.columns: dict[str, Tensor | _Text] = {}
        self.missing: dict[str, Tensor] = {}
        #: The number of columns of each spline, by its call.
        self.widths: dict[ast.expr, int] = {}
        for name, kind in encoder.kinds.items():
            levels, calendar = self._known_levels(name), encoder.calendars.get(name)
            if calendar and calendar.kind != "duration":
                given = graph.input(name, is_text=True)
                self.columns[name] = times.days_of(given, calendar)
                self.missing[name] = (given.position_in(times.MISSING_TEXTS) + 1).where(1, 0)
            elif kind == "label" and not (levels and _are_numbers(levels)):
                given = graph.input(name, is_text=True)
                self.missing[name] = (given.position_in([""]) + 1) * (0 if "" in levels else 1)
                self.columns[name] = _Text(given, self.missing[name])
            else:
                self.columns[name] = given = graph.input(name, is_text=False)
                self.missing[name] = given.is_nan()
        self.zero = 0 * next(iter(self.missing.values()))
        self.faults = [self.zero, *(self.missing[name] for name in encoder.needed)]

    def _known_levels(self, name: str) -> list[Any]:
        found = list(self.encoder.levels.items())
        for grouping in self.encoder.groupings:
            found += zip(grouping.variables, zip(*grouping.levels, strict=True), strict=True)
        whole = (part for part in found if part[0].is_column or part[0].is_factor)
        return [level for v, width in whole if _unwrapped(v.tree) == name for level in width]

    def encoded(self) -> Encoded:
        encoder, layout = self.encoder, self.encoder.layout
        values = {variable: self._values(variable) for variable in encoder.variables}
        x, unknown = [], []
        for position, term in enumerate(encoder.terms):
            unknown.append(reduce(add, (values[v][1] for v in term)))
            if (is_pooled := layout.pooled[layout.term == position]).all():
                x += [values[term[0]][0]] * len(is_pooled)
                continue
            sizes = list(map(self._width, term))
            product = self.zero + 1
            for variable, codes in zip(term, np.indices(sizes), strict=True):
                value = values[variable][0]
                if variable in encoder.levels:
                    value = self.graph.truth("Equal", value, codes.ravel())
                elif self._width(variable) > 1:
                    value = value.take(codes.ravel())
                product *= value
            x.append(product)
        offset = reduce(add, (self._number(term)[0] for term in encoder.offsets), 0.0)
        groups = list(map(self._group, encoder.groupings))
        groups += [self.zero - 1] if encoder.subjects else []
        x, unknown = x or [self.zero], unknown or [self.zero]
        joined = self.graph.joined
        is_refused, width = joined(self.faults).sum(), len(encoder.layout.names)
        rows = Encoded(joined(x), joined(unknown), offset, groups, is_refused, width)
        if encoder.feature_model is None:
            return rows
        filled, imputed = filled_and_imputed(encoder.feature_model, rows.x, rows.unknown)
        return replace(rows, x=filled, imputed=imputed)

    def _width(self, variable: Expression) -> int:
        if variable in self.encoder.levels:
            return len(self.encoder.levels[variable])
        if variable.is_column and (calendar := self.encoder.calendars.get(variable.label)):
            return len(calendar.parts)
        return max(self.widths.get(node, 1) for node in ast.walk(variable.tree))  # type: ignore[call-overload]

    def _evaluated(self, variable: Expression) -> tuple[Any, Tensor]:
        """An expression's value, and where a missing value leaves it unknown."""
        try:
            value = self._value(variable.tree)
        except _InexpressibleError as error:
            raise RVMValueError(
                f"to_onnx() cannot express the term {variable.label!r}: {error}. Work it out "
                "as a column of the table, or leave it out, and fit again."
            ) from None
        if variable.is_column and (calendar := self.encoder.calendars.get(variable.label)):
            value = times.features_of(value, calendar)
        unknown = reduce(add, (self.missing[name] for name in variable.needed), self.zero)
        if not variable.may_be_missing or isinstance(value, _Text):
            return value, unknown
        gaps = (self.missing[name] for name in variable.read)
        allowed = reduce(add, gaps, self.zero + variable.makes_missing)
        numbers = value.positions if isinstance(value, _Coded) else value
        is_missing = allowed * numbers.is_nan().sum()
        if self.encoder.fills is None or variable in self.encoder.offsets:
            self.faults.append(is_missing)
        return value, unknown + is_missing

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
        if isinstance(value, _Coded):
            codes = np.array([*(_code(label, levels) for label in value.labels), -1.0])
            at = value.positions.is_nan().where(-1, value.positions)
            return is_missing.where(-1, at.looked_up(codes)), is_missing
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
        for variable, column in zip(
            grouping.variables, zip(*grouping.levels, strict=True), strict=True
        ):
            levels = {level: code for code, level in enumerate(dict.fromkeys(column))}
            combined = combined * (len(levels) + 1) + self._codes(variable, list(levels))[0] + 1
            keys = keys * (len(levels) + 1) + [levels[level] + 1 for level in column]
        return combined.position_in(keys.tolist())

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(id=name):
                return self.columns[name]
            case ast.Constant(value=None):
                return self.graph.constant(np.nan)
            case ast.Constant(value=constant):
                return constant if isinstance(constant, str) else self.graph.constant(constant)
            case ast.BinOp(left=left, op=ast.MatMult(), right=right):
                try:
                    choices = np.ravel(
                        Interpreter({}, self.encoder.state).value(right)
                    ).tolist()
                except KeyError:
                    raise _InexpressibleError("%in% needs constants on its right") from None
                matches = (is_true(self._equal(left, ast.Constant(c))) for c in choices)
                return reduce(add, matches).where(1, 0)
            case ast.BinOp(left=left, op=op, right=right):
                return OPERATORS[type(op)](self._tensor(left), self._tensor(right))
            case ast.UnaryOp(op=op, operand=operand):
                return OPERATORS[type(op)](self._tensor(operand))
            case ast.BoolOp(op=op, values=operands):
                return reduce(OPERATORS[type(op)], map(self._tensor, operands))
            case ast.Compare(
                left=left, ops=[ast.Eq() | ast.NotEq() as op], comparators=[right]
            ):
                is_equal = self._equal(left, right)
                return is_equal if isinstance(op, ast.Eq) else 1 - is_equal
            case ast.Compare(left=left, ops=[op], comparators=[right]):
                sides = self._tensor(left), self._tensor(right)
                return unless(lacks(*sides), self.graph.truth(COMPARISONS[type(op)], *sides))
        assert isinstance(node, ast.Call)
        return self._call(node)

    def _tensor(self, node: ast.expr) -> Tensor:
        if not isinstance(value := self._value(node), Tensor):
            raise _InexpressibleError("it computes with text")
        return value

    def _equal(self, left: ast.expr, right: ast.expr) -> Tensor:
        match self._value(left), self._value(right):
            case (_Text(strings, gaps), str(text)) | (str(text), _Text(strings, gaps)):
                return unless(gaps, strings.position_in([text]) + 1)
        sides = self._tensor(left), self._tensor(right)
        return unless(lacks(*sides), self.graph.truth("Equal", *sides))

    def _call(self, node: ast.Call) -> Any:
        name, arguments = function_name(node), arguments_of(node)
        if name in ("I", *functions.FACTORS):
            return self._value(arguments[0])
        if name == functions.IS_NA:
            if isinstance(arguments[0], ast.Name):
                return self.missing[arguments[0].id]
            return self._tensor(arguments[0]).is_nan()
        if name in transforms.SPLINES:
            x = self._tensor(arguments[0])
            columns, self.widths[node] = transforms.spline(x, node, self.encoder.state)
            return columns
        if name == "cut":
            at, labels = transforms.cut(self._tensor(arguments[0]), node, self.encoder.state)
            has_no_labels = any(
                getattr(k.value, "value", None) is False and k.arg == "labels"
                for k in node.keywords
            )
            return at + 1 if has_no_labels else _Coded(at, labels)
        if name in functions.SUMMARIES:
            return self.graph.constant(self.encoder.state[ast.unparse(node)])
        if name in ("center", "scale"):
            learnt = self.encoder.state[ast.unparse(node)]
            centre, scale = (learnt.get(key) for key in ("center", "scale"))
            centred = self._tensor(arguments[0]) - (0 if centre is None else centre)
            return centred / (1 if scale is None else scale)
        if name in OWN_OPERATORS:
            return self._tensor(arguments[0]).apply(name.capitalize())
        if name not in FUNCTIONS:
            raise _InexpressibleError(f"it has no form for {name}()")
        named = {str(k.arg).replace(".", "_"): self._tensor(k.value) for k in node.keywords}
        return FUNCTIONS[name](*map(self._tensor, arguments), **named)


def _are_numbers(levels: Sequence[Any]) -> bool:
    """Which doubles can tell apart. Longer ones are given as text."""
    return all(
        isinstance(level, Real | np.bool_)
        and not (isinstance(level, int) and abs(level) >= EXACT_INTEGERS)
        for level in levels
    )


def _code(label: Any, levels: Sequence[Any]) -> int:
    return levels.index(label) if label in levels else -1


def _unwrapped(tree: ast.expr) -> str | None:
    """The name of the column that this is, or is a call on."""
    return getattr(tree.args[0] if isinstance(tree, ast.Call) else tree, "id", None)
