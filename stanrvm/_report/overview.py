"""The few lines that say what was fitted, to what, and how the run went."""

import math
from dataclasses import replace

import numpy as np

from .._design.design import Design
from .._design.response import Classes, Numbers
from .._evaluation.coefficients import has_noise_formula
from .._evaluation.parameters import aux_means, dispersion_range, kernel_in_words
from .._explain.sparsity import relative_width
from .._families.auxiliary import Auxiliary
from .._fitting.model import FittedModel
from .._fitting.model_choice import candidates_for, learns_noise
from .._support.wording import counted, listed, quoted
from ..priors import Generic
from .sections import Facts, amount

_WITHHELD = (
    "Saved",
    "without its training rows, but for the features of its centres and vectors",
)
#: More classes than this would not fit a line.
_MOST_LISTED = 5


def overview(model: FittedModel) -> Facts:
    if model.digest:
        kept = model.digest.overview
        return Facts(kept.title, [*kept.items, _WITHHELD])
    facts, design = model_and_data(model.origin), model.design
    if model.lifetimes and isinstance(response := design.response, Classes):
        share = response.totals[1] / response.totals.sum()
        outcome = f"{response.name}, which Kaplan-Meier puts at {share:.1%} of the rows"
        facts = Facts(facts.title, [facts.items[0], ("Outcome", outcome), *facts.items[1:]])
    return Facts(facts.title, [*facts.items, *_how_it_ran(model.origin)])


def _how_it_ran(model: FittedModel) -> list[tuple[str, str]]:
    items = [("Run", _run(model))]
    if correction := model.posterior.diagnostics.correction:
        items.append(("Thinned", correction.describe()))
    if earlier := model.posterior.diagnostics.earlier:
        items.append(("Rerun", f"after {'; then '.join(earlier)}"))
    return items


def model_and_data(model: FittedModel) -> Facts:
    design, block, prior = model.design, model.predictor.kernel_block, model.prior
    centres = counted(block.size, "centre")
    if block.is_raw:
        centres = f"raw: a column for each of the {block.size:,} rows"
    if features := model.predictor.feature_block:
        centres += f" and {counted(features.size, 'feature column')}"
    items = [
        ("Formula", design.formula),
        ("Data", _data(design)),
        *_slips(design),
        *_missing(model),
        *_groups(design),
        *_sampling(model),
        *_family(model),
        *[("Basis", f"{kernel_in_words(model)}, {centres}")] * model.has_kernel,
    ]
    if cold := model.tempering:
        text = (
            f"logits are scaled by {cold.scale:.2g} and keep {cold.spread:.0%} of their spread"
        )
        items.append(("Tempered", f"{text}, as rows that were left out ask"))
    if sparse := model.projected:
        source = counted(sparse.reference.kernel_block.size, "centre")
        kept = f"{sparse.explained:.1%} of the information (mean KL {sparse.kl:.2g} per row)"
        width = f"intervals for a linear predictor are {relative_width(model):.0%} as wide"
        items.append(
            ("Sparse", f"projected from {source}, keeping {kept}; {width} as the full fit's")
        )
    kind = f"{type(prior).__name__.lower()} prior" if prior else "maximum evidence"
    title = f"Relevance vector machine, {kind}"
    if not model.has_kernel:
        mixed = "mixed " if design.encoder.layout.groups else ""
        title = f"Bayesian generalised linear {mixed}model"
    return Facts(title, items)


def _slips(design: Design) -> list[tuple[str, str]]:
    if not design.slips:
        return []
    text = (
        f"{counted(int(design.is_slip.sum()), 'row')} set aside, where {design.response.name} "
        "is far from its other values and the features do not explain it. A named family fits "
        "every row"
    )
    return [("Slips", text)]


def _missing(model: FittedModel) -> list[tuple[str, str]]:
    features = model.design.encoder.feature_model
    if not features or (features.flag < 0).all():
        return []
    text = "no evidence that being missing tells anything"
    if flags := model.informative_flags:
        text = f"predictions also go by {listed(flags)}"
    return [("Missing", f"filled from each row's other columns; {text}")]


def _groups(design: Design) -> list[tuple[str, str]]:
    if subjects := design.encoder.subjects:
        how = "each has an intercept, and " if design.encoder.layout.groups else ""
        how = "their rows are weighted down, and " if subjects.correlation else how
        use = "Predictions are for new subjects"
        if subjects.are_recognised:
            use = "A known subject is predicted with its own effect"
        elif not subjects.is_modelled:
            use = "The model takes the rows as independent"
        text = (
            f"{subjects.count:,}, going by {subjects.mark}; {how}validation keeps each whole. "
            f"{use}. control={{'subjects': False}} turns this off"
        )
        return [("Subjects", text)]
    sizes = [
        f"{len(grouping.levels):,} of {grouping.name}" for grouping in design.encoder.groupings
    ]
    return [("Groups", ", ".join(sizes))] if sizes else []


def _data(design: Design) -> str:
    rows, response = design.rows, design.response
    size = counted(len(rows), "row")
    if design.sampling and design.sampling.is_weighted:
        size += f", with sampling weights (worth {rows.weight.sum():,.0f})"
        rows = rows if not response.classes else replace(rows, weight=np.ones(len(rows)))
    elif (rows.weight != 1).any():
        size += ", weighted"
    if design.dropped:
        size += f" ({design.dropped:,} left out)"
    if incomplete := int(rows.unknown.any(axis=1).sum()):
        size += f", {incomplete:,} with missing values"
    if design.family.has_censoring:
        ended, censored = (amount(rows.weight @ (rows.y[:, 1] == code)) for code in (1, 0))
        return f"{size}; {ended} events, {censored} censored"
    if design.family.has_trials:
        successes, failures = rows.weight @ rows.y
        return f"{size}; {amount(successes)} successes in {amount(successes + failures)} trials"
    if not isinstance(response, Classes):
        return "{}; response mean {:.4g}, sd {:.4g}".format(size, *rows.mean_and_sd())
    totals = rows.totals(len(response.classes))
    by_class = [
        f"{quoted(c)} {amount(n)}" for c, n in zip(response.by_code, totals, strict=True)
    ]
    if len(by_class) > 2:
        sizes = f" of {amount(totals.min())} to {amount(totals.max())} rows"
        listing = f": {', '.join(by_class)}" if len(by_class) <= _MOST_LISTED else sizes
        return f"{size}; {len(by_class)} classes{listing}"
    others, events = totals
    odds = f"1 : {others / events:.3g}" if events <= others else f"{events / others:.3g} : 1"
    return f"{size}; event {by_class[1]}, {by_class[0]} ({odds})"


def _sampling(model: FittedModel) -> list[tuple[str, str]]:
    response, shift = model.design.response, model.predictor.population_shift
    if isinstance(shift, float) or not isinstance(response, Classes):
        return []
    shares = zip(response.by_code, response.totals / response.totals.sum(), strict=True)
    listing = ", ".join(
        [f"{quoted(label)} {share:.3g}" for label, share in shares][-len(shift) :]
    )
    added = ", ".join(f"{value:.3g}" for value in shift)
    return [("Population", f"prevalence of {listing}; predictions add {added} to w[0]")]


def _family(model: FittedModel) -> list[tuple[str, str]]:
    """The lines about the family. Two classes need no line: the data's says it all."""
    if len(model.design.response.classes) == 2:
        return []
    family, means = model.design.family, aux_means(model)
    known = [f"{n} fixed at {value:g}" for n, value in family.known.items() if n not in means]
    drawn = [f"{name} {mean:.3g}" for name, mean in means.items() if "[" not in name]
    response = model.design.response
    known = [] if model.design.encoder.known_sds else known
    items = [("Family", ", ".join([family.describe(response.name), *known, *drawn]))]
    if isinstance(response, Numbers) and response.is_chosen:
        items += _choice(model, response)
    elif family.has_censoring and model.spec and model.spec.response.family == "auto":
        is_chosen = len(candidates_for(model.spec, model.design).costs) > 1
        items += [("Chosen", "by the evidence")] * is_chosen
    return [*items, *_noise(model)]


def _choice(model: FittedModel, response: Numbers) -> list[tuple[str, str]]:
    parts, bounds = [], response.bounds
    options = candidates_for(model.spec, model.design) if model.spec else None
    tried = len(options.costs) if options else 1
    is_chosen = tried > 1 or bool(options and options.learns_shape)
    if is_chosen:
        own_scale = tried == 1 and response.family.link == "identity"
        parts.append("by the evidence" + (", on the response's own scale" if own_scale else ""))
    if np.isfinite(bounds.low) and np.isfinite(bounds.high):
        parts.append(f"predictions stay from {bounds.low:g} to {bounds.high:g}")
    elif np.isfinite(bounds.low):
        parts.append(f"no prediction is below {bounds.low:g}")
    elif np.isfinite(bounds.high):
        parts.append(f"no prediction is above {bounds.high:g}")
    parts += ["observations are whole numbers"] * bounds.is_rounded
    return [("Chosen" if is_chosen else "Bounds", "; ".join(parts))] if parts else []


def _noise(model: FittedModel) -> list[tuple[str, str]]:
    family, basis, known = (
        model.design.family,
        model.predictor.noise,
        model.design.encoder.known_sds,
    )
    if family.dispersion is None:
        return []
    if known:
        source = f"known for each row{f', from {known.column}' if known.column else ''}"
    elif basis:
        source = f"follows {basis.in_words}"
    else:
        was_learnt = model.spec and model.has_kernel and learns_noise(model.spec, family)
        return [("Noise", "no evidence that it varies")] if was_learnt else []
    name = family.dispersion.name
    low, high = dispersion_range(model, name)
    if f"{low:.3g}" == f"{high:.3g}":
        return [("Noise", f"{source}; {name} is {low:.3g} in 90% of the rows")]
    return [("Noise", f"{source}; {name} is {low:.3g} to {high:.3g} in 90% of the rows")]


def _run(model: FittedModel) -> str:
    chains, draws = model.posterior.draws.w.shape[:2]
    size = f"{counted(chains, 'chain')} x {draws:,} draws"
    health = model.posterior.diagnostics
    if health.settled is not None and model.prior:
        size = model.posterior.method
    elif health.settled is not None:
        size = (
            "Normal approximation"
            if model.design.encoder.layout.groups
            else "Laplace approximation"
        )
        if model.has_kernel:
            size += f" on {counted(int(model.centres_in_use.sum()), 'vector')}"
    if not health.ok:
        return f"{size}, UNHEALTHY: {', '.join(health.problems)}"
    if health.settled and model.prior:
        return size
    if health.settled:
        return f"{size}; {'the precisions' if model.has_kernel else 'it'} settled"
    rhat = math.ceil(1000 * health.max_rhat) / 1000
    return f"{size}, no divergences, R-hat <= {rhat:.3f}, ESS >= {int(health.min_ess):,}"


def mean_in_words(model: FittedModel) -> str:
    """What a prediction is of."""
    response, family = model.design.response, model.design.family
    if model.lifetimes:
        return f"P({response.name})"
    if len(response.classes) == 2:
        subject = "" if isinstance(response.event, str) else f"{response.name} = "
        return f"P({subject}{quoted(response.event)})"
    if response.classes:
        return "probability"
    if family.has_trials:
        return "P(success)"
    return "mean lifetime" if family.has_censoring else f"mean {response.name}"


def _aux_prior(parameter: Auxiliary, unit: float, kernel_dof: float) -> tuple[str, str]:
    name = f"{parameter.name} - {parameter.lower:g}" if parameter.lower >= 1 else parameter.name
    rate = parameter.prior_rate(unit)
    if parameter.shape == 1:
        return name, f"Exponential(mean {1 / rate:.3g})"
    why = (
        f", for the {kernel_dof:.3g} degrees of freedom in the kernel"
        if parameter.is_spread
        else ""
    )
    return name, f"Gamma(shape {parameter.shape:.3g}, rate {rate:.3g}){why}"


def priors_in_force(model: FittedModel) -> Facts:
    """The priors with every number filled in."""
    title = "Priors of the full model" if model.projected else "Priors"
    prior, items, shrunk = model.prior, [], []
    features = model.reference.feature_block
    for block in model.reference.basis.blocks:
        if block.prior is None:
            shrunk += [] if block is features else block.labels
            continue
        if block.name == "linear":
            prior_sd = f"{block.prior.sd[0]:.3g}"
            items.append(("linear()", f"Normal(mean 0, sd {prior_sd}) for a change of one sd"))
        if block.name == "linear" or not block.size:
            continue
        means, sds = (
            values.reshape(block.size, -1) for values in (block.prior.mean, block.prior.sd)
        )
        for label, mean, sd in zip(block.labels, means, sds, strict=True):
            centre = f"mean {mean[0]:.3g}" if len(mean) == 1 else "about each class's share"
            items.append((f"w[{label}]", f"Normal({centre}, sd {sd[0]:.3g})"))
    items += [_aux_prior(sd, 1.0, 0.0) for sd in model.group_sds]
    if any(term.is_joined for term in model.design.encoder.layout.groups):
        items.append(("cor", "LKJ(1), with these sds, where the slopes' columns start"))
    if prior:
        family, dof, unit = model.design.family, model.kernel_dof, model.response_scale.unit
        aux_priors = [
            _aux_prior(parameter.after_using(dof), unit, dof) for parameter in family.inferred
        ]
        if noise := model.reference.noise:
            items += [
                (name, f"Normal(mean 0, sd {sd:.3g})")
                for name, sd in zip(model.reference.noise_names, noise.prior_sd, strict=True)
                if has_noise_formula(model)
            ]
        if aux_priors and "[" in (first := aux_priors[0][0]):  # A vector's have one prior.
            aux_priors = [(f"each {first.partition('[')[0]}", aux_priors[0][1])]
        items += aux_priors
    if not model.has_kernel:
        return Facts(title, items)
    if shrunk:
        span = f", s = 0 to {shrunk[-1]}" if shrunk[0] == "0" else ""
        items.append(("w[s]", f"Normal(0, variance 1 / alpha[s]){span}"))
    if prior is None:
        return Facts("Priors", [*items, ("alpha[s]", "flat, and set by the evidence")])
    if model.posterior.diagnostics.settled is not None:
        return Facts(title, [*items, ("alpha[s]", "one value, set by the evidence")])
    if isinstance(prior, Generic):
        items.append(("alpha[s]", f"Gamma(shape a = {prior.a:.3g}, rate b = {prior.b:.3g})"))
        return Facts(title, items)
    items.append(("log alpha", "Normal(mu, sd tau), with correlation rho"))
    if prior.mu_bounds:
        items.append(("mu", "Uniform({:g}, {:g})".format(*prior.mu_bounds)))
    else:
        items.append(("mu", f"Normal(mean {prior.mu_mean:.3g}, sd {prior.mu_sd:g})"))
    items.append(("rho", "Uniform(0, 1)"))
    if prior.c:
        items.append(("tau^-2", f"Gamma(shape c = {prior.c:.3g}, rate d = {prior.d:.3g})"))
    else:
        items.append(("tau", f"half-Normal(scale {prior.tau_scale:g})"))
    return Facts(title, items)
