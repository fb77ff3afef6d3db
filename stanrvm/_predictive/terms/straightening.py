"""Keeping a mean that is exp(eta), or a high power of eta, from exploding beyond the data."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._model.layout import FeatureLayout, Role
from ..._model.rows import Inputs
from ..._onnx.encoder import Encoded
from ..._onnx.graph import Tensor
from ..._support.arrays import Array
from ..._support.disclosure import off_single_rows
from .term import Adjustment, Model

#: The kernel's part is taken to be known up to this many posterior sds above its mean on any
#: training row. So the draws for rows like those are all but untouched.
_KNOWN_SDS = 2.0
#: Under a greater power the mean grows more slowly than eta's square, which is no explosion.
_STEEPEST_POWER = 0.5


@dataclass(frozen=True, eq=False)
class Straightening(Adjustment, kind="straightening"):
    """Outside the features' training ranges, the kernel's part of eta moves the mean along a
    line.

    That starts once the part has passed both `limit` and its value at the nearest point within
    those ranges. The line has the slope which the mean had over all the training rows, from
    least to most. The slope at the top is no guide: one value that is out of step with the
    other features can add much to eta. The rest of eta, such as an offset, is untouched.
    """

    #: As the family's `growth`. The numbers below are for eta times the sign.
    power: float
    sign: float
    limit: float
    #: Eta at the limit, for a typical row; and the line's slope over the mean there.
    level: float
    rate: float
    #: (2, feature column): the least and the greatest training values. A fit from before format
    #: 7 has none, and is straightened everywhere.
    ranges: Array | None

    is_linear_in_draws = False

    @classmethod
    def of(cls, model: Model, rows: Inputs) -> Self | None:
        """Find the limit from the posterior on the training rows.

        None if the mean cannot explode.
        """
        if (growth := model.family.growth) is None or growth[0] > _STEEPEST_POWER:
            return None
        (power, sign), (intercept, means, sds) = growth, model.shrunk_moments(rows)
        limit = float((sign * means + _KNOWN_SDS * sds).max())
        span, level = max(limit - (sign * means).min(), 1e-9), sign * intercept + limit
        if power and level <= 0:
            return None
        lowest = max(1 - span / level, 0) ** (1 / power) if power else np.exp(-span)
        ranges = _ranges(rows, model.encoder.layout)
        return cls(power, sign, limit, level, float((1 - lowest) / span), ranges)

    def applied(self, eta: Array, inputs: Inputs, model: Model) -> Array:
        part = self.sign * (eta - model.unshrunk_link(inputs))
        rows, start = np.flatnonzero((part > self.limit).any(axis=1)), np.array(self.limit)
        if self.ranges is not None:
            x = np.clip(inputs.x, *self.ranges)
            rows = rows[(x != inputs.x)[rows].any(axis=1)]
            if not len(rows):
                return eta
            nearest = replace(inputs, x=x).take(rows)
            start = np.maximum(self.sign * model.shrunk_link(nearest), self.limit)
        excess = np.maximum(part[rows] - start, 0)
        bent = np.log1p(self.rate * excess)
        if self.power:
            bent = (self.level + start - self.limit) * np.expm1(self.power * bent)
        eta[rows] += self.sign * (bent - excess)
        return eta

    def applied_in_graph(self, eta: Tensor, rows: Encoded, model: Model) -> Tensor:
        start = eta.graph.constant(self.limit)
        if self.ranges is not None:
            nearest = replace(rows, x=rows.x.clip(*self.ranges))
            start = (self.sign * model.shrunk_link_in_graph(nearest)).apply("Max", self.limit)
        excess = (self.sign * (eta - model.unshrunk_link_in_graph(rows)) - start).apply(
            "Max", 0
        )
        growth = 1 + self.rate * excess
        bent = (self.level + start - self.limit) * (growth.apply("Pow", self.power) - 1)
        return eta + self.sign * ((bent if self.power else growth.apply("Log")) - excess)

    def on_draws(self, which: slice) -> Self:
        return self

    def at_posterior_mean(self) -> Self:
        return self

    def for_sparse_fit(self, sparse: Model, rows: Inputs) -> Self | None:
        return self.of(sparse, rows)


def _ranges(rows: Inputs, layout: FeatureLayout) -> Array:
    """The range of each of the kernel's numbers.

    An end that is one row's value moves outwards.
    """
    ranges = np.outer([-np.inf, np.inf], np.ones(rows.x.shape[1]))
    for j in np.flatnonzero((layout.role == Role.KERNEL) & ~layout.indicator & ~layout.pooled):
        ends = np.array([rows.x[:, j].min(), rows.x[:, j].max()])
        ranges[:, j] = 2 * ends - off_single_rows(ends, rows.x[:, j])
    return ranges
