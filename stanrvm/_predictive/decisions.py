"""Rules that turn probabilities into classes."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._design.columns import Table
from .._design.response import Classes, Response
from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._support.wording import listed, located, quoted

_NAMES = ("most_probable", "balanced", "posterior_mean")


@dataclass(frozen=True)
class Rule:
    """Predict the class with the least expected cost, costs[true, decided].

    With two classes, that is the event wherever its probability reaches `threshold`. Costs
    that vary by row have the rows as a first axis, and no one threshold.
    """

    name: str
    costs: Array

    @property
    def on_link(self) -> bool:
        """The paper's classifier (2.5): by the linear predictor at the weights' mean."""
        return self.name == "posterior_mean"

    @property
    def threshold(self) -> float:
        if self.costs.shape != (2, 2):
            return np.nan
        (right, false_alarm), (miss, found) = self.costs
        return float((false_alarm - right) / (false_alarm - right + (miss - found)))

    def decide(self, means: Array) -> Array:
        """Class codes, from the mean linear predictors if `on_link`, else probabilities."""
        if self.costs.ndim > 2:
            p = np.column_stack([1 - means, means]) if means.ndim == 1 else means
            return np.einsum("it,itd->id", p, self.costs).argmin(axis=1).astype(float)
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
    """Check that a threshold is a number from 0 to 1, and return it."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise RVMValueError(f"A threshold must be from 0 to 1, not {quoted(value)}.")
    return float(value)


def _nested(costs: Any) -> Any:
    return costs.to_dict("index") if isinstance(costs, pd.DataFrame) else costs


def varies_by_row(costs: Any) -> bool:
    """Whether it is a table of costs with a column's name, or an array, in some cell."""
    if not isinstance(costs, pd.DataFrame | Mapping):
        return False
    with contextlib.suppress(ValueError):  # Repeated labels, which `cost_matrix` refuses.
        rows = (dict(r) for r in _nested(costs).values() if isinstance(r, Mapping | pd.Series))
        return any(isinstance(c, str) or np.ndim(c) for row in rows for c in row.values())
    return False


def on_rows(costs: Any, table: Table, positions: Array) -> Any:
    """Replace each cost that varies by row with its values at these positions in the table."""
    if not varies_by_row(costs):
        return costs
    index = table.frame.index

    def values(cell: Any) -> Any:
        if not isinstance(cell, str) and not np.ndim(cell):
            return cell
        title = f"The costs in {cell!r}" if isinstance(cell, str) else "An array of costs"
        cell = table.column(cell) if isinstance(cell, str) else cell
        is_aligned = not isinstance(cell, pd.Series) or cell.index.equals(index)
        if np.shape(cell) != index.shape or not is_aligned:
            raise RVMValueError(
                f"{title} needs one for each of the {len(index):,} rows, in order."
            )
        numbers = pd.to_numeric(pd.Series(cell), errors="coerce").to_numpy(
            float, na_value=np.nan
        )
        if (bad := ~np.isfinite(numbers) & np.isin(np.arange(len(numbers)), positions)).any():
            raise RVMValueError(f"{title} must be finite numbers ({located(index, bad)}).")
        return numbers[positions]

    return {
        true: {said: values(cell) for said, cell in dict(row).items()}
        for true, row in _nested(costs).items()
    }


def cost_matrix(table: Any, labels: Sequence[Any]) -> Array:
    """costs[true, decided] in the order of `labels`, from a frame or nested dicts.

    If `on_rows` has put an array in any cell, the rows are a first axis.
    """
    layout = (
        "A table of costs needs a finite number for each true class (index, or outer "
        f"key) and each decision (column, or inner key) among {listed(labels)}."
    )
    try:
        table = _nested(table)
        cells = np.broadcast_arrays(*(table[true][said] for true in labels for said in labels))
        costs = np.stack(cells, -1).astype(float).reshape(*cells[0].shape, *[len(labels)] * 2)
    except (LookupError, TypeError, ValueError):
        raise RVMValueError(layout) from None
    if not np.isfinite(costs).all() or len(table) != len(labels):
        raise RVMValueError(layout)
    regret = costs - np.diagonal(costs, axis1=-2, axis2=-1)[..., None]
    if (regret < 0).any() or (regret.size and not regret.any()):
        raise RVMValueError(
            "In a table of costs, no wrong decision may cost less than the right one, "
            "and at least one must cost more. Write a gain as a negative cost."
        )
    return costs
