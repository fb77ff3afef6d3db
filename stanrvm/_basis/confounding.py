"""Keeping what the prior takes from the kernel's terms out of a linear() coefficient.

If the features predict a linear column, such as a treatment, its weight is a cheap way to fit
the part of their own effect that shrinkage holds back (Hahn, Carvalho, Puelz and He, 2018).
So each linear column's prediction from the shrunk ones, its propensity, is fitted as one more
column, under the same wide prior. Being a sum of shrunk columns, it then joins their weights.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._model.blocks import Basis
from .._model.convergence import convergence
from .._model.linear_block import LinearBlock
from .._model.posterior import Posterior
from .._model.problem import Problem
from .._support.arrays import Array, row_chunks
from .feature_block import FeatureBlock

#: The ridge regression's ratios of prior variance to noise variance that are tried.
_RATIOS = np.r_[0, np.geomspace(1e-3, 1e3, 25)]
#: With a centre at every row, the ridge regression can interpolate the linear column, whose
#: coefficient is then not identified. So a propensity with more effective degrees of freedom
#: than this for each row is fitted again on the additive terms alone.
_MOST_DOF_A_ROW = 0.5


@dataclass(frozen=True)
class Propensities:
    """The problem with their columns after the fixed ones, and how each was made."""

    problem: Problem
    #: (shrunk column, propensity).
    multipliers: Array

    @classmethod
    def of(cls, basis: Basis, problem: Problem) -> "Propensities | None":
        """Fit each linear column's propensity. None if no linear column can be predicted."""
        if (block := LinearBlock.of(basis)) is None or not problem.shrunk:
            return None
        outputs = problem.family.outputs
        fixed, shrunk = np.hsplit(problem.phi, [problem.fixed // outputs])
        targets = fixed[:, basis.span(block.name)]
        multipliers, dof = _ridge(shrunk, targets, problem.count)
        is_overfitted = dof > _MOST_DOF_A_ROW * problem.count.sum()
        if is_overfitted.any() and (features := FeatureBlock.of(basis)):
            span, first_shrunk = basis.span(features.name), fixed.shape[1]
            additive = slice(span.start - first_shrunk, span.stop - first_shrunk)
            without_centres = np.zeros_like(multipliers)
            without_centres[additive] = _ridge(shrunk[:, additive], targets, problem.count)[0]
            multipliers = np.where(is_overfitted, without_centres, multipliers)
        if not (multipliers := multipliers[:, multipliers.any(axis=0)]).size:
            return None
        added = multipliers.shape[1] * outputs
        wider = replace(
            problem,
            phi=np.hstack([fixed, shrunk @ multipliers, shrunk]),
            fixed_mean=np.r_[problem.fixed_mean, np.zeros(added)],
            fixed_sd=np.r_[problem.fixed_sd, np.full(added, block.prior.sd[0])],
        )
        return cls(wider, multipliers)

    def absorbed(self, posterior: Posterior) -> Posterior:
        """A posterior of `problem`, as one of the basis's own columns."""
        draws, outputs = posterior.draws, self.problem.family.outputs
        end, shape = self.problem.fixed // outputs, draws.w.shape[:2]
        w = draws.w.reshape(*shape, -1, outputs)
        fixed, of_propensities, shrunk = np.split(
            w, [end - self.multipliers.shape[1], end], axis=2
        )
        w = np.concatenate([fixed, shrunk + self.multipliers @ of_propensities], axis=2)
        draws, health = replace(draws, w=w.reshape(*shape, -1)), posterior.diagnostics
        if health.settled is not None:
            table = posterior.convergence[:, of_propensities[0, 0].size :]
            return replace(posterior, draws=draws, convergence=table)
        table = convergence(draws.stacked())
        health = replace(
            health,
            max_rhat=max(health.max_rhat, float(table[0].max())),
            min_ess=min(health.min_ess, float(table[1:].min())),
        )
        return replace(posterior, draws=draws, convergence=table, diagnostics=health)


def _ridge(columns: Array, targets: Array, count: Array) -> tuple[Array, Array]:
    """Each centred target's coefficients and effective degrees of freedom, with the penalty
    that has most evidence."""
    chunks = row_chunks(*columns.shape)
    values, axes = np.linalg.eigh(sum((columns[c].T * count[c]) @ columns[c] for c in chunks))
    targets = targets - np.average(targets, axis=0, weights=count)
    values, pulls = np.maximum(values, 0), axes.T @ (columns.T @ (count[:, None] * targets))
    gains = _RATIOS[:, None] / (1 + _RATIOS[:, None] * values)
    squares = count @ targets**2
    left = np.maximum(squares - gains @ pulls**2, 1e-9 * squares + 1e-300)
    cost = count.sum() * np.log(left) + np.log1p(np.outer(_RATIOS, values)).sum(axis=1)[:, None]
    best = gains[cost.argmin(axis=0)]
    return axes @ (best.T * pulls), best @ values
