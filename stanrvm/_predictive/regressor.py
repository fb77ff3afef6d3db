"""Predictions of a numeric response."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._design.columns import Table
from .._families.flexible import last_event
from .._support.arguments import one_of
from .._support.arrays import Array, central_interval
from .._support.errors import warn
from .._support.wording import located
from .conditional import Conditional, average
from .decisions import refuse_for_numbers
from .extrapolation import ExtrapolationCheck
from .predictor import Predictor, Reducer
from .scores import at_most, share_beyond


@dataclass(frozen=True)
class Regressor:
    predictor: Predictor
    extrapolation: ExtrapolationCheck

    @cached_property
    def _at_mean(self) -> Predictor:
        return self.predictor.at_posterior_mean()

    def predict(self, table: Table, decision: Any) -> pd.Series:
        predictor = self.predictor
        refuse_for_numbers(decision, predictor.response)
        if predictor.family.link == "identity":  # The mean is then linear in the weights.
            predictor = self._at_mean
        means = self.extrapolation.by_row(predictor, table, Conditional.point)
        if last := last_event(predictor.family):
            self._warn_of_long_lives(table, last)
        return predictor.response.decode(means, table.frame.index)

    def _warn_of_long_lives(self, table: Table, last: float) -> None:
        shares = self._at_mean.by_row(table, lambda given: share_beyond(given, last))
        if (is_mostly := shares > 0.5).any():
            warn(
                f"Most of the mean life lies past the last event, near {last:.4g}, where the "
                f"baseline is only assumed ({located(table.frame.index, is_mostly)}). Use "
                "predict_survival() or at_time() for what the data can show."
            )

    def interval(self, table: Table, prob: float, of: str | None) -> pd.DataFrame:
        kinds = ("mean",) if self.predictor.family.has_trials else ("observation", "mean")
        of = kinds[0] if of is None else one_of("of", of, kinds)

        def summarise(given: Conditional) -> Array:
            return np.column_stack([given.point(), *interval_ends(given, prob, of)])

        ends = self.extrapolation.by_row(self.predictor, table, summarise, 3)
        return pd.DataFrame(ends, table.frame.index, ["mean", "lower", "upper"])

    def draws(self, table: Table, scale: str) -> Array:
        """Draws of the mean, the link or a new observation, as (row, draw)."""
        predictor, rng = self.predictor.with_groups_apart(), np.random.default_rng(0)
        transforms: dict[str, Reducer] = {
            "response": lambda given: given.mean,
            "link": lambda given: given.eta,
            "observation": lambda given: given.simulated(rng),
        }
        transform = transforms[one_of("scale", scale, transforms)]
        return self.extrapolation.by_row(
            predictor, table, transform, len(predictor.w), in_order=True
        )

    def quantiles(self, table: Table, probs: Array) -> pd.DataFrame:
        """The quantiles of a new observation."""
        return self._columns(table, lambda given: _quantiles(given, probs).T, probs, "prob")

    def cdf(self, table: Table, values: Array) -> pd.DataFrame:
        """The probability that a new observation is at most each value."""
        return self._columns(table, lambda given: at_most(given, values), values, "value")

    def survival(self, table: Table, times: Array) -> pd.DataFrame:
        """The probability of surviving beyond each time."""
        return self._columns(table, lambda given: 1 - at_most(given, times), times, "time")

    def _columns(self, table: Table, reduce: Reducer, labels: Array, name: str) -> pd.DataFrame:
        found = self.extrapolation.by_row(self.predictor, table, reduce, len(labels))
        return pd.DataFrame(found, table.frame.index, pd.Index(labels, name=name))


def _quantiles(given: Conditional, probs: Array) -> Array:
    """Quantiles of a new observation, as (probability, row).

    Those of whole numbers are whole.
    """
    if given.is_whole:
        return np.quantile(given.observations, probs, axis=1, method="inverted_cdf")
    return np.quantile(given.observations, probs, axis=1)


def interval_ends(given: Conditional, prob: float, of: str) -> Array:
    """The central interval of the 'mean' or of a new 'observation', as (2, row)."""
    if of == "mean" or given.family.has_trials:
        return central_interval(given.mean, prob, axis=1)
    return _quantiles(given, np.array([(1 - prob) / 2, (1 + prob) / 2]))


def observation_sd(predictor: Predictor, table: Table) -> Array:
    """The sd of a new observation, by the law of total variance."""

    def sd(given: Conditional) -> Array:
        errors = given.observations - given.mean
        return np.sqrt(given.mean.var(axis=1) + average(errors**2))

    return predictor.by_row(table, sd)
