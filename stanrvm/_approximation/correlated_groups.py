"""Correlated group effects under expectation propagation, which takes terms as independent.

The effects are written b = U e for a unit triangular U. The e are independent terms with other
columns, and U is found by EM, from the second moments of their draws.
"""

from dataclasses import replace

import numpy as np

from .._model.correlations import by_group
from .._model.posterior import Draws
from .._model.problem import Problem
from .draws import deviations, propagated_draws
from .expectation_propagation import Effort

#: Steps of EM, and the draws in each. Where so few steps fall short the groups say little, and
#: the correlation is left nearer 0, as its prior would leave it.
_STEPS, _DRAWS = 8, 100
#: A correlation's inverse tanh has a variance of about 0.8 under the prior.
_PRIOR_PRECISION = 1.2


def draws_with_correlations(
    problem: Problem, alpha: float, size: int, seed: int = 0, effort: Effort | None = None
) -> tuple[Draws, bool]:
    """What `propagated_draws` gives, for a problem whose group terms may be correlated."""
    if not (groups := problem.groups) or not groups.correlated:
        return propagated_draws(problem, alpha, size, seed, effort)
    mixing = np.eye(len(groups.sds))

    def innovations(count: int, effort: Effort | None = None) -> tuple[Draws, bool]:
        mixed = replace(groups, value=groups.value @ mixing)
        return propagated_draws(replace(problem, groups=mixed), alpha, count, seed, effort)

    for _ in range(_STEPS):
        drawn = innovations(_DRAWS)[0].b[0]
        for joined in groups.correlated:
            e = by_group(drawn, groups.starts, joined)
            root = np.linalg.cholesky(np.einsum("dtg,dsg->ts", e, e))
            mixing[joined.terms, joined.terms] @= root / np.diag(root)

    (draws, has_settled), rng = innovations(size, effort), np.random.default_rng([seed, 1])
    b, scalars = draws.b.copy(), dict(draws.scalars)
    for joined in groups.correlated:
        e, mix = by_group(b, groups.starts, joined), mixing[joined.terms, joined.terms]
        determined = 1 - e[0].var(axis=0) / (e**2).mean(axis=(0, 1, 3))[:, None]
        precision = [determined[t].clip(0) @ determined[s].clip(0) for t, s in joined.vine]
        errors = deviations(np.diag(np.add(precision, _PRIOR_PRECISION) ** -0.5), size, rng)
        covariance = joined.scaled(joined.from_partials(np.tanh(errors)), scalars)
        scalars |= joined.scalars(mix @ covariance @ mix.T)
        e[:] = mix @ e
    return replace(draws, scalars=scalars, b=b), has_settled
