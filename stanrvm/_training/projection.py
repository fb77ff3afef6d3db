"""A model on few relevance vectors, by projecting the posterior onto them.

Kernel columns are added one at a time, each the one that brings the predictions closest
to the full model's (Piironen, Paasiniemi and Vehtari, 2020), and earlier choices are then
revised. Distance is the mean Kullback-Leibler divergence over the training rows: the log
density that is given up, if the full model is right. All the classes share the columns.

Where the link is not canonical, the divergence is taken to second order: half the squared
error in the linear predictor, times the row's Fisher information. Linear and group terms keep
their own draws, so that no coefficient takes over what the vectors lose.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._basis.feature_block import whole_kernel
from .._basis.kernel_block import KernelBlock
from .._families.links import Identity
from .._model.blocks import Basis
from .._model.problem import by_column, linear_predictor
from .._model.rows import Rows
from .._prediction.predictor import Predictor
from .._support.arrays import Array
from .._support.subsampling import by_curvature, weighted_sample

#: With no size given, the share of the full model's information that must be kept.
_ENOUGH = 0.95
#: Where that information is slight, a classifier may instead add this share to its log-loss.
_NEGLIGIBLE = 0.02
#: A numeric response must also lose at most this per row: 5% more noise variance.
_MOST_LOST = 0.025
#: The least share of the rows that counts as left free by the vectors.
_LEAST_FREE = 0.25
#: The rows that the divergence is estimated on, and those that may become vectors. The time of
#: a step goes as their product.
_MOST_ROWS = 3_000
_MOST_CANDIDATES = 1_000
#: With more weights, revising earlier choices costs much and gains little: it is done at
#: every fifth size, and then not at all.
_ALWAYS_REVISED, _MOST_REVISED = 20, 60
#: The draws over which a projected model's mean prediction is matched.
_MATCHED_DRAWS = 500
#: How nearly a column may repeat the others. Precise numbers can tell finer differences apart.
_RIDGE, _RIDGE_FOR_NUMBERS = 1e-6, 1e-10
#: A guard against an endless loop. A convex problem takes far fewer.
_MOST_NEWTON_STEPS = 50
#: A full model this near the intercept alone has nothing to explain.
_NIL = 1e-9


@dataclass(frozen=True)
class Submodel:
    """The best model of one size. `chosen` indexes the candidates."""

    chosen: tuple[int, ...]
    #: (column, output); in the units of `Projection.unit`.
    coefficients: Array
    kl: float
    #: 1 - kl / the kl of the intercept alone.
    explained: float


class Projection:
    """Forward selection among training rows, towards the `full` model."""

    def __init__(self, full: Predictor, rows: Rows) -> None:
        self.full, self.family, block = full, full.family, full.kernel_block
        self.observations = max(float(rows.weight.sum()), 1)
        #: The columns between the intercept and the kernel's, which keep their weights.
        self.held = np.zeros(full.basis.size, bool)
        self.held[1 : full.basis.span(block.name).start] = True
        mean = full.at_posterior_mean()
        eta, information, self.typical_variance = _information(mean, rows)
        self.is_quadratic, weight = information is not None, rows.weight
        self.ridge = _RIDGE if self.family.has_classes else _RIDGE_FOR_NUMBERS
        self.link = Identity() if self.is_quadratic else self.family.canonical
        #: Here the linear predictor is measured from `origin` in units of `unit`.
        self.origin, self.unit = 0.0, 1.0
        if information is not None:
            self.origin = float(full.w[:, 0].mean())
            self.unit = float(np.average(information, weights=weight) ** -0.5)
            weight = weight * np.maximum(information * self.unit**2, 1e-9)
            chunks: Iterable[Array] = [eta[:, None]]
        else:
            chunks = (own for _, own in self._with_held_at_mean().link_chunks(rows))
        moments = [
            self.link.expected_mean(np.atleast_3d((own - self.origin) / self.unit))
            for own in chunks
        ]
        target, curvature = map(np.concatenate, zip(*moments, strict=True))
        importance = by_curvature(np.trace(curvature, axis1=1, axis2=2), weight)
        used, probability = weighted_sample(importance, _MOST_ROWS)
        sample, weight = rows.take(used), weight[used] / probability
        self.target, self.share = target[used], weight / weight.sum()
        self.curvature = curvature[used] * self.share[:, None, None]
        self.full_phi = full.basis(sample)[:, ~self.held]
        only_held = replace(mean, w=mean.w * self._held_weights)
        self.offset = only_held.link(sample).reshape(len(sample), -1) / self.unit
        self.fixed = self.full_phi[:, :1]

        at = np.union1d(block.positions, weighted_sample(importance, _MOST_CANDIDATES)[0])
        plain = KernelBlock.plain(block.scaling, whole_kernel(full.basis), rows.x[at], at)
        columns = plain.columns(sample)
        mean = self.share @ columns
        sd = np.maximum(np.sqrt(self.share @ (columns - mean) ** 2), 1e-12)
        self.candidates = replace(plain, mean=mean, mixing=1 / sd)
        self.columns = (columns - mean) / sd
        self.squares = self.columns**2

        start = np.zeros((self.fixed.shape[1], self.family.outputs))
        if not self.is_quadratic:
            start[0] = self.family.intercept(rows.y, rows.offset, rows.weight)
        coefficients = self._match(self._phi(()), start)
        kl = self._kl(self._phi(()), coefficients)
        self.null = Submodel((), coefficients, kl, float(kl <= _NIL))

    @property
    def _held_weights(self) -> Array:
        return np.repeat(self.held, self.family.outputs)

    def _with_held_at_mean(self) -> Predictor:
        full = self.full
        w = np.where(self._held_weights, full.w.mean(axis=0), full.w)
        b = np.broadcast_to(full.b.mean(axis=0), full.b.shape)
        return replace(full, w=w, b=b)

    def steps(self) -> Iterator[Submodel]:
        """Sizes 0, 1, 2 and so on, for as long as a column adds something new."""
        step: Submodel | None = self.null
        while step:
            yield step
            step = self._grown(step)
            if step and self._is_due_revision(len(step.chosen)):
                step = self._revised(step)

    def is_enough(self, step: Submodel) -> bool:
        if self.is_quadratic or not self.family.has_classes:
            return step.explained >= _ENOUGH and step.kl <= _MOST_LOST
        return step.explained >= _ENOUGH or step.kl <= _NEGLIGIBLE * self._entropy

    @cached_property
    def _entropy(self) -> float:
        """The full model's own expected log-loss, by its divergence from even odds."""
        even, certain = np.zeros_like(self.target), np.eye(1, self.family.outputs)
        divergence = self.family.canonical.divergence
        return float(
            self.share @ (divergence(certain, even[:1]) - divergence(self.target, even))
        )

    def best_fit(self, step: Submodel) -> Predictor:
        """The step's columns, with one draw: the coefficients nearest the full model."""
        w = step.coefficients.reshape(1, -1)
        return self._predictor(self.full.at_posterior_mean(), step, w, 0.0)

    def projected(self, step: Submodel) -> Predictor:
        """The step's columns, with every draw projected onto them.

        A draw's deviation from the mean is projected by weighted least squares. The centre
        is then set so that the predictions, averaged over those deviations, still match
        the full model's.
        """
        phi, full_w = self._phi(step.chosen), self.full.w[:, ~self._held_weights] / self.unit
        own, cross = (_gram(phi, other, self.curvature) for other in (phi, self.full_phi))
        deviations = (full_w - full_w.mean(axis=0)) @ self._solve(own, cross).T
        every = 1 + len(deviations) // _MATCHED_DRAWS
        some = deviations[::every]
        table = by_column(some - some.mean(axis=0), self.family)
        spread = np.atleast_3d(linear_predictor(phi, np.zeros(len(phi)), table))
        w = self._match(phi, step.coefficients, spread).ravel() + deviations
        lost = 0.0
        if self.is_quadratic:
            whole = self.full_phi @ (full_w[::every] - full_w[::every].mean(axis=0)).T
            lost = float(self.share @ ((whole - spread[..., 0]) ** 2).mean(axis=1))
        return self._predictor(self.full, step, w, lost)

    def _predictor(self, like: Predictor, step: Submodel, w: Array, lost: float) -> Predictor:
        """A noise's variance grows by the misfit, and by the `lost` posterior variance.

        Both were least squares' residuals on the training rows. On new rows they are larger,
        by the factor of generalised cross-validation.
        """
        aux = {**like.aux}
        if self.is_quadratic:
            free = max(1 - len(step.coefficients) / self.observations, _LEAST_FREE)
            added = self.typical_variance * (np.expm1(2 * step.kl) + lost) / free**2
            widened, shift = self.family.widened(aux, added)
            aux, w = aux | widened, w * self.unit
            w[:, 0] += self.origin + shift
        intercepts, vectors = np.hsplit(w, [self.family.outputs])
        w = np.hstack([intercepts, like.w[:, self._held_weights], vectors])
        block = self.candidates.take(np.array(step.chosen, dtype=np.intp))
        return replace(like, basis=Basis((*like.basis.before(block.name), block)), w=w, aux=aux)

    def _is_due_revision(self, vectors: int) -> bool:
        weights = vectors * self.family.outputs
        return weights <= _ALWAYS_REVISED or (weights <= _MOST_REVISED and vectors % 5 == 0)

    def _fitted(self, chosen: tuple[int, ...], start: Array) -> Submodel:
        phi = self._phi(chosen)
        coefficients = self._match(phi, start)
        kl = self._kl(phi, coefficients)
        explained = max(1 - kl / self.null.kl, 0) if self.null.kl > _NIL else 1.0
        return Submodel(chosen, coefficients, kl, explained)

    def _kl(self, phi: Array, coefficients: Array) -> float:
        eta = phi @ coefficients + self.offset
        kl = max(float(self.share @ self.link.divergence(self.target, eta)), 0)
        if self.is_quadratic:  # The noise grows to cover the misfit.
            return float(np.log1p(2 * kl) / 2)
        return kl

    def _grown(self, step: Submodel) -> Submodel | None:
        best = self._best_addition(self._phi(step.chosen), step.coefficients)
        start = np.vstack([step.coefficients, np.zeros(self.family.outputs)])
        return None if best is None else self._fitted((*step.chosen, best), start)

    def _revised(self, step: Submodel) -> Submodel:
        """Each earlier column in turn gives way to a better one, if there is one."""
        for column in step.chosen[:-1]:
            at = step.chosen.index(column)
            rest = step.chosen[:at] + step.chosen[at + 1 :]
            start = np.delete(step.coefficients, self.fixed.shape[1] + at, 0)
            other = self._grown(self._fitted(rest, start))
            if other and other.chosen[-1] != column and other.kl < step.kl:
                step = other
        return step

    def _phi(self, chosen: tuple[int, ...]) -> Array:
        return np.column_stack([self.fixed, self.columns[:, list(chosen)]])

    def _match(self, phi: Array, start: Array, spread: Array | float = 0.0) -> Array:
        """Newton's method for the coefficients whose mean predictions fit the target."""

        def residual(at: Array) -> tuple[Array, Array]:
            mean, slope = self.link.expected_mean((phi @ at + self.offset)[:, None] + spread)
            return (phi.T @ (self.share[:, None] * (self.target - mean))).ravel(), slope

        current = start
        gradient, slope = residual(current)
        for _ in range(_MOST_NEWTON_STEPS):
            hessian = _gram(phi, phi, slope * self.share[:, None, None])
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
        mean, slope = self.link.expected_mean((phi @ coefficients + self.offset)[:, None])
        scores = (self.share[:, None] * (self.target - mean)).T @ self.columns
        total, any_use = np.zeros(scores.shape[1]), np.zeros(scores.shape[1], bool)
        for k, score in enumerate(scores):
            weight = self.share * np.maximum(slope[:, k, k], 1e-12)
            axes = np.linalg.qr(phi * np.sqrt(weight)[:, None])[0]
            whole = weight @ self.squares
            new = whole - (((axes.T * np.sqrt(weight)) @ self.columns) ** 2).sum(axis=0)
            usable = new > 10 * self.ridge * whole
            total[usable] += score[usable] ** 2 / new[usable]
            any_use |= usable
        return int(np.argmax(np.where(any_use, total, -1))) if any_use.any() else None

    def _solve(self, matrix: Array, right: Array) -> Array:
        ridge = np.diag(self.ridge**2 + 1e-3 * self.ridge * np.diag(matrix))
        return np.linalg.solve(matrix + ridge, right)


def _information(mean: Predictor, rows: Rows) -> tuple[Array, Array | None, float]:
    """At the posterior mean: each row's eta and Fisher information, and the inverse of the mean
    information if every row had the typical dispersion."""
    family, typical = mean.family, {name: values[0] for name, values in mean.aux.items()}
    chunks = [given for _, given in mean.chunks(rows)]
    eta = np.concatenate([given.eta[:, 0] for given in chunks])
    if (information := family.information(rows.y, eta, typical)) is None:
        return eta, None, 1.0
    variance = float(1 / np.average(information, weights=rows.weight))
    if family.dispersion and (name := family.dispersion.name) in chunks[0].by_row:
        own = np.concatenate([np.broadcast_to(g.aux[name], g.eta.shape)[:, 0] for g in chunks])
        information = family.information(rows.y, eta, typical | {name: own})
    return eta, information, variance


def _gram(left: Array, right: Array, curvature: Array) -> Array:
    """The sum over rows of left' curvature right; weights go column by column."""
    outputs = curvature.shape[1]
    total = np.zeros((left.shape[1], outputs, right.shape[1], outputs))
    for a in range(outputs):
        for b in range(a + 1):
            if curvature[:, a, b].any():
                total[:, a, :, b] = total[:, b, :, a] = (left.T * curvature[:, a, b]) @ right
    return total.reshape(left.shape[1] * outputs, -1)
