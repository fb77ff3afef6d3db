"""The whole design: which rows are used, and their features, response and weights."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._families.family import Family
from .._model.rows import Inputs, Rows
from .._support import limits
from .._support.arrays import Array
from .._support.errors import RVMValueError, warn
from .._support.wording import counted, located
from . import encoder, response
from .columns import Table
from .encoder import Encoder
from .formula import parse
from .response import Response, ResponseOptions
from .weights import case_weights

#: On a log or logit scale, offsets this far apart cannot be meant, and would overflow.
_WIDEST_OFFSET = 100.0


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
        return _labelled(table, self.encoder.encode(table), self.response, weight)

    def take(self, positions: Array) -> "Design":
        """Some of the training rows, under the same encoding."""
        table = Table.of(self.frame.iloc[positions])
        return replace(self, training=Labelled(table, self.rows.take(positions)))


def _labelled(table: Table, inputs: Inputs, outcome: Response, weight: Array) -> Labelled:
    return Labelled(table, Rows(**vars(inputs), y=outcome.encode(table), weight=weight))


def encode(
    formula: Any,
    data: Any,
    options: ResponseOptions,
    *,
    weights: Any,
    missing: str,
    new_levels: str,
) -> Design:
    """Freeze `formula` on the training data."""
    whole = Table.of(data)
    if len(whole.frame) > limits.ROWS:
        raise RVMValueError(
            f"The data has {len(whole.frame):,} rows; the limit is {limits.ROWS:,}. Fit a "
            "sample of the common rows, with weights= to stand for the rest."
        )
    reserved = [weights] if isinstance(weights, str) else []
    parsed = parse(formula, list(whole.positions), reserved)
    for name in parsed.named:
        whole.column(name)
    names = [*parsed.input_columns, *parsed.response.columns]
    table, weight = _usable(whole, names, weights, missing)
    features = encoder.freeze(parsed, table, new_levels == "error")
    inputs = features.encode(table)
    outcome = response.freeze(parsed.response, table, inputs.x, weight, options)
    if parsed.offsets:
        _check_offset(" + ".join(each.label for each in parsed.offsets), inputs.offset, outcome)
    training = _labelled(Table.of(table.frame.copy()), inputs, outcome, weight)
    return Design(formula, features, outcome, training, len(whole.frame) - len(inputs))


def _check_offset(label: str, offset: Array, outcome: Response) -> None:
    family = outcome.family
    if family.outputs > 1:
        raise RVMValueError(
            f"offset() needs one linear predictor, but {outcome.name!r} has {family.outputs} "
            "classes, each with its own. Leave it out, or make it a feature."
        )
    if family.link != "identity" and np.ptp(offset) > _WIDEST_OFFSET:
        raise RVMValueError(
            f"offset({label}) runs from {offset.min():.4g} to {offset.max():.4g}, but under "
            f"family={family.name!r} an offset is on the {family.link} scale. For an exposure "
            "t, write offset(log(t))."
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
