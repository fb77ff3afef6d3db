"""How far a fit on few vectors may stray, past the data, from the one with the whole basis.

A few columns with large weights can match a curve over the rows, and yet leave it at the wrong
slope. Their own posterior does not show that. So the two fits are compared just past each end
of a feature's range, and the difference in slope becomes the sd of one more line.
"""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from ..._model.rows import Inputs
from .basis import BasisTerm
from .diffusion import EVERY_ROW, Diffusion
from .term import Model, opposite_draws

#: The distances at which the fits are compared, as shares of the feature's range.
_DISTANCES = np.array([0.1, 0.25, 0.5])
#: Rows enough to stand for the other features' values.
_ROWS = 30
#: The two errors tend to add, since few vectors lose more of a bend that the whole basis
#: already lacks. Without this factor, 90% intervals cover 74% of benchmarks/intervals.py's
#: cubic.
_WIDENING = 2.0


@dataclass(frozen=True)
class Departure(Diffusion, kind="departure"):
    """A line that starts at each end of each feature which the fit's `Diffusion` has."""

    #: Whether `sparsify` chose the vectors, and not the evidence engine.
    is_projected: bool

    @classmethod
    def between(
        cls,
        diffusion: Diffusion,
        few: BasisTerm,
        whole: BasisTerm,
        rows: Inputs,
        *,
        is_projected: bool,
    ) -> "Departure | None":
        """Compare the two fits past the ends of these training rows."""
        scaling, lines = diffusion.scaling, []
        sample = rows.take(np.lexsort(rows.x.T)[:: 1 + len(rows) // _ROWS])
        for source, is_above in product(np.unique(diffusion.source), (False, True)):
            column = scaling.columns[source]
            if scaling.pooling and column in scaling.pooling.columns:
                continue
            least, greatest = rows.x[:, column].min(), rows.x[:, column].max()
            end, other = (greatest, least) if is_above else (least, greatest)
            values = end + (end - other) * np.r_[0, _DISTANCES]
            probes = sample.take(np.tile(np.arange(len(sample)), len(values)))
            probes.x[:, column] = values.repeat(len(sample))
            gaps = (few.mean(probes) - whole.mean(probes)).reshape(len(values), -1)
            z = scaling(probes.x[:: len(sample)])[:, source]
            if z[1] != z[0]:  # A winsorised feature goes no further.
                slopes = (gaps[1:] - gaps[0]) / (z[1:, None] - z[0])
                at = np.argmax(diffusion.source == source)
                ends = (
                    (-np.inf, diffusion.high[at]) if is_above else (diffusion.low[at], np.inf)
                )
                lines.append((_WIDENING * np.sqrt(np.mean(slopes**2)), source, *ends))
        if not lines:
            return None
        sd, sources, low, high = np.array(lines).T
        # A seed apart from the diffusion's, and from that of any other departure.
        rng = np.random.default_rng(4 + is_projected)
        weights = opposite_draws(
            (len(sd), *diffusion.weights.shape[1:]), sd[:, None, None], rng
        )
        power, level = np.ones(len(sd)), np.full(len(sd), EVERY_ROW)
        parts = sources.astype(np.intp), low, high, power, level, weights
        return cls(scaling, *parts, is_projected)

    def for_sparse_fit(self, sparse: Model, rows: Inputs) -> Self | None:
        """An earlier projection's is measured afresh."""
        return None if self.is_projected else self
