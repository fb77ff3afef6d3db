"""A model on few relevance vectors, by projecting the posterior onto them.

Kernel columns are added one at a time, each the one that brings the probabilities
closest to the full model's (Piironen, Paasiniemi and Vehtari, 2020). Distance is the
mean Kullback-Leibler divergence over the training rows: the log-loss that is given up,
if the full model is right.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd
from scipy.special import entr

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
ENOUGH = 0.97
_MOST_ROWS = 3_000
_MOST_CANDIDATES = 1_000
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
        at = np.union1d(
            basis.positions, weighted_sample(importance, _MOST_CANDIDATES)[0]
        )
        self.candidates = Basis.plain(basis.scaling, basis.kernel, rows.x[at], at)
        self.full_w, self.full_phi = full.w, basis(rows.x[used])
        self.target, weight = p[used], rows.weight[used] / chance
        self.share = weight / weight.sum()
        columns = self.candidates.kernel_columns(rows.x[used])
        self.mean = self.share @ columns
        self.spread = np.maximum(
            np.sqrt(self.share @ (columns - self.mean) ** 2), 1e-12
        )
        self.columns = (columns - self.mean) / self.spread

    def steps(self) -> Iterator[Step]:
        """Sizes 0, 1, 2 and so on, for as long as a column adds something new."""
        chosen: tuple[int, ...] = ()
        coefficients, null = np.zeros(1), None
        while True:
            phi = self._phi(chosen)
            coefficients = self._match(phi, coefficients)
            kl = self._kl(phi @ coefficients)
            null = kl if null is None else null
            yield Step(chosen, coefficients, kl, 1 - kl / null if null > 1e-9 else 1.0)
            best = self._best_addition(phi, coefficients)
            if best is None:
                return
            chosen, coefficients = (*chosen, best), np.append(coefficients, 0)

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

    def _phi(self, chosen: tuple[int, ...]) -> Array:
        return np.column_stack(
            [np.ones(len(self.target)), self.columns[:, list(chosen)]]
        )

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
            step = np.linalg.solve(
                _ridged((phi.T * (self.share * slope)) @ phi), gradient
            )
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


def path_table(
    projection: Projection, most: int, rows: Rows, index: pd.Index
) -> pd.DataFrame:
    """Each size up to `most`: the row that it adds, and its loss."""
    steps = list(islice(projection.steps(), most + 1))
    basis = projection.basis(steps[-1])
    coefficients = np.zeros((len(steps), 1 + basis.size))
    for size, step in enumerate(steps):
        coefficients[size, : 1 + size] = step.coefficients
    loss = np.zeros(len(steps))
    for part, f in Predictor(basis, coefficients).link_draws(rows.x):
        loss -= rows.weight[part] @ Bernoulli.log_likelihood(rows.y[part, None], f)
    columns = {
        "row": np.fromiter([None, *index[basis.positions]], dtype=object),
        "kl": [step.kl for step in steps],
        "explained": [step.explained for step in steps],
        "log_loss": loss / rows.weight.sum(),
    }
    return pd.DataFrame(columns).rename_axis("size")
