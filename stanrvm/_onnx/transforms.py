"""Splines, polynomials and cut() in ONNX, from what they learnt in training."""

import ast
from collections import defaultdict
from typing import Any

import numpy as np

from .._formula.interpreter import Interpreter, State, function_name
from .._support.arrays import Array
from .graph import Tensor

SPLINES = ("bs", "cr", "ns", "poly")
#: A name that no column has.
_ARGUMENT = "\0"


def spline(x: Tensor, call: ast.Call, state: State) -> tuple[Tensor, int]:
    """A spline's columns, and their number.

    Between knots and beyond them each is a polynomial, whose coefficients follow from its
    values at a few points.
    """
    learnt = state[ast.unparse(call)]
    width = _values(call, state, np.zeros(1)).shape[1]
    if function_name(call) == "poly":
        if not learnt:
            return x.apply("Pow", np.arange(1, width + 1)), width
        sd = np.sqrt(learnt["norms2"][1] / learnt["norms2"][0])
        knots, degree = learnt["alpha"][0] + np.array([-sd, sd]), width
    else:
        knots, counts = np.unique(learnt["knots"], return_counts=True)
        degree = max(counts[0], counts[-1]) - 1 if function_name(call) == "bs" else 3
    span = np.ptp(knots)
    starts, lengths = np.r_[knots[0] - span, knots], np.r_[span, np.diff(knots), span]
    nodes = (1 + np.cos(np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1))) / 2
    values = _values(call, state, (starts + lengths * nodes[:, None]).ravel())
    table = np.linalg.solve(np.vander(nodes), values.reshape(degree + 1, -1))
    table[np.abs(table) < 1e-12 * np.abs(table).max(axis=0)] = (
        0  # Rounding, which t would blow up.
    )
    piece = x.graph.truth("GreaterOrEqual", x, knots).sum()
    t, total = (x - piece.looked_up(starts)) / piece.looked_up(lengths), 0 * x
    for coefficients in table:
        total = total * t + piece.reshaped(0, 1).looked_up(coefficients.reshape(-1, width))
    return total, width


def _values(call: ast.Call, state: State, points: Array) -> Array:
    """A transform's values at some points, as (point, column).

    Any other argument that reads a column is a summary, which is kept.
    """
    on_argument = ast.Call(call.func, [ast.Name(_ARGUMENT), *call.args[1:]], call.keywords)
    columns: dict[str, Array] = defaultdict(lambda: points)
    found = Interpreter(
        columns, state | {ast.unparse(on_argument): state[ast.unparse(call)]}
    ).value(on_argument)
    return np.asarray(found).reshape(len(points), -1)


def cut(x: Tensor, call: ast.Call, state: State) -> tuple[Tensor, list[Any]]:
    """Each row's position among the intervals' labels, or NaN; and those labels."""
    learnt = state[ast.unparse(call)]
    edges, labels = np.asarray(learnt["edges"]), list(learnt["labels"])
    # Which way each edge falls is as the function itself has it.
    at_edges = _values(call, state, edges).ravel().tolist()
    position = {label: float(k) for k, label in reversed(list(enumerate(labels)))}
    between = np.array([np.nan, *map(position.get, labels), np.nan])
    on_edges = np.array([*(position.get(label, np.nan) for label in at_edges), np.nan])
    edge = x.position_in(edges.tolist())
    inside = x.graph.truth("Greater", x, edges).sum().looked_up(between)
    return x.graph.truth("Less", edge, 0).where(inside, edge.looked_up(on_edges)), labels
