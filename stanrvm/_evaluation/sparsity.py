"""A model on few relevance vectors, by projecting the posterior onto them.

Kernel columns are added one at a time, each the one that brings the probabilities
closest to the full model's (Piironen, Paasiniemi and Vehtari, 2020), and earlier
choices are then revised. Distance is the
mean Kullback-Leibler divergence over the training rows: the log-loss that is given up,
if the full model is right.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd
from scipy.special import entr, logit

from .._arrays import Array
from .._basis.basis import Basis
from .._basis.centres import by_curvature
from .._errors import RVMValueError
from .._families import Bernoulli
from .._features import Rows
from .._prediction import Predictor
from .._sampling import weighted_sample
from .._wording import counted

#: With no size given, the share of the full model's information that must be kept.
ENOUGH = 0.95
_MOST_ROWS = 3_000
_MOST_CANDIDATES = 1_000
#: Past this size, revising earlier choices costs much and gains little.
_MOST_REVISED = 20
_RIDGE = 1e-6
_MOST_NEWTON_STEPS = 50


@dataclass(frozen=True)
class Step:
    """The best model of one size. `chosen` indexes the candidates."""

    chosen: tuple[int, ...]
    coefficients: Array
    kl: float
    #: 1 - kl / the kl of the intercept alone.
    explained: float


class Projection:
    """Forward selection among training rows, towards the `full` model."""

    def __init__(self, full: Predictor, rows: Rows) -> None:
        basis, p = full.basis, full.scores(rows.x).probability
        importance = by_curvature(p * (1 - p), rows.weight)
        used, chance = weighted_sample(importance, _MOST_ROWS)
        at = np.union1d(basis.positions, weighted_sample(importance, _MOST_CANDIDATES)[0])
        self.candidates = Basis.plain(basis.scaling, basis.kernel, rows.x[at], at)
        self.full_w, self.full_phi = full.w, basis(rows.x[used])
        self.target, weight = p[used], rows.weight[used] / chance
        self.share = weight / weight.sum()
        columns = self.candidates.kernel_columns(rows.x[used])
        self.mean = self.share @ columns
        self.spread = np.maximum(np.sqrt(self.share @ (columns - self.mean) ** 2), 1e-12)
        self.columns = (columns - self.mean) / self.spread
        self.null = self._kl(np.full(len(used), logit(self.share @ self.target)))

    def steps(self) -> Iterator[Step]:
        """Sizes 0, 1, 2 and so on, for as long as a column adds something new."""
        step: Step | None = self._fitted((), np.zeros(1))
        while step:
            yield step
            step = self._grown(step.chosen, step.coefficients)
            if step and len(step.chosen) <= _MOST_REVISED:
                step = self._revised(step)

    def basis(self, step: Step) -> Basis:
        """The step's columns, centred and scaled as its coefficients expect."""
        at = np.array(step.chosen, dtype=np.intp)
        return replace(
            self.candidates,
            centres=self.candidates.centres[at],
            positions=self.candidates.positions[at],
            mean=self.mean[at],
            mixing=np.diag(1 / self.spread[at]),
        )

    def draws(self, step: Step) -> Array:
        """Each draw on the step's columns.

        A draw's departure from the mean logit is projected by weighted least squares.
        The centre is then set so that the probabilities, averaged over those departures,
        still match the full model's.
        """
        phi = self._phi(step.chosen)
        weighted = phi.T * (self.share * self.target * (1 - self.target))
        transfer = np.linalg.solve(_ridged(weighted @ phi), weighted @ self.full_phi)
        departures = (self.full_w - self.full_w.mean(axis=0)) @ transfer.T
        covariance = departures.T @ departures / len(departures)
        variance = np.maximum(((phi @ covariance) * phi).sum(axis=1), 0)
        return self._match(phi, step.coefficients, variance) + departures

    def _fitted(self, chosen: tuple[int, ...], start: Array) -> Step:
        phi = self._phi(chosen)
        coefficients = self._match(phi, start)
        kl = self._kl(phi @ coefficients)
        return Step(
            chosen, coefficients, kl, max(1 - kl / self.null, 0) if self.null > 1e-9 else 1.0
        )

    def _grown(self, chosen: tuple[int, ...], coefficients: Array) -> Step | None:
        best = self._best_addition(self._phi(chosen), coefficients)
        return (
            None if best is None else self._fitted((*chosen, best), np.append(coefficients, 0))
        )

    def _revised(self, step: Step) -> Step:
        """Each earlier column in turn gives way to a better one, if there is one."""
        for column in step.chosen[:-1]:
            at = step.chosen.index(column)
            rest = self._fitted(
                step.chosen[:at] + step.chosen[at + 1 :], np.delete(step.coefficients, 1 + at)
            )
            other = self._grown(rest.chosen, rest.coefficients)
            if other and other.kl < step.kl:
                step = other
        return step

    def _phi(self, chosen: tuple[int, ...]) -> Array:
        return np.column_stack([np.ones(len(self.target)), self.columns[:, list(chosen)]])

    def _kl(self, f: Array) -> float:
        p, ones = self.target, np.ones(len(f))
        cross = Bernoulli.log_likelihood(ones, f) - (1 - p) * f
        return max(float(self.share @ (-cross - entr(p) - entr(1 - p))), 0.0)

    def _match(self, phi: Array, start: Array, variance: Array | None = None) -> Array:
        """Newton's method for the coefficients whose mean probabilities fit the target."""

        def residual(at: Array) -> tuple[Array, Array]:
            p, slope = Bernoulli.mean_probability(phi @ at, variance)
            return phi.T @ (self.share * (self.target - p)), slope

        current = start
        gradient, slope = residual(current)
        for _ in range(_MOST_NEWTON_STEPS):
            step = np.linalg.solve(_ridged((phi.T * (self.share * slope)) @ phi), gradient)
            if step @ gradient < 1e-10:
                break
            descent = step @ gradient
            # The objective is convex, so a step has overshot when its slope has turned.
            while (trial := residual(current + step))[0] @ step < -descent / 2:
                step, descent = step / 2, descent / 2
            current, (gradient, slope) = current + step, trial
        return current

    def _best_addition(self, phi: Array, coefficients: Array) -> int | None:
        """The column with the largest score statistic, given those already chosen."""
        p, slope = Bernoulli.mean_probability(phi @ coefficients, None)
        root = np.sqrt(self.share * np.maximum(slope, 1e-12))
        axes = np.linalg.qr(phi * root[:, None])[0]
        weighted = self.columns * root[:, None]
        whole = np.einsum("ij,ij->j", weighted, weighted)
        new = whole - ((axes.T @ weighted) ** 2).sum(axis=0)
        usable = new > 10 * _RIDGE * whole
        if not usable.any():
            return None
        score = (self.share * (self.target - p)) @ self.columns
        return int(np.argmax(np.where(usable, score**2 / np.where(usable, new, 1), -1)))


def _ridged(matrix: Array) -> Array:
    return matrix + np.diag(_RIDGE**2 + 1e-3 * _RIDGE * np.diag(matrix))


def step_of_size(projection: Projection, size: int | None) -> Step:
    """The step with `size` vectors; with no size, the first that explains enough."""
    for step in projection.steps():
        vectors = len(step.chosen)
        if vectors == size or (size is None and vectors and step.explained >= ENOUGH):
            return step
    if size is not None:
        raise RVMValueError(
            f"size={size} is more than this fit can use: after {counted(vectors, 'vector')} "
            "no training row adds anything new."
        )
    return step


def path_table(projection: Projection, most: int, rows: Rows, index: pd.Index) -> pd.DataFrame:
    """Each size up to `most`: its training rows, and its loss."""
    table = []
    for step in islice(projection.steps(), most + 1):
        model = Predictor(projection.basis(step), step.coefficients[None])
        log_likelihood = Bernoulli.log_likelihood(rows.y, model.scores(rows.x).link)
        loss = -np.average(log_likelihood, weights=rows.weight)
        table.append((step.kl, step.explained, loss, tuple(index[model.basis.positions])))
    return pd.DataFrame(table, columns=["kl", "explained", "log_loss", "rows"]).rename_axis(
        "size"
    )
