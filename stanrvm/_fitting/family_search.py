"""Which family, and which noise, has most evidence on the columns of one basis."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._approximation.expectation_propagation import Approximation
from .._basis.noise_basis import NoiseBasis
from .._families.auxiliary import for_rows
from .._families.candidates import (
    Candidates,
    is_plain,
    mean_if_cleared,
    takes_shape,
    with_shape,
)
from .._families.family import Family
from .._families.location_scale import in_units_of
from .._families.piles import resolution
from .._model.layout import Role
from .._model.problem import Problem
from .._model.training_set import TrainingSet
from .._support.arrays import Array
from .likelihood_fit import LikelihoodAscent, LikelihoodFit
from .response_scale import ResponseScale

#: The family that the kernel was learnt under keeps its place unless another has this much more
#: log evidence, so that near ties cost no further round.
_INCUMBENCY = 1.0
#: After the kernel is learnt again, the families that were this near the best are tried again.
_CONTENDING = 10.0
#: A mean is clearly worse if its squared error is larger by this share, and by so many standard
#: errors of the difference.
_WORSE_SHARE, _WORSE_ERRORS = 0.04, 2.5


@dataclass(frozen=True)
class Likelihood:
    """A family, and what was found of its noise."""

    family: Family
    scale: ResponseScale
    #: The rows as the engines take them: in the working family's standardised units, and with
    #: any noise terms at their mode as an offset.
    data: TrainingSet
    fit: LikelihoodFit | None = None

    @classmethod
    def of(cls, family: Family, data: TrainingSet, *, centred: bool = True) -> "Likelihood":
        """Standardise the rows for a family. `data` is in the response's units."""
        scale = ResponseScale.of(data.rows, family, centred=centred)
        rows = scale.standardised_rows(data.rows, family)
        working = replace(data, rows=rows, family=in_units_of(family.working, scale.unit))
        return cls(family, scale, working)

    def with_fit(self, fit: LikelihoodFit) -> "Likelihood":
        rows = replace(self.data.rows, noise_offset=fit.log_ratio)
        return replace(self, data=replace(self.data, rows=rows), fit=fit)

    def response_mean(self, fit: LikelihoodFit) -> Array:
        """Each row's leave-one-out mean response, given that it clears any point masses."""
        family = with_shape(self.family, fit.shape) if fit.shape else self.family
        aux = {**fit.sites.aux}
        if scale := family.scale:
            aux = {
                name: v * (self.scale.unit if name == scale.name else 1)
                for name, v in aux.items()
            }
        ratio = np.exp(fit.log_ratio) if fit.terms else None
        by_row = for_rows(family.auxiliary, family.known | aux, ratio)
        with np.errstate(over="ignore"):
            return mean_if_cleared(family, fit.mean, by_row)

    def with_noise(self, problem: Problem) -> Problem:
        """Give a problem of these rows the noise that was found."""
        if (fit := self.fit) is None or not (fit.terms or problem.noise_ratio is not None):
            return problem
        ratio = np.exp(fit.log_ratio) if fit.terms else None
        return replace(problem, noise_ratio=ratio, noise=fit.terms, start=fit.sites)

    def ascent(self, columns: Array, *, learns_shape: bool = False) -> LikelihoodAscent:
        """Start a fit with these shrunk columns."""
        problem = self.data.fixed_problem().with_columns(columns)
        learns_shape &= takes_shape(self.family)
        return LikelihoodAscent(
            problem, self.data.rows, self.scale.in_units, learns_shape=learns_shape
        )

    def ascent_from(self, before: Approximation, phi: Array) -> LikelihoodAscent:
        """Start a fit with more columns, whose precision alone is open, from one
        without them."""
        old, rows = before.problem, self.data.rows
        problem = replace(
            old,
            phi=phi,
            fixed_mean=np.pad(old.fixed_mean, (0, old.shrunk)),
            fixed_sd=old.prior(before.alpha)[0] ** -0.5,
            start=before.sites,
        )
        learns_shape = bool(self.fit and self.fit.shape)
        return LikelihoodAscent(problem, rows, self.scale.in_units, learns_shape=learns_shape)

    def refitted(self, chosen: LikelihoodFit, columns: Array) -> "Likelihood":
        """Fit these rows, with the noise terms that were `chosen` on others."""
        ascent = self.ascent(columns)
        fit = ascent.with_noise(chosen.basis) if chosen.basis else ascent.with_constant_noise()
        return self.with_fit(replace(fit, shape=chosen.shape))


class FamilySearch:
    """Scores families by their evidence on one basis.

    `data` is in the response's units, and `columns` are the shrunk ones of its basis.

    The noise has the terms of its formula, if there is one. Otherwise it is constant, unless
    the search `learns_noise`.
    """

    def __init__(
        self,
        data: TrainingSet,
        columns: Array,
        *,
        learns_noise: bool,
        learns_shape: bool = False,
    ) -> None:
        self.data, self.columns, self.learns_noise = data, columns, learns_noise
        self.learns_shape, y = learns_shape, data.rows.y
        #: The step of the grid that a plain number is rounded to, or 0.
        self.step = resolution(y) if y.ndim == 1 and not data.family.has_classes else 0.0
        self.fits: dict[Family, LikelihoodFit] = {}
        self.scores: dict[Family, float] = {}
        #: Of each row's leave-one-out mean, in the response's units.
        self.squared_errors: dict[Family, Array] = {}

    def best(self, candidates: Candidates, incumbent: Family) -> Family:
        """Find the family with most evidence, by trying each start, and then climbing from the
        best of those with neighbours.
        """

        def score(family: Family) -> float:
            if family not in self.scores:
                self.scores[family] = self._log_evidence(family) - candidates.costs[family]
                if self._loses_the_mean(family):
                    self.scores[family] = -np.inf
            return self.scores[family] + (_INCUMBENCY if family == incumbent else 0)

        tried = list(dict.fromkeys([incumbent, *candidates.starts]))
        if on_ladder := [family for family in tried if family in candidates.neighbours]:
            at = max(on_ladder, key=score)
            while (higher := max([at, *candidates.neighbours[at]], key=score)) != at:
                at = higher
            tried.append(at)
        return max(tried, key=score)

    def _loses_the_mean(self, family: Family) -> bool:
        """Whether its leave-one-out mean is clearly worse than a Gaussian's that has been
        tried.

        The evidence judges a density, in which the small responses may count most, whereas a
        prediction is a mean.
        """
        errors = self.squared_errors
        plain = next(filter(is_plain, errors), None)
        if plain is None:
            return False
        share, excess = self.data.share, errors[family] - errors[plain]
        mean = share @ excess
        error = np.sqrt(share**2 @ (excess - mean) ** 2)
        return bool(mean > max(_WORSE_SHARE * share @ errors[plain], _WORSE_ERRORS * error))

    def contenders(self) -> tuple[Family, ...]:
        least = max(self.scores.values()) - _CONTENDING
        return tuple(family for family, score in self.scores.items() if score >= least)

    def fitted(self, family: Family) -> Likelihood:
        """Fit a family on the rows as they are, with the noise terms that were picked for
        it.
        """
        if family not in self.fits:
            self._log_evidence(family)
        fit, likelihood = self.fits[family], Likelihood.of(family, self.data)
        if self._is_dequantised(family):
            return likelihood.refitted(fit, self.columns)
        return likelihood.with_fit(fit)

    def _is_dequantised(self, family: Family) -> bool:
        return self.step > 0 and not family.is_discrete

    def _log_evidence(self, family: Family) -> float:
        """The log evidence of the response in its own units.

        A density of rounded numbers cannot be set against a probability, and it has no limit
        where they tie. So they are spread evenly over the step about each, which bounds their
        probability from below (Theis, van den Oord and Bethge, 2016).
        """
        rows, log_step = self.data.rows, 0.0
        if self._is_dequantised(family):
            spread = self.step * np.random.default_rng(0).uniform(-0.5, 0.5, len(rows))
            y = rows.y + spread / np.sqrt(np.maximum(rows.weight, 1))
            rows = replace(rows, y=np.where(family.is_in_support(y), y, rows.y))
            log_step = np.log(self.step)
        likelihood = Likelihood.of(family, replace(self.data, rows=rows))
        fit = self.fits[family] = self._fit(likelihood)
        if rows.y.ndim == 1:
            self.squared_errors[family] = (rows.y - likelihood.response_mean(fit)) ** 2
        log_slopes = family.log_jacobian(rows.y) - np.log(likelihood.scale.unit) + log_step
        total = fit.log_evidence + float(rows.weight @ log_slopes)
        return total if np.isfinite(total) else -np.inf

    def _fit(self, likelihood: Likelihood) -> LikelihoodFit:
        ascent = likelihood.ascent(self.columns, learns_shape=self.learns_shape)
        layout = self.data.layout
        if Role.NOISE in layout.role and likelihood.family.dispersion:
            return ascent.with_noise(NoiseBasis.asked(self.data.rows, layout))
        if self.learns_noise and likelihood.family.dispersion:
            return ascent.with_best_noise(self._offered)
        return ascent.with_constant_noise()

    @cached_property
    def _offered(self) -> NoiseBasis:
        return NoiseBasis.of_features(self.data.rows, self.data.layout)
