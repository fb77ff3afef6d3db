"""Training: choose the basis, run the engine, and put the result in the response's units."""

from dataclasses import replace

import numpy as np

from .._approximation.draws import propagated_draws
from .._basis.choice import choose
from .._basis.confounding import Propensities
from .._basis.group_block import group_sds
from .._basis.nystrom import NystromResidual
from .._basis.selection import Relevance
from .._design.design import Design
from .._engines.registry import ENGINES
from .._engines.settings import Settings
from .._model.blocks import Basis
from .._model.posterior import Draws, Posterior
from .._prediction.predictor import Predictor, stratified_levels
from .._prediction.unknown import Donors
from .._support import limits
from .._support.arrays import Array
from .._support.blas_threads import ONE_BLAS_THREAD
from .._support.errors import warn
from ..priors import Generic
from .model import FittedModel
from .response_scale import ResponseScale
from .spec import Spec

#: The draws of a fit that is made only to score the rows that it lacks.
_REFIT_DRAWS = 400
#: Under the generic prior, the sd of the features' log scales.
_GENERIC_SPREAD = 0.5


def train(spec: Spec, design: Design, started: Settings | None = None) -> FittedModel:
    """`started` is the spec's settings, if their timeout is running already."""
    return _trained(spec, design, started or spec.settings.started(), is_refit=False)


def is_approximated(spec: Spec) -> bool:
    """Whether expectation propagation predicts as the spec's sampler does.

    It takes one precision for all weights, so their prior must be narrow and set by the data.
    """
    is_sampled = not ENGINES[spec.engine].prunes
    return is_sampled and spec.basis != "raw" and spec.prior._is_near_common_precision()


def retrain(spec: Spec, design: Design) -> FittedModel:
    """The same choices from other rows, with as cheap a posterior as predicts the same."""
    control = {**spec.settings.control, "step_up": False}
    settings = replace(
        spec.settings,
        chains=2,
        draws=_REFIT_DRAWS // 2,
        seed=0,
        progress=False,
        control=control,
    )
    return _trained(spec, design, settings.started(), is_refit=True)


def _trained(spec: Spec, design: Design, settings: Settings, *, is_refit: bool) -> FittedModel:
    engine, approximate = ENGINES[spec.engine], is_refit and is_approximated(spec)
    engine.check_model(design.family, has_groups=bool(design.encoder.groupings))
    with ONE_BLAS_THREAD:
        scale = ResponseScale.of(design.rows, design.family, centred=spec.basis != "raw")
        rows, family = (
            scale.standardised_rows(design.rows),
            design.family.in_units_of(scale.unit),
        )
        layout = design.encoder.layout
        relevance = Relevance() if engine.prunes else _relevance(spec, approximate)
        with settings.stage("Choosing the basis"):
            choice = choose(
                rows,
                layout,
                family,
                spec.kernel,
                spec.basis,
                to_prune=engine.prunes,
                relevance=relevance,
            )
        if choice.is_short and not is_refit:
            warn(
                f"The basis is too small for these rows: it has {choice.block.size:,} centres, "
                "and twice as many fit them clearly better. The fit will be too smooth. Ask "
                f"for more with basis=, up to {limits.CENTRES:,}, or try engine='evidence'."
            )
        prior = spec.prior._scaled(choice.log_alpha - scale.log_alpha_shift)
        propensities = None if engine.prunes else Propensities.of(choice.basis, choice.problem)
        problem = propensities.problem if propensities else choice.problem
        if approximate:
            draws = propagated_draws(problem, np.exp(choice.log_alpha), _REFIT_DRAWS)
            posterior = Posterior.approximate(draws, "Expectation propagation", settled=True)
        else:
            posterior = engine.fit(problem, scale.standardised_prior(prior), settings)
        posterior = propensities.absorbed(posterior) if propensities else posterior

        basis = choice.basis.rescaled(scale.origin, scale.unit)
        if posterior.columns is not None:
            basis, posterior = basis.take(posterior.columns), replace(posterior, columns=None)
        posterior = scale.restored(posterior, basis, family, rows)
        predictor = _predictor(design, basis, posterior.draws)
    if choice.uncertainty:
        drawn = choice.uncertainty.on_blended_centres().drawn(len(predictor.w), scale.unit)
        predictor = replace(predictor, kernel_draws=drawn)
    in_force = None if engine.prunes else prior
    return FittedModel(spec, design, predictor, posterior, in_force, settings.seed)


def _relevance(spec: Spec, approximate: bool) -> Relevance:
    """Only the hierarchical prior learns how far features differ."""
    if isinstance(spec.prior, Generic):
        return Relevance(_GENERIC_SPREAD)
    return Relevance(None, spec.prior._is_near_common_precision() and not approximate)


def _predictor(design: Design, basis: Basis, draws: Draws) -> Predictor:
    w = draws.pooled_w
    known = {name: np.full(len(w), value) for name, value in design.family.known.items()}
    aux = known | draws.pooled_aux((*design.family.auxiliary, *group_sds(basis)))
    plain = Predictor(design.encoder, design.response, basis, w, aux, stratified_levels(len(w)))
    plain = replace(plain, b=draws.b.reshape(len(w), draws.b.shape[2]))
    residual = NystromResidual.of(plain.kernel_block, plain.kernel_weights, design.rows)
    encoder = design.encoder
    may_be_unknown = encoder.fills is not None or encoder.levels
    pooling = plain.kernel_block.scaling.pooling
    donors = Donors.of(design.rows, encoder.layout, pooling) if may_be_unknown else None
    return replace(plain, residual=residual, shift=_shift(design), donors=donors)


def _shift(design: Design) -> Array | None:
    """The population's best constant less the sample's, if classes were sampled unequally."""
    if design.sampling is None or not design.family.has_classes or design.family.is_ordered:
        return None
    totals, factors = (
        design.rows.totals(len(design.response.classes)),
        design.sampling.expansion,
    )
    codes, totals = np.arange(len(totals)), np.maximum(totals, 1e-6 * totals.sum())
    sample, population = (
        design.family.intercept(codes, np.zeros(len(codes)), count)
        for count in (totals, totals * factors)
    )
    return population - sample
