"""Predictions of a numeric response."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._design.columns import Table
from .._support.arguments import one_of
from .._support.arrays import Array, central_interval
from .decisions import refuse_for_numbers
from .extrapolation import ExtrapolationCheck
from .predictor import Predictor, Reducer, average
from .scores import survival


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
        means = self.extrapolation.by_row(
            predictor, table, lambda eta: average(predictor.mean(eta))
        )
        return predictor.response.decode(means, table.frame.index)

    def interval(self, table: Table, prob: float, of: str | None) -> pd.DataFrame:
        kinds = ("mean",) if self.predictor.family.has_trials else ("observation", "mean")
        of = kinds[0] if of is None else one_of("of", of, kinds)

        def summarise(eta: Array) -> Array:
            ends = interval_ends(self.predictor, eta, prob, of)
            return np.column_stack([average(self.predictor.mean(eta)), *ends])

        ends = self.extrapolation.by_row(self.predictor, table, summarise, 3)
        return pd.DataFrame(ends, table.frame.index, ["mean", "lower", "upper"])

    def draws(self, table: Table, scale: str) -> Array:
        """(row, draw)."""
        predictor = replace(self.predictor, keeps_groups_apart=True)
        rng = np.random.default_rng(0)
        transforms: dict[str, Reducer] = {
            "response": predictor.mean,
            "link": np.asarray,
            "observation": lambda eta: predictor.family.simulate(eta, predictor.aux, rng),
        }
        transform = transforms[one_of("scale", scale, transforms)]
        return self.extrapolation.by_row(
            predictor, table, transform, len(predictor.w), in_order=True
        )

    def survival(self, table: Table, times: Array) -> pd.DataFrame:
        """The probability of surviving beyond each time."""
        probabilities = self.extrapolation.by_row(
            self.predictor, table, lambda eta: survival(self.predictor, eta, times), len(times)
        )
        return pd.DataFrame(probabilities, table.frame.index, pd.Index(times, name="time"))


def interval_ends(predictor: Predictor, eta: Array, prob: float, of: str) -> Array:
    """(2, row): the central interval of the 'mean', or of a new 'observation'."""
    if of == "mean" or predictor.family.has_trials:
        return central_interval(predictor.mean(eta), prob, axis=1)
    whole = predictor.family.is_discrete
    return central_interval(predictor.observations(eta), prob, axis=1, whole=whole)


def observation_sd(predictor: Predictor, table: Table) -> Array:
    """Of a new observation, by the law of total variance."""

    def sd(eta: Array) -> Array:
        mean = predictor.mean(eta)
        errors = predictor.observations(eta) - mean
        return np.sqrt(mean.var(axis=1) + average(errors**2))

    return predictor.by_row(table, sd)
