"""The few lines that say what was fitted, to what, and how the run went."""

import math

import numpy as np

from .._basis.basis import Basis
from .._design.design import Design
from .._design.response import Numbers
from .._engines.posterior import Posterior
from .._evaluation.prior_draws import intercept_prior
from .._evaluation.sparsity import Step
from .._families.bernoulli import Bernoulli
from .._families.family import Family
from .._families.regression import NU_RATE, NU_SHAPE, Regression, StudentT
from .._model import INTERCEPT_SD
from .._prediction import Predictor
from .._wording import counted, quoted
from ..priors import Generic, Prior
from .blocks import Facts, amount


def overview(design: Design, basis: Basis, prior: Prior | None, posterior: Posterior) -> Facts:
    centres = counted(basis.size, "centre")
    if basis.is_raw:
        centres = f"raw: a column for each of the {basis.size:,} rows"
    items = [
        ("Formula", design.formula),
        ("Data", _data(design)),
        *_family(design.family, posterior),
        ("Basis", f"{basis.kernel.describe()}, {centres}"),
        ("Run", _run(posterior, design.family.outputs)),
    ]
    if correction := posterior.diagnostics.correction:
        items.append(("Thinned", correction.describe()))
    if earlier := posterior.diagnostics.earlier:
        items.append(("Rerun", f"after {'; then '.join(earlier)}"))
    kind = f"{type(prior).__name__.lower()} prior" if prior else "maximum evidence"
    return Facts(f"Relevance vector machine, {kind}", items)


def _data(design: Design) -> str:
    rows, response = design.rows, design.response
    size = counted(len(rows), "row")
    if (rows.weight != 1).any():
        size += ", weighted"
    if design.dropped:
        size += f" ({design.dropped:,} left out)"
    if isinstance(response, Numbers):
        mean = np.average(rows.y, weights=rows.weight)
        sd = np.sqrt(np.average((rows.y - mean) ** 2, weights=rows.weight))
        return f"{size}; response mean {mean:.4g}, sd {sd:.4g}"
    totals = rows.totals(len(response.classes))
    each = [f"{quoted(c)} {amount(n)}" for c, n in zip(response.by_code, totals, strict=True)]
    if len(each) > 2:
        return f"{size}; {len(each)} classes: {', '.join(each)}"
    others, events = totals
    odds = f"1 : {others / events:.3g}" if events <= others else f"{events / others:.3g} : 1"
    return f"{size}; event {each[1]}, {each[0]} ({odds})"


def _family(family: Family, posterior: Posterior) -> list[tuple[str, str]]:
    if isinstance(family, Bernoulli):
        return []
    noise = [f"{n} {values.mean():.3g}" for n, values in posterior.draws.noise.items()]
    if isinstance(family, Regression) and family.sigma and "sigma" not in posterior.draws.noise:
        noise.insert(0, f"sigma fixed at {family.sigma:g}")
    return [("Family", ", ".join([family.title, *noise]))]


def _run(posterior: Posterior, outputs: int) -> str:
    chains, draws = posterior.draws.w.shape[:2]
    size = f"{counted(chains, 'chain')} x {draws:,} draws"
    health = posterior.diagnostics
    if health.settled is not None:
        kept = counted(int(posterior.draws.kept(outputs)[1:].sum()), "vector")
        size = f"Laplace approximation on {kept}"
    if not health.ok:
        return f"{size}, UNHEALTHY: {', '.join(health.problems)}"
    if health.settled:
        return f"{size}; the precisions settled"
    rhat = math.ceil(1000 * health.max_rhat) / 1000
    return f"{size}, no divergences, R-hat <= {rhat:.3f}, ESS >= {int(health.min_ess):,}"


def sparse_fact(full: Predictor, step: Step) -> tuple[str, str]:
    return "Sparse", (
        f"projected from {counted(full.basis.size, 'centre')}, keeping {step.explained:.1%} "
        f"of the information (KL {step.kl:.2g} a row)"
    )


def priors_in_force(
    prior: Prior | None, basis: Basis, design: Design, projected: bool
) -> Facts:
    """The priors with every number filled in."""
    title = "Priors of the full model" if projected else "Priors"
    family, (means, sd), items = design.family, intercept_prior(design, basis), []
    if not basis.is_raw:
        items.append(
            ("w[0]", f"Normal(mean {', '.join(f'{m:.3g}' for m in means)}, sd {sd:.3g})")
        )
    if prior and isinstance(family, Regression) and not family.sigma:
        items.append(("sigma", f"Exponential(mean {sd / INTERCEPT_SD:.3g})"))
    if prior and isinstance(family, StudentT):
        items.append(("nu - 1", f"Gamma(shape {NU_SHAPE:g}, rate {NU_RATE:g})"))
    span = f"s = {int(not basis.is_raw)} to {basis.size}"
    items.append(("w[s]", f"Normal(mean 0, variance 1 / alpha[s]), {span}"))
    if prior is None:
        return Facts("Priors", [*items, ("alpha[s]", "estimated; infinite where pruned")])
    if isinstance(prior, Generic):
        items.append(("alpha[s]", f"Gamma(shape a = {prior.a:.3g}, rate b = {prior.b:.3g})"))
        return Facts(title, items)
    items.append(("log alpha", "Normal(mean mu, sd tau), each pair with correlation rho"))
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
