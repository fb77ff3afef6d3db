"""A model on few relevance vectors, by projecting the posterior onto them.

Kernel columns are added one at a time, each the one that brings the predictions closest
to the full model's (Piironen, Paasiniemi and Vehtari, 2020), and earlier choices are then
revised. Distance is the mean Kullback-Leibler divergence over the training rows: the log
density that is given up, if the full model is right. All the classes share the columns.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from .._arrays import Array
from .._basis.basis import Basis
from .._errors import RVMValueError, warn
from .._families.regression import Regression
from .._features import Rows
from .._gaussian.blocks import gram
from .._model import by_column, linear
from .._prediction import Predictor, Scores
from .._sampling import by_curvature, weighted_sample
from .._wording import counted

#: With no size given, the share of the full model's information that must be kept.
ENOUGH = 0.95
#: Where that information is slight, a classifier may instead add this share to its log-loss.
_NEGLIGIBLE = 0.02
#: A regression may also lose no more than this a row, which adds 5% to the noise variance.
_MOST_LOST = 0.025
_MOST_ROWS = 3_000
_MOST_CANDIDATES = 1_000
#: With more weights, revising earlier choices costs much and gains little: it is done at
#: every fifth size, and then not at all.
_ALWAYS_REVISED, _MOST_REVISED = 20, 60
#: The draws over which a projected model's mean prediction is matched.
_MATCHED_DRAWS = 500
#: How nearly a column may repeat the others. Precise numbers can tell finer differences apart.
_RIDGE, _RIDGE_IN_REGRESSION = 1e-6, 1e-10
_MOST_NEWTON_STEPS = 50
#: A full model this near the intercept alone has nothing to explain.
_NIL = 1e-9


@dataclass(frozen=True)
class Step:
    """The best model of one size. `chosen` indexes the candidates."""

    chosen: tuple[int, ...]
    #: (column, output); for a regression, in units of the noise.
    coefficients: Array
    kl: float
    #: 1 - kl / the kl of the intercept alone.
    explained: float


class Projection:
    """Forward selection among training rows, towards the `full` model."""

    def __init__(self, full: Predictor, rows: Rows) -> None:
        self.full, self.family, basis = full, full.family, full.basis
        self.origin, self.unit, self.ridge = 0.0, 1.0, _RIDGE
        if isinstance(self.family, Regression):
            self.ridge = _RIDGE_IN_REGRESSION
            self.origin, self.unit = full.w[:, 0].mean(), float(np.mean(full.noise["sigma"]))
        moments = [
            self.family.natural_mean(self._natural(f)) for _, f in full.link_draws(rows.x)
        ]
        target, curvature = map(np.concatenate, zip(*moments, strict=True))
        importance = by_curvature(np.trace(curvature, axis1=1, axis2=2), rows.weight)
        used, chance = weighted_sample(importance, _MOST_ROWS)
        at = np.union1d(basis.positions, weighted_sample(importance, _MOST_CANDIDATES)[0])
        self.candidates = Basis.plain(basis.scaling, basis.kernel, rows.x[at], at)
        self.full_phi, weight = basis(rows.x[used]), rows.weight[used] / chance
        self.target, self.share = target[used], weight / weight.sum()
        self.curvature = curvature[used] * self.share[:, None, None]
        columns = self.candidates.kernel_columns(rows.x[used])
        self.mean = self.share @ columns
        self.spread = np.maximum(np.sqrt(self.share @ (columns - self.mean) ** 2), 1e-12)
        self.columns = (columns - self.mean) / self.spread
        self.squares = self.columns**2
        intercepts = self._match(self._phi(()), np.zeros((1, self.family.outputs)))
        kl = self._kl(self._phi(()), intercepts)
        self.null = Step((), intercepts, kl, float(kl <= _NIL))

    def steps(self) -> Iterator[Step]:
        """Sizes 0, 1, 2 and so on, for as long as a column adds something new."""
        step: Step | None = self.null
        while step:
            yield step
            step = self._grown(step)
            if step and self._is_due_revision(len(step.chosen)):
                step = self._revised(step)

    def is_enough(self, step: Step) -> bool:
        if isinstance(self.family, Regression):
            return step.explained >= ENOUGH and step.kl <= _MOST_LOST
        return step.explained >= ENOUGH or step.kl <= _NEGLIGIBLE * self._entropy

    @cached_property
    def _entropy(self) -> float:
        """The full model's own expected log-loss, by its divergence from even odds."""
        even, certain = np.zeros_like(self.target), np.eye(1, self.family.outputs)
        divergence = self.family.divergence
        return float(
            self.share @ (divergence(certain, even[:1]) - divergence(self.target, even))
        )

    def model(self, step: Step, *, with_draws: bool = True) -> Predictor:
        """The step's columns, with each draw on them or else only their best fit.

        A draw's departure from the mean is projected by weighted least squares. The centre
        is then set so that the predictions, averaged over those departures, still match
        the full model's. What a regression's columns leave out, of the mean and of the
        departures, is added to its noise.
        """
        at = np.array(step.chosen, dtype=np.intp)
        basis = replace(self.candidates, mean=self.mean, mixing=1 / self.spread).on(at)
        w, noise = step.coefficients.reshape(1, -1), {**self.full.noise}
        lost = np.expm1(2 * step.kl)
        if with_draws:
            phi, full_w = self._phi(step.chosen), self.full.w / self.unit
            own, cross = (gram(phi, other, self.curvature) for other in (phi, self.full_phi))
            departures = (full_w - full_w.mean(axis=0)) @ self._solve(own, cross).T
            every = 1 + len(departures) // _MATCHED_DRAWS
            some = departures[::every]
            table = by_column(some - some.mean(axis=0), self.family)
            spread = np.atleast_3d(linear(phi, table, self.family))
            w = self._match(phi, step.coefficients, spread).ravel() + departures
            if noise:
                whole = self.full_phi @ (full_w[::every] - full_w[::every].mean(axis=0)).T
                lost += self.share @ ((whole - spread[..., 0]) ** 2).mean(axis=1)
        else:
            noise = {name: np.mean(values, keepdims=True) for name, values in noise.items()}
        if noise:
            noise["sigma"] = np.sqrt(noise["sigma"] ** 2 + self.unit**2 * lost)
            w = w * self.unit
            w[:, 0] += self.origin
        return Predictor(basis, self.family, w, noise)

    def _is_due_revision(self, vectors: int) -> bool:
        weights = vectors * self.family.outputs
        return weights <= _ALWAYS_REVISED or (weights <= _MOST_REVISED and vectors % 5 == 0)

    def _natural(self, f: Array) -> Array:
        return np.atleast_3d((f - self.origin) / self.unit)

    def _fitted(self, chosen: tuple[int, ...], start: Array) -> Step:
        phi = self._phi(chosen)
        coefficients = self._match(phi, start)
        kl = self._kl(phi, coefficients)
        explained = max(1 - kl / self.null.kl, 0) if self.null.kl > _NIL else 1.0
        return Step(chosen, coefficients, kl, explained)

    def _kl(self, phi: Array, coefficients: Array) -> float:
        kl = max(float(self.share @ self.family.divergence(self.target, phi @ coefficients)), 0)
        if isinstance(self.family, Regression):  # The noise grows to cover the misfit.
            return float(np.log1p(2 * kl) / 2)
        return kl

    def _grown(self, step: Step) -> Step | None:
        best = self._best_addition(self._phi(step.chosen), step.coefficients)
        start = np.vstack([step.coefficients, np.zeros(self.family.outputs)])
        return None if best is None else self._fitted((*step.chosen, best), start)

    def _revised(self, step: Step) -> Step:
        """Each earlier column in turn gives way to a better one, if there is one."""
        for column in step.chosen[:-1]:
            at = step.chosen.index(column)
            rest = step.chosen[:at] + step.chosen[at + 1 :]
            other = self._grown(self._fitted(rest, np.delete(step.coefficients, 1 + at, 0)))
            if other and other.kl < step.kl:
                step = other
        return step

    def _phi(self, chosen: tuple[int, ...]) -> Array:
        return np.column_stack([np.ones(len(self.target)), self.columns[:, list(chosen)]])

    def _match(self, phi: Array, start: Array, spread: Array | float = 0.0) -> Array:
        """Newton's method for the coefficients whose mean predictions fit the target."""

        def residual(at: Array) -> tuple[Array, Array]:
            mean, slope = self.family.natural_mean((phi @ at)[:, None] + spread)
            return (phi.T @ (self.share[:, None] * (self.target - mean))).ravel(), slope

        current = start
        gradient, slope = residual(current)
        for _ in range(_MOST_NEWTON_STEPS):
            hessian = gram(phi, phi, slope * self.share[:, None, None])
            step = self._solve(hessian, gradient)
            if (descent := step @ gradient) < 1e-10:
                break
            # The objective is convex, so a step has overshot when its slope has turned.
            step = step.reshape(start.shape)
            while (trial := residual(current + step))[0] @ step.ravel() < -descent / 2:
                step, descent = step / 2, descent / 2
            current, (gradient, slope) = current + step, trial
        return current

    def _best_addition(self, phi: Array, coefficients: Array) -> int | None:
        """The column with the largest score statistic, summed over the outputs."""
        mean, slope = self.family.natural_mean((phi @ coefficients)[:, None])
        scores = (self.share[:, None] * (self.target - mean)).T @ self.columns
        total, any_use = np.zeros(len(self.mean)), np.zeros(len(self.mean), bool)
        for k, score in enumerate(scores):
            weight = self.share * np.maximum(slope[:, k, k], 1e-12)
            axes = np.linalg.qr(phi * np.sqrt(weight)[:, None])[0]
            whole = weight @ self.squares
            new = whole - (((axes.T * np.sqrt(weight)) @ self.columns) ** 2).sum(axis=0)
            usable = new > 10 * self.ridge * whole
            total += usable * score**2 / np.where(usable, new, 1)
            any_use |= usable
        return int(np.argmax(np.where(any_use, total, -1))) if any_use.any() else None

    def _solve(self, matrix: Array, right: Array) -> Array:
        ridge = np.diag(self.ridge**2 + 1e-3 * self.ridge * np.diag(matrix))
        return np.linalg.solve(matrix + ridge, right)


def step_of_size(projection: Projection, size: int | None, limit: int | None) -> Step | None:
    """The step with `size` vectors; with no size, the first that loses little enough.

    None if that would take `limit` vectors or more.
    """
    for step in projection.steps():
        vectors = len(step.chosen)
        if vectors == limit:
            return None
        if vectors == size or (size is None and vectors and projection.is_enough(step)):
            return step
    if size is not None:
        raise RVMValueError(
            f"size={size} is more than this fit can use: after {counted(vectors, 'vector')} "
            "no training row adds anything new."
        )
    warn(
        f"After {counted(vectors, 'vector')} no training row adds anything new, and the sparse "
        f"fit keeps {step.explained:.1%} of the full one's information. See sparsity_path()."
    )
    return step


def path_loss(rows: Rows, scores: Scores) -> float:
    """The RMSE of a numeric response, and otherwise the log-loss."""
    numeric = scores.are_numeric
    losses = (rows.y - scores.mean) ** 2 if numeric else -scores.log_density
    return float(np.average(losses, weights=rows.weight) ** (0.5 if numeric else 1))


def path_table(projection: Projection, most: int, rows: Rows, index: pd.Index) -> pd.DataFrame:
    """Each size up to `most`: its training rows, and its loss."""
    table, numeric = [], isinstance(projection.family, Regression)
    for step in islice(projection.steps(), most + 1):
        model = projection.model(step, with_draws=False)
        loss = path_loss(rows, model.scores(rows))
        table.append((step.kl, step.explained, loss, tuple(index[model.basis.positions])))
    names = ["kl", "explained", "rmse" if numeric else "log_loss", "rows"]
    return pd.DataFrame(table, columns=names).rename_axis("size")
