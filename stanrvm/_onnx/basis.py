"""The basis in ONNX. Each function mirrors the object that it is given."""

from collections.abc import Callable
from functools import cache, reduce
from operator import add, mul
from typing import Any

import numpy as np

from .. import kernels
from .._basis.feature_block import FeatureBlock
from .._basis.kernel_block import KernelBlock
from .._kernel.default_kernel import DefaultKernel
from .._kernel.derived import (
    ByLevel,
    Combinations,
    Derived,
    LocalKernel,
    PiecewiseLinear,
    Spline,
    StepFunction,
)
from .._kernel.fitted_kernel import FittedKernel, UserKernel
from .._kernel.scaling import Scaling
from .._kernel.uncertainty import KernelUncertainty
from .._model.blocks import Block, Intercept
from .._model.linear_block import LinearBlock
from .._support.arrays import Array
from .._support.errors import RVMValueError
from .graph import Tensor


def block_columns(block: Block, x: Tensor, unknown: Tensor) -> Tensor:
    if isinstance(block, Intercept):
        return x.take(0) * 0 + 1
    if isinstance(block, LinearBlock):
        columns = (x.take(block.positions) - block.mean) / block.unit
        for term in np.unique(block.level_terms):
            levels = block.levels[block.level_terms == term]
            has_none = x.take(levels).apply("Abs").sum().where(0, unknown.take(term))
            columns = (has_none * np.isin(block.positions, levels)).where(0, columns)
        return columns
    if isinstance(block, FeatureBlock):
        b = _expanded(block.kernel, scaled(block.scaling, x), block.positions)
        return (b - block.mean) * block.scales
    assert isinstance(block, KernelBlock)
    z = embedded(block.kernel, scaled(block.scaling, x))
    centred = kernel_values(block.kernel, z, block.centres) - block.mean
    if block.mixing is None:
        return centred
    return centred @ block.mixing if block.mixing.ndim == 2 else centred * block.mixing


def uncertainty_columns(uncertainty: KernelUncertainty, x: Tensor) -> Tensor:
    z = embedded(uncertainty.kernel, scaled(uncertainty.scaling, x))
    interaction, additive = _parts(uncertainty.kernel)
    rows, parts = z.take(interaction), []
    cross = 1 / (1 + _squared_distances(rows, uncertainty.centres))
    for output in uncertainty.derivatives:
        weighted = cross * cross * output.mean
        first, second = weighted @ uncertainty.centres, weighted @ uncertainty.centres**2
        slopes = -2 * (rows * (weighted.sum() * rows - 2 * first) + second)
        moved = (
            output.constant + cross @ output.interaction + _product(slopes, output.relevance)
        )
        parts.append(moved + _product(z.take(additive), output.additive))
    return x.graph.joined(parts)


def _product(rows: Tensor, matrix: Array) -> Any:
    return rows @ matrix if len(matrix) else 0.0


def scaled(scaling: Scaling, x: Tensor) -> Tensor:
    z = x.take(scaling.columns)
    if scaling.pooling:
        for column, effects in zip(
            scaling.pooling.columns, scaling.pooling.effects, strict=True
        ):
            pooled = x.take(column).clip(-1, len(effects) - 1).looked_up(effects)
            z = x.graph.constant(scaling.columns == column).where(pooled, z)
    z = (z.clip(scaling.low, scaling.high) - scaling.origin) / scaling.unit
    z = x.graph.constant(scaling.is_asinh).where(z.asinh(), z) if scaling.is_asinh.any() else z
    return (z - scaling.mean) / scaling.sd


def _expanded(kernel: DefaultKernel, z: Tensor, wanted: Array) -> Tensor:
    sizes = [part.size for part in kernel.derived]
    starts = np.cumsum([0, len(kernel.scales) - sum(sizes), *sizes])

    @cache
    def piece(number: int) -> Tensor:
        if not number:
            return z
        part = kernel.derived[number - 1]
        return _derived(part, columns)

    def columns(positions: Array) -> Tensor:
        owner = np.searchsorted(starts, positions, side="right") - 1
        parts = [piece(n).take(positions[owner == n] - starts[n]) for n in np.unique(owner)]
        return z.graph.joined(parts).take(np.argsort(np.argsort(owner, kind="stable")))

    return columns(wanted) if len(wanted) else z.take(wanted)


def _derived(part: Derived, columns: Callable[[Array], Tensor]) -> Tensor:
    """A derived part's columns. `columns` gives those of b at some positions."""
    if isinstance(part, Combinations):
        return columns(part.columns) @ part.axes
    if isinstance(part, LocalKernel):
        inputs = [_derived(rank, columns) for rank in part.ranks]
        inputs += [columns(part.levels) * part.relevance] if len(part.levels) else []
        squares = _squared_distances(inputs[0].graph.joined(inputs), part.centres)
        return (-squares.apply("Sqrt")).apply("Exp")
    b = columns(np.array([part.column]))
    if isinstance(part, ByLevel):
        shared = _derived(part.curve, columns) if part.curve else b
        level, function = np.divmod(np.arange(part.size), part.size // len(part.levels))
        return columns(part.levels).take(level) * shared.take(function)
    if isinstance(part, Spline):
        b = b.clip(*part.limits)
        distances = (b - part.knots).apply("Abs")
        return part.mixing[0] + b * part.mixing[1] + distances.apply("Pow", 3) @ part.mixing[2:]
    if isinstance(part, StepFunction):
        return _interpolated(b, part.knots, part.heights[:, None])
    if isinstance(part, PiecewiseLinear):
        return _interpolated(b, part.knots, part.values)
    return part.in_graph(b)  # type: ignore[attr-defined]  # Only an old saved fit has another.


def _interpolated(column: Tensor, knots: Array, values: Array) -> Tensor:
    """Linear interpolation of `values`, as (knot, function)."""
    ramps = ((column - knots[:-1]) / np.maximum(np.diff(knots), 1e-200)).clip(0, 1)
    return values[0] + ramps @ np.diff(values, axis=0)


def _parts(kernel: DefaultKernel) -> tuple[Array, Array]:
    """Where an embedded row has the interaction part's columns, and the additive part's."""
    size = np.count_nonzero(kernel.relevance) + np.count_nonzero(kernel.scales)
    interaction, additive = kernel.parts(np.arange(size)[None])
    return interaction[0], additive[0]


def embedded(kernel: FittedKernel, z: Tensor) -> Tensor:
    if isinstance(kernel, UserKernel):
        return z.take(np.maximum(np.cumsum(kernel.varying) - 1, 0)) * kernel.varying
    assert isinstance(kernel, DefaultKernel)
    columns, multipliers, _ = kernel.embedding
    return _expanded(kernel, z, columns) * multipliers


def _squared_distances(rows: Tensor, centres: Array) -> Tensor:
    squares = (rows * rows).sum() + _product(rows, -2 * centres.T) + (centres**2).sum(axis=1)
    return squares.apply("Max", 0)


def kernel_values(kernel: FittedKernel, z: Tensor, centres: Array | None) -> Tensor:
    """The kernel between rows and centres. With no centres, each row's value with itself."""
    if isinstance(kernel, UserKernel):
        return _named_kernel(kernel.kernel, z, centres, len(kernel.varying))
    assert isinstance(kernel, DefaultKernel)
    interaction, additive = _parts(kernel)
    if centres is None:
        return (
            kernel.amplitude**2
            + (z * z * np.isin(np.r_[interaction, additive], additive)).sum()
        )
    mixture = kernel.amplitude**2 / (
        1 + _squared_distances(z.take(interaction), centres[:, interaction])
    )
    return mixture + _product(z.take(additive), centres[:, additive].T)


def _named_kernel(kernel: Any, z: Tensor, centres: Array | None, features: int) -> Tensor:
    inner = (z * z).sum() if centres is None else z @ centres.T
    match kernel:
        case kernels.Sum() | kernels.Product():
            parts = (_named_kernel(part, z, centres, features) for part in kernel.parts)
            return reduce(add if isinstance(kernel, kernels.Sum) else mul, parts)
        case kernels.Constant():
            return 0 * inner + kernel.value
        case kernels.Linear():
            return inner
        case kernels.Polynomial() | kernels.Sigmoid():
            line = inner * (kernel.scale or 1 / features) + kernel.offset
            is_sigmoid = isinstance(kernel, kernels.Sigmoid)
            return (
                line.apply("Tanh")
                if is_sigmoid
                else line.apply("Pow", getattr(kernel, "degree", 1))
            )
        case kernels.LinearSpline():
            total = 0 * inner + 1
            for j in range(features):
                a, b = z.take(j), z.take(j) if centres is None else centres[:, j]
                m = a.apply("Min", b)
                total *= 1 + a * b * (1 + m) + m * m * (m / 3 - (a + b) / 2)
            return total
        case kernels.RBF() | kernels.Exponential() | kernels.Matern():
            if centres is None:
                return 0 * inner + 1
            origin, width = centres.mean(axis=0), np.asarray(kernel.width)
            squares = _squared_distances((z - origin) / width, (centres - origin) / width)
            if isinstance(kernel, kernels.RBF):
                return (-0.5 * squares).apply("Exp")
            nu = getattr(kernel, "nu", 0.5)
            s = (2 * nu * squares).apply("Sqrt").apply("Min", 1e3)
            return (-s).apply("Exp") * (1 + s * (nu > 1) + s * s * ((nu > 2) / 3))
    raise RVMValueError(
        f"to_onnx() cannot express your own kernel, {kernel._describe()}. Use one from "
        "stanrvm.kernels."
    )
