"""Group terms whose effects are correlated within each group, as (x | g) asks."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .._support.arrays import Array

#: The LKJ prior's shape. At 1 every correlation matrix is equally likely, as in brms.
LKJ_SHAPE = 1.0


@dataclass(frozen=True)
class Correlated:
    """Consecutive terms of one factor. Matrices have the draws' axes first."""

    #: The first term's position, and the names of the terms' sds.
    start: int
    sd_names: tuple[str, ...]
    #: Of the correlations, in the order of the upper triangle.
    names: tuple[str, ...]

    @property
    def size(self) -> int:
        return len(self.sd_names)

    @property
    def terms(self) -> slice:
        return slice(self.start, self.start + self.size)

    def correlation(self, scalars: Mapping[str, Array]) -> Array:
        values = np.stack([scalars[name] for name in self.names], axis=-1)
        upper = np.zeros((*values.shape[:-1], self.size, self.size))
        upper[..., *np.triu_indices(self.size, 1)] = values
        return upper + upper.swapaxes(-1, -2) + np.eye(self.size)

    def covariance(self, scalars: Mapping[str, Array]) -> Array:
        return self.scaled(self.correlation(scalars), scalars)

    def scaled(self, correlation: Array, scalars: Mapping[str, Array]) -> Array:
        sd = np.stack([scalars[name] for name in self.sd_names], axis=-1)
        return correlation * sd[..., None] * sd[..., None, :]

    def scalars(self, covariance: Array) -> dict[str, Array]:
        """The sds and the correlations by name."""
        sd = np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))
        first, second = np.triu_indices(self.size, 1)
        correlations = covariance[..., first, second] / (sd[..., first] * sd[..., second])
        values = np.moveaxis(np.concatenate([sd, correlations], axis=-1), -1, 0)
        return dict(zip((*self.sd_names, *self.names), values, strict=True))

    @property
    def vine(self) -> list[tuple[int, int]]:
        """The pairs of terms, from 0, as stan/functions/groups.stan has them."""
        return [(t, s) for s in reversed(range(self.size)) for t in range(s)]

    @property
    def shapes(self) -> list[float]:
        """The shape of each partial correlation's beta prior."""
        return [LKJ_SHAPE + (s - 1) / 2 for _, s in self.vine]

    def partials(self, correlation: Array) -> Array:
        """For each pair of the vine, their correlation given all the terms after both."""
        found = []
        for t, s in self.vine:
            involved = [t, *range(s, self.size)]
            inverse = np.linalg.inv(correlation[..., involved, :][..., involved])
            found.append(-inverse[..., 0, 1] / np.sqrt(inverse[..., 0, 0] * inverse[..., 1, 1]))
        return np.stack(found, axis=-1)

    def from_partials(self, partials: Array) -> Array:
        """The correlation matrix."""
        root = np.zeros((*partials.shape[:-1], self.size, self.size))
        left = np.ones(root.shape[:-1])
        for (t, s), partial in zip(self.vine, np.moveaxis(partials, -1, 0), strict=True):
            root[..., t, s] = left[..., t] * partial
            left[..., t] *= np.sqrt(1 - partial**2)
        root += left[..., None] * np.eye(self.size)
        return root @ root.swapaxes(-1, -2)


def by_group(b: Array, starts: Array, joined: Correlated) -> Array:
    """A view of those terms' effects as (..., term, group). `starts` are all the terms'."""
    span = b[..., starts[joined.start] : starts[joined.start + joined.size]]
    return span.reshape(*b.shape[:-1], joined.size, -1)
