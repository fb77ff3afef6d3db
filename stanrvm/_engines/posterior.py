"""What every engine returns: draws as plain arrays, and the health of the run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._arrays import Array
from .._wording import counted
from .convergence import convergence

LARGEST_RHAT = 1.01
SMALLEST_ESS = 400
_LEAST_EFFICIENCY = 0.7


@dataclass(frozen=True)
class Correction:
    """The check on draws from thinned rows, reweighted to the full likelihood."""

    rows_sampled: int
    rows: int
    #: The importance weights' effective sample size, as a share of the draws.
    efficiency: float
    pareto_k: float
    k_limit: float

    @property
    def ok(self) -> bool:
        return self.efficiency >= _LEAST_EFFICIENCY and self.pareto_k <= self.k_limit

    def describe(self) -> str:
        return (
            f"sampled on {self.rows_sampled:,} of {self.rows:,} distinct rows, then "
            f"corrected to all by importance resampling (efficiency "
            f"{self.efficiency:.0%}, Pareto k {self.pareto_k:.2f})"
        )


@dataclass(frozen=True)
class Diagnostics:
    """The health of a run, over every parameter.

    `ok` means no divergence, R-hat at most 1.01, and bulk and tail ESS at least 400.
    `earlier` says what was wrong with each run that was discarded for a better one.
    `correction` is the check on a large fit's thinning, which must pass as well.

    The evidence engine has no chains: its R-hat and ESS are NaN, and `ok` is whether its
    iterations `settled`.
    """

    divergences: int
    max_rhat: float
    min_ess: float
    earlier: tuple[str, ...] = ()
    correction: Correction | None = None
    settled: bool | None = None

    @property
    def ok(self) -> bool:
        return not self.problems

    @property
    def mixed(self) -> bool:
        """Whether R-hat and ESS pass."""
        return self.max_rhat <= LARGEST_RHAT and self.min_ess >= SMALLEST_ESS

    @property
    def problems(self) -> tuple[str, ...]:
        """Each check that failed, in words."""
        if self.settled is not None:
            return () if self.settled else ("weights or precisions that had not settled",)
        found = []
        if self.divergences:
            found.append(counted(self.divergences, "divergence"))
        if not self.max_rhat <= LARGEST_RHAT:
            found.append(f"R-hat up to {self.max_rhat:.3f} (limit {LARGEST_RHAT})")
        if not self.min_ess >= SMALLEST_ESS:
            found.append(f"ESS down to {np.floor(self.min_ess):.0f} (limit {SMALLEST_ESS})")
        if self.correction and not self.correction.ok:
            found.append("a thinning too coarse to correct")
        return tuple(found)

    def _advice(self) -> str:
        remedy = "Ask for more draws= and warmup=, or leave both unset."
        if self.divergences:
            remedy = (
                "Leave warmup= unset, pass control={'adapt_delta': 0.999}, or use the "
                "default prior and basis."
            )
        if self.correction and not self.correction.ok:
            remedy = "Pass control={'thin_rows': False}."
        if self.settled is not None:
            remedy = "Raise 'iterations' in control, or use engine='nuts'."
        tries = f" after {len(self.earlier) + 1} tries" if self.earlier else ""
        return (
            f"The run is unhealthy{tries}: {', '.join(self.problems)}. Its results may be "
            f"wrong. {remedy}"
        )


@dataclass(frozen=True)
class Draws:
    """Parameters in the paper's symbols, each with (chain, draw) as its first axes."""

    #: A weight for each column and output, column by column; the shrunk ones' precisions.
    w: Array
    alpha: Array
    #: One versus all has each of these for every class, along a third axis.
    scalars: Mapping[str, Array] = field(default_factory=dict)

    def names(self, outputs: Sequence[str] = ()) -> list[str]:
        """`outputs` are the classes' names, if each has weights of its own."""
        suffixes = [f",{name}" for name in outputs] or [""]
        size, shrunk = self.w.shape[2], self.alpha.shape[2]
        places = [f"[{s}{end}]" for s in range(size // len(suffixes)) for end in suffixes]
        scalars = [
            name + end
            for name, values in self.scalars.items()
            for end in ([f"[{output}]" for output in outputs] if values.ndim > 2 else [""])
        ]
        return [
            *scalars,
            *(f"w{place}" for place in places),
            *(f"alpha{place}" for place in places[size - shrunk :]),
        ]

    def stacked(self) -> Array:
        """(chain, draw, parameter), in the order of `names`."""
        scalars = map(np.atleast_3d, self.scalars.values())
        return np.concatenate([*scalars, self.w, self.alpha], axis=2)

    def take(self, order: Array) -> "Draws":
        """For each chain, the draws at that chain's row of `order`."""
        chain = np.arange(len(order))[:, None]
        scalars = {name: values[chain, order] for name, values in self.scalars.items()}
        return Draws(self.w[chain, order], self.alpha[chain, order], scalars)

    def kept(self, outputs: int) -> Array:
        """Which columns have a weight. The evidence engine prunes by infinite alpha."""
        pruned = np.isinf(self.alpha[0, -1])
        alive = np.concatenate([np.ones(self.w.shape[2] - len(pruned), bool), ~pruned])
        return np.asarray(alive.reshape(-1, outputs).any(axis=1))

    @property
    def noise(self) -> dict[str, Array]:
        """A regression's sigma and nu, with all chains' draws along one axis."""
        return {n: self.scalars[n].ravel() for n in ("sigma", "nu") if n in self.scalars}

    @property
    def pooled_w(self) -> Array:
        """The weights, with all chains' draws along one axis."""
        return self.w.reshape(-1, self.w.shape[2])


@dataclass(frozen=True)
class Path:
    """An optimiser's state after each iteration."""

    log_evidence: Array
    #: How many weights are in the model, and the iterates as one chain.
    size: Array
    draws: Draws


@dataclass(frozen=True)
class Program:
    """The Stan code that was run, and the data of each run that was kept."""

    code: str
    data: tuple[Mapping[str, Any], ...]


@dataclass(frozen=True)
class Posterior:
    """An engine's result."""

    draws: Draws
    #: R-hat, bulk ESS and tail ESS of each parameter, as three rows.
    convergence: Array
    diagnostics: Diagnostics
    #: How the draws were made, in a few words.
    method: str
    #: CmdStan's own output, by file name.
    files: Mapping[str, bytes] = field(default_factory=dict)
    #: An optimiser's iterations. A sampler has none.
    path: Path | None = None
    #: The positions of the basis's centres that the draws are for; None for all.
    centres: Array | None = None
    program: Program | None = None

    @classmethod
    def sampled(
        cls,
        draws: Draws,
        method: str,
        *,
        divergences: int = 0,
        earlier: tuple[str, ...] = (),
        correction: Correction | None = None,
        files: Mapping[str, bytes] | None = None,
    ) -> "Posterior":
        """From Markov chains, with their convergence measured."""
        table = convergence(draws.stacked())
        health = Diagnostics(
            divergences, float(table[0].max()), float(table[1:].min()), earlier, correction
        )
        return cls(draws, table, health, method, files or {})

    def with_draws(self, draws: Draws, method: str) -> "Posterior":
        """The same run with other draws, and their convergence measured afresh."""
        health = self.diagnostics
        return self.sampled(
            draws,
            method,
            divergences=health.divergences,
            earlier=health.earlier,
            correction=health.correction,
            files=self.files,
        )

    def projected(self, w: Array, noise: Mapping[str, Array]) -> "Posterior":
        """The same run's draws carried to other columns, which have no precisions."""
        shape = self.draws.w.shape[:2]
        w = w.reshape(*shape, -1)
        draws = Draws(w, w[..., :0], {name: v.reshape(shape) for name, v in noise.items()})
        table = np.full((3, len(noise) + w.shape[2]), np.nan)
        if self.diagnostics.settled is None:
            table = convergence(draws.stacked())
        return Posterior(draws, table, self.diagnostics, self.method)
