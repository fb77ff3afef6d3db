"""A response of two columns: cbind(successes, failures) or Surv(time, event)."""

import ast

import numpy as np
import pandas as pd

from .._families.family import Family
from .._formula.expression import Expression, State
from .._support.arrays import Array, weighted_quantiles
from .._support.disclosure import off_single_rows
from .._support.errors import RVMValueError
from .._support.wording import listed, located
from .columns import Table
from .reading import Reading

#: The keys under which the response's state keeps what training settled.
_EVENT_CODE, HORIZONS = "event code", "horizons"
#: A time that is censored at 0 says nothing. Nor does this share of the shortest time, which
#: has a logarithm.
_AT_ONCE = 1e-3
_ARGUMENTS = {"cbind": ("successes", "failures"), "Surv": ("time", "event")}


def parts(expression: Expression) -> list[Expression]:
    """The call's two arguments; for times that all end in an event, the one."""
    call = expression.tree
    if not isinstance(call, ast.Call) or not expression.pair:
        return [expression]
    names = _ARGUMENTS[expression.pair]
    given = dict(zip(names, call.args, strict=False))
    named = {str(keyword.arg): keyword.value for keyword in call.keywords}
    found = [(given | named)[name] for name in names if name in given | named]
    is_whole = len(found) == 2 or (len(found) == 1 and "time" in given | named)
    if not is_whole or len(found) != len(call.args) + len(named):
        more = " Only right censoring is fitted." if expression.pair == "Surv" else ""
        raise RVMValueError(
            f"Write {expression.label!r} as {expression.pair}({', '.join(names)}).{more}"
        )
    labels = (getattr(values, "id", None) or ast.unparse(values) for values in found)
    return [
        Expression(*values, expression.is_lazy) for values in zip(labels, found, strict=True)
    ]


def encode(expression: Expression, table: Table, state: State, family: Family) -> Array:
    """Encode a response of two columns as (row, 2), on rows that have no missing values.

    What `state` lacks is learnt from them.
    """
    index = table.frame.index
    found: list[Array] = []
    for part in parts(expression):
        values = part.evaluate(Reading.of_response(table, part).values, index, state)
        if values.dtype == object or values.ndim > 1:
            hint = (
                f". Write {part.label} == '...' with the one of "
                f"{listed(pd.unique(values.ravel()))} that means an event"
                if found
                else ""
            )
            raise RVMValueError(
                f"In {expression.label!r}, {part.label!r} must hold numbers{hint}."
            )
        found.append(values.astype(float))
    if family.has_censoring:
        found[1:] = [_ended(found[1], expression, state) if found[1:] else np.ones(len(index))]
        least = found[0][found[0] > 0].min(initial=1)
        found[0] = np.where((found[0] == 0) & (found[1] == 0), _AT_ONCE * least, found[0])
    y = np.column_stack(found)
    if (outside := ~family.is_in_support(y)).any():
        raise RVMValueError(
            f"family={family.name!r} needs {family.support}, but {expression.label!r} has "
            f"{listed(y[outside][0][: 2 - family.has_censoring])} ({located(index, outside)})."
        )
    if family.has_trials and (empty := ~y.any(axis=1)).any():
        raise RVMValueError(
            f"{expression.label!r} has no trial at all ({located(index, empty)}). "
            "Drop such rows."
        )
    return y


def _ended(status: Array, expression: Expression, state: State) -> Array:
    """Whether each life ended.

    As in R's survival package, an event is 1 or True, unless the codes are 1 and 2.
    """
    code = state.setdefault(_EVENT_CODE, 2 if status.max() == 2 else 1)
    if not np.isin(status, [code - 1, code]).all():
        raise RVMValueError(
            f"In {expression.label!r}, the event has the codes {listed(np.unique(status))}. It "
            f"must be {code} for an event and {code - 1} for a censored time. With other "
            "codes, write a comparison such as status == 2."
        )
    return status - code + 1


def settle(name: str, y: Array, weight: Array, state: State, family: Family) -> None:
    """Check that the training rows have something to fit, and keep what scoring needs."""
    if family.has_trials and not y.any(axis=0).all():
        lacking = "failure" if y[:, 0].any() else "success"
        raise RVMValueError(f"{name!r} has no {lacking} in any row. A fit needs some of each.")
    if family.has_censoring:
        if not (ended := y[:, 1] > 0).any():
            raise RVMValueError(f"Every time in {name!r} is censored. A fit needs some events.")
        deciles = weighted_quantiles(y[ended, 0], weight[ended], np.arange(1, 10) / 10)
        state[HORIZONS] = off_single_rows(deciles, np.unique(y[ended, 0]))
