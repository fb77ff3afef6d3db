"""Rules that turn probabilities into classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._design.response import Classes, Response
from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._support.wording import listed, quoted

_NAMES = ("most_probable", "balanced", "posterior_mean")


@dataclass(frozen=True)
class Rule:
    """Predict the class with the least expected cost, costs[true, decided].

    With two classes, that is the event wherever its probability reaches `threshold`.
    """

    name: str
    costs: Array

    @property
    def on_link(self) -> bool:
        """The paper's classifier (2.5): by the linear predictor at the weights' mean."""
        return self.name == "posterior_mean"

    @property
    def threshold(self) -> float:
        if len(self.costs) > 2:
            return np.nan
        (right, false_alarm), (miss, found) = self.costs
        return float((false_alarm - right) / (false_alarm - right + (miss - found)))

    def decide(self, means: Array) -> Array:
        """Class codes, from the mean linear predictors if `on_link`, else probabilities."""
        if means.ndim == 1:
            return (means >= (0 if self.on_link else self.threshold)).astype(float)
        return (-means if self.on_link else means @ self.costs).argmin(axis=1).astype(float)


def only_for_classes(purpose: str, response: Response) -> RVMValueError:
    return RVMValueError(
        f"{purpose} is for classes, and this fit has family={response.family.name!r}. "
        "Use predict(), predict_interval() or evaluate()."
    )


def refuse_for_numbers(decision: Any, response: Response) -> None:
    """A numeric response takes only the default decision, which it ignores."""
    if not (isinstance(decision, str) and decision == _NAMES[0]):
        raise only_for_classes("decision=", response)


def rule_for(decision: Any, response: Classes) -> Rule:
    """The rule that `decision` asks for."""
    labels, totals = response.by_code, response.totals
    errors = 1 - np.eye(len(labels))
    if isinstance(decision, str) and decision in _NAMES:
        if Rule(decision, errors).on_link and response.family.is_ordered:
            raise RVMValueError(
                f"decision={decision!r} is the paper's rule for classes, and not for grades."
            )
        return Rule(decision, errors / totals[:, None] if decision == "balanced" else errors)
    if isinstance(decision, Real) and not isinstance(decision, bool):
        if len(labels) > 2:
            raise RVMValueError(
                f"A threshold cannot choose among {len(labels)} classes. Use "
                "decision='balanced', or a table of costs."
            )
        cut = threshold(decision)
        return Rule("threshold", np.array([[0, cut], [1 - cut, 0]]))
    if isinstance(decision, pd.DataFrame | Mapping):
        return Rule("costs", cost_matrix(decision, labels))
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


def cost_matrix(table: Any, labels: Sequence[Any]) -> Array:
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
