"""Learning what a user's kernel leaves open: its widths, and its amplitude."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
from scipy.spatial.distance import pdist

from .._approximation.common_precision import mean_precision
from .._model.training_set import TrainingSet
from .._support.arrays import Array, row_norm
from .._support.subsampling import by_class
from ..kernels import RBF, Kernel
from .default_learning import ROUNDS
from .fitted_kernel import UserKernel
from .interactions import InteractionKernel, InteractionPrior, gaussian
from .latent import LatentModel
from .pivoting import pivots_of
from .scaling import Scaling

#: Candidate widths, as multiples of the median distance between rows: from a kernel that sees
#: only close neighbours to one that is nearly linear.
_WIDTHS = (0.125, 0.25, 0.4, 0.65, 1.0, 1.5)
#: Enough rows to estimate that median.
_COMPARED_ROWS = 500
#: The rank of the approximation by which a kernel is scored: that of a basis before it grows.
_RANK = 150


def wants_each_width(kernel: Kernel) -> bool:
    return isinstance(kernel, RBF) and kernel.per_feature and kernel.width is None


def candidate_widths(given: UserKernel, z: Array) -> Iterator[UserKernel]:
    """The kernel at each width that is to be tried: just itself, if none is open."""
    if not given.kernel._is_open():
        yield given
        return
    distances = pdist(z[:: 1 + len(z) // _COMPARED_ROWS])
    positive = distances[distances > 0]
    median = float(np.median(positive)) if len(positive) else 1.0
    for multiple in _WIDTHS:
        yield replace(
            given, kernel=given.kernel._with_width(median * multiple), by_evidence=True
        )


def learn_user_kernel(
    kernel: Kernel, scaling: Scaling, data: TrainingSet
) -> tuple[UserKernel, float, LatentModel]:
    """The kernel with most evidence, its amplitude, and the model with its sites."""
    z = scaling(data.rows.x)
    given = UserKernel(
        kernel, np.isin(np.arange(len(data.layout.of_kernel.names)), scaling.columns)
    )
    if any(map(wants_each_width, kernel._leaves())):
        given = _with_each_width(given, z, data)
    scored = (_scored(candidate, z, data) for candidate in candidate_widths(given, z))
    return max(scored, key=lambda entry: entry[0])[1:]


def _scored(
    kernel: UserKernel, z: Array, data: TrainingSet
) -> tuple[float, UserKernel, float, LatentModel]:
    """The log evidence at the best amplitude, then what `learn_user_kernel` returns."""
    latent = LatentModel(data)
    pivots = pivots_of(kernel, kernel.embed(z), by_class(data.strata, data.rows.weight), _RANK)
    columns = np.column_stack([pivot.column for pivot in islice(pivots, _RANK)])
    columns -= data.share @ columns
    norm = row_norm(columns, data.share)
    best = mean_precision([problem.with_columns(columns / norm) for problem in latent.problems])
    latent.sites = best.sites
    return best.score, kernel, float(np.exp(-best.log_alpha / 2)) / norm, latent


def _with_each_width(given: UserKernel, z: Array, data: TrainingSet) -> UserKernel:
    """Automatic relevance determination, as for the default kernel's interaction part alone."""
    latent = LatentModel(data)
    term = data.layout.of_kernel.term[given.varying]
    prior = InteractionPrior.of(term, data.share @ (z - data.share @ z) ** 2, np.arange(0))
    importance = by_class(data.strata, data.rows.weight)
    rbf = InteractionKernel.induced(prior, z, gaussian, importance)
    for _ in range(ROUNDS):
        latent.propagate(partial(latent.posteriors, rbf.columns))
        rbf = rbf.improved(latent.posteriors())
    widths = np.ones(len(given.varying))
    widths[given.varying] = np.sqrt(0.5) / prior.at(rbf.u)[1]
    learnt = given.kernel._mapped(lambda k: k._with_width(widths) if wants_each_width(k) else k)
    return replace(given, kernel=learnt, by_evidence=True)
