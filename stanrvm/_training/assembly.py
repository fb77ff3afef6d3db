"""From a basis and its draws to a predictor, with every other source of uncertainty."""

from dataclasses import replace

import numpy as np

from .._approximation import factorised_softmax
from .._approximation.tempering import Tempering
from .._basis.nystrom import NystromResidual
from .._design.design import Design
from .._model.blocks import Basis
from .._model.group_block import group_parameter_names
from .._model.posterior import Draws
from .._prediction.imputation import Imputations
from .._prediction.predictor import Predictor, stratified_levels
from .._support.arrays import Array
from .model_choice import SelectedModel
from .roughness import continuation_of


def assemble_predictor(
    design: Design, chosen: SelectedModel, basis: Basis, draws: Draws
) -> Predictor:
    """`basis` is the chosen one as the `draws` have it, in the response's units."""
    encoder, family, w = design.encoder, design.family, draws.pooled_w
    uncertainty, terms = chosen.selected.uncertainty, chosen.selected.problem.noise
    known = {name: np.full(len(w), value) for name, value in family.known.items()}
    names = [*(each.name for each in family.auxiliary), *group_parameter_names(basis)]
    aux = known | draws.pooled_scalars([*names, *(terms.names if terms else ())])
    effects = draws.b.reshape(len(w), draws.b.shape[2])
    plain = Predictor(
        encoder,
        design.response,
        basis,
        w,
        aux,
        stratified_levels(len(w)),
        b=effects,
        noise=chosen.noise,
    )
    may_be_unknown = encoder.fills is not None or encoder.levels
    pooling = plain.kernel_block.scaling.pooling
    tempering, beyond = _tempering(chosen, plain), continuation_of(plain, design.fitted_rows)
    if tempering and beyond:
        beyond = replace(beyond, weights=tempering(beyond.weights))
    return replace(
        plain.straightened_beyond(design.rows),
        continuation=beyond,
        tempering=tempering,
        residual=NystromResidual.of(plain.kernel_block, plain.kernel_weights, design.rows),
        kernel_draws=uncertainty.on_masked_centres().drawn(len(w), chosen.scale.unit)
        if uncertainty
        else None,
        imputations=Imputations.of(design.rows, encoder.layout, pooling)
        if may_be_unknown
        else None,
        shift=_population_shift(design),
    )


def _tempering(chosen: SelectedModel, predictor: Predictor) -> Tempering | None:
    """Only for a softmax that keeps every column of its basis."""
    problem = chosen.selected.problem
    is_pruned = predictor.w.shape[1] < problem.size or problem.inclusion_cost
    if is_pruned or not factorised_softmax.applies(problem):
        return None
    found = factorised_softmax.factorised(problem, np.exp(chosen.selected.log_alpha))
    tempering = Tempering.of(problem.y, problem.count, *found.cavity)
    own = problem.phi @ predictor.w.mean(axis=0).reshape(-1, problem.family.outputs)
    return tempering and tempering.for_logits(found.fitted, own)


def _population_shift(design: Design) -> Array | None:
    """The population's best constant less the sample's, if classes were sampled unequally."""
    if design.sampling is None or not design.family.has_classes or design.family.is_ordered:
        return None
    totals = design.rows.totals(len(design.response.classes))
    totals = np.maximum(totals, 1e-6 * totals.sum())  # A fold may lack a class.
    codes = np.arange(len(totals))
    sample, population = (
        design.family.intercept(codes, np.zeros(len(codes)), count)
        for count in (totals, totals * design.sampling.expansion)
    )
    return population - sample
