"""The statistical model in arrays: what every engine is given."""

from dataclasses import dataclass, replace

import numpy as np

from .._families.auxiliary import Aux, Auxiliary, for_rows
from .._families.estimation import Estimator
from .._families.family import Family
from .._families.sites import SiteRule, Sites
from .._support.arrays import Array, row_chunks
from .._support.parallel import on_threads_if_large
from .._support.progress import checkpoint
from .correlations import Correlated
from .groups import Groups
from .noise_terms import NoiseTerms


@dataclass(frozen=True)
class Problem:
    """y ~ family(offset + phi w), with each row counted `count` times.

    There is a weight for each column and output, column by column. The first weights, if
    any, have a fixed normal prior, and the intercepts lead them. The others are shrunk: their
    precisions alpha follow the paper's priors. A response with a scale is standardised.
    """

    phi: Array
    y: Array
    offset: Array
    count: Array
    family: Family
    fixed_mean: Array
    fixed_sd: Array
    #: Sites from an earlier search on these rows, for the next to start from.
    start: Sites | None = None
    #: The same for a softmax whose classes are taken as independent.
    factorised_start: Sites | None = None
    #: For an engine that prunes: minus the log prior odds that a shrunk weight is kept.
    inclusion_cost: float = 0.0
    #: Group effects add Z b to the linear predictor. `log_likelihood_of_draws` does not allow
    #: for them.
    groups: Groups | None = None
    #: The effective degrees of freedom that learning the kernel has used on these rows.
    kernel_dof: float = 0.0
    #: Each row's dispersion over a typical row's, if they differ: what is known of that, times
    #: what any `noise` terms give at their mode. An approximation holds it fixed.
    noise_ratio: Array | None = None
    noise: NoiseTerms | None = None

    @property
    def size(self) -> int:
        """The number of weights."""
        return self.phi.shape[1] * self.family.outputs

    @property
    def fixed(self) -> int:
        """The number of weights with a fixed prior."""
        return len(self.fixed_mean)

    @property
    def shrunk(self) -> int:
        return self.size - self.fixed

    @property
    def group_sds(self) -> tuple[Auxiliary, ...]:
        return self.groups.sds if self.groups else ()

    @property
    def correlated(self) -> tuple[Correlated, ...]:
        return self.groups.correlated if self.groups else ()

    @property
    def estimator(self) -> Estimator:
        """The estimator of the family's auxiliary parameters, whose priors there allow for
        `kernel_dof`.
        """
        return self.family.estimator(self.kernel_dof, self.noise_ratio)

    def site_rule(self) -> SiteRule:
        return self.family.site_rule(self.y, self.offset, self.count, self.estimator)

    def row_aux(self, aux: Aux, axes: int = 1) -> Aux:
        """The parameters with each row's own dispersion, along the first of so many axes."""
        return for_rows(self.family.auxiliary, aux, self.noise_ratio, axes=axes)

    def reweighted(self, rows: Array, count: Array) -> "Problem":
        """Some of the rows with new counts, under the same prior."""
        taken = {name: getattr(self, name)[rows] for name in ("phi", "y", "offset")}
        ratio = None if self.noise_ratio is None else self.noise_ratio[rows]
        return replace(
            self, **taken, count=count, start=None, factorised_start=None, noise_ratio=ratio
        )

    def with_columns(self, columns: Array) -> "Problem":
        """The same problem, with more shrunk columns."""
        return replace(self, phi=np.hstack([self.phi, columns]))

    def separated(self) -> list["Problem"]:
        """A problem for each output alone, with its intercept's prior centred for that."""
        parts, outputs = [], self.family.outputs
        for k, (family, y) in enumerate(self.family.separated(self.y)):
            mean, sd = self.fixed_mean[k::outputs].copy(), self.fixed_sd[k::outputs]
            mean[:1] = family.intercept(y, self.offset, self.count)
            parts.append(
                replace(self, y=y, family=family, fixed_mean=mean, fixed_sd=sd, start=None)
            )
        return parts

    def independent_parts(self) -> list["Problem"]:
        """The problems that can be fitted one at a time: one for each output, or just this."""
        return self.separated() if self.family.has_independent_outputs else [self]

    def prior(self, alpha: Array | float) -> tuple[Array, Array]:
        """Each weight's prior precision, and that times its prior mean."""
        precision, shift = np.zeros((2, self.size))
        precision[: self.fixed] = self.fixed_sd**-2
        precision[self.fixed :] = alpha
        shift[: self.fixed] = precision[: self.fixed] * self.fixed_mean
        return precision, shift

    def log_likelihood(self, f: Array, aux: Aux | None = None) -> Array:
        """The log likelihood of f = phi w, whose last axis (before any outputs) is the rows."""
        eta = f + self.offset if self.family.outputs == 1 else f
        return self.family.log_likelihood(self.y, eta, self.row_aux(aux or {})) @ self.count

    def log_likelihood_of_draws(self, w: Array) -> Array:
        """The log likelihood for each row of `w`.

        The family must have no auxiliary parameters.
        """
        table = by_column(w, self.family)
        chunks = list(row_chunks(len(self.y), table[0].size))

        def of_chunk(number: int) -> Array:
            checkpoint()
            rows = chunks[number]
            eta = linear_predictor(self.phi[rows], self.offset[rows], table)
            return self.count[rows] @ self.family.log_likelihood(self.y[rows, None], eta, {})

        return np.sum(on_threads_if_large(of_chunk, len(chunks), self.phi.size), axis=0)


def squeezed(eta: Array) -> Array:
    """Reshape eta from a last axis over the outputs to the shape that a family takes: none, for
    one.
    """
    return eta[..., 0] if eta.shape[-1] == 1 else eta


def by_column(w: Array, family: Family) -> Array:
    """Reshape weights from (draw, weight) to (column, draw, output)."""
    return np.ascontiguousarray(w.reshape(len(w), -1, family.outputs).transpose(1, 0, 2))


def linear_predictor(phi: Array, offset: Array, table: Array) -> Array:
    """eta as (row, draw), and then any outputs, from weights as `by_column` lays them out."""
    eta = phi @ table.reshape(len(table), -1)
    if offset.any():
        eta += offset[:, None]
    return squeezed(eta.reshape(len(phi), *table.shape[1:]))
