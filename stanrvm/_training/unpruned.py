"""The model that a sparse one stands for.

A few vectors tie the columns' effects to each other, so a column that does nothing can get an
effect that seems sure, and a pruned confounder's effect goes to a linear() term. An interval
for an effect or a coefficient must therefore reach as far as this model's.
"""

from dataclasses import replace

from .._prediction.predictor import Predictor
from .._support.errors import warn
from ..priors import Hierarchical
from .model import FittedModel
from .train import retrain


def unpruned(model: FittedModel) -> Predictor | None:
    """None if nothing was pruned, or with a warning if that model cannot be had."""
    if model.prior is None:
        refit = unpruned_refit(model)
        return refit.predictor if refit else None
    if not model.projected:
        return None
    if not model.design.has_rows:
        _warn_of_narrow_intervals()
        return None
    return model.reference.for_new_rows_like(model.predictor)


def unpruned_refit(model: FittedModel) -> FittedModel | None:
    """For the evidence engine, its rows under the default prior, by expectation propagation."""
    if model.prior is not None or not model.has_kernel:
        return None
    if not model.design.has_rows or model.spec is None:
        _warn_of_narrow_intervals()
        return None
    if model.cache.unpruned is None:
        settings = replace(model.spec.settings, control={})
        spec = replace(
            model.spec, engine="ep", prior=Hierarchical(), basis="auto", settings=settings
        )
        model.cache.unpruned = retrain(spec, model.design)
    return model.cache.unpruned


def _warn_of_narrow_intervals() -> None:
    warn(
        "These intervals leave out the choice of the relevance vectors, and are too "
        "narrow: this file lacks what would allow for it. Take them from the full fit."
    )
