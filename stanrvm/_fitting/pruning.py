"""The evidence engine's fit, beside the model without pruning, which holds it to account.

Pruning a confounder hands its effect to a linear() term, and pruned columns pass for group
effects. So those terms keep the draws that they have without pruning, and the engine picks its
vectors given them. Beside linear() terms a varying noise keeps its unpruned draws too, since
they include the bias of a constant effect (see `varying_effect`). On a small table a few picked
vectors also fit too closely, so the noise is widened until a new row is as uncertain as it is
without pruning.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._approximation.expectation_propagation import propagate
from .._basis.building import SelectedBasis
from .._model.posterior import Draws, Posterior
from .._model.problem import Problem
from .._support.arrays import Array, row_chunks

#: The prior sd that holds a weight at its mean: far below any posterior sd of a standardised
#: one.
_HELD_SD = 1e-5
#: Enough for a mean variance to within a few percent.
_DRAWS = 200


def given_unpruned_terms(
    problem: Problem, unpruned: Posterior, fit: Callable[[Problem], Posterior]
) -> Posterior:
    """Run `fit` with the linear() and group terms held at those of the `unpruned` posterior."""
    outputs, groups, whole = problem.family.outputs, problem.groups, unpruned.draws
    held = slice(outputs, problem.fixed)
    slopes, effects = whole.pooled_w[:, held], whole.b.reshape(len(whole.pooled_w), -1)
    mean, sd = problem.fixed_mean.copy(), problem.fixed_sd.copy()
    mean[held], sd[held] = slopes.mean(axis=0), _HELD_SD
    offset = problem.offset + (groups.Z @ effects.mean(axis=0) if groups else 0)
    pruned = fit(replace(problem, fixed_mean=mean, fixed_sd=sd, offset=offset, groups=None))
    if not problem.shrunk:
        return replace(unpruned, method=pruned.method, trace=pruned.trace)

    # The other weights make up for each draw's departure from the mean, as far as they can.
    phi = problem.phi[:, pruned.columns]
    is_held = np.isin(np.arange(phi.shape[1]), np.arange(1, problem.fixed // outputs))
    weighted = phi[:, ~is_held] * problem.count[:, None]
    inverse = np.linalg.pinv(weighted.T @ phi[:, ~is_held], 1e-10, hermitian=True)
    w = pruned.draws.pooled_w.reshape(len(slopes), -1, outputs).copy()
    departures = (slopes - mean[held]).reshape(len(w), -1, outputs)
    w[:, is_held] = slopes.reshape(departures.shape)
    w[:, ~is_held] -= (inverse @ (weighted.T @ phi[:, is_held])) @ departures
    if groups:
        by_effect = (groups.Z.T @ weighted) @ inverse
        w[:, ~is_held, 0] -= (effects - effects.mean(axis=0)) @ by_effect
    names = [
        *(a.name for a in problem.group_sds),
        *(n for c in problem.correlated for n in c.names),
    ]
    if problem.noise and problem.fixed > outputs:
        names += [*(a.name for a in problem.family.inferred), *problem.noise.names]
    scalars = {**pruned.draws.scalars} | {name: whole.scalars[name] for name in names}
    draws = Draws(w.reshape(pruned.draws.w.shape), pruned.draws.alpha, scalars, whole.b)
    has_settled = pruned.diagnostics.ok and unpruned.diagnostics.ok
    joined = Posterior.approximate(draws, pruned.method, settled=has_settled)
    return replace(joined, trace=pruned.trace, columns=pruned.columns)


def inflate_noise(problem: Problem, pruned: Posterior, whole: SelectedBasis) -> Posterior:
    """Raise an inferred dispersion until a new row is as uncertain as it is without pruning."""
    family, full, alpha = problem.family, whole.problem, np.exp(whole.log_alpha)
    found = propagate(full, alpha)
    sites, (mean, variance) = found.sites, found.cavities
    eta, draws = full.offset + mean, pruned.draws

    def noise_variance(aux: dict[str, float]) -> float:
        information = family.information(problem.y, eta, aux)
        assert information is not None
        return float(1 / np.average(information, weights=problem.count))

    aux = {parameter.name: draws.scalars[parameter.name] for parameter in family.inferred}
    typical = {name: float(values.mean()) for name, values in aux.items()}
    ratio = 1 if problem.noise_ratio is None else problem.noise_ratio
    excess = np.average(
        (variance - _variances(problem, pruned)) / ratio**2, weights=problem.count
    )
    added = noise_variance({**sites.aux}) - noise_variance(typical) + excess
    widened, shift = family.widened(aux, max(float(added), 0))
    w = draws.w.copy()
    w[..., 0] += shift
    return replace(pruned, draws=replace(draws, w=w, scalars={**draws.scalars} | widened))


def _variances(problem: Problem, pruned: Posterior) -> Array:
    """The posterior variance of each row's linear predictor."""
    draws, step = pruned.draws, 1 + len(pruned.draws.pooled_w) // _DRAWS
    w, b = draws.pooled_w[::step], draws.b.reshape(len(draws.pooled_w), -1)[::step]
    variances = np.empty(len(problem.y))
    for rows in row_chunks(len(variances), len(w)):
        eta = problem.phi[rows][:, pruned.columns] @ w.T
        variances[rows] = (eta + problem.groups.Z[rows] @ b.T if problem.groups else eta).var(
            axis=1
        )
    return variances
