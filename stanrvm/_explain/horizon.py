"""The scale on which a summary shows a lifetime's effects."""

import numpy as np

from .._fitting.model import FittedModel, at_time, once_per_model
from .._predictive.scores import share_beyond
from .._support.arrays import weighted_quantiles
from .._support.errors import RVMValueError

#: Where the mean life is not shown, the risk by this quantile of the events' times is.
_LATE = 0.8


@once_per_model
def has_long_lives(model: FittedModel) -> bool:
    """Whether a tenth of the rows' mean lives lie mostly past the last event.

    An average of mean lives is then decided by a part of the curve that is only assumed.
    """
    if not model.design.family.has_censoring or not model.design.has_rows:
        return False
    rows = model.design.rows
    last, chunks = rows.y[rows.y[:, 1] > 0, 0].max(), model.predictor.one_draw.chunks(rows)
    shares = np.concatenate([share_beyond(given, last) for _, given in chunks])
    return bool(np.quantile(shares, 0.9) > 0.5)


def for_effects(model: FittedModel) -> FittedModel:
    """The model itself; or if its lives are long, that of the event by a late, round time."""
    if not has_long_lives(model):
        return model
    rows = model.design.rows.take(model.design.rows.y[:, 1] > 0)
    try:
        return at_time(
            model, float(f"{weighted_quantiles(rows.y[:, 0], rows.weight, _LATE):.2g}")
        )
    except RVMValueError:  # The events are so close together that rounding has passed them all.
        return model
