"""Expectation propagation as an engine: independent draws from its normal approximation."""

import numpy as np

from .._approximation.correlated_groups import draws_with_correlations
from .._approximation.expectation_propagation import THOROUGH
from .._model.posterior import Posterior
from .._model.problem import Problem
from ..priors import Prior
from .settings import INDEPENDENT_DRAWS, Settings

METHOD = "Expectation propagation"
#: With more weights there are half the draws, for the size of a fit and the time of a
#: prediction.
MANY_WEIGHTS = 1_000


def fit(problem: Problem, prior: Prior, settings: Settings) -> Posterior:
    """Every shrunk weight has the precision on which the prior is centred."""
    alpha = np.exp(prior._typical_log_alpha()[0])
    usual = INDEPENDENT_DRAWS // (2 if problem.size > MANY_WEIGHTS else 1)
    size = settings.chains * (settings.draws or usual)
    with settings.stage(METHOD):
        draws, has_settled = draws_with_correlations(
            problem, alpha, size, settings.seed, THOROUGH
        )
    return Posterior.approximate(draws.in_chains(settings.chains), METHOD, settled=has_settled)
