"""The whole design: which rows are used, and their features, response and weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .. import _limits
from .._arguments import one_of
from .._arrays import Array
from .._errors import RVMValueError, warn
from .._families.family import Family
from .._features import Rows
from .._wording import counted, located
from . import encoder, response
from .columns import Table
from .encoder import Encoder
from .formula import parse
from .response import Asked, Response
from .weights import case_weights


@dataclass(frozen=True)
class Labelled:
    """Complete rows with their response: in the user's own units, and in numbers."""

    table: Table
    rows: Rows


@dataclass(frozen=True)
class Design:
    """The training data in numbers, and the means to encode more like it."""

    formula: str
    encoder: Encoder
    response: Response
    training: Labelled
    dropped: int

    @property
    def rows(self) -> Rows:
        return self.training.rows

    @property
    def family(self) -> Family:
        return self.response.family

    @property
    def frame(self) -> pd.DataFrame:
        return self.training.table.frame

    def labelled(self, data: Any, weights: Any = None) -> Labelled:
        """New rows with their response. Incomplete ones are left out with a warning."""
        table = Table.of(data)
        names = [*self.response.expression.columns, *self.encoder.kinds]
        table, weight = _usable(table, names, weights, "drop")
        return Labelled(
            table, Rows(self.encoder.encode(table), self.response.encode(table), weight)
        )


def encode(
    formula: Any, data: Any, asked: Asked, *, weights: Any, missing: str, new_levels: str
) -> Design:
    """Freeze `formula` on the training data."""
    one_of("missing", missing, ("drop", "error"))
    one_of("new_levels", new_levels, ("error", "neutral"))
    whole = Table.of(data)
    if len(whole.frame) > _limits.ROWS:
        raise RVMValueError(
            f"The data has {len(whole.frame):,} rows; the limit is {_limits.ROWS:,}. Fit a "
            "sample of the common rows, with weights= to stand for the rest."
        )
    reserved = [weights] if isinstance(weights, str) else []
    parsed = parse(formula, list(whole.positions), reserved)
    for name in parsed.named:
        whole.column(name)
    names = [*parsed.feature_columns, *parsed.response.columns]
    table, weight = _usable(whole, names, weights, missing)
    features = encoder.freeze(parsed, table, new_levels == "error")
    x = features.encode(table)
    outcome = response.freeze(parsed.response, table, x, weight, asked)
    rows = Rows(x, outcome.encode(table), weight)
    dropped = len(whole.frame) - len(rows)
    return Design(
        formula, features, outcome, Labelled(Table.of(table.frame.copy()), rows), dropped
    )


def _usable(table: Table, names: list[str], weights: Any, missing: str) -> tuple[Table, Array]:
    """The rows that are complete and have some weight, with their weights."""
    index = table.frame.index
    gaps = table.gaps(names)
    weight = case_weights(weights, table)
    if np.isnan(weight).any():
        gaps[weights if isinstance(weights, str) else "weights"] = np.isnan(weight)
    incomplete = np.zeros(len(index), dtype=bool)
    for mask in gaps.values():
        incomplete |= mask
    counts = ", ".join(f"{name!r} {mask.sum():,}" for name, mask in gaps.items())
    if gaps and missing == "error":
        raise RVMValueError(
            f"The data has missing values ({located(index, incomplete)}). By column: "
            f"{counts}. Fill them in, or pass missing='drop'."
        )
    keep = ~incomplete & (weight > 0)
    if not keep.any():
        cause = f" Missing values by column: {counts}." if gaps else ""
        raise RVMValueError(f"The data has no row that can be used.{cause}")
    if gaps:
        warn(
            f"Left out {counted(int(incomplete.sum()), 'incomplete row')} of "
            f"{len(index):,}. Missing values by column: {counts}."
        )
    return table.take(keep, names), weight[keep]
