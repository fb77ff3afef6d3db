"""How much the log-loss rises when one of the user's columns is shuffled.

For a regression, the loss is minus the log predictive density.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .._arrays import Array
from .._design.columns import Table
from .._design.design import Labelled
from .._design.encoder import Encoder
from .._prediction import Predictor
from .._sampling import by_class, weighted_sample
from .loo import left_out_weights

_MOST_ROWS = 2_000
_MOST_SHUFFLES = 10


def importance_table(
    encoder: Encoder, model: Predictor, data: Labelled, reference: Predictor | None, prob: float
) -> pd.DataFrame:
    """The mean rise a row with its interval, largest first.

    Given the `reference` that was fitted to these rows, each is scored with itself left
    out. The interval reflects which rows happened to be seen.
    """
    used, chance = weighted_sample(
        by_class(model.family.strata(data.rows.y), data.rows.weight), _MOST_ROWS
    )
    rows, names = data.rows.take(used), list(encoder.kinds)
    shares = None
    if reference:
        shares = np.vstack([part[2] for part in left_out_weights(reference, rows)])

    def loss(x: Array) -> Array:
        densities = [
            model.log_density(rows.y[part], f, None if shares is None else shares[part])
            for part, f in model.link_draws(x)
        ]
        return -np.concatenate(densities)

    before = loss(rows.x)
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


def _shuffled(encoder: Encoder, data: Labelled, used: Array, name: str) -> Iterator[Array]:
    """The used rows' features, with column `name` taken from rows drawn at random."""
    rng = np.random.default_rng(0)
    frame = data.table.take(used, encoder.kinds).frame.copy()
    position = list(encoder.kinds).index(name)
    chances = data.rows.weight / data.rows.weight.sum()
    for _ in range(min(-(-_MOST_ROWS // len(used)), _MOST_SHUFFLES)):
        donors = rng.choice(len(chances), len(used), p=chances)
        frame.isetitem(position, data.table.column(name).array[donors])
        yield encoder.encode(Table.of(frame))
