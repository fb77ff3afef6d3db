"""The two priors of Wang, Sun and He on the weights' precisions, in their symbols."""

from dataclasses import dataclass, replace
from math import exp, hypot, log, sqrt
from typing import Any

from ._support.arguments import between, one_of
from ._support.errors import RVMValueError

__all__ = ["Generic", "Hierarchical"]


@dataclass(frozen=True)
class Generic:
    """Independent precisions: alpha[s] ~ Gamma(shape a, rate b), their (3.1).

    Each weight is then Student-t with 2a degrees of freedom and scale sqrt(b / a).
    With no `b`, that scale is chosen from the training data.
    """

    a: float = 3.0
    b: float | None = None

    def __post_init__(self) -> None:
        between("a", self.a, 0)
        if self.b is not None:
            between("b", self.b, 0)

    @classmethod
    def published(cls) -> "Generic":
        """The paper's values: a = 1, b = 1/999."""
        return cls(a=1.0, b=1 / 999)

    def _scaled(self, log_alpha: float) -> "Generic":
        """This prior, centred on `log_alpha` where the user left its scale open."""
        return replace(self, b=self.a * exp(-log_alpha)) if self.b is None else self

    def _is_near_common_precision(self) -> bool:
        """Whether every precision stays near the one value that the evidence favours."""
        return self.b is None and self.a >= Generic.a

    def _shifted(self, step: float) -> "Generic":
        """The same prior for precisions that are exp(step) times as large."""
        return self if self.b is None else replace(self, b=self.b * exp(-step))

    def _typical_log_alpha(self) -> tuple[float, float]:
        """The mean and sd of the log precision that all weights share."""
        assert self.b is not None
        return log(self.a / self.b), 0.01


@dataclass(frozen=True)
class Hierarchical:
    """Correlated log precisions, their (4.2) and (4.3):

        log(alpha) ~ MultiNormal(mu 1, tau^2 ((1 - rho) I + rho 1 1')),
        rho ~ Uniform(0, 1).

    mu is Uniform(*mu_bounds) if bounds are given. Otherwise it is
    Normal(mu_mean, mu_sd), with the mean chosen from the training data if not given.

    tau^-2 is Gamma(shape c, rate d) if these are given. Otherwise tau is
    half-Normal(tau_scale).
    """

    c: float | None = None
    d: float | None = None
    mu_bounds: tuple[float, float] | None = None
    mu_mean: float | None = None
    mu_sd: float = 1.0
    tau_scale: float = 0.3

    def __post_init__(self) -> None:
        if (self.c is None) != (self.d is None):
            raise RVMValueError("Give both c and d, or neither.")
        for name in ("c", "d"):
            if getattr(self, name) is not None:
                between(name, getattr(self, name), 0)
        between("mu_sd", self.mu_sd, 0)
        between("tau_scale", self.tau_scale, 0)
        if self.mu_mean is not None:
            between("mu_mean", self.mu_mean, -_LARGEST_MU, _LARGEST_MU)
        if self.mu_bounds is None:
            return
        if self.mu_mean is not None:
            raise RVMValueError("Give mu_bounds or mu_mean, not both.")
        if not isinstance(self.mu_bounds, tuple | list) or len(self.mu_bounds) != 2:
            raise RVMValueError(f"mu_bounds must be (low, high), not {self.mu_bounds!r}.")
        low = between("mu's lower bound", self.mu_bounds[0], -_LARGEST_MU, _LARGEST_MU)
        high = between("mu's upper bound", self.mu_bounds[1], low, _LARGEST_MU)
        object.__setattr__(self, "mu_bounds", (low, high))

    @classmethod
    def published(cls, mu_bounds: tuple[float, float] = (0.0, 1.0)) -> "Hierarchical":
        """The paper's values: c = 1, d = 1/999, mu in (0, 1).

        Its conditional (4.6) ignores the bounds of mu; widen them for that reading.
        """
        return cls(c=1.0, d=1 / 999, mu_bounds=mu_bounds)

    def _scaled(self, log_alpha: float) -> "Hierarchical":
        """This prior, centred on `log_alpha` where the user left its scale open."""
        is_open = self.mu_bounds is None and self.mu_mean is None
        return replace(self, mu_mean=log_alpha) if is_open else self

    def _is_near_common_precision(self) -> bool:
        """Whether every precision stays near the one value that the evidence favours."""
        is_open = self.mu_bounds is None and self.mu_mean is None
        return is_open and self.c is None and self.tau_scale <= Hierarchical.tau_scale

    def _shifted(self, step: float) -> "Hierarchical":
        """The same prior for precisions that are exp(step) times as large."""
        if self.mu_bounds:
            return replace(self, mu_bounds=(self.mu_bounds[0] + step, self.mu_bounds[1] + step))
        return self if self.mu_mean is None else replace(self, mu_mean=self.mu_mean + step)

    def _typical_log_alpha(self) -> tuple[float, float]:
        """The mean and sd of the log precision that all weights share, roughly."""
        if self.mu_bounds is None:
            assert self.mu_mean is not None
            return self.mu_mean, hypot(self.mu_sd, self.tau_scale / sqrt(2))
        low, high = self.mu_bounds
        return (low + high) / 2, (high - low) / sqrt(12)


Prior = Generic | Hierarchical

#: exp(mu) must stay finite, with room for a precision's spread about it.
_LARGEST_MU = 550.0
_BY_NAME: dict[str, Prior] = {"hierarchical": Hierarchical(), "generic": Generic()}


def _resolve(prior: Any) -> Prior:
    return prior if isinstance(prior, Prior) else _BY_NAME[one_of("prior", prior, _BY_NAME)]
