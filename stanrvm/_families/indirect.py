"""The base of families that are fitted as another, to a function of the response."""

from dataclasses import dataclass

from .._support.arrays import Array
from .auxiliary import Aux, Auxiliary
from .family import Family


@dataclass(frozen=True)
class Indirect(Family):
    """A subclass gives its `working` family, whose parameters it has."""

    is_discrete = False
    explains_link = False

    @property
    def auxiliary(self) -> tuple[Auxiliary, ...]:
        return self.working.auxiliary

    def derived(self, aux: Aux) -> dict[str, Array]:
        return self.working.derived(aux)

    def derivatives(self, y: Array, eta: Array, aux: Aux) -> tuple[Array, Array]:
        return self.working.derivatives(self.working_response(y), eta, aux)

    def largest_curvature(self, y: Array, aux: Aux) -> float:
        return self.working.largest_curvature(self.working_response(y), aux)

    def intercept(self, y: Array, offset: Array, count: Array) -> Array:
        return self.working.intercept(self.working_response(y), offset, count)

    def information(self, y: Array, eta: Array, aux: Aux) -> Array | None:
        return self.working.information(self.working_response(y), eta, aux)

    def widened(self, aux: Aux, variance: float) -> tuple[dict[str, Array], float]:
        return self.working.widened(aux, variance)
