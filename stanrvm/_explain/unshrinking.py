"""The posterior as it would be if the prior did not shrink one of the user's columns.

An effect's interval is too short, and too near 0, where the prior shrinks that very column. So
the column's own levels, or a line and two smooth curves, join the model under a wide prior, as
mgcv leaves a smooth's linear part unpenalised. Under a normal approximation to the likelihood,
each draw then changes by g r(x), where r is the new column less the model's own fit to it, and
g is normal.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._approximation.normal import Normal, condition, inverse_root
from .._basis.feature_block import whole_kernel
from .._families import registry
from .._families.sites import Sites
from .._formula.formula import columns_of
from .._model.group_block import group_sds
from .._model.linear_block import PRIOR_SD
from .._model.problem import Problem
from .._model.rows import Rows
from .._predictive.predictor import Predictor
from .._predictive.terms.basis import BasisTerm
from .._predictive.terms.groups import GroupEffects
from .._predictive.terms.unpenalised import UnpenalisedColumns
from .._support.arrays import Array

#: Pairs of opposite draws, over which each row's score and curvature are averaged.
_PAIRS = 12
#: The prior sd of a feature's added curves, over that of all that the kernel has learnt of it
#: beyond a line. So a feature that shows no curve keeps an interval near that of a line.
_CURVE_WIDENING = 4.0
#: A bound on the time. With more products, two categories' joint effects stay shrunk.
_MOST_PRODUCTS = 500


class Unshrinker:
    """Frees a column of a predictor that has its whole basis. `unit` is that of its link."""

    def __init__(self, predictor: Predictor, rows: Rows, unit: float) -> None:
        self.predictor, (main, *others) = predictor, predictor.split(rows)
        self.parts = [_PartUnshrinker(main.predictor, main.rows, unit)]
        self.parts += [_PartUnshrinker(part.predictor, part.rows, 1.0) for part in others]

    def freed(self, name: str, by: Sequence[str] = ()) -> Predictor:
        """The predictor with the kernel's columns that read this user's column left unshrunk,
        and also their products with those that read any of `by`.
        """
        return self.predictor.with_parts([part.freed(name, by) for part in self.parts])


class _PartUnshrinker:
    def __init__(self, predictor: Predictor, rows: Rows, unit: float) -> None:
        self.predictor, self.prior_sd = predictor, PRIOR_SD * unit
        self.rows, self.groups = rows, predictor.term(GroupEffects)
        self.scores, self.curvatures = self._expected_derivatives()
        phi = predictor.basis(self.rows)
        found = whole_kernel(predictor.basis).hyperparameters()
        self._curve_sds = np.full(len(predictor.kernel_block.scaling.columns), self.prior_sd)
        if "line" in found:
            curved = np.sqrt(np.maximum(found["strength"] ** 2 - found["line"] ** 2, 1e-12))
            self._curve_sds = np.minimum(_CURVE_WIDENING * unit * curved, self.prior_sd)
        self.outputs = [self._approximation(phi, k) for k in range(predictor.family.outputs)]

    def _expected_derivatives(self) -> tuple[Array, Array]:
        """The rows' posterior mean scores and curvatures, both as (row, output)."""
        rows, full = self.rows, self.predictor.in_sample
        one, few = full.at_posterior_mean(), full.thinned(_PAIRS)
        parts = []
        for at, eta in few.link_chunks(rows):
            given = one.given(rows.take(at))
            mean, eta = given.eta.reshape(len(eta), -1), np.atleast_3d(eta)
            deviations = np.moveaxis(eta - eta.mean(axis=1, keepdims=True), 1, 0)
            by_draw = [
                given.derivatives(rows.y[at], mean + d) for d in (*deviations, *-deviations)
            ]
            parts.append(np.mean(by_draw, axis=0))
        score, curvature = np.concatenate(parts, axis=1)
        return score, curvature

    def _approximation(self, phi: Array, output: int) -> tuple[Problem, Normal]:
        """Approximate one output's posterior, at the precision that its shrunk weights' draws
        show.
        """
        predictor, outputs = self.predictor, self.predictor.family.outputs
        problem = predictor.basis.problem(self.rows, registry.CLEARING, phi)
        fixed = {n: getattr(problem, n)[output::outputs] for n in ("fixed_mean", "fixed_sd")}
        problem = replace(problem, **fixed)
        shrunk = predictor.w[:, output::outputs][:, problem.fixed :]
        drawn = self.groups.parameters if self.groups else {}
        sds = np.array([drawn[sd.name].mean() for sd in group_sds(predictor.basis)])
        sites = Sites(self.curvatures[:, output], np.zeros(len(phi)), group_sd=sds)
        return problem, condition(problem, shrunk.size / ((shrunk**2).sum() + 1e-300), sites)

    def _features(self, names: Sequence[str]) -> Array:
        """The positions of the scaled features that read any of these columns."""
        encoder, columns = self.predictor.encoder, self.predictor.kernel_block.scaling.columns
        reads = np.array(
            [not set(names).isdisjoint(columns_of(term)) for term in encoder.terms]
        )
        return np.flatnonzero((reads[encoder.layout.term] & ~encoder.layout.pooled)[columns])

    def freed(self, name: str, by: Sequence[str]) -> Predictor:
        predictor, layout = self.predictor, self.predictor.encoder.layout
        scaling = predictor.kernel_block.scaling
        if not len(features := self._features([name])):
            return predictor
        partners = np.setdiff1d(self._features(by), features)
        partners = partners if len(partners) * len(features) <= _MOST_PRODUCTS else partners[:0]
        numbers = features[~layout.indicator[scaling.columns[features]]]
        added = UnpenalisedColumns(scaling, features, numbers, partners, np.empty(0))
        columns, rng = added.columns(self.rows), np.random.default_rng(0)
        sds = np.r_[np.full(len(features), self.prior_sd), np.tile(self._curve_sds[numbers], 2)]
        sds = np.pad(sds, (0, columns.shape[1] - len(sds)), constant_values=self.prior_sd)
        w, groups, weights = predictor.w.copy(), self.groups, []
        for output, (problem, normal) in enumerate(self.outputs):
            weight = problem.count * self.curvatures[:, output]
            by_weights, by_effects, left = _regression(problem, normal, weight, columns)
            precision = (columns.T * weight) @ left
            root = inverse_root((precision + precision.T) / 2 + np.diag(sds**-2))
            normals = rng.standard_normal((len(w), len(root)))
            pull = (problem.count * self.scores[:, output]) @ columns
            drawn = (pull @ root.T + normals - normals.mean(axis=0)) @ root
            w[:, output :: len(self.outputs)] -= drawn @ by_weights.T
            groups = groups and replace(groups, b=groups.b - drawn @ by_effects.T)
            weights.append(drawn.T)
        added = replace(added, weights=np.stack(weights, axis=2))
        basis, *rest = predictor.replacing(BasisTerm(predictor.basis, w), groups).terms
        return replace(predictor, terms=(basis, added, *rest))


def _regression(
    problem: Problem, normal: Normal, weight: Array, targets: Array
) -> tuple[Array, Array, Array]:
    """The model's own fit to some targets: its weights, its group effects, and what is left."""
    groups = normal.groups
    phi = groups.phi if groups else problem.phi
    w = normal.root.T @ (normal.root @ (phi.T @ (weight[:, None] * targets)))
    if groups is None:
        return w, np.empty((0, targets.shape[1])), targets - phi @ w
    b = groups.precision.solve(groups.precision.gather @ targets) - groups.slope @ w
    return w, b, targets - problem.phi @ w - groups.precision.groups.Z @ b
