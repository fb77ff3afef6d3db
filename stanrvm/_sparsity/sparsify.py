"""Choosing how many relevance vectors to keep, and making the model that has them."""

from dataclasses import replace

from .._fitting.model import FittedModel, Projected, once_per_model
from .._model.group_block import group_parameter_names
from .._model.rows import Rows
from .._predictive.predictor import Part, Predictor
from .._support.blas_threads import ONE_BLAS_THREAD
from .._support.errors import RVMValueError, warn
from .._support.progress import counting
from .._support.wording import counted
from .projection import Projection, Submodel


def sparsified(model: FittedModel, size: int | None) -> FittedModel:
    """Project a model onto `size` vectors, or onto the fewest that will do.

    A sparse model is projected afresh from its full one. With no size given, the full model is
    itself the result if its own vectors are as few as will do.
    """
    model = (model.projected and model.projected.full) or model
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


@once_per_model
def with_fewest_vectors(model: FittedModel) -> tuple[FittedModel, bool]:
    """The model on the fewest vectors that will do, and whether it loses little enough."""
    return _projected(model, None) if model.has_kernel else (model, True)


def _projected(model: FittedModel, size: int | None) -> tuple[FittedModel, bool]:
    title, parts = (
        model.bar_title("Choosing vectors"),
        model.reference.split(model.design.fitted_rows),
    )
    with ONE_BLAS_THREAD:
        projection = Projection(parts[0])
        if not (step := _step_of_size(projection, size, model.vectors_kept, title)):
            return model, True
        predictor = _with_other_terms(model.predictor, projection.projected(step), parts, size)
    of_groups = model.posterior.draws.pooled_scalars(group_parameter_names(predictor.basis))
    full = None if model.projected else model
    sparse = replace(
        model,
        predictor=predictor,
        posterior=model.posterior.projected(predictor.w, predictor.aux | of_groups),
        projected=Projected(model.reference, step.kl, step.explained, size, full),
    )
    return sparse, projection.is_enough(step)


def sparse_predictor(
    full: Predictor, rows: Rows, size: int | None, vectors_kept: int | None
) -> Predictor:
    """What `sparsified` would predict with, or the nearest to `size` that the rows allow."""
    parts = full.in_sample.split(rows)
    main = _projected_part(parts[0], size, vectors_kept)
    return full if main is parts[0].predictor else _with_other_terms(full, main, parts, size)


def _projected_part(part: Part, size: int | None, vectors_kept: int | None) -> Predictor:
    if not len(part.predictor.kernel_block.scaling.columns):
        return part.predictor
    step = _step_of_size(projection := Projection(part), size, vectors_kept)
    return projection.projected(step) if step else part.predictor


def _with_other_terms(
    like: Predictor, main: Predictor, parts: list[Part], size: int | None
) -> Predictor:
    """Project any other parts, and give each part the terms that `like` has for new rows."""
    projected = like.with_parts([main, *(_projected_part(p, size, None) for p in parts[1:])])
    whole = like.with_fitted_terms_of(projected).parts.values()
    return like.with_parts([_for_sparse_fit(*pair) for pair in zip(whole, parts, strict=True)])


def _for_sparse_fit(sparse: Predictor, part: Part) -> Predictor:
    return sparse.with_terms(lambda term: term.for_sparse_fit(sparse, part.rows))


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
