"""How much of the linear predictor needs two columns at once.

Take two rows at random, and let the first take the second's value of a, of b, or of both. The
double difference of the linear predictor f is 0 wherever f is a part without a plus a part
without b. A quarter of its mean square is the variance of all the terms of f's functional ANOVA
that have both columns (Liu and Owen, 2006).

A posterior draw's own square would count the posterior's noise, and never be 0. So the estimate
is that of the posterior mean, and the interval is for how much of that pattern each draw has.
"""

from itertools import combinations

import numpy as np
import pandas as pd

from .._design.columns import Table
from .._families.links import identified
from .._fitting.model import FittedModel
from .._support.arrays import Array, central_interval
from .._support.errors import RVMValueError
from .._support.parallel import on_threads
from .sample import Sample, leading_columns

#: Bounds on the time: the leading columns, the pairs of rows and the draws. A share then has a
#: Monte Carlo error of about a tenth of itself.
_COLUMNS, _ROWS, _DRAWS = 10, 400, 200
#: An interaction is clear if its interval lies above this share. A smaller one changes no
#: conclusion, and with several pairs chance often gives one that just clears 0.
_CLEAR = 0.005


def interaction_table(model: FittedModel, table: Table | None, prob: float) -> pd.DataFrame:
    """The table of `Fit.interactions`."""
    encoder, rng = model.design.encoder, np.random.default_rng(0)
    sample = Sample.of_training(model) if table is None else Sample.of_table(encoder, table)
    # A few vectors tie the columns together, so a sparse fit has those of its full one.
    predictor = model.reference.parts[""].thinned(_DRAWS)
    drawn = rng.choice(len(sample.weight), (2, _ROWS), p=sample.weight / sample.weight.sum())
    first, second = map(sample.reading.take, drawn)

    def link(*names: str) -> Array:
        """As (row, draw, output), for the first rows with these columns of the second."""
        try:
            inputs = encoder.inputs(first.with_values({n: second.values[n] for n in names}))
        except RVMValueError:  # A term such as log(a - b) may be undefined on a mixed row.
            return np.full((_ROWS, predictor.draws, 1), np.nan)
        return identified(np.atleast_3d(predictor.link(inputs)) - inputs.offset[:, None, None])

    names, own = leading_columns(model)[:_COLUMNS], link()
    alone, variance = {name: link(name) for name in names}, own.var(axis=0).sum(axis=1).mean()
    pairs = list(combinations(names, 2))

    def share(number: int) -> Array:
        a, b = pairs[number]
        double = own - alone[a] - alone[b] + link(a, b)
        mean = double.mean(axis=1)
        square = (mean**2).sum()
        multiples = np.maximum(np.einsum("rdo,ro->d", double, mean) / (square + 1e-300), 0)
        multiples = np.r_[1, central_interval(multiples, prob)]
        return square / (4 * _ROWS * variance + 1e-300) * multiples**2

    shares = np.reshape(on_threads(share, len(pairs)), (-1, 3)).clip(0, 1).round(12)
    labels = [[sample.table.column(name).name for name in pair] for pair in pairs]
    found = pd.DataFrame(labels, columns=["first", "second"])
    found[["estimate", "lower", "upper"]] = shares
    return found.dropna().sort_values(
        "estimate", ascending=False, kind="stable", ignore_index=True
    )


def clear_interactions(model: FittedModel, prob: float) -> pd.DataFrame:
    found = interaction_table(model, None, prob)
    return found[found.lower > _CLEAR]
