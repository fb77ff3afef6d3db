"""The probability that a lifetime has ended by a time, as a classifier's predictor."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .._design.response import Response
from .._families.lifetime import as_censored
from .._model.rows import Inputs
from .._onnx.encoder import Encoded
from .._onnx.graph import Tensor
from .._support.arrays import Array
from .conditional import Conditional, average
from .graph import row_dispersion, tabulated
from .predictor import Predictor

#: A double cannot tell the probability from 1 past this logit.
_LARGEST_LOGIT = 36.0
#: ONNX lacks the normal CDF for doubles, so there the logit is interpolated between these
#: errors.
_ERRORS = np.arange(-10, 10, 0.002)


@dataclass(frozen=True, eq=False)
class RiskPredictor(Predictor):
    """It has a lifetime's terms and parameters, and its link is the logit of P(T <= time)."""

    of_lifetimes: Response = field(kw_only=True)
    time: float = field(kw_only=True)

    @classmethod
    def of(cls, lifetimes: Predictor, response: Response, time: float) -> "RiskPredictor":
        parts = lifetimes.terms, lifetimes.aux, lifetimes.levels, lifetimes.noise
        return cls(
            lifetimes.encoder, response, *parts, of_lifetimes=lifetimes.response, time=time
        )

    def for_lifetimes(self, lifetimes: Predictor) -> "RiskPredictor":
        """The same risk, by another predictor of the lifetimes."""
        return self.of(lifetimes, self.response, self.time)

    @cached_property
    def _lifetimes(self) -> Predictor:
        parts = self.terms, self.aux, self.levels, self.noise
        return Predictor(self.encoder, self.of_lifetimes, *parts)

    def _logit(self, given: Conditional) -> Array:
        family = as_censored(self.of_lifetimes.family)
        error = family.baseline(np.array(self.time), given.aux) + family.risk_sign * given.eta
        error = error / given.aux[family.dispersion.name] if family.dispersion else error
        return np.clip(family.error_logit(error), -_LARGEST_LOGIT, _LARGEST_LOGIT)

    def link(self, inputs: Inputs) -> Array:
        return self._logit(self._lifetimes.given(inputs))

    def link_chunks(self, inputs: Inputs) -> Iterator[tuple[slice, Array]]:
        return ((rows, self._logit(given)) for rows, given in self._lifetimes.chunks(inputs))

    def link_in_graph(self, rows: Encoded) -> Tensor:
        lifetimes, family = self._lifetimes, as_censored(self.of_lifetimes.family)
        eta, baseline = (
            lifetimes.link_in_graph(rows),
            family.baseline(np.array(self.time), self.aux),
        )
        error = family.risk_sign * eta + np.reshape(baseline, (-1, 1))
        if family.dispersion:
            error = error / row_dispersion(lifetimes, lifetimes.seen_in_graph(rows), eta)
        logits = tabulated(error, _ERRORS, family.error_logit(_ERRORS)[:, None])
        return logits.clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)

    def mean_link(self, inputs: Inputs) -> Array:
        """The lifetime's own linear predictor, which `explained_at` takes to a logit."""
        return self._lifetimes.mean_link(inputs)

    def explained_at(self, inputs: Inputs, eta: Array) -> Array:
        return self._logit(self._lifetimes.one_draw.given(inputs, eta))

    def explained(self, inputs: Inputs) -> Array:
        return self.explained_at(inputs, self.mean_link(inputs))

    def unexplained(self, inputs: Inputs) -> Array:
        means = np.concatenate([average(eta) for _, eta in self.link_chunks(inputs)])
        return means[:, None] - self.explained(inputs)
