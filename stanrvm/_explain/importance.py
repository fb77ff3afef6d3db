"""How much the log-loss rises when one of the user's columns is shuffled.

For a regression, the loss is minus the log predictive density.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .._design.columns import Table
from .._design.design import Labelled
from .._design.encoder import Encoder
from .._evaluation.loo import left_out_weights
from .._evaluation.scoring import labelled
from .._model.rows import Inputs
from .._prediction.scores import log_density
from .._support.arrays import Array
from .._support.subsampling import by_class, weighted_sample
from .._training.model import FittedModel

_MOST_ROWS = 2_000
_MOST_SHUFFLES = 10


def importance_table(
    model: FittedModel, frame: pd.DataFrame | None, weights: Any, prob: float
) -> pd.DataFrame:
    """The mean rise per row with its interval, largest first.

    With no frame, each training row is scored with itself left out. The interval reflects
    which rows happened to be seen.
    """
    data, predictor, encoder = (
        labelled(model, frame, weights),
        model.predictor,
        model.design.encoder,
    )
    used, chance = weighted_sample(
        by_class(predictor.family.strata(data.rows.y), data.rows.weight), _MOST_ROWS
    )
    rows, names = data.rows.take(used), encoder.feature_columns
    shares = None
    if frame is None:
        shares = np.vstack([part[2] for part in left_out_weights(model, rows)])

    def loss(inputs: Inputs) -> Array:
        densities = [
            log_density(predictor, rows.y[part], eta, None if shares is None else shares[part])
            for part, eta in predictor.link_chunks(inputs)
        ]
        return -np.concatenate(densities)

    before = loss(rows)
    rises = np.array(
        [
            np.mean([loss(x) for x in _shuffled(encoder, data, used, name)], axis=0) - before
            for name in names
        ]
    )
    share = rows.weight / chance / (rows.weight / chance).sum()
    mean = rises @ share
    margin = ndtri((1 + prob) / 2) * np.sqrt((rises - mean[:, None]) ** 2 @ share**2)
    columns = {"importance": mean, "lower": mean - margin, "upper": mean + margin}
    labels = pd.Index([data.table.column(name).name for name in names], name="column")
    return pd.DataFrame(columns, labels).sort_values(
        "importance", ascending=False, kind="stable"
    )


def _shuffled(encoder: Encoder, data: Labelled, used: Array, name: str) -> Iterator[Inputs]:
    """The used rows' inputs, with the feature `name` taken from rows drawn at random."""
    rng = np.random.default_rng(0)
    frame = data.table.take(used, encoder.kinds).frame.copy()
    position = list(encoder.kinds).index(name)
    chances = data.rows.weight / data.rows.weight.sum()
    for _ in range(min(-(-_MOST_ROWS // len(used)), _MOST_SHUFFLES)):
        donors = rng.choice(len(chances), len(used), p=chances)
        frame.isetitem(position, data.table.column(name).array[donors])
        yield replace(encoder.encode(Table.of(frame)), offset=data.rows.offset[used])
