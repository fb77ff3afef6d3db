"""The model that a sparse one stands for.

A few vectors tie the columns' effects to each other, so a column that does nothing can get an
effect that seems sure. An interval for an effect must therefore reach as far as this model's.
"""

from dataclasses import replace

from .._prediction.predictor import Predictor
from .._support.errors import warn
from .._training.model import FittedModel
from .._training.train import retrain
from ..priors import Hierarchical


def unpruned(model: FittedModel) -> Predictor | None:
    """None if nothing was pruned, or with a warning if that model cannot be had."""
    is_sampled, spec = model.prior is not None, model.spec
    if not model.has_kernel or (is_sampled and not model.projected):
        return None
    if not model.design.has_rows or (not is_sampled and spec is None):
        warn(
            "These intervals leave out the choice of the relevance vectors, and are too "
            "narrow: this file lacks what would allow for it. Take effects from the full fit."
        )
        return None
    if "unpruned" not in model.cache:
        found = model.reference.for_new_rows_like(model.predictor)
        if spec and not is_sampled:  # The default prior, by expectation propagation.
            settings = replace(spec.settings, control={})
            spec = replace(spec, engine="nuts", prior=Hierarchical(), settings=settings)
            found = retrain(replace(spec, basis="auto"), model.design).predictor
        model.cache["unpruned"] = found
    predictor: Predictor = model.cache["unpruned"]
    return predictor
