"""The statistical model in arrays: what every engine is given."""

from dataclasses import dataclass, field, replace

import numpy as np

from ._arrays import Array, row_chunks
from ._families.bernoulli import Bernoulli
from ._families.family import Family, Noise

INTERCEPT_SD = 5.0


@dataclass(frozen=True)
class Sites:
    """A normal stand-in, exp(shift m - precision m^2 / 2), for one observation of each row.

    m is the row's linear predictor. Under a softmax a row has a site for each class, and
    m is the margin of its own class over that one.
    """

    precision: Array
    shift: Array
    #: In regression, the noise that goes with them.
    noise: Noise = field(default_factory=dict)

    def take(self, rows: Array) -> "Sites":
        return Sites(self.precision[rows], self.shift[rows], self.noise)


@dataclass(frozen=True)
class Likelihood:
    """A basis matrix with its rows' responses and counts.

    There is a weight for each column and output, column by column. The first column's
    may be intercepts with a fixed normal prior. The others are shrunk: their precisions
    alpha follow the paper's priors. A numeric response is standardised.
    """

    phi: Array
    y: Array
    count: Array
    intercept_mean: Array
    intercept_sd: Array
    family: Family = field(default_factory=Bernoulli)
    #: Sites from an earlier search on these rows, for the next to start from.
    start: Sites | None = None

    @classmethod
    def with_intercept(cls, phi: Array, y: Array, count: Array, family: Family) -> "Likelihood":
        """`phi`'s first column is ones, and its prior is centred on the best constant."""
        sd = np.full(family.outputs, INTERCEPT_SD)
        return cls(phi, y, count, family.base_link(y, count), sd, family)

    @classmethod
    def all_shrunk(cls, phi: Array, y: Array, count: Array, family: Family) -> "Likelihood":
        """The paper's model, where the column of ones is shrunk like the rest."""
        return cls(phi, y, count, np.empty(0), np.empty(0), family)

    @property
    def size(self) -> int:
        """The number of weights."""
        return self.phi.shape[1] * self.family.outputs

    @property
    def intercepts(self) -> int:
        return len(self.intercept_mean)

    @property
    def shrunk(self) -> int:
        return self.size - self.intercepts

    def reweighted(self, rows: Array, count: Array) -> "Likelihood":
        """Some of the rows with new counts, under the same prior."""
        return replace(self, phi=self.phi[rows], y=self.y[rows], count=count, start=None)

    def separated(self) -> list["Likelihood"]:
        """A model of each output alone, on the same columns."""
        make = self.with_intercept if self.intercepts else self.all_shrunk
        return [make(self.phi, y, self.count, one) for one, y in self.family.separated(self.y)]

    def prior(self, alpha: Array | float) -> tuple[Array, Array]:
        """Each weight's prior precision, and that times its prior mean."""
        fixed = self.intercept_sd**-2
        precision, shift = np.zeros((2, self.size))
        precision[: len(fixed)], precision[len(fixed) :] = fixed, alpha
        shift[: len(fixed)] = fixed * self.intercept_mean
        return precision, shift

    def total(self, f: Array, noise: Noise | None = None) -> Array:
        """The log likelihood of f, whose last axis (before any classes) is the rows."""
        return self.family.log_likelihood(self.y, f, noise or {}) @ self.count

    def at(self, w: Array) -> Array:
        """The log likelihood of a classifier, for each row of `w`."""
        total, table = np.zeros(len(w)), by_column(w, self.family)
        for rows in row_chunks(len(self.y), table[0].size):
            f = linear(self.phi[rows], table, self.family)
            total += self.count[rows] @ self.family.log_likelihood(self.y[rows, None], f, {})
        return total


def by_column(w: Array, family: Family) -> Array:
    """Draws of all the weights, one a row, as (column, draw, output)."""
    return np.ascontiguousarray(w.reshape(len(w), -1, family.outputs).transpose(1, 0, 2))


def linear(phi: Array, table: Array, family: Family) -> Array:
    """The (row, draw) linear predictors, from weights as `by_column` lays them out."""
    flat = phi @ table.reshape(len(table), -1)
    return family.shaped(flat.reshape(len(phi), *table.shape[1:]))
