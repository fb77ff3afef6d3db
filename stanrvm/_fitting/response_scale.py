"""A response with a noise scale is standardised for the engines, and for nothing else."""

from dataclasses import dataclass, replace
from math import log

from .._families.family import Family
from .._families.location_scale import standard_units
from .._model.blocks import Basis, Intercept
from .._model.group_block import group_sds
from .._model.posterior import Draws, Posterior
from .._model.problem import Problem
from .._model.rows import Rows
from .._support.arrays import Array
from .._support.errors import RVMValueError
from ..priors import Prior

#: Beyond this or its inverse, a precision in the response's units would overflow.
_SMALLEST_UNIT = 1e-100


@dataclass(frozen=True)
class ResponseScale:
    """The family's working response = origin + unit * standardised response."""

    origin: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, rows: Rows, family: Family, *, centred: bool) -> "ResponseScale":
        if not family.scale:
            return cls()
        y = family.working_response(rows.y) - rows.offset
        origin, unit = standard_units(family.working, y, rows.weight, centred=centred)
        if not _SMALLEST_UNIT < unit < 1 / _SMALLEST_UNIT:
            less = ", less its offset," if rows.offset.any() else ""
            raise RVMValueError(
                f"The response{less} has a spread of {unit:.3g}, which must be from 1e-100 to "
                "1e100. Rescale it."
            )
        # Rounded, so that the last bit of a sum does not depend on the rows' order.
        unit = float(f"{unit:.9g}")
        return cls(round(origin / unit, 9) * unit, unit)

    @property
    def log_alpha_shift(self) -> float:
        """A standardised weight's log precision, less that in the response's units."""
        return 2 * log(self.unit)

    def standardised_rows(self, rows: Rows, family: Family) -> Rows:
        y = (family.working_response(rows.y) - self.origin) / self.unit
        return replace(rows, y=y, offset=rows.offset / self.unit)

    def in_units(self, standardised: Array) -> Array:
        return self.origin + self.unit * standardised

    def standardised_prior(self, prior: Prior) -> Prior:
        return prior._shifted(self.log_alpha_shift)

    def restored(
        self, standardised: Basis, posterior: Posterior, problem: Problem
    ) -> tuple[Basis, Posterior]:
        """The basis and the posterior in the response's units, less any pruned columns."""
        basis, family = standardised.rescaled(self.origin, self.unit), problem.family
        if posterior.columns is not None:
            basis = basis.take(posterior.columns)
            posterior = replace(posterior, columns=None)
        if self == ResponseScale():
            return basis, posterior

        if trace := posterior.trace:
            log_evidence = trace.log_evidence - problem.count.sum() * log(self.unit)
            trace = replace(
                trace,
                log_evidence=log_evidence,
                draws=self._restored(trace.draws, basis, family),
            )
        return basis, replace(
            posterior, draws=self._restored(posterior.draws, basis, family), trace=trace
        )

    def standardised(self, draws: Draws, basis: Basis, family: Family) -> Draws:
        """Put draws back in the standardised units that an engine had them in."""
        inverse = ResponseScale(-self.origin / self.unit, 1 / self.unit)
        return inverse._restored(draws, basis, family)

    def _restored(self, draws: Draws, basis: Basis, family: Family) -> Draws:
        w, scalars = draws.w * self.unit, {**draws.scalars}
        w[..., basis.span(Intercept.name, family.outputs)] += self.origin
        if "mu" in scalars:
            scalars["mu"] = scalars["mu"] - self.log_alpha_shift
        for parameter in (family.scale, *group_sds(basis)):
            if parameter and parameter.name in scalars:
                scalars[parameter.name] = scalars[parameter.name] * self.unit
        return Draws(w, draws.alpha / self.unit**2, scalars, draws.b * self.unit)
