"""Selecting centres among the distinct rows, and whatever is left open in the kernel."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import pdist

from .._approximation.common_precision import maximise_evidence
from .._approximation.expectation_propagation import propagate
from .._families.family import Family
from .._model.layout import Layout
from .._model.rows import Rows
from .._support import limits
from .._support.arrays import Array
from .._support.subsampling import balanced_sample, by_class, by_curvature, weighted_sample
from . import hyperparameters
from .columns import Choice, decorrelated, standardised, with_fixed_blocks
from .fitted_kernel import FittedKernel, UserKernel
from .kernel_block import KernelBlock
from .pivoting import pivots_of
from .scaling import Scaling

_SEARCH_ROWS = 3_000
_MOST_CENTRES = 150
#: Over all a softmax's classes, when the number of centres is left open.
_MOST_WEIGHTS = 600
#: Twice the log likelihood that more centres could still gain (Titsias, 2009).
_ENOUGH = 1.0
#: Before its noise is known, a regression gets centres enough for noise of this scale.
_FINE_NOISE = 0.05
#: Candidate widths, as multiples of the median distance between rows.
_WIDTHS = (0.125, 0.25, 0.4, 0.65, 1.0, 1.5)
#: The weak prior on the log precision of a weight whose column has unit norm.
_LOG_ALPHA_MEAN, _LOG_ALPHA_SD = -2.0, 3.0
#: The evidence engine picks among this many columns at most, and this many cells.
_MOST_CANDIDATES, _MOST_CELLS = 2_000, 16_000_000
#: How many unlike columns it should keep a priori, and the rows and columns that tell.
_EXPECTED_VECTORS, _COMPARED = 2, 500

#: From a kernel to its log evidence and its basis.
Attempt = Callable[[UserKernel], tuple[float, Choice]]


def best_width(given: UserKernel, z: Array, attempt: Attempt) -> Choice:
    """The attempt with most evidence, over the kernel's open widths if it has any."""
    if not given.kernel._is_open():
        return attempt(given)[1]
    distances = pdist(z[:: 1 + len(z) // 500])
    positive = distances[distances > 0]
    median = float(np.median(positive)) if len(positive) else 1.0
    kernels = (given.kernel._with_width(median * k) for k in _WIDTHS)
    attempts = (attempt(replace(given, kernel=k, by_evidence=True)) for k in kernels)
    return max(attempts, key=lambda scored: scored[0])[1]


def at_best_precision(choice: Choice, shift: float = 0.0) -> tuple[float, Choice]:
    """The log evidence at the best common precision, that precision's prior included."""
    parts = choice.problem.independent_parts()
    best = [maximise_evidence(part, _LOG_ALPHA_MEAN + shift, _LOG_ALPHA_SD) for part in parts]
    problem = (
        replace(choice.problem, start=best[0].sites) if len(parts) == 1 else choice.problem
    )
    log_alpha = float(np.mean([each.log_alpha for each in best]))
    return sum(each.score for each in best), Choice(choice.basis, problem, log_alpha)


def _inclusion_cost(choice: Choice) -> float:
    """Minus the log prior odds of keeping a column, so that few are expected to be kept.

    Near-equal columns count as one. Where each row has a column unlike any other's, as in a
    wide table, the evidence alone keeps them all and passes through the noise.
    """
    phi = choice.problem.phi
    some = phi[:: 1 + len(phi) // _COMPARED, choice.basis.span(KernelBlock.name)]
    size, some = some.shape[1], some[:, :: 1 + some.shape[1] // _COMPARED]
    products = some.T @ some
    own, pairs = np.diag(products), max(len(products) * (len(products) - 1), 1)
    overlap = ((products**2).sum() - own @ own) / pairs / max(own.mean() ** 2, 1e-300)
    unlike = size / (1 + (size - 1) * overlap)
    return float(np.log(max(unlike / _EXPECTED_VECTORS - 1, 1)))


class CentreSelector:
    """Searches on a subsample where the rows are many. `size` is the centres asked for."""

    def __init__(self, rows: Rows, family: Family, scaling: Scaling, size: int | None) -> None:
        self.rows, self.family, self.scaling, self.size = rows, family, scaling, size
        self.searched = balanced_sample(family.strata(rows.y), _SEARCH_ROWS)
        self.sample = rows.take(self.searched)
        self.z = scaling(self.sample.x)
        self.is_subsampled = len(self.sample) < len(rows)

    def search(self, layout: Layout, *, plain: bool) -> hyperparameters.Search:
        """The search for a width for each term: of an RBF if `plain`, else the default's."""
        term = layout.term[self.scaling.columns]
        numeric = None if plain else ~layout.indicator[self.scaling.columns]
        return hyperparameters.Search(self.z, self.sample, self.family, term, numeric)

    def for_default_kernel(self, layout: Layout) -> Choice:
        kernel, precision = hyperparameters.learn(self.search(layout, plain=False))
        importance = by_curvature(precision, self.sample.weight)
        choice = self._select(kernel, self.searched, importance, self.rows)
        if self.is_subsampled:
            choice = self._reselect(choice)
        # The kernel's scale was learnt for each class against the rest.
        return at_best_precision(choice)[1] if self.family.outputs > 1 else choice

    def for_user_kernel(self, given: UserKernel) -> Choice:
        choice = self._at_best_width(given)
        if not self.is_subsampled:
            return choice
        basis = with_fixed_blocks(choice.block, self.rows, self.family)
        return at_best_precision(Choice(basis, basis.problem(self.rows, self.family), 0.0))[1]

    def candidates(self, given: UserKernel | None, layout: Layout) -> Choice:
        """Plain columns for an engine that picks among them: one a row, if rows are few."""
        kernel: FittedKernel
        if given is None:
            kernel = hyperparameters.learn(self.search(layout, plain=False))[0]
        else:
            kernel = (
                self._at_best_width(given).block.kernel if given.kernel._is_open() else given
            )
        rows = self.rows
        size = self.size or min(max(_MOST_CELLS // len(rows), _MOST_CENTRES), _MOST_CANDIDATES)
        at = np.arange(len(rows))
        if size < len(rows):
            importance = by_class(self.family.strata(rows.y), rows.weight)
            at, chance = weighted_sample(importance, _SEARCH_ROWS if size < 500 else size)
            if size < 500:
                z = kernel.embed(self.scaling(rows.x[at]))
                at = at[pivots_of(kernel, z, importance[at] / chance, size)]
        plain = KernelBlock.plain(self.scaling, kernel, rows.x[at], at)
        choice = standardised(plain, rows, self.family)
        cost = _inclusion_cost(choice) if given is None else 0.0
        return replace(choice, problem=replace(choice.problem, inclusion_cost=cost))

    def _at_best_width(self, given: UserKernel) -> Choice:
        """The best width's centres, with the subsample's problem."""
        family, y, count = self.family, self.sample.y, self.sample.weight
        aux = family.starting_aux() | ({family.scale.name: _FINE_NOISE} if family.scale else {})
        importance = by_class(family.strata(y), count) * count.sum()
        importance *= max(family.largest_curvature(y, aux), 1)

        def attempt(one: UserKernel) -> tuple[float, Choice]:
            return at_best_precision(self._select(one, self.searched, importance, self.sample))

        return best_width(given, self.z, attempt)

    def _reselect(self, choice: Choice) -> Choice:
        """Select the centres again, by the site precisions of all the rows."""
        parts = choice.problem.separated()
        sites = [propagate(part, np.exp(choice.log_alpha)) for part in parts]
        importance = by_curvature(
            np.sum([s.precision for s in sites], axis=0), self.rows.weight
        )
        among, chance = weighted_sample(importance, _SEARCH_ROWS)
        kernel = choice.block.kernel
        del choice, parts
        again = self._select(kernel, among, importance[among] / chance, self.rows)
        start = sites[0] if len(sites) == 1 else None
        return replace(again, problem=replace(again.problem, start=start))

    def _select(
        self, kernel: FittedKernel, among: Array, importance: Array, rows: Rows
    ) -> Choice:
        """Centres `among` the distinct rows, and the problem of `rows` on them."""
        z = kernel.embed(self.scaling(self.rows.x[among]))
        weights = limits.WEIGHTS if self.family.has_independent_outputs else _MOST_WEIGHTS
        most = self.size or min(_MOST_CENTRES, max(weights // self.family.outputs, 20))
        at = among[pivots_of(kernel, z, importance, most, 0.0 if self.size else _ENOUGH)]
        plain = KernelBlock.plain(self.scaling, kernel, self.rows.x[at], at)
        return decorrelated(plain, rows, self.family)
