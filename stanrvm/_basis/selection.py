"""Selecting centres among the distinct rows, and whatever is left open in the kernel."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import pdist

from .._approximation.common_precision import maximise_evidence
from .._approximation.expectation_propagation import log_evidence, propagate
from .._families.family import Family
from .._model.blocks import Basis
from .._model.layout import Layout
from .._model.rows import Rows
from .._support import limits
from .._support.arrays import Array
from .._support.subsampling import balanced_sample, by_class, by_curvature, weighted_sample
from .columns import Choice, decorrelated, standardised, with_fixed_blocks
from .feature_block import FeatureBlock
from .fitted_kernel import FittedKernel, UserKernel
from .fixed_blocks import fixed_blocks
from .hyperparameters import Learner
from .kernel_block import KernelBlock
from .own_columns import feature_block, own_columns, with_features, with_sampled_lines
from .pivoting import pivots_of
from .scaling import Scaling
from .search import Search
from .uncertainty import KernelUncertainty

_SEARCH_ROWS = 3_000

_MOST_CENTRES = 150
#: Their number is doubled, up to the most, for as long as the log evidence gains this much.
_MOST_GROWN, _WORTH_GROWING = 600, 5.0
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


@dataclass(frozen=True)
class Relevance:
    """How the prior lets the features of the default kernel differ in relevance."""

    #: The sd of their log scales; None if it is to be learnt.
    spread: float | None = None
    #: Whether a sampler is to find each line's.
    is_sampled: bool = False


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
    return sum(each.score for each in best), replace(
        choice, problem=problem, log_alpha=log_alpha
    )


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


def _log_evidence(choice: Choice) -> float:
    alpha = np.exp(choice.log_alpha)
    parts = (
        [choice.problem] if choice.problem.family.outputs == 1 else choice.problem.separated()
    )
    return sum(log_evidence(part, alpha, propagate(part, alpha)) for part in parts)


def _with_uncertainty(choice: Choice, uncertainty: KernelUncertainty | None) -> Choice:
    family = choice.problem.family.having_spent(uncertainty.spent if uncertainty else 0)
    return replace(
        choice, problem=replace(choice.problem, family=family), uncertainty=uncertainty
    )


class CentreSelector:
    """Searches on a subsample where the rows are many. `size` is the centres asked for."""

    def __init__(self, rows: Rows, family: Family, scaling: Scaling, size: int | None) -> None:
        self.rows, self.family, self.scaling, self.size = rows, family, scaling, size
        self.searched = balanced_sample(family.strata(rows.y), _SEARCH_ROWS)
        self.sample = rows.take(self.searched)
        self.z = scaling(self.sample.x)
        self.is_subsampled = len(self.sample) < len(rows)

    def search(self) -> Search:
        return Search(self.sample, self.family)

    def for_default_kernel(self, layout: Layout, relevance: Relevance) -> Choice:
        learner = self._learner(layout, relevance.spread)
        is_sampled = relevance.is_sampled and self.family.outputs == 1
        own = own_columns(learner, self.family.outputs, every_line=is_sampled)
        features = feature_block(learner, self.scaling, own)
        kernel, importance = features.kernel.without(own), learner.search.importance
        uncertainty = self._uncertainty(learner, own[:0])
        self.family = self.family.having_spent(uncertainty.spent if uncertainty else 0)

        def select(most: int) -> Choice:
            choice = self._select(kernel, self.searched, importance, self.sample, most)
            start = learner.search.sites[0] if self.family.outputs == 1 else None
            choice = with_features(choice, features, self.sample)
            return replace(choice, problem=replace(choice.problem, start=start))

        choice = self._grown(select(self._first_size), select)
        gap = 0.0
        if self.family.outputs > 1:
            # The kernel's scale was learnt for each class against the rest.
            best = at_best_precision(choice, choice.log_alpha - _LOG_ALPHA_MEAN)[1]
            gap = best.log_alpha - choice.log_alpha
            choice = replace(choice, problem=best.problem)
        if self.is_subsampled:
            choice = self._reselect(choice, features)
        choice = replace(choice, log_alpha=choice.log_alpha + gap)
        if is_sampled:
            choice = with_sampled_lines(
                choice, learner.additive.lines, learner.scales[0].median
            )
        if (block := FeatureBlock.of(choice.basis)) and block.sampled:
            uncertainty = self._uncertainty(learner, block.own[-block.sampled :])
        return _with_uncertainty(choice, uncertainty)

    def for_user_kernel(self, given: UserKernel) -> Choice:
        choice = self._at_best_width(given)
        kernel = choice.block.kernel
        choice = self._grown(choice, lambda most: self._attempt(kernel, most)[1])
        if not self.is_subsampled:
            return choice
        basis = with_fixed_blocks(choice.block, self.rows, self.family)
        whole = replace(choice, basis=basis, problem=basis.problem(self.rows, self.family))
        return at_best_precision(whole)[1]

    def candidates(self, given: UserKernel | None, layout: Layout) -> Choice:
        """Plain columns for an engine that picks among them: one a row, if rows are few."""
        kernel: FittedKernel
        uncertainty = None
        if given is None:
            learner = self._learner(layout, None)
            kernel, uncertainty = learner.kernel, self._uncertainty(learner, np.arange(0))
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
        choice = replace(choice, problem=replace(choice.problem, inclusion_cost=cost))
        return _with_uncertainty(choice, uncertainty)

    def _learner(self, layout: Layout, spread: float | None) -> Learner:
        return Learner(self.z, self.search(), layout.take(self.scaling.columns), spread)

    def _uncertainty(self, learner: Learner, sampled: Array) -> KernelUncertainty | None:
        """None for a subsample: weights fitted to far more rows make up for the kernel."""
        return None if self.is_subsampled else learner.uncertainty(self.scaling, sampled)

    def _attempt(self, kernel: FittedKernel, most: int) -> tuple[float, Choice]:
        """A user's kernel on the subsample, before anything is known of the fit."""
        family, y, count = self.family, self.sample.y, self.sample.weight
        aux = family.starting_aux() | ({family.scale.name: _FINE_NOISE} if family.scale else {})
        importance = by_class(family.strata(y), count) * count.sum()
        importance *= max(family.largest_curvature(y, aux), 1)
        return at_best_precision(
            self._select(kernel, self.searched, importance, self.sample, most)
        )

    def _at_best_width(self, given: UserKernel) -> Choice:
        """The best width's centres, with the subsample's problem."""
        return best_width(given, self.z, lambda one: self._attempt(one, self._first_size))

    def _allowed(self, centres: int, weights: int) -> int:
        weights = limits.WEIGHTS if self.family.has_independent_outputs else weights
        return min(centres, max(weights // self.family.outputs, 20))

    @property
    def _first_size(self) -> int:
        return self.size or self._allowed(_MOST_CENTRES, _MOST_WEIGHTS)

    def _grown(self, choice: Choice, select: Callable[[int], Choice]) -> Choice:
        """With twice the centres, for as long as that raises the evidence and is allowed."""
        most, limit = self._first_size, self._allowed(_MOST_GROWN, 2 * _MOST_WEIGHTS)
        limit = min(limit, limits.BASIS_CELLS // len(self.rows))
        if self.size or choice.block.size < most or most >= len(self.sample):
            return choice
        evidence = _log_evidence(choice)
        while choice.block.size == most:
            most *= 2
            larger = select(most)
            before, evidence = evidence, _log_evidence(larger)
            if evidence < before + _WORTH_GROWING:
                break
            if larger.block.size > limit:
                return replace(choice, is_short=True)
            choice = larger
        return choice

    def _reselect(self, choice: Choice, features: FeatureBlock) -> Choice:
        """Select as many centres again, by the site precisions of all the rows."""
        fixed = fixed_blocks(self.rows, self.family)
        basis = Basis((*fixed, *choice.basis.blocks[len(fixed) :]))
        parts = basis.problem(self.rows, self.family).separated()
        sites = [propagate(part, np.exp(choice.log_alpha)) for part in parts]
        del parts
        importance = by_curvature(
            np.sum([s.precision for s in sites], axis=0), self.rows.weight
        )
        among, chance = weighted_sample(importance, _SEARCH_ROWS)
        most = max(choice.block.size, self._first_size)
        again = self._select(
            choice.block.kernel, among, importance[among] / chance, self.rows, most
        )
        again = with_features(again, features, self.rows)
        problem = replace(again.problem, start=sites[0] if len(sites) == 1 else None)
        return replace(again, problem=problem, is_short=choice.is_short)

    def _select(
        self, kernel: FittedKernel, among: Array, importance: Array, rows: Rows, most: int
    ) -> Choice:
        """Up to `most` centres `among` the distinct rows, and the problem of `rows` on them."""
        z = kernel.embed(self.scaling(self.rows.x[among]))
        at = among[pivots_of(kernel, z, importance, most, 0.0 if self.size else _ENOUGH)]
        plain = KernelBlock.plain(self.scaling, kernel, self.rows.x[at], at)
        return decorrelated(plain, rows, self.family)
