"""Training: choose the basis, run the engine, and put the result in the response's units."""

from dataclasses import replace

import numpy as np

from .._basis.choice import choose
from .._basis.nystrom import NystromResidual
from .._design.design import Design
from .._engines.registry import ENGINES
from .._engines.settings import Settings
from .._model.blocks import Basis
from .._model.posterior import Draws
from .._prediction.predictor import Predictor, stratified_levels
from .._support.blas_threads import ONE_BLAS_THREAD
from .model import FittedModel
from .response_scale import ResponseScale
from .spec import Spec


def train(spec: Spec, design: Design, started: Settings | None = None) -> FittedModel:
    """`started` is the spec's settings, if their timeout is running already."""
    settings, engine = started or spec.settings.started(), ENGINES[spec.engine]
    engine.check_family(design.family)
    with ONE_BLAS_THREAD:
        scale = ResponseScale.of(design.rows, design.family, centred=spec.basis != "raw")
        rows, family = (
            scale.standardised_rows(design.rows),
            design.family.in_units_of(scale.unit),
        )
        layout = design.encoder.layout
        choice = choose(rows, layout, family, spec.kernel, spec.basis, to_prune=engine.prunes)
        prior = spec.prior._scaled(choice.log_alpha - scale.log_alpha_shift)
        posterior = engine.fit(choice.problem, scale.standardised_prior(prior), settings)

        basis = choice.basis.rescaled(scale.origin, scale.unit)
        if posterior.columns is not None:
            basis, posterior = basis.take(posterior.columns), replace(posterior, columns=None)
        posterior = scale.restored(posterior, basis, family, rows)
        predictor = _predictor(design, basis, posterior.draws)
    in_force = None if engine.prunes else prior
    return FittedModel(spec, design, predictor, posterior, in_force, settings.seed)


def _predictor(design: Design, basis: Basis, draws: Draws) -> Predictor:
    w = draws.pooled_w
    known = {name: np.full(len(w), value) for name, value in design.family.known.items()}
    aux = known | draws.pooled_aux(design.family)
    plain = Predictor(design.encoder, design.response, basis, w, aux, stratified_levels(len(w)))
    residual = NystromResidual.of(plain.kernel_block, plain.kernel_weights, design.rows)
    return replace(plain, residual=residual)
