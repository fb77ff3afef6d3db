"""The latent Gaussian model on which a kernel is learnt.

Its columns change as the kernel does, and its sites are kept from one set of columns to the
next. Many classes share one kernel, by the sum of each one's evidence against the rest.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from .._approximation.expectation_propagation import Effort, Sweep, drive, next_sites
from .._approximation.normal import Normal, condition
from .._families.sites import Sites
from .._model.problem import Problem
from .._model.training_set import TrainingSet
from .._support.arrays import Array
from .._support.parallel import over_rows
from .._support.subsampling import balanced_sample, by_curvature

#: A table of more distinct rows is long: its kernel is learnt from a sample of this size, and
#: it may get a local kernel. On the long tables of the benchmarks, half as many rows again
#: predicted no better, and a quarter fewer missed some fine terms.
LEARNING_ROWS = 2_000
#: Groups are sampled whole only if that gives enough of them to estimate their sd.
_FEWEST_GROUPS = 100
#: Rotating the columns onto the rows' span pays for itself from about this many columns a row.
_WIDE = 1.3
#: The sweeps between two changes of the kernel. More change the test loss by less than its
#: noise.
_ROUND = Effort(5)


def learning_rows(data: TrainingSet, size: int = LEARNING_ROWS) -> Array:
    """Positions of about `size` rows that cover every class.

    Small groups are taken whole, since a row alone says nothing of its group's effect.
    """
    strata = data.strata
    groups = [np.unique(codes, return_inverse=True)[1] for codes in data.rows.groups.T]
    group = max(groups, key=np.max, default=np.zeros(1))
    wanted = int(size * (group.max() + 1) / len(data))
    if len(data) <= size or wanted < _FEWEST_GROUPS:
        return balanced_sample(strata, size)
    has_rarest = np.bincount(group, strata == np.bincount(strata).argmin()) > 0
    chosen = np.flatnonzero(np.isin(group, balanced_sample(has_rarest, wanted)))
    return chosen[balanced_sample(strata[chosen], 2 * size)]


@dataclass(frozen=True)
class LatentPosterior:
    """One output's posterior, given its sites and some columns X with standard normal weights.

    The sites amount to observations t of the linear predictor, with precisions `weight`. C is
    the covariance of t, with every weight and group effect integrated out.
    """

    problem: Problem
    sites: Sites
    normal: Normal
    #: If X is wide, the problem has the columns X rotation' in its place, one for each row.
    rotation: Array | None

    @cached_property
    def weight(self) -> Array:
        return self.problem.count * self.sites.precision

    @cached_property
    def residual(self) -> Array:
        """C^-1 (t - its prior mean): each row's score at the posterior mean."""
        fitted = self.normal.fitted(self.problem)
        return self.problem.count * self.sites.shift - self.weight * fitted

    @cached_property
    def mean(self) -> Array:
        """The posterior mean of X's weights."""
        return self._on_columns_of_x(self.normal.mean)

    def covariances(self, groups: Array) -> Array:
        """For each row of `groups`, the covariance of the weights of X that it lists."""

        def products(root: Array) -> Array:
            of_groups = root.T[groups]
            return of_groups @ of_groups.transpose(0, 2, 1)

        if self.rotation is None:
            return products(self._root)
        # Outside the rows' span, the weights keep their prior.
        return np.eye(groups.shape[1]) - products(self.rotation) + products(self._root)

    def solve(self, targets: Array) -> Array:
        """C^-1 targets, for `targets` as (row, target)."""
        phi, coefficients = self._phi, self._coefficients(targets)

        def residuals(rows: slice) -> Array:
            return targets[rows] - phi[rows] @ coefficients

        left = np.vstack(over_rows(residuals, len(phi), phi.shape[1], targets.shape[1]))
        if groups := self.normal.groups:
            effects = groups.precision.solve(groups.precision.gather @ targets)
            left -= groups.precision.groups.Z @ effects
        left *= self.weight[:, None]
        return left

    def regression(self, targets: Array) -> tuple[Array, Array]:
        """The posterior means of the intercept and of X's weights, were each target t."""
        coefficients = self._coefficients(targets)
        return coefficients[0], self._on_columns_of_x(coefficients)

    @property
    def _phi(self) -> Array:
        return self.normal.groups.phi if self.normal.groups else self.problem.phi

    @cached_property
    def _root(self) -> Array:
        return self._on_columns_of_x(self.normal.root.T).T

    def _coefficients(self, targets: Array) -> Array:
        root, phi = self.normal.root, self._phi

        def pull(rows: slice) -> Array:
            return phi[rows].T @ (self.weight[rows, None] * targets[rows])

        pulls = over_rows(pull, len(phi), phi.shape[1], targets.shape[1])
        return root.T @ (root @ np.sum(pulls, axis=0))

    def _on_columns_of_x(self, values: Array) -> Array:
        """Convert from a first axis over the problem's weights to one over X's."""
        shrunk = values[self.problem.fixed :]
        return shrunk if self.rotation is None else self.rotation.T @ shrunk


class LatentModel:
    """The intercept, the linear() terms and the groups, with each output's sites."""

    def __init__(self, data: TrainingSet) -> None:
        self.count = data.rows.weight
        self.problems = data.fixed_problem().separated()
        self.sites = [problem.site_rule().first() for problem in self.problems]

    @property
    def importance(self) -> Array:
        """How much each row tells the fit, by its site precisions."""
        return by_curvature(
            np.sum([sites.precision for sites in self.sites], axis=0), self.count
        )

    def posteriors(self, *columns: Array) -> list[LatentPosterior]:
        """Each output's posterior, with these further columns."""
        x, rotation = _narrowed(np.hstack([np.empty((len(self.count), 0)), *columns]))
        phi = np.hstack([self.problems[0].phi, x])
        problems = [replace(problem, phi=phi) for problem in self.problems]
        return [
            LatentPosterior(problem, sites, condition(problem, 1.0, sites), rotation)
            for problem, sites in zip(problems, self.sites, strict=True)
        ]

    def propagate(
        self, posteriors: Callable[[], list[LatentPosterior]], kernel_dof: float = 0.0
    ) -> None:
        """Make one round's sweeps of EP. The kernel changes next, so they need not settle.

        `posteriors` is called before each sweep, and gives those of the present sites.
        """

        def updated(output: LatentPosterior, damping: float) -> Sites:
            problem = replace(output.problem, kernel_dof=kernel_dof)
            marginals = output.normal.marginals(problem)
            sites = next_sites(problem, output.sites, output.normal, damping, marginals)
            return problem.site_rule().not_overstated(sites, marginals[0])

        def sweep(damping: float) -> Sweep:
            self.sites = [updated(output, damping) for output in posteriors()]
            return Sweep()

        drive(sweep, _ROUND)


def _narrowed(x: Array) -> tuple[Array, Array | None]:
    """Columns that give the rows the same prior covariance, and are hardly more than the rows.

    With L L' = X X', they are L. Its weights are those of X times the rotation, L^-1 X.
    """
    if x.shape[1] <= _WIDE * len(x):
        return x, None
    gram = x @ x.T
    gram.flat[:: len(gram) + 1] += 1e-14 * np.trace(gram)  # Rows may repeat their features.
    lower = cholesky(gram, lower=True, check_finite=False)
    return lower, solve_triangular(lower, x, lower=True, check_finite=False)
