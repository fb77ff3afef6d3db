"""Columns that are fitted only so that a linear() coefficient is a difference of means.

Each has the linear columns' wide prior, and its weight then passes to the basis's own columns.

Propensities. If the features predict a linear column, such as a treatment, its weight is a
cheap way to fit the part of their own effect that shrinkage holds back (Hahn, Carvalho, Puelz
and He, 2018). So each linear column's prediction from the shrunk ones is fitted too.

Variances. A noise that varies gives the quiet rows most weight. Where an effect differs between
rows, as any does on a cost, the coefficient would be theirs. So each unshrunk column is fitted
again times the row's variance, and its residuals then add up to 0 with equal weights, as in
least squares (Scharfstein, Rotnitzky and Robins, 1999). The interval still follows the noise.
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
#: A product that leaves an sd under this is a sum of the fixed columns, but for rounding.
_NOTHING_ADDED = 1e-6


@dataclass(frozen=True)
class NuisanceColumns:
    """The problem with these columns after the fixed ones, and what stands for each."""

    problem: Problem
    #: (column of the basis, nuisance column).
    multipliers: Array
    #: Whether some are products with the variance, of which the basis can hold only a part.
    has_products: bool

    @classmethod
    def of(
        cls, basis: Basis, problem: Problem, *, is_noise_learnt: bool
    ) -> "NuisanceColumns | None":
        """None if there is no linear column beside shrunk ones, or none needs them."""
        if (block := LinearBlock.of(basis)) is None or not problem.shrunk:
            return None
        outputs = problem.family.outputs
        fixed, shrunk = np.hsplit(problem.phi, [problem.fixed // outputs])
        of_shrunk = _propensities(basis, fixed, shrunk, problem.count)
        columns, multipliers = (
            shrunk @ of_shrunk,
            np.pad(of_shrunk, [(len(fixed.T), 0), (0, 0)]),
        )
        ratio = problem.noise_ratio
        if is_noise_learnt and ratio is not None and problem.family.link == "identity":
            products, projections = _times_variance(fixed, shrunk, ratio**2, problem.count)
            columns = np.hstack([columns, products])
            multipliers = np.hstack([multipliers, projections])
        if not (added := columns.shape[1] * outputs):
            return None
        wider = replace(
            problem,
            phi=np.hstack([fixed, columns, shrunk]),
            fixed_mean=np.r_[problem.fixed_mean, np.zeros(added)],
            fixed_sd=np.r_[problem.fixed_sd, np.full(added, block.prior.sd[0])],
        )
        return cls(wider, multipliers, columns.shape[1] > of_shrunk.shape[1])

    def absorbed(self, posterior: Posterior) -> Posterior:
        """A posterior of `problem`, as one of the basis's own columns."""
        draws, outputs = posterior.draws, self.problem.family.outputs
        end, shape = self.problem.fixed // outputs, draws.w.shape[:2]
        w = draws.w.reshape(*shape, -1, outputs)
        fixed, nuisance, shrunk = np.split(w, [end - self.multipliers.shape[1], end], axis=2)
        w = np.concatenate([fixed, shrunk], axis=2) + self.multipliers @ nuisance
        draws, health = replace(draws, w=w.reshape(*shape, -1)), posterior.diagnostics
        if health.settled is not None:
            table = posterior.convergence[:, nuisance[0, 0].size :]
            return replace(posterior, draws=draws, convergence=table)
        table = convergence(draws.stacked())
        health = replace(
            health,
            max_rhat=max(health.max_rhat, float(table[0].max())),
            min_ess=min(health.min_ess, float(table[1:].min())),
        )
        return replace(posterior, draws=draws, convergence=table, diagnostics=health)


def _propensities(basis: Basis, fixed: Array, shrunk: Array, count: Array) -> Array:
    """The shrunk columns' multipliers for each linear column that they can predict."""
    targets = fixed[:, basis.span(LinearBlock.name)]
    multipliers, dof = _ridge(shrunk, targets, count)
    is_overfitted = dof > _MOST_DOF_A_ROW * count.sum()
    if is_overfitted.any() and (features := FeatureBlock.of(basis)):
        span, first_shrunk = basis.span(features.name), fixed.shape[1]
        additive = slice(span.start - first_shrunk, span.stop - first_shrunk)
        without_centres = np.zeros_like(multipliers)
        without_centres[additive] = _ridge(shrunk[:, additive], targets, count)[0]
        multipliers = np.where(is_overfitted, without_centres, multipliers)
    return multipliers[:, multipliers.any(axis=0)]


def _times_variance(
    fixed: Array, shrunk: Array, variance: Array, count: Array
) -> tuple[Array, Array]:
    """What the products with the variance add to the fixed columns; and the multipliers of all
    the columns that stand for that, which move no fixed column's mean residual."""
    variance = variance / np.average(variance, weights=count)
    solver = _least_squares(fixed, count)
    products = fixed * variance[:, None]
    products -= fixed @ (solver @ products)
    products = products[:, products.std(axis=0) > _NOTHING_ADDED]
    # With equal weights, the shrunk columns would learn the few noisiest rows by heart.
    weight = count / variance / np.average(1 / variance, weights=count)
    weighted = _least_squares(fixed, weight)
    columns, targets = (table - fixed @ (weighted @ table) for table in (shrunk, products))
    of_shrunk = _ridge(columns, targets, weight)[0]
    return products, np.vstack([-solver @ shrunk @ of_shrunk, of_shrunk])


def _least_squares(columns: Array, weight: Array) -> Array:
    """The matrix that takes a target to its coefficients."""
    return np.linalg.pinv(np.sqrt(weight)[:, None] * columns) * np.sqrt(weight)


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
