"""The measures that Wang, Sun and He report."""

from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from ._api.fit import Fit, frame_for, model_of
from ._evaluation.classification import confusion
from ._evaluation.metrics import of_decisions, per_class
from ._evaluation.scoring import scored
from ._predictive.decisions import rule_for
from ._support.errors import RVMValueError
from ._support.wording import listed

__all__ = ["criteria", "imbalance_index"]


def imbalance_index(labels: ArrayLike) -> float:
    """Their b (Definition 1): the rows of the common class for each of the rare one."""
    counts = pd.Series(labels).value_counts()
    counts = counts[counts > 0]
    if len(counts) != 2:
        raise RVMValueError(
            f"The imbalance index needs two classes, not {len(counts)}: {listed(counts.index)}."
        )
    return float(counts.max() / counts.min())


def criteria(
    fit: Fit,
    *,
    train: pd.DataFrame | None = None,
    test: pd.DataFrame | None = None,
    stest: pd.DataFrame | None = None,
    ltest: pd.DataFrame | None = None,
    decision: Any = "posterior_mean",
) -> pd.Series:
    """Their Table 1: global accuracy, r_g, and the event's recall, r_p, on each set given.

    `test` is as large as `train`, `stest` is smaller and `ltest` larger; all four give the
    eight criteria, named as in `r_p_ltest`. The default decision is their classifier.
    """
    sets = {"train": train, "test": test, "stest": stest, "ltest": ltest}
    if len(fit.classes) != 2:
        raise RVMValueError("The paper's criteria are for two classes. Use fit.evaluate().")
    response = model_of(fit).classes_for("criteria")
    rule, cells = rule_for(decision, response), {}
    for name, data in sets.items():
        if data is not None:
            found = scored(model_of(fit), frame_for(fit, data))
            cells[name] = confusion(found.rows, found.scores, rule)
    if not cells:
        raise RVMValueError(f"Give at least one of {listed(sets)}.")
    overall = {f"r_g_{name}": of_decisions(c)["accuracy"] for name, c in cells.items()}
    positive = {f"r_p_{name}": per_class(c)["recall"][1] for name, c in cells.items()}
    return pd.Series(overall | positive, dtype=float)
