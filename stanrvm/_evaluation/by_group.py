"""The overall metrics within each subgroup of the scored rows."""

from typing import Any

import pandas as pd

from .._design.columns import Table
from .._design.subgroups import names_in, subgroups
from .._fitting.model import FittedModel
from .._predictive import decisions
from . import scoring


def metrics_by_group(
    model: FittedModel,
    frame: pd.DataFrame | None,
    decision: Any,
    prob: float,
    weights: Any,
    by: Any,
) -> pd.DataFrame:
    """The table of `Evaluation.by_group`."""
    data, table, positions = scoring.located(
        model, frame, scoring.scored(model, frame, weights)
    )
    records = {}
    for key, at in subgroups(Table.of(table.frame.iloc[positions]), by):
        rule = decision
        if decisions.varies_by_row(decision):
            rule = decisions.on_rows(decision, table, positions[at])
        found = scoring.tabulate(model.design.response, data.take(at), rule, prob)
        record: dict[str, float] = {"rows": len(set(positions[at]))}
        for name, lower, upper in found.overall_intervals.itertuples():
            estimate = found.overall[name]
            record |= {name: estimate, f"{name}_lower": lower, f"{name}_upper": upper}
        records[key] = record
    index = pd.MultiIndex.from_tuples(list(records), names=names_in(by))
    return pd.DataFrame(
        list(records.values()), index if index.nlevels > 1 else index.get_level_values(0)
    )
