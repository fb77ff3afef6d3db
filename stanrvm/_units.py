"""A numeric response is standardised for the engines. Everything a user sees is not."""

from dataclasses import dataclass, replace
from math import log

import numpy as np

from ._basis.scaling import quantiles
from ._engines.posterior import Draws, Posterior
from ._errors import RVMValueError
from ._families.family import Family
from ._families.regression import Regression, StudentT
from ._features import Rows
from .priors import Prior

_SMALLEST_UNIT = 1e-100


@dataclass(frozen=True)
class Units:
    """response = origin + unit * standardised response."""

    origin: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, rows: Rows, family: Family, *, centred: bool) -> "Units":
        """The mean and sd or, where outliers are expected, their like in quantiles."""
        if not isinstance(family, Regression):
            return cls()
        share, robust = rows.weight / rows.weight.sum(), isinstance(family, StudentT)
        origin = centred * float(quantiles(rows.y, share, 0.5) if robust else share @ rows.y)
        gaps = np.abs(rows.y - origin)
        unit = float(quantiles(gaps, share, 0.68)) if robust else 0.0
        unit = unit or float(np.sqrt(share @ gaps**2))
        if not _SMALLEST_UNIT < unit < 1 / _SMALLEST_UNIT:
            raise RVMValueError(
                f"The response's spread, {unit:.3g}, must be from 1e-100 to 1e100. Rescale it."
            )
        # Rounded, so that the last bit of a sum does not depend on the rows' order.
        unit = float(f"{unit:.9g}")
        return cls(round(origin / unit, 9) * unit, unit)

    def rows_in(self, rows: Rows) -> Rows:
        return replace(rows, y=(rows.y - self.origin) / self.unit)

    def family_in(self, family: Family) -> Family:
        if isinstance(family, Regression) and family.sigma:
            return replace(family, sigma=family.sigma / self.unit)
        return family

    def prior_in(self, prior: Prior) -> Prior:
        return prior._shifted(2 * log(self.unit))

    def log_alpha_out(self, log_alpha: float) -> float:
        return log_alpha - 2 * log(self.unit)

    def posterior_out(self, posterior: Posterior, observations: float) -> Posterior:
        if self == Units():
            return posterior
        if path := posterior.path:
            log_evidence = path.log_evidence - observations * log(self.unit)
            path = replace(path, log_evidence=log_evidence, draws=self._draws_out(path.draws))
        return replace(posterior, draws=self._draws_out(posterior.draws), path=path)

    def _draws_out(self, draws: Draws) -> Draws:
        w, scalars = draws.w * self.unit, {**draws.scalars}
        w[..., 0] += self.origin
        if "mu" in scalars:
            scalars["mu"] = scalars["mu"] - 2 * log(self.unit)
        if "sigma" in scalars:
            scalars["sigma"] = scalars["sigma"] * self.unit
        return Draws(w, draws.alpha / self.unit**2, scalars)
