"""A model on few relevance vectors, and the loss at each size."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from .._evaluation.scoring import labelled
from .._model.rows import Rows
from .._prediction.predictor import Predictor
from .._prediction.scores import score
from .._support.blas_threads import ONE_BLAS_THREAD
from .._support.errors import RVMValueError, warn
from .._support.wording import counted
from .._training.model import FittedModel, Projected
from .projection import Projection, Step
from .relevance_vectors import centres_in_use


def sparsified(model: FittedModel, size: int | None) -> FittedModel:
    """`model` itself if, with no size given, its own vectors are as few as will do."""
    with ONE_BLAS_THREAD:
        projection = Projection(model.reference, model.design.rows)
        # The evidence engine's own vectors lose nothing.
        own = int(centres_in_use(model).sum()) if model.posterior.trace and not size else None
        if not (step := _step_of_size(projection, size, own)):
            return model
        predictor = projection.projected(step)
    return replace(
        model,
        predictor=replace(predictor, residual=model.predictor.residual),
        posterior=model.posterior.projected(predictor.w, predictor.aux),
        projected=Projected(model.reference, step.kl, step.explained),
    )


def _step_of_size(projection: Projection, size: int | None, limit: int | None) -> Step | None:
    """The step with `size` vectors; with no size, the first that loses little enough.

    None if that would take `limit` vectors or more.
    """
    for step in projection.steps():
        vectors = len(step.chosen)
        if vectors == limit:
            return None
        if vectors == size or (size is None and vectors and projection.is_enough(step)):
            return step
    if size is not None:
        raise RVMValueError(
            f"size={size} is more than this fit can use: after {counted(vectors, 'vector')} "
            "no training row adds anything new."
        )
    warn(
        f"After {counted(vectors, 'vector')} no training row adds anything new, and the sparse "
        f"fit keeps {step.explained:.1%} of the full one's information. See sparsity_path()."
    )
    return step


def _loss(predictor: Predictor, rows: Rows) -> float:
    """The log-loss of classes, or the RMSE of numbers."""
    scores = score(predictor, rows)
    if predictor.family.has_classes:
        return float(np.average(-scores.log_density, weights=rows.weight))
    return float(np.sqrt(np.average((rows.y - scores.mean) ** 2, weights=rows.weight)))


def own_loss(model: FittedModel, frame: pd.DataFrame | None) -> float:
    """The model's own loss, as `path_table` measures each size's."""
    return _loss(model.predictor, labelled(model, frame).rows)


def path_table(model: FittedModel, frame: pd.DataFrame | None, most: int) -> pd.DataFrame:
    """Each size up to `most`: its vectors' index labels, and its loss."""
    rows, design, table = labelled(model, frame).rows, model.design, []
    with ONE_BLAS_THREAD:
        projection = Projection(model.reference, design.rows)
        for step in islice(projection.steps(), most + 1):
            predictor = projection.best_fit(step)
            vectors = tuple(design.frame.index[predictor.kernel_block.positions])
            table.append((step.kl, step.explained, _loss(predictor, rows), vectors))
    names = ["kl", "explained", "log_loss" if design.family.has_classes else "rmse", "rows"]
    return pd.DataFrame(table, columns=names).rename_axis("size")
