"""The uncertainty in a prediction that comes from not knowing some of a row's terms.

The row is predicted with a fill for each missing value, and with none of the levels in place of
a new one. Each draw then changes by as much as the mean does when training values are imputed.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._families.family import Family
from .._kernel.pooling import Pooling
from .._model.layout import FeatureLayout
from .._model.problem import squeezed
from .._model.rows import Inputs, Rows
from .._support.arrays import Array, row_chunks
from .._support.disclosure import off_single_rows

#: Imputations of a row. Each costs one more prediction, and they are stratified.
_IMPUTATIONS = 16
#: For matching the mean response. The shift is small, so few draws and steps find it.
MATCHED_DRAWS, NEWTON_STEPS = 256, 6
#: Under any other, the mean of the linear predictor is kept.
MATCHED_LINKS = ("log", "logit")


@dataclass(frozen=True)
class Imputations:
    """Values of each term, spread as the training rows' are and shuffled apart."""

    #: (imputation, feature column), and each column's term.
    x: Array
    term: Array
    #: For each term, whether the fit has learnt what its fill means. If not, the changes also
    #: carry the prediction from the fill to the mean over the imputations.
    is_learnt: Array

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

    def widened(
        self, inputs: Inputs, eta: Array, mean: Callable[[Inputs], Array], family: Family
    ) -> Array:
        """Some rows' eta, with the changes added. `mean` gives eta with one draw."""
        size, parts = len(self.x), []
        for rows in row_chunks(len(inputs), self.x.size):
            some = inputs.take(np.repeat(np.arange(rows.start, rows.stop), size))
            imputed = np.tile(self.x, (len(some) // size, 1))
            parts.append(
                mean(replace(some, x=np.where(some.unknown[:, self.term], imputed, some.x)))
            )
        base = mean(inputs)
        changes = np.concatenate(parts).reshape(len(inputs), size, *base.shape[2:]) - base
        is_learnt = ~(inputs.unknown & ~self.is_learnt).any(axis=1)
        shift = changes.mean(axis=1, keepdims=True)
        shift[is_learnt] = 0
        changes = changes[:, np.arange(eta.shape[1]) % size]
        wider = changes + (shift - changes.mean(axis=1, keepdims=True) + eta)
        if family.link in MATCHED_LINKS and is_learnt.any():
            before, after = (each[is_learnt, :MATCHED_DRAWS] for each in (eta, wider))
            wider[is_learnt] += _mean_matching_shift(family, before, after)
        return wider


def _mean_matching_shift(family: Family, before: Array, after: Array) -> Array:
    """What to add to `after`, so that its mean response is that of `before` again.

    The fit has learnt the mean response of such rows, and spreading eta would change it.
    """
    before, after = np.atleast_3d(before), np.atleast_3d(after)
    target = family.canonical.expected_mean(before)[0]
    shift = np.zeros((len(after), 1, after.shape[2]))
    for _ in range(NEWTON_STEPS):
        mean, slope = family.canonical.expected_mean(after + shift)
        step = np.linalg.pinv(slope, 1e-10, hermitian=True) @ (target - mean)[..., None]
        shift[:, 0] += np.clip(step[..., 0], -1, 1)
    return squeezed(shift)
