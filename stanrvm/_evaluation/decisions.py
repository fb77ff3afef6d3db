"""Rules that turn probabilities into classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._arrays import Array
from .._errors import RVMValueError
from .._prediction import Scores
from .._wording import listed, quoted

_NAMES = ("most_probable", "balanced", "posterior_mean")


@dataclass(frozen=True)
class Rule:
    """Predict the event where its probability reaches `threshold`."""

    name: str
    threshold: float
    #: The paper's classifier (2.5): the sign of the logit at the weights' mean.
    on_link: bool = False

    def decide(self, scores: Scores) -> Array:
        """1 for the event and 0 for the other class."""
        if self.on_link:
            return (scores.link >= 0).astype(float)
        return (scores.probability >= self.threshold).astype(float)


def rule_for(decision: Any, labels: tuple[Any, Any], prevalence: float) -> Rule:
    """The rule that `decision` asks for. `labels` are the other class and the event."""
    if isinstance(decision, str) and decision in _NAMES:
        cut = prevalence if decision == "balanced" else 0.5
        return Rule(decision, cut, on_link=decision == "posterior_mean")
    if isinstance(decision, Real) and not isinstance(decision, bool):
        return Rule("threshold", threshold(decision))
    if isinstance(decision, pd.DataFrame | Mapping):
        costs = cost_matrix(decision, labels)
        false_alarm, miss = costs[0, 1] - costs[0, 0], costs[1, 0] - costs[1, 1]
        return Rule("costs", false_alarm / (false_alarm + miss))
    raise RVMValueError(
        f"decision must be {listed(_NAMES)}, a threshold from 0 to 1, or a DataFrame of "
        f"costs with true classes as its index and decisions as its columns, not "
        f"{decision!r}."
    )


def threshold(value: Any) -> float:
    """`value`, if it is a number from 0 to 1."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise RVMValueError(f"A threshold must be from 0 to 1, not {quoted(value)}.")
    return float(value)


def cost_matrix(table: Any, labels: tuple[Any, Any]) -> Array:
    """costs[true, decided] in the order of `labels`, from a frame or nested dicts."""
    layout = (
        "A table of costs needs a finite number for each true class (index, or outer "
        f"key) and each decision (column, or inner key) among {listed(labels)}."
    )
    try:
        if isinstance(table, pd.DataFrame):
            table = table.to_dict("index")
        costs = np.array([[table[true][said] for said in labels] for true in labels], float)
    except (LookupError, TypeError, ValueError):
        raise RVMValueError(layout) from None
    if not np.isfinite(costs).all() or len(table) != len(labels):
        raise RVMValueError(layout)
    regret = costs - np.diag(costs)[:, None]
    if (regret < 0).any() or not regret.any():
        raise RVMValueError(
            "In a table of costs, no wrong decision may cost less than the right one, "
            "and at least one must cost more. Write a gain as a negative cost."
        )
    return costs
