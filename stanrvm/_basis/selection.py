"""Selecting centres among the distinct rows, and whatever is left open in the kernel."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._approximation.expectation_propagation import propagate
from .._families.family import Family
from .._model.blocks import Basis
from .._model.layout import Layout, Role
from .._model.rows import Rows
from .._support import limits
from .._support.arrays import Array
from .._support.subsampling import by_class, by_curvature, weighted_sample
from .candidates import candidate_columns, with_inclusion_cost
from .columns import Choice, decorrelated, with_fixed_blocks
from .feature_block import FeatureBlock
from .fitted_kernel import FittedKernel, UserKernel
from .fixed_blocks import fixed_blocks
from .hyperparameters import Learner
from .kernel_block import KernelBlock
from .marginal_likelihood import LOG_ALPHA_MEAN, at_best_precision, best_width, log_evidence_of
from .own_columns import feature_block, own_columns, with_features, with_sampled_lines
from .pivoting import pivots_of
from .scaling import Scaling
from .search import SEARCH_ROWS, Search, searched_rows
from .uncertainty import KernelUncertainty

_MOST_CENTRES = 150
#: Their number is doubled, up to the most, for as long as the log evidence gains this much.
_MOST_GROWN, _WORTH_GROWING = 600, 5.0
#: Over all a softmax's classes, when the number of centres is left open.
_MOST_WEIGHTS = 600
#: Twice the log likelihood that more centres could still gain (Titsias, 2009).
_ENOUGH = 1.0
#: Before its noise is known, a regression gets centres enough for noise of this scale.
_FINE_NOISE = 0.05


@dataclass(frozen=True)
class Relevance:
    """How the prior lets the features of the default kernel differ in relevance."""

    #: The sd of their log scales; None if it is to be learnt.
    spread: float | None = None
    #: Whether a sampler is to find each line's.
    is_sampled: bool = False


def _with_uncertainty(choice: Choice, uncertainty: KernelUncertainty | None) -> Choice:
    family = choice.problem.family.having_spent(uncertainty.spent if uncertainty else 0)
    return replace(
        choice, problem=replace(choice.problem, family=family), uncertainty=uncertainty
    )


class CentreSelector:
    """Searches on a subsample where the rows are many. `size` is the centres asked for."""

    def __init__(
        self, rows: Rows, family: Family, layout: Layout, scaling: Scaling, size: int | None
    ) -> None:
        self.layout = layout
        self.rows, self.family, self.scaling, self.size = rows, family, scaling, size
        self.searched = searched_rows(rows, family)
        self.sample = rows.take(self.searched)
        self.z = scaling(self.sample.x)
        self.is_subsampled = len(self.sample) < len(rows)

    def search(self) -> Search:
        return Search(self.sample, self.family, self.layout)

    def for_default_kernel(self, relevance: Relevance) -> Choice:
        learner = self._learner(relevance.spread)
        is_sampled = relevance.is_sampled and self.family.outputs == 1
        # A confounder may look idle beside a linear() term, yet its propensity needs the line.
        every_line = is_sampled or Role.LINEAR in self.layout.role
        own = own_columns(learner, self.family.outputs, every_line=every_line)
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
        log_alpha_shift = 0.0
        if self.family.outputs > 1:
            # The kernel's scale was learnt for each class against the rest.
            best = at_best_precision(choice, choice.log_alpha - LOG_ALPHA_MEAN)[1]
            log_alpha_shift = best.log_alpha - choice.log_alpha
            choice = replace(choice, problem=best.problem)
        if self.is_subsampled:
            choice = self._reselect(choice, features)
        choice = replace(choice, log_alpha=choice.log_alpha + log_alpha_shift)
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
        basis = with_fixed_blocks(choice.block, self.rows, self.family, self.layout)
        whole = replace(choice, basis=basis, problem=basis.problem(self.rows, self.family))
        return at_best_precision(whole)[1]

    def candidates(self, given: UserKernel | None) -> Choice:
        """Plain columns for an engine that picks among them: one a row, if rows are few."""
        kernel: FittedKernel
        uncertainty = None
        if given is None:
            learner = self._learner(None)
            kernel, uncertainty = learner.kernel, self._uncertainty(learner, np.arange(0))
        else:
            kernel = (
                self._at_best_width(given).block.kernel if given.kernel._is_open() else given
            )
        choice = candidate_columns(
            self.rows, self.family, self.layout, self.scaling, kernel, self.size
        )
        choice = with_inclusion_cost(choice) if given is None else choice
        return _with_uncertainty(choice, uncertainty)

    def _learner(self, spread: float | None) -> Learner:
        return Learner(self.z, self.search(), self.layout.take(self.scaling.columns), spread)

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
        evidence = log_evidence_of(choice)
        while choice.block.size == most:
            most *= 2
            larger = select(most)
            before, evidence = evidence, log_evidence_of(larger)
            if evidence < before + _WORTH_GROWING:
                break
            if larger.block.size > limit:
                return replace(choice, is_short=True)
            choice = larger
        return choice

    def _reselect(self, choice: Choice, features: FeatureBlock) -> Choice:
        """Select as many centres again, by the site precisions of all the rows."""
        fixed = fixed_blocks(self.rows, self.family, self.layout)
        basis = Basis((*fixed, *choice.basis.blocks[len(fixed) :]))
        parts = basis.problem(self.rows, self.family).separated()
        sites = [propagate(part, np.exp(choice.log_alpha)) for part in parts]
        del parts
        importance = by_curvature(
            np.sum([s.precision for s in sites], axis=0), self.rows.weight
        )
        among, chance = weighted_sample(importance, SEARCH_ROWS)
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
        return decorrelated(plain, rows, self.family, self.layout)
