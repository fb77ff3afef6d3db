"""Tempering a softmax's predictions, where rows that are left out show them to be too diffuse.

The prior knows nothing of classes that form tight clusters. On such tables, and above all on
wide ones, the posterior's spread far exceeds its errors, and averaging over it flattens the
probabilities. A cold posterior cures that (Wenzel and others, 2020).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar

from ..._families.links import softmax
from ..._model.rows import Inputs
from ..._onnx.encoder import Encoded
from ..._onnx.graph import Tensor
from ..._support.arrays import Array
from ..._support.subsampling import balanced_sample
from .term import Adjustment, Model

#: The shares of the spread that are tried. Some is always kept.
_SPREADS = (1.0, 0.7, 0.5, 0.35, 0.25, 0.15, 0.1, 0.05)
#: The largest is taken whose log-loss is within this share of the best one's.
_NEAR_BEST = 0.05
#: The posterior is left as it is unless its own log-loss is this many times the best. Smaller
#: gains, of about a tenth on tables with few columns, did not carry over to test rows.
_WORTH_TEMPERING = 1.3
#: Rows and pairs of draws enough to tell such differences.
_ROWS, _PAIRS = 400, 24
#: The search for the scale stays within this many units of log.
_FURTHEST = 5.0


@dataclass(frozen=True)
class Tempering(Adjustment, kind="tempering"):
    """A draw of the logits becomes scale (mean + spread (draw - mean))."""

    scale: float
    spread: float

    recalibrates = True

    def applied(self, eta: Array, inputs: Inputs, model: Model) -> Array:
        mean = eta.mean(axis=1, keepdims=True)
        return self.scale * self.spread * eta + self.scale * (1 - self.spread) * mean

    def applied_in_graph(self, eta: Tensor, rows: Encoded, model: Model) -> Tensor:
        return self.scale * self.spread * eta + self.scale * (1 - self.spread) * eta.mean(1)

    def on_draws(self, which: slice) -> Self:
        return self

    def at_posterior_mean(self) -> Self:
        return replace(self, spread=1.0)

    @classmethod
    def of(cls, y: Array, count: Array, mean: Array, variance: Array) -> "Tempering | None":
        """Choose the tempering from each row's logits with that row left out.

        None if they are spread well enough.
        """
        at = balanced_sample(y.astype(np.intp), _ROWS)
        codes, classes = y[at].astype(np.intp), mean.shape[1]
        totals = np.bincount(y.astype(np.intp), count)
        share = count[at] * totals[codes] / np.bincount(codes, count[at])[codes] / count.sum()
        # One row in all is taken to be wrong, so that a table with no errors gets no certainty.
        error = 1 / (count.sum() + 2)
        target = (1 - error) * (codes[:, None] == np.arange(classes)) + error / classes
        half = np.random.default_rng(0).standard_normal((len(at), _PAIRS, classes))
        noise = np.hstack([half, -half]) * np.sqrt(variance[at])[:, None]

        def best(spread: float) -> tuple[float, float]:
            logits = mean[at, None] + spread * noise

            def loss(log_scale: float) -> float:
                p = softmax(np.exp(log_scale) * logits).mean(axis=1)
                return float(-share @ (target * np.log(p + 1e-12)).sum(axis=1))

            options = {"xatol": 0.1}
            found = minimize_scalar(loss, bounds=(-_FURTHEST, 1), options=options)
            return float(found.fun), float(np.exp(found.x))

        losses, scales = np.array([best(spread) for spread in _SPREADS]).T
        if losses[0] <= _WORTH_TEMPERING * losses.min():
            return None
        first = int(np.argmax(losses <= (1 + _NEAR_BEST) * losses.min()))
        return cls(float(scales[first]), _SPREADS[first])

    def for_logits(self, fitted: Array, logits: Array) -> "Tempering":
        """Rescale for another posterior, whose mean logits on the training rows are `logits`
        and not `fitted`.
        """
        first, second = (
            values - values.mean(axis=1, keepdims=True) for values in (fitted, logits)
        )
        return replace(self, scale=self.scale * float(first.std() / second.std()))
