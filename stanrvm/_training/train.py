"""Training, as docs/method.md describes it: kernel, centres, basis, posterior, predictor."""

from dataclasses import replace

import numpy as np

from .._approximation.draws import propagated_draws
from .._basis import checks
from .._basis.building import SelectedBasis, basis_without_kernel, build_basis
from .._basis.candidates import candidate_basis
from .._basis.centres import select_centres
from .._basis.confounding import Propensities
from .._basis.level_effects import learn_pooling, with_pooling, without_pooled_terms
from .._basis.raw import raw_basis
from .._design.design import Design
from .._engines.registry import ENGINES
from .._engines.settings import Settings
from .._kernel.learning import learn_kernel
from .._kernel.scaling import varies
from .._model.layout import Role
from .._model.posterior import Posterior
from .._model.rows import Rows
from .._model.training_set import TrainingSet
from .._support import limits
from .._support.blas_threads import ONE_BLAS_THREAD
from .._support.errors import warn
from ..priors import Generic, Hierarchical, Prior
from .assembly import assemble_predictor
from .model import FittedModel
from .response_scale import ResponseScale
from .spec import Spec

#: The draws of a fit that is made only to score the rows that it lacks. Their Monte Carlo error
#: is a twentieth of a prediction's posterior sd.
_REFIT_DRAWS = 400
#: Only the hierarchical prior learns how far the features differ in relevance. Under the
#: generic one the sd of their log scales is this: a factor of about 7 from the least to the
#: most.
_GENERIC_SPREAD = 0.5


def train(spec: Spec, design: Design, started: Settings | None = None) -> FittedModel:
    """`started` is the spec's settings, if their timeout is running already."""
    return _trained(spec, design, started or spec.settings.started(), is_refit=False)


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


def is_approximated(spec: Spec) -> bool:
    """Whether expectation propagation predicts as the spec's sampler does.

    It takes one precision for all weights, so their prior must be narrow and set by the data.
    """
    is_sampled = not ENGINES[spec.engine].prunes
    return is_sampled and spec.basis != "raw" and spec.prior._is_near_common_precision()


def _trained(spec: Spec, design: Design, settings: Settings, *, is_refit: bool) -> FittedModel:
    engine = ENGINES[spec.engine]
    engine.check_model(design.family, has_groups=bool(design.encoder.groupings))
    with ONE_BLAS_THREAD:
        scale = ResponseScale.of(design.rows, design.family, centred=spec.basis != "raw")
        rows = scale.standardised_rows(design.rows)
        data = TrainingSet.of(
            rows, design.encoder.layout, design.family.in_units_of(scale.unit)
        )
        with settings.stage("Choosing the basis"):
            selected = choose_basis(spec, rows, data)
        if selected.is_too_small and not is_refit:
            _warn_of_small_basis(selected)
        prior = spec.prior._scaled(selected.log_alpha - scale.log_alpha_shift)
        by_ep = is_refit and is_approximated(spec)
        standardised = _posterior(
            spec, selected, scale.standardised_prior(prior), settings, by_ep
        )
        basis, posterior = scale.restored(selected.basis, standardised, data)
        predictor = assemble_predictor(
            design, basis, posterior.draws, selected.uncertainty, scale.unit
        )
    in_force = None if engine.prunes else prior
    return FittedModel(spec, design, predictor, posterior, in_force, settings.seed)


def choose_basis(spec: Spec, rows: Rows, data: TrainingSet) -> SelectedBasis:
    """`data` is `rows` with their copies merged."""
    prunes = ENGINES[spec.engine].prunes
    checks.check_variation(rows, data.layout)
    checks.check_limits(len(rows), spec.basis, 1 if prunes else data.family.outputs)
    if spec.basis == "raw":
        return raw_basis(rows, data, spec.kernel, to_prune=prunes)
    if not data.layout.pooled.any():
        return _learnt_basis(spec, data)
    default = replace(spec, kernel=None, basis="auto", engine="nuts", prior=Hierarchical())
    pooling, encoded = learn_pooling(data, _learnt_basis(default, without_pooled_terms(data)))
    return with_pooling(_learnt_basis(spec, encoded), pooling)


def _learnt_basis(spec: Spec, data: TrainingSet) -> SelectedBasis:
    if not varies(data.rows.x)[data.layout.role == Role.KERNEL].any():
        return basis_without_kernel(data)
    prunes = ENGINES[spec.engine].prunes
    size = spec.basis if isinstance(spec.basis, int) else None
    spread = _GENERIC_SPREAD if isinstance(spec.prior, Generic) and not prunes else None

    kernel = learn_kernel(data, spec.kernel, spread)
    if prunes:
        return candidate_basis(kernel, data, size)
    centres = select_centres(kernel, data, size)
    return build_basis(kernel, centres, data)


def _posterior(
    spec: Spec, selected: SelectedBasis, prior: Prior, settings: Settings, by_ep: bool
) -> Posterior:
    """By the spec's engine, or else by expectation propagation."""
    engine = ENGINES[spec.engine]
    propensities = None if engine.prunes else Propensities.of(selected.basis, selected.problem)
    problem = propensities.problem if propensities else selected.problem
    if by_ep:
        draws = propagated_draws(problem, np.exp(selected.log_alpha), _REFIT_DRAWS)
        posterior = Posterior.approximate(draws, "Expectation propagation", settled=True)
    else:
        posterior = engine.fit(problem, prior, settings)
    return propensities.absorbed(posterior) if propensities else posterior


def _warn_of_small_basis(selected: SelectedBasis) -> None:
    warn(
        f"The basis is too small for these rows: it has {selected.block.size:,} centres, "
        "and twice as many fit them clearly better. The fit will be too smooth. Ask "
        f"for more with basis=, up to {limits.CENTRES:,}, or try engine='evidence'."
    )
