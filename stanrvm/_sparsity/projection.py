"""A model on few relevance vectors, by projecting the posterior onto them.

The kernel's columns at some training rows take the place of the whole basis, with the weights
that bring the predictions closest to the full model's (Piironen, Paasiniemi and Vehtari, 2020).
selection.py picks the rows. Distance is the mean Kullback-Leibler divergence over the training
rows: the log density that is given up, if the full model is right. All the classes share the
columns, and a vector may pull only towards its own class (Chen, Tino and Yao, 2009).

Where the link is not canonical, the divergence is taken to second order: half the squared
error in the linear predictor, times the row's Fisher information. Linear and group terms keep
their own draws, so that no coefficient takes over what the vectors lose.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._basis.feature_block import whole_kernel
from .._basis.kernel_block import KernelBlock
from .._families.family import Family
from .._families.links import Identity, Softmax
from .._model.blocks import Basis
from .._model.problem import by_column, linear_predictor
from .._model.rows import Rows
from .._predictive.predictor import Part, Predictor
from .._predictive.terms.basis import BasisTerm
from .._predictive.terms.groups import GroupEffects
from .._support.arrays import Array
from .._support.subsampling import by_curvature, weighted_sample
from .matching import Target

#: With no size given, a classifier may add this share to its log-loss on the training rows. On
#: new rows it adds about as much. Where that log-loss is near 0, it is enough to keep the
#: second share of the full model's information.
_NEGLIGIBLE, _NEARLY_ALL = 0.016, 0.995
#: A numeric response must keep this share of it, and lose at most the second figure per row:
#: 5% more noise variance.
_ENOUGH, _MOST_LOST = 0.95, 0.025
#: The least share of the rows that counts as left free by the vectors.
_LEAST_FREE = 0.25
#: The rows that the divergence is estimated on, and those that may become vectors. The time of
#: a step goes as their product.
_MOST_ROWS = 3_000
_MOST_CANDIDATES = 1_000
#: The draws over which a projected model's mean prediction is matched.
_MATCHED_DRAWS = 500
#: A vector that this would leave no weight gets this one, which moves no prediction that
#: counts.
_LEAST_PULL = 1e-3
#: How nearly a column may repeat the others. Precise numbers can tell finer differences apart.
_RIDGE, _RIDGE_FOR_NUMBERS = 1e-6, 1e-10
#: A fit is done when a step would gain less than this share of the divergence that is left.
_TOLERANCE = 1e-3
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
    """One part of the full model, and the columns that it may be projected onto.

    The rows are merged and sorted, so that their order changes nothing. The `candidates` are
    positions among those; by default the centres, and a sample of the other rows.
    """

    def __init__(self, part: Part, candidates: Array | None = None) -> None:
        full, layout = part.predictor, part.predictor.encoder.layout
        rows, first = part.rows.merged(layout)
        self.full, self.family, block = full, full.family, full.kernel_block
        self.observations = max(float(rows.weight.sum()), 1)
        #: The columns between the intercept and the kernel's, which keep their weights.
        self.held = np.zeros(full.basis.size, bool)
        self.held[1 : full.basis.span(block.name).start] = True
        mean = full.at_posterior_mean()
        eta, information, self.typical_variance = _information(mean, rows)
        self.is_quadratic, weight = information is not None, rows.weight
        link = Identity() if self.is_quadratic else self.family.canonical
        #: Here the linear predictor is measured from `origin` in units of `unit`.
        self.origin, self.unit = 0.0, 1.0
        if information is not None:
            self.origin = float(full.w[:, 0].mean())
            self.unit = float(np.average(information, weights=weight) ** -0.5)
            weight = weight * np.maximum(information * self.unit**2, 1e-9)
            chunks: Iterable[Array] = [eta[:, None]]
        else:
            chunks = (chunk for _, chunk in self._with_held_at_mean().link_chunks(rows))
        moments = [
            link.expected_mean(np.atleast_3d((chunk - self.origin) / self.unit))
            for chunk in chunks
        ]
        target, curvature = map(np.concatenate, zip(*moments, strict=True))
        importance = by_curvature(np.trace(curvature, axis1=1, axis2=2), weight)
        used, probability = weighted_sample(importance, _MOST_ROWS)
        sample, weight = rows.take(used), weight[used] / probability
        self.share = weight / weight.sum()
        self.curvature = curvature[used] * self.share[:, None, None]
        self.full_phi = full.basis(sample)[:, ~self.held]
        only_held = mean.replacing(BasisTerm(mean.basis, mean.w * self._held_weights))
        offset = only_held.link(sample).reshape(len(sample), -1) / self.unit
        ridge = _RIDGE if self.family.has_classes else _RIDGE_FOR_NUMBERS
        self.target = Target(link, target[used], offset, self.share, ridge)
        self.fixed = self.full_phi[:, :1]

        if (at := candidates) is None:
            centres = part.rows.distinct_ids(layout)[np.isin(part.positions, block.positions)]
            at = np.union1d(centres, weighted_sample(importance, _MOST_CANDIDATES)[0])
        #: The candidates' positions among the merged rows, and their responses.
        self.at, self.responses = at, rows.y[at]
        kernel = whole_kernel(full.basis)
        plain = KernelBlock.plain(block.scaling, kernel, rows.x[at], part.positions[first[at]])
        columns = plain.columns(sample)
        mean = self.share @ columns
        sd = np.maximum(np.sqrt(self.share @ (columns - mean) ** 2), 1e-12)
        self.candidates = replace(plain, mean=mean, mixing=1 / sd)
        self.columns = (columns - mean) / sd
        self.signs = _allowed_signs(self.family, rows)[at]

        start = np.zeros((self.fixed.shape[1], self.family.outputs))
        if not self.is_quadratic:
            start[0] = self.family.intercept(rows.y, rows.offset, rows.weight)
        coefficients = self.target.matched(self.phi(()), self.signs[:0], start, 1e-10)
        kl = self._kl(self.phi(()), coefficients)
        self.null = Submodel((), coefficients, kl, float(kl <= _NIL))

    @property
    def _held_weights(self) -> Array:
        return np.repeat(self.held, self.family.outputs)

    def _with_held_at_mean(self) -> Predictor:
        full = self.full
        w = np.where(self._held_weights, full.w.mean(axis=0), full.w)
        if groups := full.term(GroupEffects):
            groups = replace(groups, b=np.broadcast_to(groups.b.mean(axis=0), groups.b.shape))
        return full.replacing(BasisTerm(full.basis, w), groups)

    def is_enough(self, step: Submodel) -> bool:
        if self.is_quadratic or not self.family.has_classes:
            return step.explained >= _ENOUGH and step.kl <= _MOST_LOST
        return step.explained >= _NEARLY_ALL or step.kl <= _NEGLIGIBLE * self._entropy

    @cached_property
    def _entropy(self) -> float:
        """The full model's own expected log-loss, by its divergence from even odds."""
        mean, divergence = self.target.mean, self.target.link.divergence
        even, certain = np.zeros_like(mean), np.eye(1, self.family.outputs)
        return float(self.share @ (divergence(certain, even[:1]) - divergence(mean, even)))

    def relevance(self, step: Submodel, rows: Rows) -> Array:
        """For each of a step's columns, its sd over some rows times its weights' norm."""
        weights, block = (
            step.coefficients[1:] * self.unit,
            self.candidates.take(np.array(step.chosen, np.intp)),
        )
        if isinstance(self.target.link, Softmax):
            weights = weights - weights.mean(axis=1, keepdims=True)
        return np.linalg.norm(weights, axis=1) * block.sds(rows)

    def refitted(self, step: Submodel) -> Submodel:
        """Fit another projection's step again.

        Its columns must be the first candidates here.
        """
        chosen = tuple(range(len(step.chosen)))
        return self.fitted(chosen, replace(step, chosen=chosen))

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
        phi, full_w = self.phi(step.chosen), self.full.w[:, ~self._held_weights] / self.unit
        gram, cross = (_gram(phi, other, self.curvature) for other in (phi, self.full_phi))
        slopes = np.linalg.solve(self.target.regularised(gram), cross)
        deviations = (full_w - full_w.mean(axis=0)) @ slopes.T
        every = 1 + len(deviations) // _MATCHED_DRAWS
        thinned = deviations[::every]
        table = by_column(thinned - thinned.mean(axis=0), self.family)
        spread = np.atleast_3d(linear_predictor(phi, np.zeros(len(phi)), table))
        signs, tolerance = self.signs[list(step.chosen)], _TOLERANCE * step.kl / 10 + 1e-10
        centre = self.target.matched(phi, signs, step.coefficients, tolerance, spread)
        centre[1:] += _LEAST_PULL * ~centre[1:].any(axis=1, keepdims=True) * signs
        if isinstance(self.target.link, Softmax):  # Only the classes' differences count.
            centre = centre - centre.mean(axis=1, keepdims=True)
        w = centre.ravel() + deviations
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
        term = BasisTerm(Basis((*like.basis.before(block.name), block)), w)
        return replace(like.replacing(term), aux=aux)

    def fitted(self, chosen: tuple[int, ...], near: Submodel) -> Submodel:
        """Fit the submodel on some columns, starting from one that is `near` it.

        A column that would pull the wrong way gets no weight.
        """
        start = np.zeros((1 + len(chosen), self.family.outputs))
        known = dict(zip((None, *near.chosen), near.coefficients, strict=True))
        for coefficients, column in zip(start, (None, *chosen), strict=True):
            coefficients[:] = known.get(column, 0)
        phi, tolerance = self.phi(chosen), _TOLERANCE * near.kl / self.family.outputs + 1e-10
        # Without a column that another cancels, the start may be too far off to converge.
        if self._kl(phi, start) > self.null.kl:
            start[0], start[1:] = self.null.coefficients[0], 0
        coefficients = self.target.matched(phi, self.signs[list(chosen)], start, tolerance)
        kl = self._kl(phi, coefficients)
        explained = max(1 - kl / self.null.kl, 0) if self.null.kl > _NIL else 1.0
        return Submodel(chosen, coefficients, kl, explained)

    def _kl(self, phi: Array, coefficients: Array) -> float:
        kl = self.target.divergence(phi, coefficients)
        # The noise grows to cover the misfit.
        return float(np.log1p(2 * kl) / 2) if self.is_quadratic else kl

    def phi(self, chosen: tuple[int, ...]) -> Array:
        return np.column_stack([self.fixed, self.columns[:, list(chosen)]])


def _allowed_signs(family: Family, rows: Rows) -> Array:
    """The sign that each row's weight must have as a vector, as (row, output).

    For a number it is 0, and the weight is free, since a precise curve needs vectors that
    cancel.
    """
    if not family.has_classes:
        return np.zeros((len(rows), 1))
    if family.outputs > 1:
        return np.where(rows.y[:, None] == np.arange(family.outputs), 1.0, -1.0)
    return np.where(rows.y > np.average(rows.y, weights=rows.weight), 1.0, -1.0)[:, None]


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
        by_row = np.concatenate(
            [np.broadcast_to(g.aux[name], g.eta.shape)[:, 0] for g in chunks]
        )
        information = family.information(rows.y, eta, typical | {name: by_row})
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
