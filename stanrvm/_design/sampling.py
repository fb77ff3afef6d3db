"""Sampling designs: rows that were drawn from their population with unequal probabilities.

Sampling by outcome moves only the intercept. So the classes are
fitted in the sample's proportions, and predictions are shifted to the population's. Within a
class, sampling weights are scaled to sum to Kish's effective number of rows.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._support.arguments import between
from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._support.wording import listed
from .response import Classes, Response

Prevalence = float | dict[Any, float]

#: Shares that were rounded may miss a total of 1 by this much.
_ROUNDING = 0.011


@dataclass(frozen=True)
class Sampling:
    """How the training rows stand for the population."""

    #: For each stratum, the population weight of one unit of a row's fitting weight.
    expansion: Array
    #: Each class's share of the population, by code, if the user gave them.
    prevalence: Array | None
    #: Whether there were sampling weights, and their column if one was named.
    is_weighted: bool
    column: str | None


def check_prevalence(prevalence: Any) -> Prevalence | None:
    if isinstance(prevalence, Mapping | pd.Series):
        return {
            label: between(f"The prevalence of {label!r}", share, 0, 1)
            for label, share in prevalence.items()
        }
    return None if prevalence is None else between("prevalence", prevalence, 0, 1)


def shares_by_code(prevalence: Prevalence, response: Response) -> Array:
    """A dict may leave one class out, which then has the rest."""
    if not isinstance(response, Classes):
        raise RVMValueError(
            f"prevalence= is for a response of classes, and {response.name!r} is numeric. "
            "Use sampling_weights=."
        )
    classes = response.by_code
    if not isinstance(prevalence, dict):
        if len(classes) > 2:
            raise RVMValueError(
                f"{response.name!r} has {len(classes)} classes, so prevalence must be a dict "
                f"with a share for each of {listed(response.classes)}."
            )
        prevalence = {response.event: prevalence}
    if unknown := [label for label in prevalence if label not in classes]:
        raise RVMValueError(
            f"prevalence names {listed(unknown)}, but the classes of {response.name!r} are "
            f"{listed(response.classes)}."
        )
    left_out, total = [c for c in classes if c not in prevalence], sum(prevalence.values())
    if len(left_out) > 1:
        raise RVMValueError(f"prevalence needs a share for each of {listed(left_out)}.")
    if total >= 1 if left_out else abs(total - 1) > _ROUNDING:
        rest = f", which leaves nothing for {listed(left_out)}" if left_out else ", not 1"
        raise RVMValueError(f"The shares in prevalence add up to {total:.4g}{rest}.")
    shares = np.array([prevalence.get(label, 1 - total) for label in classes])
    return shares / shares.sum()


def effective_weights(weight: Array, strata: Array, repeats: Array | None = None) -> Array:
    """Sampling weights, scaled so that each stratum's sum to its effective number of rows.

    A row's weight is that of all its `repeats`, if it has any.
    """
    weight = weight / weight.max()
    squares = weight**2 if repeats is None else weight**2 / repeats
    scaled = weight * (np.bincount(strata, weight) / np.bincount(strata, squares))[strata]
    return np.where(np.abs(scaled - 1) < 1e-9, 1, scaled)


def observation_weight(weight: Array, strata: Array) -> Array:
    """For each stratum, the sampling weight that tells as much as one row."""
    total = np.bincount(strata, weight)
    return np.where(total > 0, np.bincount(strata, weight**2) / np.maximum(total, 1e-300), 1)


def expansion(weight: Array, strata: Array, shares: Array, size: float) -> Array:
    """For each stratum, the factor that gives it its share of a total weight of `size`."""
    totals = np.bincount(strata, weight, len(shares))
    present = totals > 0
    return np.where(
        present, size * shares / shares[present].sum() / np.where(present, totals, 1), 1
    )
