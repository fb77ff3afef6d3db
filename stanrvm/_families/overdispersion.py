"""Counts whose variance should follow from their mean, but which vary more than that."""

from abc import abstractmethod
from dataclasses import dataclass, replace

from .._support.arrays import Array
from .family import Family


@dataclass(frozen=True)
class QuasiLikelihood(Family):
    """A family whose rows are weighted down by `quasi_weights`, if they vary too much."""

    #: The dispersion of the family that allows for that variation; 0 if there is none.
    overdispersion: float = 0.0

    def describe(self, response: str) -> str:
        note = "; they vary more than that allows, so each row is weighted down"
        return self.title + (note if self.overdispersion else "")

    @abstractmethod
    def weighted_response(self, y: Array, offset: Array, weight: Array) -> tuple[Array, Array]:
        """A response and an offset whose log likelihood is `weight` times the rows' own."""


def overdispersed(family: Family, dispersion: float) -> Family:
    """The family for counts that vary as much as its twin with this dispersion does."""
    assert isinstance(family, QuasiLikelihood)
    return replace(family, overdispersion=dispersion)


def weighted_down(family: Family, y: Array, offset: Array, eta: Array) -> tuple[Array, Array]:
    """The response and the offset under which an engine fits an overdispersed family."""
    assert isinstance(family, QuasiLikelihood)
    return family.weighted_response(y, offset, family.quasi_weights(y, eta))
