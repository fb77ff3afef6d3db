"""Choosing how many relevance vectors to keep, and making the model that has them."""

from dataclasses import replace
from itertools import islice

import numpy as np

from .._fitting.model import FittedModel, Projected, once_per_model
from .._model.group_block import group_parameter_names
from .._model.rows import Rows
from .._predictive.predictor import Part, Predictor
from .._predictive.terms.departure import Departure
from .._predictive.terms.diffusion import Diffusion
from .._support.blas_threads import ONE_BLAS_THREAD
from .._support.errors import RVMValueError, warn
from .._support.wording import counted
from .projection import Projection, Submodel
from .selection import Selection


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


@once_per_model
def selection_of(model: FittedModel) -> Selection:
    """The selection among the main part's rows, by a posterior that no seed moves."""
    part = main_part(model)
    seedless = replace(part, predictor=model.for_selection or part.predictor)
    return Selection(
        Projection(seedless), model.vectors_kept, model.bar_title("Choosing vectors")
    )


def main_part(model: FittedModel) -> Part:
    """With its rows in the order of their labels, since the first of any copies
    stands for all."""
    part = model.reference.split(model.design.fitted_rows)[0]
    labels = model.design.frame.index[part.positions]
    order = np.argsort(
        (labels if labels.dtype.kind in "iufmM" else labels.map(str)).to_numpy(), kind="stable"
    )
    return Part(part.predictor, part.rows.take(order), part.positions[order])


def _projected(model: FittedModel, size: int | None) -> tuple[FittedModel, bool]:
    with ONE_BLAS_THREAD:
        selection = selection_of(model)
        if not (selected := _step_of_size(selection, size)):
            return model, True
        projection = Projection(
            main_part(model), selection.projection.at[list(selected.chosen)]
        )
        step = projection.refitted(selected)
        parts = model.reference.split(model.design.fitted_rows)
        predictor = _with_other_terms(model.predictor, projection.projected(step), parts, size)
    of_groups = model.posterior.draws.pooled_scalars(group_parameter_names(predictor.basis))
    full = None if model.projected else model
    relevance = selection.projection.relevance(selected, model.design.rows)
    sparse = replace(
        model,
        predictor=predictor,
        posterior=model.posterior.projected(predictor.w, predictor.aux | of_groups),
        projected=Projected(model.reference, step.kl, step.explained, size, full, relevance),
    )
    return sparse, selection.projection.is_enough(selected)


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
    step = _step_of_size(Selection(projection := Projection(part), vectors_kept), size)
    return projection.projected(step) if step else part.predictor


def _with_other_terms(
    like: Predictor, main: Predictor, parts: list[Part], size: int | None
) -> Predictor:
    """Project any other parts, and give each part the terms that `like` has for new rows."""
    projected = like.with_parts([main, *(_projected_part(p, size, None) for p in parts[1:])])
    whole = like.with_fitted_terms_of(projected).parts.values()
    return like.with_parts([_for_sparse_fit(*pair) for pair in zip(whole, parts, strict=True)])


def _for_sparse_fit(sparse: Predictor, part: Part) -> Predictor:
    sparse = sparse.with_terms(lambda term: term.for_sparse_fit(sparse, part.rows))
    few, full = sparse.basis_term, part.predictor.basis_term
    if few is full or (diffusion := sparse.term(Diffusion)) is None:
        return sparse
    departure = Departure.between(diffusion, few, full, part.rows, is_projected=True)
    at = 1 + [term is diffusion for term in sparse.terms].index(True)
    terms = (*sparse.terms[:at], departure, *sparse.terms[at:])
    return replace(sparse, terms=tuple(filter(None, terms)))


def _step_of_size(selection: Selection, size: int | None) -> Submodel | None:
    """The step with `size` vectors, or failing that the last.

    With no size, the fewest that lose little enough; None if those are as many as the evidence
    engine kept.
    """
    fewest = selection.fewest
    if size is None:
        return None if len(fewest.chosen) >= (selection.most or np.inf) else fewest
    return fewest if size == len(fewest.chosen) else [*islice(selection.path(), size + 1)][-1]
