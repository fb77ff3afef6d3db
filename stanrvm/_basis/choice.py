"""Choosing the basis from the training rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from .. import _limits
from .._arguments import one_of, whole
from .._arrays import Array, row_chunks
from .._errors import RVMValueError, warn
from .._features import Layout, Rows
from .._gaussian.propagation import propagate
from .._gaussian.scale import settle
from .._model import Likelihood
from .._sampling import balanced_sample, weighted_sample
from .._wording import listed
from ..kernels import RBF
from . import centres, relevance
from .basis import Basis, Given, Kernel
from .distinct import merge
from .scaling import Scaling, varies

_SEARCH_ROWS = 3_000
_MOST_CENTRES = 150
#: Twice the log likelihood that more centres could still gain (Titsias, 2009).
_ENOUGH = 1.0
#: Candidate widths, as multiples of the median distance between rows.
_WIDTHS = (0.125, 0.25, 0.4, 0.65, 1.0, 1.5)
#: The weak prior on the log precision of a weight whose column has unit norm.
_LOG_ALPHA_MEAN, _LOG_ALPHA_SD = -2.0, 3.0


@dataclass(frozen=True)
class Choice:
    """A basis, its likelihood, and the log precision that the evidence favours."""

    basis: Basis
    likelihood: Likelihood
    log_alpha: float


def check_size(basis: Any) -> int | str:
    """The `basis` argument: 'auto', 'raw' or a number of centres."""
    if isinstance(basis, str):
        return one_of("basis, unless it is a number,", basis, ("auto", "raw"))
    return whole("basis", basis, 1, _limits.CENTRES)


def choose(rows: Rows, layout: Layout, kernel: RBF | None, size: int | str) -> Choice:
    """The basis for these training rows. `size` is as `check_size` gives it."""
    _check_variation(rows, layout)
    distinct, first = merge(rows, layout)
    if size == "raw":
        return _raw(rows, distinct, kernel or RBF())
    scaling = Scaling.learn(distinct, layout, bend=kernel is None)
    placer = _Placer(distinct, scaling, size if isinstance(size, int) else None)
    choice = placer.learnt(layout) if kernel is None else placer.given(kernel)
    basis = replace(choice.basis, positions=first[choice.basis.positions])
    return replace(choice, basis=basis)


def _check_variation(rows: Rows, layout: Layout) -> None:
    varying = set(layout.term[varies(rows.x)])
    constant = [name for j, name in enumerate(layout.terms) if j not in varying]
    if not varying:
        raise RVMValueError(
            f"Every row has the same value of {listed(constant)}, so nothing tells the "
            "classes apart. Add a feature that varies."
        )
    if constant:
        warn(
            f"Every training row has the same value of {listed(constant)}, so the fit "
            "learns nothing from it."
        )


def _raw(rows: Rows, distinct: Rows, kernel: RBF) -> Choice:
    if len(rows) > _limits.RAW_ROWS:
        raise RVMValueError(
            f"basis='raw' makes a column for each of the {len(rows):,} rows; the limit "
            f"is {_limits.RAW_ROWS:,}. Use basis='auto'."
        )

    def attempt(given: Given) -> tuple[float, Choice]:
        unscaled = Scaling.none(rows.x.shape[1])
        basis = Basis.plain(unscaled, given, rows.x, np.arange(len(rows)))
        likelihood = basis.likelihood(distinct)
        return _weigh(basis, likelihood, 2 * np.log(_row_norm(likelihood)))

    return _best_width(kernel, distinct.x, attempt)


def _best_width(
    kernel: RBF, z: Array, attempt: Callable[[Given], tuple[float, Choice]]
) -> Choice:
    if kernel.width is not None:
        return attempt(Given(kernel))[1]
    distances = pdist(z[:: 1 + len(z) // 500])
    positive = distances[distances > 0]
    median = float(np.median(positive)) if len(positive) else 1.0
    attempts = (attempt(Given(RBF(median * k), by_evidence=True)) for k in _WIDTHS)
    return max(attempts, key=lambda scored: scored[0])[1]


def _weigh(basis: Basis, likelihood: Likelihood, shift: float) -> tuple[float, Choice]:
    """The log evidence at the best common precision, that precision's prior included."""
    scale = settle(likelihood, _LOG_ALPHA_MEAN + shift, _LOG_ALPHA_SD)
    return scale.score, Choice(basis, likelihood, scale.log_alpha)


def _row_norm(likelihood: Likelihood) -> float:
    """The root mean squared norm of the rows of the shrunk columns."""
    shrunk = likelihood.phi[:, likelihood.intercepts :]
    squares = np.einsum("ij,ij->i", shrunk, shrunk)
    return max(float(np.sqrt(np.average(squares, weights=likelihood.count))), 1e-8)


class _Placer:
    """Places centres among the distinct rows, searching on a sample where many."""

    def __init__(self, rows: Rows, scaling: Scaling, size: int | None) -> None:
        self.rows, self.scaling, self.size = rows, scaling, size
        self.searched = balanced_sample(rows, _SEARCH_ROWS)
        self.sample = rows.take(self.searched)
        self.z = scaling(self.sample.x)

    def learnt(self, layout: Layout) -> Choice:
        sample, columns = self.sample, self.scaling.columns
        kernel, sites = relevance.learn(
            self.z, sample.y, sample.weight, layout.term[columns], self.scaling.bent
        )
        importance = centres.by_curvature(sites.precision, sample.weight)
        choice = self._place(kernel, self.searched, importance, self.rows)
        return self._refine(choice)

    def given(self, kernel: RBF) -> Choice:
        def attempt(given: Given) -> tuple[float, Choice]:
            y, count = self.sample.y, self.sample.weight
            importance = centres.by_class(y, count) * count.sum()
            choice = self._place(given, self.searched, importance, self.sample)
            return _weigh(choice.basis, choice.likelihood, 0.0)

        choice = _best_width(kernel, self.z, attempt)
        if len(self.sample) == len(self.rows):
            return choice
        likelihood = choice.basis.likelihood(self.rows)
        return _weigh(choice.basis, likelihood, 0.0)[1]

    def _refine(self, choice: Choice) -> Choice:
        """Where the search saw a sample, place the centres again in view of all rows."""
        if len(self.sample) == len(self.rows):
            return choice
        sites = propagate(choice.likelihood, np.exp(choice.log_alpha))
        importance = centres.by_curvature(sites.precision, self.rows.weight)
        among, chance = weighted_sample(importance, _SEARCH_ROWS)
        kernel = choice.basis.kernel
        return self._place(kernel, among, importance[among] / chance, self.rows)

    def _place(self, kernel: Kernel, among: Array, importance: Array, rows: Rows) -> Choice:
        """Centres `among` the distinct rows, and the likelihood of `rows` on them."""
        z = kernel.embed(self.scaling(self.rows.x[among]))
        most, enough = (self.size, 0.0) if self.size else (_MOST_CENTRES, _ENOUGH)
        at = among[centres.pivots(kernel, z, kernel.diagonal(z), importance, most, enough)]
        return decorrelated(Basis.plain(self.scaling, kernel, self.rows.x[at], at), rows)


def decorrelated(plain: Basis, rows: Rows) -> Choice:
    """Kernel columns centred, times K(centres, centres)^(-1/2), with unit row norm.

    Independent weights on these columns give the function the kernel's own covariance.
    The symmetric root keeps each column closest to its own centre's.
    """
    share = rows.weight / rows.weight.sum()
    chunks = row_chunks(len(rows), plain.size + plain.centres.shape[1])
    mean = np.sum([share[c] @ plain.kernel_columns(rows.x[c]) for c in chunks], axis=0)
    strengths, axes = np.linalg.eigh(plain.kernel(plain.centres, plain.centres))
    mixing = axes / np.sqrt(np.maximum(strengths, 1e-10 * strengths.max())) @ axes.T
    basis = replace(plain, mean=mean, mixing=mixing)
    likelihood = basis.likelihood(rows)
    norm = _row_norm(likelihood)
    likelihood.phi[:, 1:] /= norm
    return Choice(replace(basis, mixing=mixing / norm), likelihood, -2 * np.log(norm))
