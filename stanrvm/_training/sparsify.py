"""Choosing how many relevance vectors to keep, and making the model that has them."""

from dataclasses import replace

from .._model.group_block import group_parameter_names
from .._model.rows import Rows
from .._prediction.predictor import Predictor
from .._support.blas_threads import ONE_BLAS_THREAD
from .._support.errors import RVMValueError, warn
from .._support.progress import counting
from .._support.wording import counted
from .hurdles import hurdle_rows
from .model import FittedModel, Projected
from .projection import Projection, Submodel


def sparsified(model: FittedModel, size: int | None) -> FittedModel:
    """`model` itself if, with no size given, its own vectors are as few as will do."""
    if size is None:
        sparse, is_enough = with_fewest_vectors(model)
    else:
        model.require_kernel("sparsify()")
        if size > len(model.design.rows):
            raise RVMValueError(
                f"size={size} is more than this fit can use: it has "
                f"{counted(len(model.design.rows), 'training row')}."
            )
        sparse = _projected(model, size)[0]
        is_enough = sparse.predictor.kernel_block.size == size
    if sparse.projected and not is_enough:
        warn(
            f"After {counted(sparse.predictor.kernel_block.size, 'vector')} no training row "
            "adds anything new, so the sparse fit has no more. It keeps "
            f"{sparse.projected.explained:.1%} of the full one's information."
        )
    return sparse


def with_fewest_vectors(model: FittedModel) -> tuple[FittedModel, bool]:
    """Made once. With it, whether it loses little enough."""
    if not model.has_kernel:
        return model, True
    if model.cache.sparse is None:
        model.cache.sparse = _projected(model, None)
    return model.cache.sparse


def _projected(model: FittedModel, size: int | None) -> tuple[FittedModel, bool]:
    rows, title = model.design.rows, model.bar_title("Choosing vectors")
    with ONE_BLAS_THREAD:
        projection = Projection(model.reference, rows)
        if not (step := _step_of_size(projection, size, model.vectors_kept, title)):
            return model, True
        predictor = _for_new_rows(projection.projected(step), model.predictor, rows, size)
    of_groups = model.posterior.draws.pooled_scalars(group_parameter_names(predictor.basis))
    sparse = replace(
        model,
        predictor=predictor,
        posterior=model.posterior.projected(predictor.w, predictor.aux | of_groups),
        projected=Projected(model.reference, step.kl, step.explained, size),
    )
    sparse.cache.refits = model.cache.refits
    return sparse, projection.is_enough(step)


def sparse_predictor(
    full: Predictor, rows: Rows, size: int | None, vectors_kept: int | None
) -> Predictor:
    """What `sparsified` would predict with, or the nearest to `size` that the rows allow."""
    if not len(full.kernel_block.scaling.columns):
        return full
    projection = Projection(full.in_sample, rows)
    step = _step_of_size(projection, size, vectors_kept)
    return _for_new_rows(projection.projected(step), full, rows, size) if step else full


def _for_new_rows(
    sparse: Predictor, like: Predictor, rows: Rows, size: int | None
) -> Predictor:
    """With any hurdle on as few vectors of its own, and with all that `like` adds to a draw."""
    pairs = zip(sparse.hurdles, hurdle_rows(sparse.family, rows), strict=True)
    hurdles = tuple(sparse_predictor(full, own, size, None) for full, own in pairs)
    return replace(sparse, hurdles=hurdles).for_new_rows_like(like).straightened_beyond(rows)


def _step_of_size(
    projection: Projection, size: int | None, kept: int | None, title: str = ""
) -> Submodel | None:
    """The step with `size` vectors; with no size, the first that loses little enough; and
    failing those, the last. None if that would take as many as the evidence engine `kept`.
    """
    for step in counting(projection.steps(), title):
        vectors = len(step.chosen)
        if size is None and vectors == kept:
            return None
        if vectors == size or (size is None and vectors and projection.is_enough(step)):
            break
    return step
