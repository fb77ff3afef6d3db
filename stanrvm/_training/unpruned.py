"""The model that a sparse one stands for.

A few vectors tie the columns' effects to each other, so a column that does nothing can get an
effect that seems sure. An effect's interval is therefore this model's.
"""

from dataclasses import replace

from .._prediction.predictor import Predictor
from .._support.errors import warn
from ..priors import Hierarchical
from .model import FittedModel
from .train import retrain


def unpruned(model: FittedModel) -> tuple[Predictor, float] | None:
    """With the unit of its linear predictor. None, with a warning, if it cannot be had."""
    is_pruned = model.prior is None
    if not model.design.has_rows or (is_pruned and model.spec is None):
        warn(
            "These intervals may be too narrow: this file lacks what would allow for the "
            "shrinking and the pruning of the columns. Take them from the fit with its rows."
        )
        return None
    if is_pruned:
        model = _refit(model)
    return model.reference.for_new_rows_like(model.predictor), model.response_scale.unit


def _refit(model: FittedModel) -> FittedModel:
    """The evidence engine's rows under the default prior, by expectation propagation."""
    assert model.spec
    if model.cache.unpruned is None:
        settings = replace(model.spec.settings, control={})
        spec = replace(
            model.spec, engine="ep", prior=Hierarchical(), basis="auto", settings=settings
        )
        model.cache.unpruned = retrain(spec, model.design)
    return model.cache.unpruned
