"""The loss at each number of relevance vectors."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import pandas as pd

from .._evaluation.scoring import labelled, loss_name, mean_loss, scored
from .._families.links import identified
from .._fitting.model import FittedModel, once_per_model
from .._predictive.predictor import Predictor
from .._predictive.scores import Scores, score
from .._sparsity.projection import Projection, Submodel
from .._sparsity.selection import Selection
from .._sparsity.sparsify import main_part, selection_of
from .._support.blas_threads import ONE_BLAS_THREAD
from .._support.errors import warn
from .._support.parallel import on_threads
from .._validation.folds import Folds
from .._validation.refits import refits
from .._validation.validation import validation

#: Enough for a ratio of widths to about 1%.
_ROWS_FOR_WIDTH, _DRAWS_FOR_WIDTH = 300, 400


def model_loss(model: FittedModel, frame: pd.DataFrame | None) -> float:
    """The model's own loss, as `path_table` measures each size's."""
    data = scored(model, frame)
    return mean_loss(model, data.rows, data.scores)


def path_table(model: FittedModel, frame: pd.DataFrame | None, most: int) -> pd.DataFrame:
    """Each size up to `most`: its vectors' index labels, and its loss."""
    design = model.design
    model.require_kernel("sparsity_path()")
    with ONE_BLAS_THREAD:
        selection = selection_of((model.projected and model.projected.full) or model)
        steps = list(islice(selection.path(), most + 1))
        at = selection.projection.at[list(steps[-1].chosen)]
        projection = Projection(main_part(model), at)
        path = list(
            _path(model.reference, model.predictor, projection, map(projection.refitted, steps))
        )
    if frame is None and (found := validation(model)):
        losses = _validated_losses(model, found.folds, len(path) - 1)
    else:
        if frame is None:
            warn(
                "This fit cannot be validated, so the losses are on the training rows, and "
                "may be far too good. Pass rows that it has not seen."
            )
        rows = labelled(model, frame)[0].rows
        losses = [mean_loss(model, rows, score(predictor, rows)) for _, predictor in path]
    table = [
        (
            step.kl,
            step.explained,
            loss,
            tuple(design.frame.index[sparse.kernel_block.positions]),
        )
        for (step, sparse), loss in zip(path, losses, strict=True)
    ]
    names = ["kl", "explained", loss_name(model), "rows"]
    return pd.DataFrame(table, columns=names).rename_axis("size")


def _path(
    reference: Predictor, like: Predictor, projection: Projection, steps: Iterable[Submodel]
) -> Iterator[tuple[Submodel, Predictor]]:
    """Each size's best fit of the main part, recalibrated as `like` is."""
    _, *others = reference.at_posterior_mean().parts.values()
    one_draw = like.recalibrated.at_posterior_mean()
    for step in steps:
        best = reference.with_parts([projection.best_fit(step), *others])
        yield step, one_draw.with_fitted_terms_of(best)


def _validated_losses(model: FittedModel, folds: Folds, most: int) -> list[float]:
    """Each fold takes a path of its own. One that ends early stays at its last size."""
    design, made = model.design, refits(model, folds)

    def along_path(number: int) -> list[Scores]:
        full, held_out = made[number].predictor, folds.held_out(design, number).rows
        projection = Projection(
            full.in_sample.split(folds.training(design, number).fitted_rows)[0]
        )
        path = _path(
            full.in_sample, full, projection, islice(Selection(projection).path(), most + 1)
        )
        scores = [score(predictor, held_out) for _, predictor in path]
        return scores + scores[-1:] * (most + 1 - len(scores))

    by_size = zip(*on_threads(along_path, len(folds)), strict=True)
    rows = folds.held_out(design).population
    return [mean_loss(model, rows, Scores.joined(list(parts))) for parts in by_size]


@once_per_model
def relative_width(sparse: FittedModel) -> float:
    """A sparse fit's mean posterior sd of the linear predictor, over that of its full one."""
    rows = sparse.design.rows
    rows = rows.take(np.arange(0, len(rows), 1 + len(rows) // _ROWS_FOR_WIDTH))

    def width(predictor: Predictor) -> float:
        eta = identified(predictor.thinned(_DRAWS_FOR_WIDTH).link(rows))
        return float(eta.std(axis=1).mean())

    full = sparse.predictor.with_fitted_terms_of(sparse.reference)
    return width(sparse.predictor) / max(width(full), 1e-300)
