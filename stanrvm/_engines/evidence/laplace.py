"""Laplace's approximation on the weights that are in the model."""

from dataclasses import dataclass

import numpy as np

from ..._approximation.normal import inverse_root
from ..._model.problem import Problem, squeezed
from ..._support.arrays import Array, row_chunks

#: Guards on Newton's method. Thirty halvings shorten a step to a billionth.
_MOST_STEPS, _MOST_HALVINGS = 100, 30
#: The mode is reached once a step could gain no more than about this in log posterior.
_AT_MODE = 1e-7


@dataclass(frozen=True)
class State:
    """The model after one iteration."""

    active: Array
    w: Array
    precision: Array
    log_evidence: float
    #: The auxiliary parameters that are inferred.
    aux: dict[str, float]


class Laplace:
    """Laplace's approximation on the weights that are in the model.

    `active` indexes the weights in the model, those with a fixed prior first.

    After `expand`, `score` and `curvature` are each row's, counts included, and
    root' root is the weights' covariance, and w + `step` their mean.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.family = problem, problem.family
        self.first = problem.fixed
        self.aux = problem.estimator.start()
        self.use(np.arange(self.first), problem.fixed_mean.copy(), np.empty(0))

    def use(self, active: Array, w: Array, alpha: Array) -> None:
        """Put these weights in the model. `alpha` is for the shrunk ones."""
        self.active, self.w = active, w
        self.precision = np.concatenate([self.problem.fixed_sd**-2, alpha])
        self.prior_mean = np.concatenate([self.problem.fixed_mean, np.zeros(len(alpha))])
        column, self.output = np.divmod(active, self.family.outputs)
        self.columns = self.problem.phi.take(column, axis=1)
        self.one_hot = self.output[:, None] == np.arange(self.family.outputs)
        self.f, self.level = self._at(w)

    @property
    def alpha(self) -> Array:
        return self.precision[self.first :]

    @property
    def variance(self) -> Array:
        return np.einsum("ij,ij->j", self.root, self.root)

    def _at(self, w: Array) -> tuple[Array, float]:
        """Phi w, and the log posterior less its constant."""
        f = self.columns @ (w[:, None] * self.one_hot)
        fit = self.problem.log_likelihood(squeezed(f), self.aux)
        return f, float(fit - self.precision @ (w - self.prior_mean) ** 2 / 2)

    def restart_if_lost(self) -> None:
        """Go back to the prior's mean, if even that is more probable than w."""
        f, level = self._at(self.prior_mean)
        if not self.level >= level:
            self.w, self.f, self.level = self.prior_mean.copy(), f, level

    def expand(self) -> Array:
        """Expand the log posterior about w, (2.8), and return Newton's step, (2.9)."""
        count, columns = self.problem.count[:, None], self.columns
        eta = self.f + self.problem.offset[:, None]
        score, curvature = self.family.derivatives(
            self.problem.y, eta, self.problem.row_aux(self.aux, axes=2)
        )
        self.score, self.curvature = count * score, count[..., None] * curvature
        if self.family.outputs == 1:
            hessian = columns.T @ (columns * self.curvature[:, 0])
        else:
            hessian = np.empty((len(self.w), len(self.w)))
            for k, is_in_class in enumerate(self.one_hot.T):
                hessian[is_in_class] = columns[:, is_in_class].T @ (
                    columns * self.curvature[:, self.output, k]
                )
        hessian.flat[:: len(hessian) + 1] *= 1 + 1e-13
        hessian.flat[:: len(hessian) + 1] += self.precision
        self.root = inverse_root(hessian)
        gradient = (columns.T @ self.score)[self.one_hot]
        whitened = self.root @ (gradient - self.precision * (self.w - self.prior_mean))
        self.shortfall = float(whitened @ whitened)
        self.step = whitened @ self.root
        return self.step

    def climb(self, step: Array) -> None:
        """Take the step, halved while it goes downhill."""
        for _ in range(_MOST_HALVINGS):
            f, level = self._at(self.w + step)
            if level >= self.level - 1e-9 * (1 + abs(level)):
                self.w, self.f, self.level = self.w + step, f, level
                return
            step = step / 2

    def find_mode(self, within: float = _AT_MODE) -> None:
        for _ in range(_MOST_STEPS):
            step = self.expand()
            if self.shortfall < within:
                return
            self.climb(step)

    def update_aux(self) -> float:
        """Re-estimate the auxiliary parameters. Returns the largest change in their logs."""
        problem, before = self.problem, self.aux
        if not before:
            return 0.0
        mean = self.f[:, 0] + problem.offset
        variance = ((self.columns @ self.root.T) ** 2).sum(axis=1)
        self.aux = problem.estimator.updated(problem.y, mean, variance, problem.count, before)
        self.level = self._at(self.w)[1]
        return max(abs(float(np.log(self.aux[name] / before[name]))) for name in before)

    def cross(self, weights: Array) -> Array:
        """The likelihood's curvature between every weight (rows) and these (columns)."""
        phi, outputs = self.problem.phi, self.family.outputs
        column, output = np.divmod(weights, outputs)
        total = np.zeros((outputs * len(weights), phi.shape[1]))
        for rows in row_chunks(len(phi), len(total)):
            weighted = self.curvature[rows][:, :, output] * phi[rows][:, None, column]
            total += weighted.reshape(len(weighted), -1).T @ phi[rows]
        return total.T.reshape(self.problem.size, len(weights))

    def diagonal_curvature(self, squares: Array) -> Array:
        """The curvature of every weight with itself, given the squares of Phi."""
        return (squares.T @ np.diagonal(self.curvature, axis1=1, axis2=2)).ravel()

    def state(self) -> State:
        volume = np.log(self.precision).sum() / 2 + np.log(np.diag(self.root)).sum()
        aux = {parameter.name: self.aux[parameter.name] for parameter in self.family.inferred}
        return State(self.active, self.w, self.precision, self.level + float(volume), aux)
