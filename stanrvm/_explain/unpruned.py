"""The model that a sparse one stands for.

A few vectors tie the columns' effects to each other, so a column that does nothing can get an
effect that seems sure. An effect and its interval are therefore this model's.
"""

from dataclasses import replace

from .._fitting.model import FittedModel, once_per_model
from .._fitting.train import retrain
from .._predictive.predictor import Predictor
from .._support.errors import warn
from ..priors import Hierarchical


def unpruned(model: FittedModel) -> tuple[Predictor, float] | None:
    """The unpruned predictor and its link's unit. None, with a warning, if it cannot be had."""
    is_pruned = model.prior is None
    if not model.design.has_rows or (is_pruned and model.spec is None):
        warn(
            "These effects are shrunk, and their intervals may be too narrow: this file lacks "
            "the training rows that would allow for that. Take them from the fit with its rows."
        )
        return None
    if is_pruned:
        model = _refit(model)
    return model.predictor.with_fitted_terms_of(model.reference), model.response_scale.unit


@once_per_model
def _refit(model: FittedModel) -> FittedModel:
    """Fit the evidence engine's rows under the default prior, by expectation propagation."""
    assert model.spec
    settings = replace(model.spec.settings, control={})
    spec = replace(
        model.spec, engine="ep", prior=Hierarchical(), basis="auto", settings=settings
    )
    return retrain(spec, model.design)
