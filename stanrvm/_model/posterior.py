"""What every engine returns: draws as plain arrays, and the health of the run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._support.arrays import Array
from .convergence import convergence
from .diagnostics import Correction, Diagnostics


@dataclass(frozen=True)
class Draws:
    """Parameters in the paper's symbols, each with (chain, draw) as its first axes."""

    #: A weight for each column and output, column by column; the shrunk ones' precisions.
    w: Array
    alpha: Array
    #: Hyperparameters and auxiliary parameters. One versus all has each for every class,
    #: along a third axis.
    scalars: Mapping[str, Array] = field(default_factory=dict)
    #: The group effects, term by term.
    b: Array = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        if not self.b.size:
            object.__setattr__(self, "b", np.empty((*self.w.shape[:2], 0)))

    def names(self, labels: Sequence[str], outputs: Sequence[str]) -> list[str]:
        """The parameters' names.

        `labels` name the columns, and `outputs` any classes with weights of their own.
        """
        suffixes = [f",{name}" for name in outputs] or [""]
        size, shrunk = self.w.shape[2], self.alpha.shape[2]
        places = [f"[{label}{end}]" for label in labels for end in suffixes]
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
        """All the parameters as (chain, draw, parameter), in the order of `names`,
        and then b."""
        scalars = map(np.atleast_3d, self.scalars.values())
        return np.concatenate([*scalars, self.w, self.alpha, self.b], axis=2)

    def take(self, order: Array) -> "Draws":
        """For each chain, the draws at that chain's row of `order`."""
        chain = np.arange(len(order))[:, None]
        scalars = {name: values[chain, order] for name, values in self.scalars.items()}
        return Draws(
            self.w[chain, order], self.alpha[chain, order], scalars, self.b[chain, order]
        )

    def in_chains(self, chains: int) -> "Draws":
        """Cut one chain of independent draws into so many."""

        def cut(values: Array) -> Array:
            return values.reshape(chains, values.shape[1] // chains, *values.shape[2:])

        scalars = {name: cut(values) for name, values in self.scalars.items()}
        return Draws(cut(self.w), cut(self.alpha), scalars, cut(self.b))

    def kept(self, outputs: int) -> Array:
        """Which columns have a weight. The evidence engine prunes by infinite alpha."""
        pruned = np.isinf(self.alpha[0, -1])
        alive = np.concatenate([np.ones(self.w.shape[2] - len(pruned), bool), ~pruned])
        return np.asarray(alive.reshape(-1, outputs).any(axis=1))

    def pooled_scalars(self, names: Iterable[str]) -> dict[str, Array]:
        """The draws of those of these parameters that were drawn, with all chains along one
        axis.
        """
        return {name: self.scalars[name].ravel() for name in names if name in self.scalars}

    @property
    def pooled_w(self) -> Array:
        """The weights, with all chains' draws along one axis."""
        return self.w.reshape(-1, self.w.shape[2])


@dataclass(frozen=True)
class Trace:
    """An optimiser's state after each iteration."""

    log_evidence: Array
    #: How many weights are in the model, and the iterates as one chain.
    size: Array
    draws: Draws


@dataclass(frozen=True)
class StanInput:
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
    #: CmdStan's own output less its draws, by file name.
    files: Mapping[str, bytes] = field(default_factory=dict)
    #: An optimiser's iterations. A sampler has none.
    trace: Trace | None = None
    #: The columns of Phi that the draws are for, if the engine left some out.
    columns: Array | None = None
    stan: StanInput | None = None
    #: The sampler's own columns as (chain, draw, column), by the folder of each run's files.
    statistics: Mapping[str, Array] = field(default_factory=dict)

    @classmethod
    def sampled(
        cls,
        draws: Draws,
        method: str,
        *,
        divergences: int = 0,
        earlier: tuple[str, ...] = (),
        correction: Correction | None = None,
    ) -> "Posterior":
        """Make a posterior from Markov chains, with their convergence measured."""
        table = convergence(draws.stacked())
        health = Diagnostics(
            divergences, float(table[0].max()), float(table[1:].min()), earlier, correction
        )
        return cls(draws, table, health, method)

    @classmethod
    def approximate(cls, draws: Draws, method: str, *, settled: bool) -> "Posterior":
        """Make a posterior from independent draws of an approximation, which have no
        convergence to measure.
        """
        size = len(draws.scalars) + draws.w.shape[2] + draws.alpha.shape[2] + draws.b.shape[2]
        health = Diagnostics(0, np.nan, np.nan, settled=settled)
        return cls(draws, np.full((3, size), np.nan), health, method)

    def with_draws(self, draws: Draws, method: str) -> "Posterior":
        """The same run with other draws, and their convergence measured afresh."""
        health = self.diagnostics
        return self.sampled(
            draws,
            method,
            divergences=health.divergences,
            earlier=health.earlier,
            correction=health.correction,
        )

    def reported_as(self, draws: Draws) -> "Posterior":
        """The same draws in other parameters."""
        is_sampled = self.diagnostics.settled is None
        table = convergence(draws.stacked()) if is_sampled else self.convergence
        return replace(self, draws=draws, convergence=table)

    def projected(self, w: Array, aux: Mapping[str, Array]) -> "Posterior":
        """The same run's draws carried to other columns, which have no precisions."""
        shape = self.draws.w.shape[:2]
        w = w.reshape(*shape, -1)
        scalars = {name: values.reshape(shape) for name, values in aux.items()}
        draws = Draws(w, w[..., :0], scalars, self.draws.b)
        table = np.full((3, len(aux) + w.shape[2] + draws.b.shape[2]), np.nan)
        if self.diagnostics.settled is None:
            table = convergence(draws.stacked())
        return Posterior(draws, table, self.diagnostics, self.method)
