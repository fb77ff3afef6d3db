"""Lifetimes with proportional hazards and a smooth baseline (Royston and Parmar, 2002).

    log H(t) = eta + baseline(t)

H is the cumulative hazard. The baseline's slope in log t is a Weibull's shape. Here that slope
is a positive parameter at each of some knots, linear between them and constant outside. So H
always rises, and past the last event the baseline goes on as a Weibull's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from .._support.arrays import Array, weighted_quantiles
from .._support.disclosure import off_single_rows
from .._support.kaplan_meier import kaplan_meier
from .auxiliary import Aux, Auxiliary
from .estimation import Estimator
from .family import Family
from .lifetime import RightCensored
from .links import bounded_exp

#: The knots grow as the cube root of the events, as a histogram's bins do: 8 for 60 events.
_KNOTS_A_ROOT, _MOST_KNOTS = 2.0, 14
#: Each slope is a gamma of this shape a priori, which puts 90% within a factor of 4 of the
#: mean.
_PRIOR_SHAPE = 2.0
#: A mean life has no closed form. Its log is worked out at these values of eta, and is linear
#: between and beyond them, to within 0.1%.
_MEAN_GRID = np.arange(-12, 12.1, 0.125)
#: The values of the baseline over which it is summed. They reach past every error that counts.
_BASELINES = np.arange(-30, 18, 0.125)


@dataclass(frozen=True)
class Flexible(RightCensored):
    """A coefficient is a log hazard ratio, as in Cox's model."""

    #: Log times.
    knots: tuple[float, ...] = (-1.0, 0.0, 1.0)
    #: The mean over the events of each slope's part in the baseline. With that taken off, the
    #: slopes are least tied to the intercept.
    centre: tuple[float, ...] = (0.4, 0.5, 0.1)
    #: The slopes' prior mean.
    typical_slope: float = 1.0
    name = "flexible"
    title = "proportional hazards with a flexible baseline, on the log hazard"
    link = "log hazard"
    risk_sign = 1

    @classmethod
    def for_rows(cls, y: Array, weight: Array) -> "Flexible":
        """The family with knots at quantiles of these rows' events."""
        has_ended = y[:, 1] > 0
        if not has_ended.any():  # A fold may have none.
            has_ended = ~has_ended
        logs, share = np.log(y[has_ended, 0]), weight[has_ended] / weight[has_ended].sum()
        size = np.clip(round(_KNOTS_A_ROOT * len(logs) ** (1 / 3)), 2, _MOST_KNOTS)
        knots = weighted_quantiles(logs, share, np.linspace(0, 1, size))
        knots = np.unique(off_single_rows(knots, logs))
        knots = knots if len(knots) > 1 else knots + np.array([-0.5, 0.5])
        # The slope of the log cumulative hazard in log time, with each step taken at its
        # middle.
        sides = (np.nextafter(y[has_ended, 0], 0), y[has_ended, 0])
        lasting = np.mean(
            [kaplan_meier(y[:, 0], has_ended, weight, at) for at in sides], axis=0
        )
        (spread, joint), _ = np.cov(logs, np.log(-np.log(lasting)), aweights=share, bias=True)
        slope = joint / spread if spread > 1e-12 else 1.0
        uncentred = cls(tuple(knots.tolist()), (0.0,) * len(knots))
        return cls(
            uncentred.knots, tuple((share @ uncentred.parts(logs)[0]).tolist()), float(slope)
        )

    @property
    def auxiliary(self) -> tuple[Auxiliary, ...]:
        mean = self.typical_slope
        return tuple(
            Auxiliary(f"baseline_slope[{k + 1}]", _PRIOR_SHAPE, _PRIOR_SHAPE / mean, mean)
            for k in range(len(self.knots))
        )

    @cached_property
    def _widths(self) -> Array:
        return np.diff(self.knots)

    def parts(self, log_time: Array) -> tuple[Array, Array]:
        """Each slope's part in the baseline, and in the baseline's own slope, along a new
        last axis."""
        knots, at = np.array(self.knots), np.asarray(log_time)[..., None]
        passed = np.clip((at - knots[:-1]) / self._widths, 0, 1)
        integral, hat = np.zeros((2, *at.shape[:-1], len(knots)))
        integral[..., :-1] += self._widths * (passed - passed**2 / 2)
        integral[..., 1:] += self._widths * passed**2 / 2
        integral[..., :1] += np.minimum(at - knots[0], 0)
        integral[..., -1:] += np.maximum(at - knots[-1], 0)
        hat[..., 0] = 1
        hat[..., :-1] -= passed
        hat[..., 1:] += passed
        return integral - self.centre, hat

    def slopes(self, aux: Aux) -> Array:
        """The parameters, along a last axis."""
        return np.stack([aux[parameter.name] for parameter in self.auxiliary], axis=-1)

    def baseline(self, time: Array, aux: Aux) -> Array:
        return _dot(self.parts(np.log(np.maximum(time, 1e-300)))[0], self.slopes(aux))

    def _log_time(self, baseline: Array, slopes: Array) -> Array:
        """The baseline's inverse. Between two knots it solves a quadratic."""
        at_knots = slopes @ self.parts(np.array(self.knots))[0].T
        total = self.knots[0] + np.minimum(baseline - at_knots[..., 0], 0) / slopes[..., 0]
        total += np.maximum(baseline - at_knots[..., -1], 0) / slopes[..., -1]
        for k, width in enumerate(self._widths):
            rise = np.clip(baseline, at_knots[..., k], at_knots[..., k + 1]) - at_knots[..., k]
            first, bend = slopes[..., k], (slopes[..., k + 1] - slopes[..., k]) / width
            total += 2 * rise / (first + np.sqrt(np.maximum(first**2 + 2 * bend * rise, 0)))
        return total

    def log_likelihood(self, y: Array, eta: Array, aux: Aux) -> Array:
        log_time, slopes = np.log(y[..., 0]), self.slopes(aux)
        baseline, slope = (_dot(part, slopes) for part in self.parts(log_time))
        return y[..., 1] * (eta + baseline + np.log(slope) - log_time) - bounded_exp(
            eta + baseline
        )

    def log_means(self, aux: Aux) -> Array:
        """The log of the mean life, as (point of `_MEAN_GRID`, draw)."""
        return _log_means(self, self.slopes(aux).astype(float).tobytes())

    def mean(self, eta: Array, aux: Aux) -> Array:
        table, place = (
            self.log_means(aux),
            (eta - _MEAN_GRID[0]) / (_MEAN_GRID[1] - _MEAN_GRID[0]),
        )
        below = np.clip(place, 0, len(_MEAN_GRID) - 2).astype(np.intp)
        draw = np.arange(table.shape[1]) if table.shape[1] > 1 else 0
        low, high = table[below, draw], table[below + 1, draw]
        return bounded_exp(low + (place - below) * (high - low))

    def cdf(self, y: Array, eta: Array, aux: Aux) -> Array:
        return -np.expm1(-bounded_exp(eta + self.baseline(y[..., 0], aux))) * (y[..., 0] > 0)

    def quantile_function(self, levels: Array, aux: Aux) -> Callable[[Array], Array]:
        errors, slopes = np.log(-np.log1p(-levels)), self.slopes(aux)
        return lambda eta: bounded_exp(self._log_time(errors - eta, slopes))

    def simulate(self, eta: Array, aux: Aux, rng: np.random.Generator) -> Array:
        return bounded_exp(self._log_time(-rng.gumbel(size=eta.shape) - eta, self.slopes(aux)))

    def derivatives(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]:
        hazard = bounded_exp(eta + self.baseline(y[:, :1], aux))
        return y[:, 1:] - hazard, hazard[..., None]

    def largest_curvature(self, y: Array, aux: Aux) -> float:
        return 1.0

    def intercept(self, y: Array, offset: Array, count: Array) -> Array:
        """The best constant at the slopes' prior mean.

        A fold with no event is given half of one.
        """
        baseline = self.parts(np.log(y[:, 0]))[0].sum(axis=1) * self.typical_slope
        events = max(count @ y[:, 1], 0.5)
        return -np.atleast_1d(special.logsumexp(baseline + offset, b=count / events))

    def estimator(self, used_dof: float = 0.0, ratio: Array | None = None) -> Estimator:
        return _SlopeEstimator(self)

    def stan_response(self, y: Array, count: Array) -> Array:
        return np.column_stack([y[:, 1], *self.parts(np.log(y[:, 0]))])

    def information(self, y: Array, eta: Array, aux: Aux) -> Array:
        """A row's probability of ending before it is censored, by the share of all that did."""
        return np.full(len(eta), max(y[:, 1].mean(), 1 / len(y)))


def _dot(parts: Array, slopes: Array) -> Array:
    return np.einsum("...k,...k->...", parts, slopes)


@lru_cache(4)
def _log_means(family: Flexible, slopes: bytes) -> Array:
    """The trapezium rule over the baseline. Each chunk of rows asks for the same table."""
    draws = np.frombuffer(slopes).reshape(-1, len(family.knots))
    times = bounded_exp(family._log_time(_BASELINES[:, None], draws))
    errors = _MEAN_GRID[:, None] + _BASELINES
    return np.log(special.softmax(errors - np.exp(errors), axis=1) @ times + 1e-300)


class _SlopeEstimator(Estimator):
    """The log likelihood is concave in the slopes, and its derivatives have a closed form."""

    family: Flexible

    def slopes(self, y: Array, eta: Array, weight: Array, aux: Aux) -> tuple[Array, Array]:
        slopes, (integral, hat) = self.family.slopes(aux), self.family.parts(np.log(y[:, 0]))
        events, hat = weight.sum(axis=1) * y[:, 1], hat / (hat @ slopes)[:, None]
        hazard = (weight * bounded_exp(eta + (integral @ slopes)[:, None])).sum(axis=1)
        gradient = slopes * ((events - hazard) @ integral + events @ hat)
        curvature = (integral.T * hazard) @ integral + (hat.T * events) @ hat
        # In the logs the gradient adds to the curvature.
        return gradient, curvature * np.outer(slopes, slopes) + np.diag(
            np.maximum(-gradient, 0)
        )


def last_event(family: Family) -> float | None:
    """For a flexible baseline, the time past which it goes on as a Weibull's."""
    return float(np.exp(family.knots[-1])) if isinstance(family, Flexible) else None


def mean_table(family: Family, aux: Aux) -> tuple[Array, Array] | None:
    """For a flexible baseline: an even grid of eta, and the log mean life there for
    each draw."""
    return (_MEAN_GRID, family.log_means(aux)) if isinstance(family, Flexible) else None
