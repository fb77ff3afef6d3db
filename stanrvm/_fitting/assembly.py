"""From a basis and its draws to a predictor. Each kind of term joins the list here."""

from dataclasses import replace

import numpy as np

from .._approximation import factorised_softmax
from .._approximation.expectation_propagation import propagate
from .._design.design import Design
from .._model.blocks import Basis
from .._model.group_block import GroupBlock
from .._model.posterior import Draws
from .._model.rows import Rows
from .._predictive.predictor import Predictor, stratified_levels
from .._predictive.terms.basis import BasisTerm
from .._predictive.terms.departure import Departure
from .._predictive.terms.diffusion import Diffusion
from .._predictive.terms.groups import GroupEffects
from .._predictive.terms.hyperparameters import KernelDraws
from .._predictive.terms.population import PopulationShift
from .._predictive.terms.residual import NystromResidual
from .._predictive.terms.straightening import Straightening
from .._predictive.terms.tempering import Tempering
from .missingness import imputations_of
from .model_choice import SelectedModel


def assemble_predictor(
    design: Design, chosen: SelectedModel, basis: Basis, draws: Draws
) -> Predictor:
    """List the terms.

    `basis` is the chosen one as the `draws` have it, in the response's units.
    """
    fitted, rows = fitted_predictor(design, chosen, basis, draws), design.rows
    block, uncertainty = fitted.kernel_block, chosen.selected.uncertainty
    additive, unit = chosen.selected.additive_alone, chosen.scale.unit
    diffusion = Diffusion.of(block.scaling, additive, fitted, unit) if additive else None
    terms = (
        fitted.basis_term,
        NystromResidual.of(block, fitted.kernel_weights, rows),
        KernelDraws.of(uncertainty, fitted.draws, unit) if uncertainty else None,
        diffusion,
        _departure(chosen, fitted, diffusion, rows) if diffusion else None,
        _tempering(chosen, fitted),
        Straightening.of(fitted, rows) if block.size else None,
        fitted.term(GroupEffects),
        imputations_of(fitted, design),
        PopulationShift.of(design),
    )
    return replace(fitted, terms=tuple(filter(None, terms)))


def fitted_predictor(
    design: Design, chosen: SelectedModel, basis: Basis, draws: Draws
) -> Predictor:
    """The predictor with only the terms that the likelihood had."""
    family, w, noise = design.family, draws.pooled_w, chosen.selected.problem.noise
    aux = {name: np.full(len(w), value) for name, value in family.known.items()}
    aux |= draws.pooled_scalars(parameter.name for parameter in family.auxiliary)
    aux |= draws.pooled_scalars(noise.names if noise else ())
    terms: tuple[BasisTerm | GroupEffects, ...] = (BasisTerm(basis, w),)
    if block := GroupBlock.of(basis):
        parameters = draws.pooled_scalars(block.parameter_names)
        terms += (GroupEffects.of(block, draws.b.reshape(len(w), -1), parameters),)
    levels = stratified_levels(len(w))
    return Predictor(design.encoder, design.response, terms, aux, levels, chosen.noise)


def _departure(
    chosen: SelectedModel, pruned: Predictor, diffusion: Diffusion, rows: Rows
) -> Departure | None:
    """Compare a fit that was pruned with the whole basis, if that was built."""
    if (whole := chosen.whole) is None or whole.problem.family.outputs > 1:
        return None
    w = chosen.scale.unit * propagate(whole.problem, np.exp(whole.log_alpha)).normal.mean
    few, full = pruned.basis_term, BasisTerm(whole.basis, w[None])
    return Departure.between(diffusion, few, full, rows, is_projected=False)


def _tempering(chosen: SelectedModel, predictor: Predictor) -> Tempering | None:
    """Find any tempering that leave-one-out asks for.

    Only a softmax that keeps every column of its basis may be tempered.
    """
    problem = chosen.selected.problem
    is_pruned = predictor.w.shape[1] < problem.size or problem.inclusion_cost
    if is_pruned or not factorised_softmax.applies(problem):
        return None
    found = factorised_softmax.factorised(problem, np.exp(chosen.selected.log_alpha))
    tempering = Tempering.of(problem.y, problem.count, *found.cavity)
    logits = problem.phi @ predictor.w.mean(axis=0).reshape(-1, problem.family.outputs)
    return tempering and tempering.for_logits(found.fitted, logits)
