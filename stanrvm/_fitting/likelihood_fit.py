"""Fitting one family on fixed columns, with any noise terms, to find its evidence.

Sweeps of expectation propagation alternate with the search for the weights' precision and
with Newton steps in the noise's weights. Those follow the evidence, in which each row's own
pull on the mean is allowed for: by residuals in sample, the noise would collapse.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from .._approximation.common_precision import best_precision, by_evidence_given_sites
from .._approximation.expectation_propagation import (
    Approximation,
    Effort,
    Sweep,
    drive,
    next_sites,
)
from .._approximation.normal import SiteLikelihood, inverse_root
from .._basis.noise_basis import MEAN, NoiseBasis
from .._families.noise_shape import NoiseShape, learn_shape
from .._families.sites import Sites
from .._model.noise_terms import NoiseTerms
from .._model.problem import Problem
from .._model.rows import Rows
from .._support.arrays import Array, weighted_quantiles

#: The log evidence has settled when two steps in a row move it by less than this. Choices turn
#: on differences of 3.
_SETTLED, _MOST_STEPS = 0.1, 25
#: No choice is made on a long table, so there the tolerance may grow with the rows.
_SETTLED_A_ROW = 5e-5
#: Steps after columns are added to a settled fit. The engine then settles the sites.
_REFINING_STEPS = 2
#: Steps between one added column and the next. Newton's method has then nearly converged.
_STEPS_A_COLUMN = 3
#: A bound on the time, which has room for two ramps on each of several features.
_MOST_COLUMNS = 10
#: No row's log dispersion moves further in one step.
_LONGEST_STEP = 1.0
#: The spacing of finite differences in the log dispersion.
_SPACING = 0.05
#: In picking a column, the rows' scores are winsorised at this quantile, so that a few outliers
#: neither call for one nor hide one.
_WINSORISED = 0.975
#: A ratio of mean squared errors. They are mostly noise, so this one can double the mean's own.
_CLEARLY_WORSE = 1.1


@dataclass(frozen=True)
class LikelihoodFit:
    """A family's fit, with its noise's weights at their mode."""

    #: Its parameters are at their modes, but the noise's weights are integrated out, and their
    #: columns have paid for being picked.
    log_evidence: float
    sites: Sites
    #: Each row's leave-one-out mean linear predictor, in the response's units.
    mean: Array
    basis: NoiseBasis | None = None
    terms: NoiseTerms | None = None
    #: The shape of a Gaussian's noise, if the residuals show one. It counts in the evidence.
    shape: NoiseShape | None = None

    @property
    def log_ratio(self) -> Array:
        """The log of each row's dispersion over a typical row's."""
        terms = self.terms
        return terms.columns @ terms.mode if terms else np.zeros(len(self.mean))


class LikelihoodAscent:
    """Fits one family's sites, common precision and noise together.

    `rows` are the problem's. `in_units` takes its linear predictor to the response's.
    """

    def __init__(
        self,
        problem: Problem,
        rows: Rows,
        in_units: Callable[[Array], Array],
        *,
        learns_shape: bool,
    ) -> None:
        self.problem, self.rows, self.in_units = problem, rows, in_units
        self.learns_shape = learns_shape
        #: The noise's columns in use, and their weights in units of their prior sds.
        self.basis: NoiseBasis | None = None
        self.v = np.empty(0)
        sites = problem.start or problem.site_rule().first()
        self.latest = Approximation(SiteLikelihood(problem, sites), 1.0)

    @property
    def objective(self) -> float:
        """The log evidence given the noise's weights, plus their log prior."""
        return self.latest.log_evidence - float(self.v @ self.v) / 2

    def refined(self, earlier: LikelihoodFit | None, *, is_alone: bool) -> LikelihoodFit:
        """Go on from an `earlier` fit with fewer columns, whose sites the problem starts from.

        Each step takes a second, so there are few; and none unless this output `is_alone`.
        """
        self._move_precision(self.latest.likelihood)
        if earlier and earlier.basis and earlier.terms:
            self.v = earlier.terms.mode / earlier.terms.prior_sd
            self._use(earlier.basis)
        self._settle(_REFINING_STEPS if is_alone else 0)
        return self._result()

    def with_constant_noise(self) -> LikelihoodFit:
        self._settle(_MOST_STEPS)
        return self._result()

    def with_noise(self, basis: NoiseBasis) -> LikelihoodFit:
        self._settle(_STEPS_A_COLUMN)
        self._use(basis)
        self._settle(_MOST_STEPS)
        return self._result()

    def with_best_noise(self, of_features: NoiseBasis) -> LikelihoodFit:
        """Fit the noise by forward selection among these columns and the fitted mean's, or else
        constant.
        """
        constant, weight = self.with_constant_noise(), self.rows.weight
        sd = np.sqrt(np.average(self.latest.cavities[1], weights=weight))
        unit = np.diff(self.in_units(np.array([0.0, 1.0])))[0]
        offered = of_features.with_mean(constant.mean, float(unit * sd), weight)
        start = copy(self)
        fit = self._forward_selected(offered, constant)
        if fit.basis and MEAN in fit.basis.source and self._loses_the_mean(fit, constant):
            return start._forward_selected(of_features, constant)
        return fit

    def _loses_the_mean(self, fit: LikelihoodFit, constant: LikelihoodFit) -> bool:
        """Whether its leave-one-out mean is clearly worse than under a constant noise.

        A noise that follows the mean can feed on itself: one large response raises its
        neighbours' means and so their noise, is left with all the weight, and raises them more.
        """
        if self.problem.family.link != "identity":
            return False
        y, count = self.in_units(self.problem.y), self.problem.count
        return bool(
            count @ (y - fit.mean) ** 2 > _CLEARLY_WORSE * count @ (y - constant.mean) ** 2
        )

    def _forward_selected(self, offered: NoiseBasis, constant: LikelihoodFit) -> LikelihoodFit:
        # A priori about one of the mean's columns is needed, and about one of all the others.
        is_mean = offered.source == MEAN
        costs = np.log(1 + np.where(is_mean, is_mean.sum(), (~is_mean).sum()))
        chosen: list[int] = []
        while len(chosen) < min(_MOST_COLUMNS, len(offered)):
            gains = self._gains(offered) - costs
            gains[chosen] = -np.inf
            if not gains.max() > 0:
                break
            chosen.append(int(gains.argmax()))
            self._use(offered.take(chosen))
            self._settle(_STEPS_A_COLUMN)
        if not chosen:
            return constant
        self._settle(_MOST_STEPS)
        varying = self._result()
        varying = replace(varying, log_evidence=varying.log_evidence - costs[chosen].sum())
        return varying if varying.log_evidence > constant.log_evidence else constant

    def _use(self, basis: NoiseBasis) -> None:
        """Give the noise these columns, of which those already in use come first."""
        self.basis, self.v = basis, np.pad(self.v, (0, len(basis) - len(self.v)))
        self.columns = self._scaled_columns(basis)

    def _scaled_columns(self, basis: NoiseBasis) -> Array:
        return basis.columns(self.rows, self._mean) * basis.prior_sd

    @property
    def _mean(self) -> Array:
        return self.in_units(self.problem.offset + self.latest.cavities[0])

    def _settle(self, most: int) -> None:
        objectives = [self.objective]
        tolerance = max(_SETTLED, _SETTLED_A_ROW * len(self.rows))

        def sweep(damping: float) -> Sweep:
            self._step(damping)
            objectives.append(self.objective)
            changes = np.abs(np.diff(objectives[-3:]))
            return Sweep(has_settled=len(changes) == 2 and changes.max() < tolerance)

        drive(sweep, Effort(most))

    def _step(self, damping: float) -> None:
        """Move the noise's weights, then the sites, then the common precision."""
        if self.basis:
            self._move_noise(self.basis)
        old, problem = self.latest, self.problem
        sites = next_sites(problem, old.sites, old.normal, damping, old.marginals)
        self._move_precision(SiteLikelihood(problem, sites))

    def _move_precision(self, likelihood: SiteLikelihood) -> None:
        log_alpha = float(np.log(self.latest.alpha))
        if self.problem.shrunk:
            scorer = by_evidence_given_sites(likelihood)
            log_alpha = best_precision(scorer, start=log_alpha).log_alpha
        self.latest = Approximation(likelihood, np.exp(log_alpha))

    def _slopes(self) -> tuple[Array, Array]:
        """Each row's score and curvature in its log dispersion, for one observation."""
        problem = self.problem
        ratio = np.ones(len(problem.y)) if problem.noise_ratio is None else problem.noise_ratio
        low, high = (
            replace(problem, noise_ratio=ratio * np.exp(step))
            .site_rule()
            .log_normalisers(self.latest.sites, *self.latest.marginals)
            for step in (-_SPACING, _SPACING)
        )
        curvature = (2 * self.latest.log_normalisers - low - high) / _SPACING**2
        return (high - low) / (2 * _SPACING), curvature

    def _information(self, curvature: Array) -> Array:
        """Each row's information about its log dispersion: midway between its curvature, which
        may be 0 by chance, and the rows' mean.
        """
        positive = np.maximum(curvature, 0)
        return (positive + np.average(positive, weights=self.problem.count)) / 2 + 1e-12

    def _centred_columns(self, information: Array) -> Array:
        """Centre the noise's columns, so that they leave the typical dispersion to its own
        update.
        """
        weights = self.problem.count * information
        return self.columns - np.average(self.columns, axis=0, weights=weights)

    def _move_noise(self, basis: NoiseBasis) -> None:
        (score, curvature), count = self._slopes(), self.problem.count
        information = self._information(curvature)
        columns = self._centred_columns(information)
        precision = (columns.T * (count * information)) @ columns + np.eye(len(self.v))
        step = np.linalg.solve(precision, columns.T @ (count * score) - self.v)
        self.v = self.v + step / max(np.abs(self.columns @ step).max() / _LONGEST_STEP, 1)
        self.columns = self._scaled_columns(basis)
        self.problem = replace(self.problem, noise_ratio=np.exp(self.columns @ self.v))

    def _covariance_root(self) -> Array:
        """A root of the posterior covariance of v, by Laplace's method."""
        curvature = self._slopes()[1]
        columns = self._centred_columns(self._information(curvature))
        values, axes = np.linalg.eigh((columns.T * (self.problem.count * curvature)) @ columns)
        return inverse_root(axes * (1 + np.maximum(values, 0)) @ axes.T)

    def _gains(self, offered: NoiseBasis) -> Array:
        """Each column's log Bayes factor, by Koenker's studentised score test."""
        (score, curvature), count = self._slopes(), self.problem.count
        score = np.minimum(score, weighted_quantiles(score, count, _WINSORISED))
        known = np.ones((len(count), 1))
        known = np.hstack([known, self.columns]) if self.basis else known
        root = np.sqrt(count)[:, None]
        axes, new = np.linalg.qr(root * known)[0], root * self._scaled_columns(offered)
        left = root[:, 0] * score
        new, left = new - axes @ (axes.T @ new), left - axes @ (axes.T @ left)
        squares = (new**2).sum(axis=0)
        statistic = (left @ new) ** 2 / (squares * (left @ left) / count.sum() + 1e-300)
        precision = squares * np.average(self._information(curvature), weights=count)
        return (statistic * precision / (1 + precision) - np.log1p(precision)) / 2

    def _residuals(self) -> Array:
        """A Gaussian's leave-one-out residuals, each over its predictive sd."""
        problem, (mean, variance) = self.problem, self.latest.cavities
        return (problem.y - problem.offset - mean) / np.sqrt(
            variance + 1 / self.latest.sites.precision
        )

    def _result(self) -> LikelihoodFit:
        shape, gain = (
            learn_shape(self._residuals(), self.problem.count)
            if self.learns_shape
            else (None, 0.0)
        )
        if (basis := self.basis) is None:
            return LikelihoodFit(
                self.objective + gain, self.latest.sites, self._mean, shape=shape
            )
        root, sd, dispersion = (
            self._covariance_root(),
            basis.prior_sd,
            self.problem.family.dispersion,
        )
        assert dispersion
        names = basis.weight_names(dispersion.name)
        terms = NoiseTerms(names, self.columns / sd, sd, self.v * sd, root * sd)
        log_evidence = self.objective + gain + float(np.log(np.diag(root)).sum())
        return LikelihoodFit(log_evidence, self.latest.sites, self._mean, basis, terms, shape)
