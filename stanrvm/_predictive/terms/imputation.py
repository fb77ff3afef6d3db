"""The uncertainty in a prediction that comes from not knowing some of a row's terms.

The row is predicted with its fills. Each draw then changes by as much as the mean does when an
imputation takes their place.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..._design.feature_model import IMPUTATIONS
from ..._families.family import Family
from ..._families.links import Softmax, softmax
from ..._kernel.pooling import Pooling
from ..._model.layout import FeatureLayout
from ..._model.problem import squeezed
from ..._model.rows import Inputs, Rows
from ..._onnx.encoder import Encoded
from ..._onnx.graph import Tensor
from ..._support.arrays import Array, row_chunks
from .term import Adjustment, Model

#: For matching the mean response. The shift is small, so few draws and steps find it.
_MATCHED_DRAWS, _NEWTON_STEPS = 256, 6
#: Under any other, the mean of the linear predictor is kept.
_MATCHED_LINKS = ("log", "logit")
#: A softmax's classes each take half of their own Newton step at once, since ONNX has no matrix
#: inverse. That takes more steps, but cannot overshoot: the Hessian is at most twice its
#: diagonal.
_SOFTMAX_STEPS = 50
#: It keeps a probability that has underflowed from being divided by.
_TINY = 1e-14


@dataclass(frozen=True)
class Imputations(Adjustment, kind="imputations"):
    """The encoder's model of the features gives the imputations, where it can."""

    #: (imputation, feature column): those of any other column; and each column's term.
    x: Array
    term: Array
    #: For each term, whether the fit has learnt what its being missing means. If not, its flag
    #: is ignored, and the prediction is the mean over the imputations.
    is_learnt: Array

    is_linear_in_draws = False

    @classmethod
    def of(cls, rows: Rows, layout: FeatureLayout, pooling: Pooling | None) -> "Imputations":
        """Nothing is taken as learnt but a pooled category, whose levels are spread by their
        effects."""
        ranked = pooling(rows.x) if pooling else rows.x
        rng, x = np.random.default_rng(0), np.zeros((IMPUTATIONS, len(layout.names)))
        is_pooled = np.isin(np.arange(len(layout.terms)), layout.term[layout.pooled])
        for term in np.flatnonzero(is_pooled):
            columns = np.flatnonzero(layout.term == term)
            order = np.argsort(
                ranked[:, columns] @ np.arange(1, 1 + len(columns)), kind="stable"
            )
            mass = np.cumsum((rows.weight * ~rows.unknown[:, term])[order])
            marks = (rng.permutation(IMPUTATIONS) + 0.5) / IMPUTATIONS * mass[-1]
            x[:, columns] = rows.x[np.ix_(order[np.searchsorted(mass, marks)], columns)]
        return cls(x, layout.term, is_pooled)

    def _flags(self, model: Model) -> Array:
        features = model.encoder.feature_model
        return features.flag if features else np.full(len(self.is_learnt), -1)

    def _is_heeded(self, model: Model) -> Array:
        """For each feature column, False if it flags only terms that are not learnt."""
        flags, columns = self._flags(model), np.arange(len(self.term))
        return ~np.isin(columns, flags) | np.isin(columns, flags[self.is_learnt])

    def as_seen(self, inputs: Inputs, model: Model) -> Inputs:
        if not inputs.unknown.any():
            return inputs
        return replace(inputs, x=inputs.x * self._is_heeded(model))

    def as_seen_in_graph(self, rows: Encoded, model: Model) -> Encoded:
        is_heeded = self._is_heeded(model)
        return replace(
            rows, x=rows.x * is_heeded, imputed=rows.imputed and rows.imputed * is_heeded
        )

    def is_averaged(self, inputs: Inputs, model: Model) -> Array:
        """Whether each row has an unknown term that is not learnt, or is new and
        not missing."""
        flags = self._flags(model)
        is_flagged = (flags < 0) | (inputs.x[:, flags] > 0)
        return np.asarray((inputs.unknown & ~(self.is_learnt & is_flagged)).any(axis=1))

    def applied(self, eta: Array, inputs: Inputs, model: Model) -> Array:
        if len(rows := np.flatnonzero(inputs.unknown.any(axis=1))):
            eta[rows] = self._widened(eta[rows], inputs.take(rows), model)
        return eta

    def _widened(self, eta: Array, inputs: Inputs, model: Model) -> Array:
        size, parts = len(self.x), []
        for rows in row_chunks(len(inputs), self.x.size):
            some = inputs.take(rows)
            x = np.where(some.unknown[:, None, self.term], self.x, some.x[:, None])
            if features := model.encoder.feature_model:
                x = np.where(features.is_filled, features.imputed(some), x)
            copies = some.take(np.arange(len(some)).repeat(size))
            parts.append(model.mean_link(replace(copies, x=x.reshape(len(copies), -1))))
        base = model.mean_link(inputs)
        changes = np.concatenate(parts).reshape(len(inputs), size, *base.shape[2:]) - base
        is_learnt = ~self.is_averaged(inputs, model)
        shift = changes.mean(axis=1, keepdims=True)
        shift[is_learnt] = 0
        changes = changes[:, np.arange(eta.shape[1]) % size]
        wider = changes + (shift - changes.mean(axis=1, keepdims=True) + eta)
        if model.family.link in _MATCHED_LINKS and is_learnt.any():
            before, after = eta[is_learnt, :_MATCHED_DRAWS], wider[is_learnt, :_MATCHED_DRAWS]
            wider[is_learnt] += _mean_matching_shift(model.family, before, after)
        return wider

    def applied_in_graph(self, eta: Tensor, rows: Encoded, model: Model) -> Tensor:
        if model.encoder.fills is None and model.encoder.refuse_new_levels:
            return eta  # No row that is predicted has an unknown term.
        x, flags = rows.unknown.take(self.term).where(self.x, rows.x), self._flags(model)
        if features := model.encoder.feature_model:
            x = x.graph.constant(features.is_filled).where(rows.imputed, x)
        changes = model.mean_link_in_graph(replace(rows, x=x)) - model.mean_link_in_graph(rows)
        is_flagged = x.graph.constant(flags < 0).where(1, rows.x.take(flags))
        is_new = (rows.unknown * (1 - is_flagged * self.is_learnt)).sum()
        shift, draws = is_new.where(changes.mean(1), 0), np.arange(model.draws)
        changes = changes.take(draws % len(self.x), 1)
        wider = eta + changes - changes.mean(1) + shift
        if model.family.link not in _MATCHED_LINKS:
            return wider
        before, after = (
            eta.take(draws[:_MATCHED_DRAWS], 1),
            wider.take(draws[:_MATCHED_DRAWS], 1),
        )
        return wider + is_new.where(
            0, _mean_matching_shift_in_graph(model.family, before, after)
        )

    def on_draws(self, which: slice) -> Self:
        return self

    def at_posterior_mean(self) -> Self:
        return self


def _mean_matching_shift(family: Family, before: Array, after: Array) -> Array:
    """What to add to `after`, so that its mean response is that of `before` again.

    The fit has learnt the mean response of such rows, and spreading eta would change it.
    """
    before, after = np.atleast_3d(before), np.atleast_3d(after)
    target = family.canonical.expected_mean(before)[0]
    shift = np.zeros((len(after), 1, after.shape[2]))
    if isinstance(family.canonical, Softmax):
        for _ in range(_SOFTMAX_STEPS):
            p = softmax(after + shift)
            mean, slope = (v.mean(axis=1, keepdims=True) + _TINY for v in (p, p * (1 - p)))
            step = np.log((target[:, None] + _TINY) / mean) * mean / slope
            shift += np.clip(step / 2, -1, 1)
        return shift
    for _ in range(_NEWTON_STEPS):
        mean, slope = family.canonical.expected_mean(after + shift)
        step = np.linalg.pinv(slope, 1e-10, hermitian=True) @ (target - mean)[..., None]
        shift[:, 0] += np.clip(step[..., 0], -1, 1)
    return squeezed(shift)


def _mean_matching_shift_in_graph(family: Family, before: Tensor, after: Tensor) -> Tensor:
    shift = 0 * before.mean(1)
    if family.is_ordered or family.has_censoring:
        return before.mean(1) - after.mean(1)
    if isinstance(family.canonical, Softmax):
        target = before.apply("Softmax").mean(1) + _TINY
        for _ in range(_SOFTMAX_STEPS):
            p = (after + shift).apply("Softmax")
            mean, slope = (values.mean(1) + _TINY for values in (p, p * (1 - p)))
            shift += ((target / mean).apply("Log") * mean / slope / 2).clip(-1, 1)
        return shift
    is_log = family.link == "log"
    inverse: Any = Tensor.bounded_exp if is_log else Tensor.expit
    target = inverse(before).mean(1)
    for _ in range(_NEWTON_STEPS):
        mean = inverse(after + shift)
        slope = (mean if is_log else mean * (1 - mean)).mean(1) + 1e-300
        shift += ((target - mean.mean(1)) / slope).clip(-1, 1)
    return shift
