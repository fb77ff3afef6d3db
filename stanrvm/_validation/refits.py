"""Making a fit again without each of its folds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .._engines.registry import ENGINES
from .._fitting.model import FittedModel, once_per_model
from .._fitting.train import is_approximated, retrain
from .._predictive.predictor import Predictor
from .._sparsity.sparsify import sparse_predictor
from .._support.errors import RVMValueError
from .._support.parallel import on_threads
from .folds import Folds

#: A refit of a table with fewer cells is mostly Python's own work, which a second thread slows.
_FEWEST_THREADED_CELLS = 2_500


@dataclass(frozen=True)
class Refit:
    """The fit, before any projection, made again without one fold."""

    predictor: Predictor
    #: As `FittedModel.vectors_kept`.
    vectors_kept: int | None


def refits(model: FittedModel, folds: Folds) -> list[Refit]:
    """Fit the model again without each fold. A sparse fit shares its full model's refits."""
    return _refits((model.projected and model.projected.full) or model, folds)


@once_per_model
def _refits(model: FittedModel, folds: Folds) -> list[Refit]:
    if (spec := model.spec) is None:
        raise RVMValueError("a file of format 1 does not keep the arguments of its fit.")
    takes_fractions = is_approximated(spec) or not ENGINES[spec.engine].needs_whole_counts

    def refit(number: int) -> Refit:
        again = retrain(spec, folds.training(model.design, number, rebalanced=takes_fractions))
        return Refit(again.predictor, again.vectors_kept)

    return _for_each_fold(refit, model, folds)


@once_per_model
def fold_predictors(model: FittedModel, folds: Folds) -> list[Predictor]:
    """For each fold, what stands in for the model's predictor, projection included."""
    if lifetimes := model.lifetimes:  # Its folds are always those of the lifetimes.
        return list(map(model.like_own, fold_predictors(lifetimes, Folds.of(lifetimes.design))))
    made, sparse = refits(model, folds), model.projected
    if sparse is None:
        return [refit.predictor for refit in made]

    def project(number: int) -> Predictor:
        rows, full = folds.training(model.design, number).fitted_rows, made[number]
        return sparse_predictor(full.predictor, rows, sparse.size, full.vectors_kept)

    return _for_each_fold(project, model, folds)


def _for_each_fold(work: Callable[[int], Any], model: FittedModel, folds: Folds) -> list[Any]:
    is_small = model.design.rows.x.size < _FEWEST_THREADED_CELLS
    return on_threads(work, len(folds), model.bar_title("Validating"), is_small=is_small)
