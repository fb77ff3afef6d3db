"""Training, as docs/model.md describes it: likelihood and basis, posterior, predictor."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._basis import checks
from .._basis.confounding import NuisanceColumns
from .._design.design import Design, Labelled
from .._design.response import Numbers
from .._engines import ep
from .._engines.registry import ENGINES
from .._engines.settings import Settings
from .._families.auxiliary import Auxiliary
from .._families.bounds import Bounds
from .._families.family import Family
from .._model.diagnostics import Diagnostics
from .._model.group_block import GroupBlock
from .._model.posterior import Draws, Posterior
from .._model.problem import Problem
from .._predictive import mixture
from .._predictive.predictor import Predictor
from .._support.arrays import Array, to_five_digits
from .._support.blas_threads import ONE_BLAS_THREAD
from .._support.errors import RVMValueError
from ..priors import Hierarchical, Prior
from .assembly import assemble_predictor, fitted_predictor
from .bounds import learn_bounds
from .model import FittedModel
from .model_choice import SelectedModel, choose_model
from .pruning import given_unpruned_terms, inflate_noise
from .slips import with_slips
from .spec import Spec
from .varying_effect import with_noise_about_mean

#: The draws of a fit that is made only to score the rows that it lacks. Their Monte Carlo error
#: is a twentieth of a prediction's posterior sd.
_REFIT_DRAWS = 400
#: The draws of more classes or weights than these are rounded, or a saved fit would be tens of
#: megabytes.
_MOST_CLASSES_IN_FULL, _MOST_WEIGHTS_IN_FULL = 3, 500
#: Enough to average a probability over, in order to select vectors.
_SELECTION_DRAWS = 100
_CHOOSING = "Choosing the basis"


def train(spec: Spec, design: Design, started: Settings | None = None) -> FittedModel:
    """Fit the model. `started` is the spec's settings, if their timeout is running already."""
    return _trained(spec, design, started or spec.settings.started(), spec)


def retrain(spec: Spec, design: Design) -> FittedModel:
    """Make every choice again from other rows, with the cheapest posterior that
    predicts alike."""
    control = {**spec.settings.control, "step_up": False}
    settings = replace(
        spec.settings,
        chains=2,
        draws=_REFIT_DRAWS // 2,
        seed=0,
        progress=False,
        control=control,
    )
    cheap = replace(spec, engine="ep") if is_approximated(spec) else spec
    return _trained(cheap, design, settings.started(), spec)


def is_approximated(spec: Spec) -> bool:
    """Whether expectation propagation predicts as the spec's sampler does.

    It takes one precision for all weights, so their prior must be narrow and set by the data.
    """
    is_sampled = not ENGINES[spec.engine].prunes
    return is_sampled and spec.basis != "raw" and spec.prior._is_near_common_precision()


def _trained(spec: Spec, design: Design, settings: Settings, asked: Spec) -> FittedModel:
    """Fit by `spec`, on the basis that the `asked` one would have."""
    engine, training, design = ENGINES[spec.engine], design.training, design.as_modelled()
    engine.check_model(design.family, has_groups=bool(design.encoder.layout.groups))
    if engine.shares_precision and not is_approximated(spec):
        raise RVMValueError(
            f"engine={engine.name!r} gives all weights the one precision that the evidence "
            "favours, so it fits neither basis='raw' nor a prior with values of your own. Use "
            "engine='nuts'."
        )
    engine.check_weights(design.rows.weight)
    checks.check_variation(design.rows, design.encoder.layout)
    outputs = 1 if engine.prunes else design.family.outputs
    checks.check_limits(len(design.rows), spec.basis, outputs)
    with ONE_BLAS_THREAD:
        with settings.stage(_CHOOSING):
            design = with_slips(asked, design)
            chosen = choose_model(asked, design)
        design = _with_family(design, chosen.family)
        main, *others = _part_designs(design)
        predictor, posterior, prior = _fitted(spec, main, chosen, settings)
        for_selection = (
            None
            if asked is not spec
            else _for_selection(spec, main, chosen, predictor, posterior, settings)
        )
        fits = list(_fitted_beside(posterior, spec, asked, others, settings))
        predictor = mixture.composed(design.response, [predictor, *(part for part, _ in fits)])
        if isinstance(design.response, Numbers) and design.response.is_chosen:
            bounds = learn_bounds(
                predictor, design.fitted_rows.merged(design.encoder.layout)[0]
            )
            design = replace(design, response=replace(design.response, bounds=bounds))
            predictor = replace(predictor, response=design.response)
    runs = [posterior.diagnostics, *(health for _, health in fits)]
    posterior = replace(posterior, diagnostics=Diagnostics._worst_of(runs))
    in_force, design = None if engine.prunes else prior, replace(design, training=training)
    return FittedModel(
        spec,
        design,
        predictor,
        posterior,
        in_force,
        settings.seed,
        chosen.scale,
        for_selection=for_selection,
    )


def _with_family(design: Design, family: Family) -> Design:
    if not isinstance(design.response, Numbers):
        return design
    return replace(design, response=replace(design.response, family=family, bounds=Bounds()))


def _fitted(
    spec: Spec, design: Design, chosen: SelectedModel, settings: Settings
) -> tuple[Predictor, Posterior, Prior]:
    selected, scale = chosen.selected, chosen.scale
    prior = spec.prior._scaled(selected.log_alpha - scale.log_alpha_shift)
    if ENGINES[spec.engine].prunes:
        standardised = _pruned_posterior(spec, chosen, settings)
    else:
        standardised = _posterior(spec, chosen, scale.standardised_prior(prior), settings)
    basis, posterior = scale.restored(selected.basis, standardised, selected.problem)
    if (
        design.family.outputs > _MOST_CLASSES_IN_FULL
        or selected.problem.size > _MOST_WEIGHTS_IN_FULL
    ):
        w, alpha = to_five_digits(posterior.draws.w), to_five_digits(posterior.draws.alpha)
        posterior = replace(posterior, draws=replace(posterior.draws, w=w, alpha=alpha))
    predictor = assemble_predictor(design, chosen, basis, posterior.draws)
    if (groups := GroupBlock.of(basis)) and groups.origin.any():
        posterior = posterior.reported_as(groups.at_users_origin(posterior.draws))
    return predictor, posterior, prior


def _for_selection(
    spec: Spec,
    design: Design,
    chosen: SelectedModel,
    fitted: Predictor,
    posterior: Posterior,
    settings: Settings,
) -> Predictor | None:
    """The fitted terms by expectation propagation with a fixed seed, if vectors are
    selected."""
    selected, block = chosen.selected, fitted.kernel_block
    if ENGINES[spec.engine].prunes or block.is_raw or not block.size:
        return None
    prior = Hierarchical(mu_mean=selected.log_alpha)
    if posterior.method.startswith(ep.METHOD) and selected.problem.size > ep.MANY_WEIGHTS:
        # Another run would take seconds. Its draws come in opposite pairs about the mode.
        draws, basis = posterior.draws, fitted.basis
        return fitted_predictor(design, chosen, basis, _at_centre(draws, selected.problem))
    fixed = replace(settings, seed=0, chains=1, draws=_SELECTION_DRAWS)
    drawn = _posterior(replace(spec, engine="ep"), chosen, prior, fixed)
    basis, drawn = chosen.scale.restored(selected.basis, drawn, selected.problem)
    return fitted_predictor(design, chosen, basis, drawn.draws)


def _at_centre(draws: Draws, problem: Problem) -> Draws:
    """One draw, about which those of a normal approximation are symmetric."""
    parameters = {p.name: p for p in (*problem.family.inferred, *problem.group_sds)}

    def centre(values: Array, parameter: Auxiliary | None = None) -> Array:
        free = parameter.unconstrained(values) if parameter else values
        mean = free.mean(axis=(0, 1), keepdims=True)
        return parameter.constrained(mean) if parameter else mean

    scalars = {
        name: centre(values, parameters.get(name)) for name, values in draws.scalars.items()
    }
    return Draws(centre(draws.w), centre(draws.alpha), scalars, centre(draws.b))


def _part_designs(design: Design) -> list[Design]:
    """A design for each part of the response: its main one, then one for each point mass."""
    responses = mixture.part_responses(design.response)
    if len(responses) == 1:
        return [design]
    kept = np.flatnonzero(~design.is_slip)
    shares = mixture.part_rows(design.response, design.rows_with_copies_discounted.take(kept))
    return [
        replace(
            design,
            response=response,
            training=Labelled(design.take(kept[at]).training.table, rows, kept[at]),
            sampling=None,
            slips=(),
        )
        for response, (rows, at) in zip(responses, shares, strict=True)
    ]


def _fitted_beside(
    main: Posterior, spec: Spec, asked: Spec, designs: list[Design], settings: Settings
) -> Iterator[tuple[Predictor, Diagnostics]]:
    """Fit a response's other parts, with as many draws as its `main` one, by the
    same engine."""
    if main.method.startswith(ep.METHOD):
        spec = replace(spec, engine="ep")
    elif spec.engine == "auto":
        spec = replace(spec, engine="nuts")
    settings = replace(settings, draws=main.draws.w.shape[1])
    for number, design in enumerate(designs, 1):
        with settings.stage(_CHOOSING):
            chosen = choose_model(asked, design)
        seeded = replace(settings, seed=(settings.seed + 1_000 * number) % 2**32)
        predictor, posterior, _ = _fitted(spec, design, chosen, seeded)
        assert design.training.positions is not None
        term = predictor.basis_term.with_positions(design.training.positions)
        yield predictor.replacing(term), posterior.diagnostics


def _posterior(
    spec: Spec, chosen: SelectedModel, prior: Prior, settings: Settings
) -> Posterior:
    """Run an engine that keeps every column."""
    engine, selected = ENGINES[spec.engine], chosen.selected
    is_learnt = spec.response.noise is None
    nuisance = NuisanceColumns.of(selected.basis, selected.problem, is_noise_learnt=is_learnt)
    problem = nuisance.problem if nuisance else selected.problem
    if is_approximated(spec) and engine.gives_way(problem, prior):
        posterior = ep.fit(problem, prior, settings)
        posterior = replace(
            posterior, method=f"{ep.METHOD}, since NUTS would take many times as long"
        )
    else:
        posterior = engine.fit(problem, prior, settings)
    absorbed = nuisance.absorbed(posterior) if nuisance else posterior
    if not (nuisance and nuisance.has_products):
        return absorbed
    fitted = problem.phi @ posterior.draws.pooled_w.mean(axis=0)
    draws = with_noise_about_mean(chosen, absorbed.draws, fitted)
    return replace(absorbed, draws=draws)


def _pruned_posterior(spec: Spec, chosen: SelectedModel, settings: Settings) -> Posterior:
    problem, whole = chosen.selected.problem, chosen.whole

    def fit(held: Problem) -> Posterior:
        return ENGINES[spec.engine].fit(held, spec.prior, settings)

    if whole is None:
        return fit(problem)
    if problem.groups or (problem.shrunk and problem.fixed > problem.family.outputs):
        prior = Hierarchical(mu_mean=whole.log_alpha)
        unpruned = _posterior(
            replace(spec, engine="ep"), replace(chosen, selected=whole), prior, settings
        )
        posterior = given_unpruned_terms(problem, unpruned, fit)
    else:
        posterior = fit(problem)
    dispersion = problem.family.dispersion
    if spec.kernel is None and problem.shrunk and dispersion and dispersion.known is None:
        return inflate_noise(problem, posterior, whole)
    return posterior
