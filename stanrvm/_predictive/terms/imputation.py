"""The uncertainty in a prediction that comes from not knowing some of a row's terms.

The row is predicted with a fill for each missing value, and with none of the levels in place of
a new one. Each draw then changes by as much as the mean does when training values are imputed.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..._families.family import Family
from ..._kernel.pooling import Pooling
from ..._model.layout import FeatureLayout
from ..._model.problem import squeezed
from ..._model.rows import Inputs, Rows
from ..._onnx.encoder import Encoded
from ..._onnx.graph import Tensor
from ..._support.arrays import Array, row_chunks
from ..._support.disclosure import off_single_rows
from .term import Adjustment, Model

#: Imputations of a row. Each costs one more prediction, and they are stratified.
_IMPUTATIONS = 16
#: For matching the mean response. The shift is small, so few draws and steps find it.
_MATCHED_DRAWS, _NEWTON_STEPS = 256, 6
#: Under any other, the mean of the linear predictor is kept.
_MATCHED_LINKS = ("log", "logit")
#: ONNX has no matrix inverse, so there a softmax's means are matched by proportional fitting.
_FITTING_STEPS = 40


@dataclass(frozen=True)
class Imputations(Adjustment, kind="imputations"):
    """Values of each term, spread as the training rows' are and shuffled apart."""

    #: (imputation, feature column), and each column's term.
    x: Array
    term: Array
    #: For each term, whether the fit has learnt what its fill means. If not, the changes also
    #: carry the prediction from the fill to the mean over the imputations.
    is_learnt: Array

    is_linear_in_draws = False

    @classmethod
    def of(cls, rows: Rows, layout: FeatureLayout, pooling: Pooling | None) -> "Imputations":
        """Pooled levels are spread by their effects, not by their codes."""
        ranked = pooling(rows.x) if pooling else rows.x
        rng, x = np.random.default_rng(0), np.empty((_IMPUTATIONS, len(layout.names)))
        is_learnt: Array = np.asarray(rows.unknown.any(axis=0))
        for term in range(len(layout.terms)):
            columns = np.flatnonzero(layout.term == term)
            values = rows.x[:, columns]
            is_learnt[term] |= (layout.indicator | layout.pooled)[columns].all()
            keys = ranked[:, columns] @ np.arange(1, 1 + len(columns))
            order = np.argsort(keys, kind="stable")
            mass = np.cumsum((rows.weight * ~rows.unknown[:, term])[order])
            marks = (rng.permutation(_IMPUTATIONS) + 0.5) / _IMPUTATIONS * mass[-1]
            x[:, columns] = values[order[np.searchsorted(mass, marks)]]
        distinct = rows.merged(layout)[0]
        for j in np.flatnonzero(~layout.indicator & ~layout.pooled):
            x[:, j] = off_single_rows(x[:, j], distinct.x[:, j])
        return cls(x, layout.term, is_learnt)

    def applied(self, eta: Array, inputs: Inputs, model: Model) -> Array:
        if len(rows := np.flatnonzero(inputs.unknown.any(axis=1))):
            eta[rows] = self._widened(eta[rows], inputs.take(rows), model)
        return eta

    def _widened(self, eta: Array, inputs: Inputs, model: Model) -> Array:
        size, parts = len(self.x), []
        for rows in row_chunks(len(inputs), self.x.size):
            copies = inputs.take(np.repeat(np.arange(rows.start, rows.stop), size))
            imputed = np.tile(self.x, (len(copies) // size, 1))
            x = np.where(copies.unknown[:, self.term], imputed, copies.x)
            parts.append(model.mean_link(replace(copies, x=x)))
        base = model.mean_link(inputs)
        changes = np.concatenate(parts).reshape(len(inputs), size, *base.shape[2:]) - base
        is_learnt = ~(inputs.unknown & ~self.is_learnt).any(axis=1)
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
        imputed = replace(rows, x=rows.unknown.take(self.term).where(self.x, rows.x))
        changes = model.mean_link_in_graph(imputed) - model.mean_link_in_graph(rows)
        is_new = (rows.unknown * ~self.is_learnt).sum()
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
    for _ in range(_NEWTON_STEPS):
        mean, slope = family.canonical.expected_mean(after + shift)
        step = np.linalg.pinv(slope, 1e-10, hermitian=True) @ (target - mean)[..., None]
        shift[:, 0] += np.clip(step[..., 0], -1, 1)
    return squeezed(shift)


def _mean_matching_shift_in_graph(family: Family, before: Tensor, after: Tensor) -> Tensor:
    shift = 0 * before.mean(1)
    if family.is_ordered or family.has_censoring:
        return before.mean(1) - after.mean(1)
    if family.outputs > 1 and not family.has_independent_outputs:
        target = before.apply("Softmax").mean(1) + 1e-300
        for _ in range(_FITTING_STEPS):
            shift += (target / ((after + shift).apply("Softmax").mean(1) + 1e-300)).apply("Log")
        return shift
    is_log = family.link == "log"
    inverse: Any = Tensor.bounded_exp if is_log else Tensor.expit
    target = inverse(before).mean(1)
    for _ in range(_NEWTON_STEPS):
        mean = inverse(after + shift)
        slope = (mean if is_log else mean * (1 - mean)).mean(1) + 1e-300
        shift += ((target - mean.mean(1)) / slope).clip(-1, 1)
    return shift
