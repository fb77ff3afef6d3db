"""Learning what is open in a kernel, and placing its centres among the distinct rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import pdist

from .. import _limits
from .._arrays import Array
from .._families.classes import OneVsAll
from .._families.family import Family
from .._families.regression import Regression
from .._features import Layout, Rows
from .._gaussian.propagation import propagate
from .._gaussian.scale import settle
from .._sampling import balanced_sample, by_class, by_curvature, weighted_sample
from . import centres, relevance
from .basis import Basis, Given, Similarity
from .columns import Choice, decorrelated, standardised
from .scaling import Scaling

_SEARCH_ROWS = 3_000
_MOST_CENTRES = 150
#: Over all a softmax's classes, when the number of centres is left open.
_MOST_WEIGHTS = 600
#: Twice the log likelihood that more centres could still gain (Titsias, 2009).
_ENOUGH = 1.0
#: Before its noise is known, a regression gets centres enough for this much of it.
_FINE_NOISE = 0.05
#: Candidate widths, as multiples of the median distance between rows.
_WIDTHS = (0.125, 0.25, 0.4, 0.65, 1.0, 1.5)
#: The weak prior on the log precision of a weight whose column has unit norm.
_LOG_ALPHA_MEAN, _LOG_ALPHA_SD = -2.0, 3.0
#: The evidence engine picks among this many columns at most, and this many cells.
_MOST_CANDIDATES, _MOST_CELLS = 2_000, 16_000_000

Attempt = Callable[[Given], tuple[float, Choice]]


def best_width(given: Given, z: Array, attempt: Attempt) -> Choice:
    """The attempt with most evidence, over the kernel's open widths if it has any."""
    if not given.kernel._is_open():
        return attempt(given)[1]
    distances = pdist(z[:: 1 + len(z) // 500])
    positive = distances[distances > 0]
    median = float(np.median(positive)) if len(positive) else 1.0
    kernels = (given.kernel._with_width(median * k) for k in _WIDTHS)
    attempts = (attempt(replace(given, kernel=k, by_evidence=True)) for k in kernels)
    return max(attempts, key=lambda scored: scored[0])[1]


def weighed(choice: Choice, shift: float = 0.0) -> tuple[float, Choice]:
    """The log evidence at the best common precision, that precision's prior included."""
    whole = choice.likelihood
    parts = whole.separated() if isinstance(whole.family, OneVsAll) else [whole]
    scales = [settle(part, _LOG_ALPHA_MEAN + shift, _LOG_ALPHA_SD) for part in parts]
    likelihood = replace(whole, start=scales[0].sites) if len(parts) == 1 else whole
    log_alpha = float(np.mean([scale.log_alpha for scale in scales]))
    return sum(scale.score for scale in scales), Choice(choice.basis, likelihood, log_alpha)


class Placer:
    """Searches on a sample where the rows are many. `size` is the centres asked for."""

    def __init__(self, rows: Rows, family: Family, scaling: Scaling, size: int | None) -> None:
        self.rows, self.family, self.scaling, self.size = rows, family, scaling, size
        self.searched = balanced_sample(family.strata(rows.y), _SEARCH_ROWS)
        self.sample = rows.take(self.searched)
        self.z = scaling(self.sample.x)
        self.is_sampled = len(self.sample) < len(rows)

    def search(self, layout: Layout, *, plain: bool) -> relevance.Search:
        """The search for a width for each term: of an RBF if `plain`, else the default's."""
        term = layout.term[self.scaling.columns]
        numeric = None if plain else ~layout.indicator[self.scaling.columns]
        return relevance.Search(self.z, self.sample, self.family, term, numeric)

    def learnt(self, layout: Layout) -> Choice:
        """Centres for the default kernel."""
        kernel, precision = relevance.learn(self.search(layout, plain=False))
        importance = by_curvature(precision, self.sample.weight)
        choice = self._place(kernel, self.searched, importance, self.rows)
        if self.is_sampled:
            choice = self._refine(choice)
        # The kernel's scale was learnt for each class against the rest.
        return weighed(choice)[1] if self.family.outputs > 1 else choice

    def given(self, given: Given) -> Choice:
        """Centres for a kernel of the user's."""
        choice = self._tried(given)
        if not self.is_sampled:
            return choice
        likelihood = choice.basis.likelihood(self.rows, self.family)
        return weighed(replace(choice, likelihood=likelihood))[1]

    def candidates(self, given: Given | None, layout: Layout) -> Choice:
        """Plain columns for an engine that picks among them: one a row, if rows are few."""
        kernel: Similarity
        if given is None:
            kernel = relevance.learn(self.search(layout, plain=False))[0]
        else:
            kernel = self._tried(given).basis.kernel if given.kernel._is_open() else given
        rows = self.rows
        size = self.size or min(max(_MOST_CELLS // len(rows), _MOST_CENTRES), _MOST_CANDIDATES)
        at = np.arange(len(rows))
        if size < len(rows):
            importance = by_class(self.family.strata(rows.y), rows.weight)
            at, chance = weighted_sample(importance, _SEARCH_ROWS if size < 500 else size)
            if size < 500:
                z = kernel.embed(self.scaling(rows.x[at]))
                at = at[centres.spread(kernel, z, importance[at] / chance, size)]
        return standardised(
            Basis.plain(self.scaling, kernel, rows.x[at], at), rows, self.family
        )

    def _tried(self, given: Given) -> Choice:
        """The best width's centres, with the sample's likelihood."""
        y, count = self.sample.y, self.sample.weight
        importance = by_class(self.family.strata(y), count) * count.sum()
        if isinstance(self.family, Regression):
            importance /= _FINE_NOISE**2

        def attempt(one: Given) -> tuple[float, Choice]:
            return weighed(self._place(one, self.searched, importance, self.sample))

        return best_width(given, self.z, attempt)

    def _refine(self, choice: Choice) -> Choice:
        """Place the centres again, in view of all the rows."""
        parts = choice.likelihood.separated()
        sites = [propagate(part, np.exp(choice.log_alpha)) for part in parts]
        importance = by_curvature(
            np.sum([s.precision for s in sites], axis=0), self.rows.weight
        )
        among, chance = weighted_sample(importance, _SEARCH_ROWS)
        kernel = choice.basis.kernel
        del choice, parts
        again = self._place(kernel, among, importance[among] / chance, self.rows)
        start = sites[0] if len(sites) == 1 else None
        return replace(again, likelihood=replace(again.likelihood, start=start))

    def _place(self, kernel: Similarity, among: Array, importance: Array, rows: Rows) -> Choice:
        """Centres `among` the distinct rows, and the likelihood of `rows` on them."""
        z = kernel.embed(self.scaling(self.rows.x[among]))
        weights = _limits.WEIGHTS if isinstance(self.family, OneVsAll) else _MOST_WEIGHTS
        most = self.size or min(_MOST_CENTRES, max(weights // self.family.outputs, 20))
        at = among[centres.spread(kernel, z, importance, most, 0.0 if self.size else _ENOUGH)]
        plain = Basis.plain(self.scaling, kernel, self.rows.x[at], at)
        return decorrelated(plain, rows, self.family)
