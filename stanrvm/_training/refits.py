"""Making a fit again without each of its folds."""

from collections.abc import Callable
from typing import Any

from .._engines.registry import ENGINES
from .._prediction.predictor import Predictor
from .._support.errors import RVMValueError
from .._support.parallel import on_threads
from .folds import Folds
from .model import FittedModel
from .results import Refit
from .sparsify import sparse_predictor
from .train import is_approximated, retrain

#: A refit of a table with fewer cells is mostly Python's own work, which a second thread slows.
_FEWEST_THREADED_CELLS = 2_500


def refits(model: FittedModel, folds: Folds) -> list[Refit]:
    """One for each fold, made once for a model and all that are sparsified from it."""
    if (spec := model.spec) is None:
        raise RVMValueError("a file of format 1 does not keep the arguments of its fit.")

    takes_fractions = is_approximated(spec) or not ENGINES[spec.engine].needs_whole_counts

    def refit(number: int) -> Refit:
        again = retrain(spec, folds.training(model.design, number, rebalanced=takes_fractions))
        return Refit(again.predictor, again.vectors_kept)

    # By their folds, since a file's were cut by the release that wrote it.
    made = model.cache.refits
    if (key := folds.key) not in made:
        made[key] = _for_each_fold(refit, model, folds)
    return made[key]


def fold_predictors(model: FittedModel, folds: Folds) -> list[Predictor]:
    """For each fold, what stands in for the model's predictor, projection included."""
    made, sparse = refits(model, folds), model.projected
    if sparse is None:
        return [each.predictor for each in made]

    def project(number: int) -> Predictor:
        rows = folds.training(model.design, number).rows
        full = made[number]
        return sparse_predictor(full.predictor, rows, sparse.size, full.vectors_kept)

    projected = model.cache.projected_refits
    if (key := folds.key) not in projected:
        projected[key] = _for_each_fold(project, model, folds)
    return list(projected[key])


def _for_each_fold(work: Callable[[int], Any], model: FittedModel, folds: Folds) -> list[Any]:
    is_small = model.design.rows.x.size < _FEWEST_THREADED_CELLS
    return on_threads(work, len(folds), model.bar_title("Validating"), is_small=is_small)
