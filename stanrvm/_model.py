"""The statistical model in arrays: what every engine is given."""

from dataclasses import dataclass, replace

import numpy as np

from ._arrays import Array

INTERCEPT_SD = 5.0


@dataclass(frozen=True)
class Likelihood:
    """A basis matrix with its rows' responses and counts.

    The first columns, one or none, are intercepts with a fixed normal prior. The
    others are the shrunk columns, whose precisions alpha follow the paper's priors.
    """

    phi: Array
    y: Array
    count: Array
    intercept_mean: Array
    intercept_sd: Array

    @classmethod
    def with_intercept(cls, phi: Array, y: Array, count: Array) -> "Likelihood":
        """`phi`'s first column is ones, and its prior is centred on the base rate."""
        log_odds = np.log(count @ y) - np.log(count @ (1 - y))
        return cls(phi, y, count, np.array([log_odds]), np.array([INTERCEPT_SD]))

    @classmethod
    def all_shrunk(cls, phi: Array, y: Array, count: Array) -> "Likelihood":
        """The paper's model, where the column of ones is shrunk like the rest."""
        return cls(phi, y, count, np.empty(0), np.empty(0))

    @property
    def intercepts(self) -> int:
        return len(self.intercept_mean)

    @property
    def shrunk(self) -> int:
        return self.phi.shape[1] - self.intercepts

    def reweighted(self, rows: Array, count: Array) -> "Likelihood":
        """Some of the rows with new counts, under the same prior."""
        return replace(self, phi=self.phi[rows], y=self.y[rows], count=count)

    def on(self, columns: Array) -> "Likelihood":
        """Some of the columns, which must include the intercepts."""
        return replace(self, phi=self.phi[:, columns])

    def prior(self, alpha: Array | float) -> tuple[Array, Array]:
        """Each weight's prior precision, and that times its prior mean."""
        fixed = self.intercept_sd**-2
        precision, shift = np.zeros((2, self.phi.shape[1]))
        precision[: len(fixed)], precision[len(fixed) :] = fixed, alpha
        shift[: len(fixed)] = fixed * self.intercept_mean
        return precision, shift
