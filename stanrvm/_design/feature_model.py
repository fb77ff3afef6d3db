"""One model of the features, which says what a row's other columns imply for those it lacks.

It is a Gaussian copula whose correlations have a few factors. It fills a missing value or a new
level, in training and in prediction alike, and gives the imputations that widen a prediction.
It never sees the response. A constant fill would leave a confounder's effect to the treatment
(Groenwold and others, 2012), and the mean given the other columns does not.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from .._model.layout import FeatureLayout
from .._model.rows import Inputs
from .._support.arrays import Array, are_whole, interpolated_quantiles, row_chunks
from .._support.disclosure import off_single_rows
from .factors import MOST_FACTORS, Factors

#: Imputations of a row. Each costs one more prediction, and they are stratified.
IMPUTATIONS = 16
#: A column's quantiles are kept at this many normal scores, evenly spaced up to this size.
KNOTS, WIDEST_SCORE = 25, 3.0
#: It learns from as many rows as take this many multiplications a step, but no fewer than this.
_WORK, _FEWEST_ROWS = 5_000_000, 2_000
#: Tied quantiles are a step of this width, as a share of the range, which rounding cannot
#: cross.
_NARROWEST = 1e-6
#: No level's share is less, so that a category's can always be scaled to add up to 1.
LEAST_SHARE = 1e-12


@dataclass(frozen=True)
class FeatureModel:
    """Its arrays have a feature column as their last axis.

    A value's *place* runs from 0 to 1 along its column's knots, and its *score* is the place
    standardised. A column of two values, such as a level's, *is a share*: its knots are evenly
    spaced, so its expected place is the probability of the greater.
    """

    #: (knot, column). No knot is one row's own value.
    knots: Array
    is_share: Array
    #: The mean and the sd of the places.
    centre: Array
    unit: Array
    factors: Factors
    #: What a score's sd is multiplied by, since the factors were learnt from few rows.
    widening: float
    #: (imputation, column): its stratum. Columns that go together have like strata.
    strata: Array
    #: Each column's term; and if that is a category, whose shares add up to 1, the term again.
    term: Array
    category: Array
    #: (variable, column): the columns whose product it is. One past the last stands for 1.
    sources: Array
    #: Whether a column is filled. A pooled category's is not: a new level has the prior's mean.
    is_filled: Array
    #: For each term, the column that was added to flag its missing values; -1 if none was.
    flag: Array

    @classmethod
    def learn(
        cls,
        inputs: Inputs,
        weight: Array,
        layout: FeatureLayout,
        sources: Array,
        flag: Array,
    ) -> "FeatureModel":
        """Learn from training rows, in which what is unknown has a constant stand-in."""
        width = len(layout.names)
        first, count = _distinct(inputs, weight)
        rows = max(len(first), count.sum() if are_whole(count) else 0)
        most = max(_WORK // (width * min(width, MOST_FACTORS)), _FEWEST_ROWS)
        knots, is_share = np.empty((KNOTS, width)), np.empty(width, bool)
        for j, term in enumerate(layout.term):
            known = np.flatnonzero(~inputs.unknown[first, term])
            known = known[:: 1 + len(known) // most]
            values = np.arange(2.0) if layout.indicator[j] else inputs.x[first[known], j]
            is_share[j] = len(np.unique(values)) <= 2
            knots[:, j] = _knots(values, count[known], is_share=is_share[j])
        step = 1 + len(first) // most
        sample, count = inputs.take(first[::step]), count[::step]
        is_seen, places = ~sample.unknown[:, layout.term], _places(knots, sample.x)
        total = count @ is_seen + 1e-300
        centre = count @ (is_seen * places) / total
        unit = np.sqrt(count @ (is_seen * (places - centre) ** 2) / total)
        # A flag is constant wherever its own column is known, and so can tell nothing of it.
        is_plain = (sources[0] == np.arange(width)) & ~layout.pooled
        is_linked = is_plain & (unit > _NARROWEST) & ~np.isin(np.arange(width), flag)
        unit = np.where(unit > _NARROWEST, unit, 1.0)
        factors = Factors(np.zeros((width, 1)), np.ones(width), np.zeros(width))
        if is_linked.any():
            scores = ((places - centre) / unit)[:, is_linked]
            found = Factors.learn(
                scores, is_seen[:, is_linked], count / count.sum(), rows / step
            )
            factors = replace(factors, loadings=np.zeros((width, found.loadings.shape[1])))
            for name, values in vars(found).items():
                getattr(factors, name)[is_linked] = values
        size = factors.loadings.shape[1]
        is_level = np.bincount(layout.term, ~layout.indicator)[layout.term] == 0
        is_level &= np.bincount(layout.term)[layout.term] > 1
        strata = factors.drawn(IMPUTATIONS).argsort(axis=0).argsort(axis=0)
        leader = np.where(is_level, np.searchsorted(layout.term, layout.term), np.arange(width))
        return cls(
            knots,
            is_share,
            centre,
            unit,
            factors,
            float(np.sqrt((rows + size) / max(rows - size, 1))),
            strata[:, leader],
            layout.term,
            np.where(is_level & is_plain, layout.term, -1),
            sources,
            ~layout.pooled,
            flag,
        )

    def is_open(self, inputs: Inputs) -> Array:
        """Which cells this model has to fill."""
        return inputs.unknown[:, self.term] & self.is_filled

    def filled(self, inputs: Inputs, original: Inputs | None = None) -> Inputs:
        """Put each unknown value at its mean given the rest of its row.

        If these are `original` rows with a column changed, they keep the fills that those had.
        """
        x, is_open = inputs.x.copy(), self.is_open(inputs)
        is_kept = is_open & self.is_open(original) if original else np.zeros_like(is_open)
        at = np.flatnonzero((is_open & ~is_kept).any(axis=1))
        for rows in row_chunks(len(at), IMPUTATIONS * x.shape[1]):
            means = self._drawn(x[at[rows]], is_open[at[rows]]).mean(axis=1)
            x[at[rows]] = np.where(is_open[at[rows]], means, x[at[rows]])
        x = np.where(is_kept, original.x, x) if original else x
        at = np.flatnonzero(is_open.any(axis=1))
        x[at] = np.where(is_open[at], self._products(x[at]), x[at])
        return replace(inputs, x=x)

    def imputed(self, inputs: Inputs) -> Array:
        """Imputations about the fills of some rows, as (row, imputation, column)."""
        x, is_open = inputs.x[:, None], self.is_open(inputs)
        drawn = self._drawn(inputs.x, is_open)
        imputed = self._products(x + drawn - drawn.mean(axis=1, keepdims=True))
        return np.where(is_open[:, None], imputed, x)

    @cached_property
    def steps(self) -> Array:
        """The normal deviate of each imputation and column: its stratum's mean, scaled."""
        densities = np.exp(-(special.ndtri(np.linspace(0, 1, IMPUTATIONS + 1)) ** 2) / 2)
        means = -np.diff(densities)
        return self.widening * (means / means.std())[self.strata]

    def _drawn(self, x: Array, is_open: Array) -> Array:
        """Imputations of every column that any of the rows lacks; 0 in the others."""
        scores = (_places(self.knots, x) - self.centre) / self.unit
        at = np.flatnonzero(is_open.any(axis=0))
        mean, variance = (
            values[:, None, at] for values in self.factors.given(scores, ~is_open)
        )
        places = 0.5 + (mean + np.sqrt(variance) * self.steps[:, at]) / (2 * WIDEST_SCORE)
        shares = np.clip(self.centre[at] + self.unit[at] * mean, LEAST_SHARE, 1)
        starts = np.zeros_like(shares)
        for category in set(self.category[at].tolist()) - {-1}:
            levels = shares[..., self.category[at] == category]
            levels /= levels.sum(axis=2, keepdims=True)
            shares[..., self.category[at] == category] = levels
            starts[..., self.category[at] == category] = levels.cumsum(axis=2) - levels
        # A level has as much of an imputation as its part of the unit interval has of the
        # stratum.
        low, high = (
            IMPUTATIONS * end - self.strata[:, at] for end in (starts, starts + shares)
        )
        overlaps = np.clip(high, 0, 1) - np.clip(low, 0, 1)
        places = np.where(self.is_share[at], overlaps, places)
        drawn, grid = np.zeros((len(x), IMPUTATIONS, x.shape[1])), np.linspace(0, 1, KNOTS)
        for k, j in enumerate(at):
            drawn[..., j] = np.interp(places[..., k], grid, self.knots[:, j])
        return drawn

    def _products(self, x: Array) -> Array:
        padded = np.concatenate([x, np.ones((*x.shape[:-1], 1))], axis=-1)
        return padded[..., self.sources].prod(axis=-2)


def ramps(knots: Array) -> tuple[Array, Array]:
    """The middle and the width of each step from one knot to the next."""
    least = _NARROWEST * (knots[-1] - knots[0]) + 1e-100
    return (knots[1:] + knots[:-1]) / 2, np.maximum(np.diff(knots, axis=0), least)


def _places(knots: Array, x: Array) -> Array:
    """A value on tied knots is placed midway among them."""
    total = np.zeros(x.shape)
    for middle, width in zip(*ramps(knots), strict=True):
        total += np.clip((x - middle) / width + 0.5, 0, 1)
    return total / (KNOTS - 1)


def _knots(values: Array, weight: Array, *, is_share: bool) -> Array:
    if is_share:
        return (
            np.linspace(values.min(), values.max(), KNOTS) if len(values) else np.zeros(KNOTS)
        )
    levels = special.ndtr(np.linspace(-WIDEST_SCORE, WIDEST_SCORE, KNOTS))
    return np.sort(off_single_rows(interpolated_quantiles(values, weight, levels), values))


def _distinct(inputs: Inputs, weight: Array) -> tuple[Array, Array]:
    """A position for each distinct row, in an order that their values fix; and its weight."""
    # From its least value, or a constant column would swamp the others in the keys.
    x, rng = inputs.x - inputs.x.min(axis=0), np.random.default_rng(0)
    multipliers = rng.random(x.shape[1]) / (np.ptp(x, axis=0) + 1e-100)
    keys = np.einsum("ij,j->i", x, multipliers)
    keys += np.einsum("ij,j->i", inputs.unknown, rng.random(inputs.unknown.shape[1]))
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return first, np.bincount(which, weight)
