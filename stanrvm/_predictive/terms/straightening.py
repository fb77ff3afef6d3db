"""Keeping a mean that is exp(eta), or a high power of eta, from exploding beyond the data."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._model.rows import Inputs
from ..._onnx.encoder import Encoded
from ..._onnx.graph import Tensor
from ..._support.arrays import Array
from .term import Adjustment, Model

#: The kernel's part is taken to be known up to this many posterior sds above its mean on any
#: training row. So the draws for rows like those are all but untouched.
_KNOWN_SDS = 2.0


@dataclass(frozen=True)
class Straightening(Adjustment, kind="straightening"):
    """Above `limit`, the kernel's part of eta raises the mean along a straight line.

    That line has the slope which the mean had over all the training rows, from least to most.
    The slope at the top is no guide: one value that is out of step with the other features can
    add much to eta. The rest of eta, such as an offset, is untouched.
    """

    limit: float
    #: eta is this power of the mean, or its log for 0.
    power: float
    #: Eta at the limit, for a typical row; and the line's slope over the mean there.
    level: float
    rate: float

    is_linear_in_draws = False

    @classmethod
    def of(cls, model: Model, rows: Inputs) -> Self | None:
        """Find the limit from the posterior on the training rows.

        None if the mean cannot explode.
        """
        if (power := model.family.link_power) is None:
            return None
        intercept, means, sds = model.shrunk_moments(rows)
        limit = float((means + _KNOWN_SDS * sds).max())
        span, level = max(limit - means.min(), 1e-9), intercept + limit
        if not power:
            return cls(limit, 0.0, level, float(-np.expm1(-span) / span))
        if level <= 0:
            return None
        lowest = max(1 - span / level, 0) ** (1 / power)
        return cls(limit, power, level, float((1 - lowest) / span))

    def applied(self, eta: Array, inputs: Inputs, model: Model) -> Array:
        excess = np.maximum(eta - model.unshrunk_link(inputs) - self.limit, 0)
        growth = np.log1p(self.rate * excess)
        eta += (self.level * np.expm1(self.power * growth) if self.power else growth) - excess
        return eta

    def applied_in_graph(self, eta: Tensor, rows: Encoded, model: Model) -> Tensor:
        excess = (eta - model.unshrunk_link_in_graph(rows) - self.limit).apply("Max", 0)
        growth = 1 + self.rate * excess
        bent = self.level * (growth.apply("Pow", self.power) - 1)
        return eta + (bent if self.power else growth.apply("Log")) - excess

    def on_draws(self, which: slice) -> Self:
        return self

    def at_posterior_mean(self) -> Self:
        return self

    def for_sparse_fit(self, sparse: Model, rows: Inputs) -> Self | None:
        return self.of(sparse, rows)
