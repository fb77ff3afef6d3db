"""How much the log-loss rises when one of the user's columns is shuffled.

For a regression, the loss is minus the log predictive density.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .._design.columns import Table
from .._design.design import Labelled
from .._design.encoder import Encoder
from .._evaluation.scoring import labelled
from .._fitting.model import FittedModel
from .._model.rows import Inputs, Rows
from .._predictive.predictor import Predictor
from .._support.arrays import Array
from .._support.errors import RVMValueError, warn
from .._support.progress import counting
from .._support.subsampling import by_class, weighted_sample
from .._validation.loo import left_out_weights
from .._validation.refits import fold_predictors
from .._validation.validation import caveat, validation

#: Shuffled rows that are scored for each column, which bounds the time.
_MOST_ROWS = 2_000
#: A small table is shuffled again to reach that number, but more often adds little.
_MOST_SHUFFLES = 10

#: From some rows' inputs, perhaps shuffled, to each one's loss.
Loss = Callable[[Inputs], Array]


def importance_table(
    model: FittedModel, frame: pd.DataFrame | None, weights: Any, prob: float
) -> pd.DataFrame:
    """The mean rise per row with its interval, largest first.

    With no frame, each training row is scored by the fit of the other folds. The interval
    reflects which rows happened to be seen.
    """
    design, (data, unit) = model.design, labelled(model, frame, weights)
    found = validation(model) if frame is None else None
    if frame is None and not found:
        warn(caveat(model))
    position, weight = np.arange(len(data.rows)), data.rows.weight
    if found:
        position, weight = found.folds.position, found.folds.held_out(design).population.weight
    strata = design.family.strata(data.rows.y[position])
    used, probability = weighted_sample(by_class(strata, weight), _MOST_ROWS)
    at, names = position[used], design.encoder.feature_columns
    rows = data.rows.take(at)
    if found:
        loss = _validated_loss(
            fold_predictors(model, found.folds), found.folds.fold[used], rows
        )
    else:
        loss = _loss(model, rows, left_out=frame is None)

    before = loss(rows)
    if not names:
        raise RVMValueError("importance() is of features, and this fit has only group terms.")
    rises = np.array(
        [
            np.mean([loss(x) for x in _shuffled(design.encoder, data, at, name)], axis=0)
            - before
            for name in counting(names, model.bar_title("Shuffling columns"))
        ]
    )
    share = weight[used] / probability / (weight[used] / probability).sum()
    mean = rises @ share
    # The variance from the subsample, and that from the observations which each row holds.
    variance = share**2 * (1 - probability + probability * unit[strata[used]] / weight[used])
    margin = ndtri((1 + prob) / 2) * np.sqrt((rises - mean[:, None]) ** 2 @ variance)
    columns = {"importance": mean, "lower": mean - margin, "upper": mean + margin}
    labels = pd.Index([data.table.column(name).name for name in names], name="column")
    return pd.DataFrame(columns, labels).sort_values(
        "importance", ascending=False, kind="stable"
    )


def _loss(model: FittedModel, rows: Rows, *, left_out: bool) -> Loss:
    predictor = model.predictor
    shares = (
        np.vstack([part[2] for part in left_out_weights(model, rows)]) if left_out else None
    )

    def loss(inputs: Inputs) -> Array:
        densities = [
            given.log_density(rows.y[part], None if shares is None else shares[part])
            for part, given in predictor.chunks(inputs)
        ]
        return -np.concatenate(densities)

    return loss


def _validated_loss(predictors: list[Predictor], fold: Array, rows: Rows) -> Loss:
    def loss(inputs: Inputs) -> Array:
        losses = np.empty(len(rows))
        for number in np.unique(fold):
            held_out, predictor = np.flatnonzero(fold == number), predictors[number]
            for part, given in predictor.chunks(inputs.take(held_out)):
                losses[held_out[part]] = -given.log_density(rows.y[held_out[part]])
        return losses

    return loss


def _shuffled(encoder: Encoder, data: Labelled, used: Array, name: str) -> Iterator[Inputs]:
    """The used rows' inputs, with the feature `name` taken from rows drawn at random."""
    rng = np.random.default_rng(0)
    frame = data.table.take(used, encoder.kinds).frame.copy()
    position = list(encoder.kinds).index(name)
    probabilities = data.rows.weight / data.rows.weight.sum()
    for _ in range(min(-(-_MOST_ROWS // len(used)), _MOST_SHUFFLES)):
        donors = rng.choice(len(probabilities), len(used), p=probabilities)
        frame.isetitem(position, data.table.column(name).array[donors])
        kept = {name: getattr(data.rows, name)[used] for name in ("offset", "noise_offset")}
        yield replace(encoder.encode(Table.of(frame)), **kept)
