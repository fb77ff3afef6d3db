"""What to expect on new rows: each training row, scored by a fit that never saw it.

Leave-one-out by importance sampling keeps the scaling, the kernel and the centres that all
the rows chose, and on pure noise it finds skill. Here each fold chooses them afresh.
"""

from dataclasses import dataclass

import numpy as np

from .._design.response import Numbers
from .._fitting.model import FittedModel, once_per_model
from .._fitting.model_choice import candidates_for, learns_noise
from .._fitting.train import is_approximated
from .._predictive.scores import Scores, score
from .._support.arrays import Array
from .._support.errors import RVMError, RVMValueError
from .._support.parallel import on_threads
from .folds import Folds
from .loo import leave_one_out
from .refits import fold_predictors

#: Each of two rows helps to score the other, so their scores are not independent. With no
#: signal such pairs are all that varies, and each counts twice in the variance of the mean.
VARIANCE_INFLATION = 2.0


@dataclass(frozen=True)
class Validation:
    """The out-of-fold scores of cross-validation."""

    folds: Folds
    #: For each entry of the folds.
    scores: Scores
    #: How they were obtained, in a sentence.
    method: str


@dataclass
class Outcome:
    """A model's cross-validation, or why there can be none; neither, until it is
    first needed."""

    validation: Validation | None = None
    obstacle: str = ""


@once_per_model
def outcome(model: FittedModel) -> Outcome:
    return Outcome()


def validation(model: FittedModel) -> Validation | None:
    """Cross-validate the model, once. None if that cannot be done: see `caveat`."""
    known = outcome(model)
    if not (known.validation or known.obstacle):
        try:
            known.validation = validated(model, Folds.of(model.design))
        except RVMValueError as error:
            known.obstacle = str(error)
    return known.validation


def stand_in(model: FittedModel) -> Scores:
    """Each training row's scores, for a model that cannot be validated."""
    return leave_one_out(model, shifted=True).scores


def caveat(model: FittedModel) -> str:
    """What must stand beside the figures of a model that cannot be validated."""
    if validation(model):
        return ""
    return (
        "These figures may be far too good: leave-one-out reuses the rows that chose the "
        f"kernel and the centres. The fit cannot be validated, because "
        f"{outcome(model).obstacle}"
    )


def method(model: FittedModel) -> str:
    found = validation(model)
    return found.method if found else "PSIS leave-one-out, with the basis held fixed."


def pointwise_elpd(model: FittedModel, folds: Folds | None = None) -> Array:
    """Each training row's validated log predictive density, times its weight.

    `folds` are another model's of the same rows, to use in place of its own.
    """
    if (found := validation(model)) is None:
        return model.design.population.weight * stand_in(model).log_density
    if folds is not None and folds != found.folds:
        found = validated(model, folds)
    return model.design.population.weight * by_row(model, found.folds, found.scores.log_density)


def by_row(model: FittedModel, folds: Folds, values: Array) -> Array:
    """Reduce a value for each entry of the folds to its mean for each training row."""
    distinct = model.design.rows.distinct_ids(model.design.encoder.layout)
    of_entry = distinct[folds.position]
    return (np.bincount(of_entry, folds.weight * values) / np.bincount(of_entry, folds.weight))[
        distinct
    ]


def validated(model: FittedModel, folds: Folds) -> Validation:
    try:
        predictors = fold_predictors(model, folds)
    except RVMError as error:
        if model.spec is None:
            raise
        raise RVMValueError(
            f"without one of its folds the rows cannot be fitted. {error}"
        ) from None
    filled = np.unique(folds.fold)  # At a horizon, a fold may have no row whose class is known.
    held_out = [(predictors[k], folds.held_out(model.design, k).rows) for k in filled]
    parts = on_threads(lambda job: score(*held_out[job]), len(filled))
    return Validation(folds, Scores.joined(parts), _described(model.origin, len(predictors)))


def _described(model: FittedModel, folds: int) -> str:
    assert model.spec is not None
    choices = ["scaling", "kernel", "centres"] if model.spec.basis != "raw" else ["basis"]
    response = model.design.response
    if model.has_kernel and isinstance(response, Numbers):
        choices += (
            ["family"]
            if len(candidates_for(model.spec, model.design).costs) > 1 or response.is_chosen
            else []
        )
        choices += ["noise"] if learns_noise(model.spec, response.family) else []
    choices += ["pruning"] if model.prior is None else []
    choices += ["projection"] if model.projected else []
    listing = " and ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))
    steps = [f"choosing the {listing} afresh in each fold"] if model.has_kernel else []
    if is_approximated(model.spec):
        steps.append(f"{'then ' if steps else ''}fitting by expectation propagation")
    sentence = ", ".join([f"{folds}-fold cross-validation", *steps]) + "."
    if (factor := model.design.outer_factor) is None:
        return sentence
    if model.design.encoder.subjects:
        return f"{sentence} Each subject is kept whole, so the figures are for new subjects."
    name = model.design.encoder.groupings[factor].name
    return (
        f"{sentence} Each group of {name!r} is kept whole, so the figures are for new groups."
    )
