"""Named blocks of columns. The linear predictor is the offset plus each times its weights."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from .._families.family import Family
from .._support.arrays import Array, row_chunks
from .._support.progress import checkpoint
from .groups import Groups
from .problem import Problem
from .rows import Inputs, Rows

#: On the scale of the link. It is wide beside any effect, yet proper when classes are
#: separable.
_INTERCEPT_SD = 5.0


@dataclass(frozen=True)
class NormalPrior:
    """An independent normal for each of a block's weights, which go column by column."""

    mean: Array
    sd: Array


@dataclass(frozen=True)
class Block(ABC):
    """Some columns of Phi."""

    name: ClassVar[str]

    @property
    @abstractmethod
    def labels(self) -> list[str]:
        """A label for each column. Its weight is called w[label]."""

    @property
    def prior(self) -> NormalPrior | None:
        """A fixed prior; None if the weights are shrunk, under the paper's prior."""
        return None

    @abstractmethod
    def columns(self, inputs: Inputs) -> Array:
        """The block's columns for a few rows, as (row, column)."""

    def groups(self, rows: Rows) -> Groups | None:
        """Any effects that it has outside Phi."""
        return None

    def take(self, kept: Array) -> Self:
        """Keep some of the block's columns. An engine leaves out only shrunk ones."""
        return self

    def rescaled(self, origin: float, unit: float) -> Self:
        """The same block for a linear predictor of origin + unit * eta."""
        return self

    @property
    def size(self) -> int:
        return len(self.labels)


@dataclass(frozen=True)
class Intercept(Block):
    """A column of ones. In the paper's own model it is shrunk like the rest."""

    normal: NormalPrior | None = None
    name = "intercept"

    @classmethod
    def centred(cls, rows: Rows, family: Family) -> "Intercept":
        """An intercept with a wide prior about the best constant."""
        mean = family.intercept(rows.y, rows.offset, rows.weight)
        return cls(NormalPrior(mean, np.full(len(mean), _INTERCEPT_SD)))

    @property
    def labels(self) -> list[str]:
        return ["0"]

    @property
    def prior(self) -> NormalPrior | None:
        return self.normal

    def columns(self, inputs: Inputs) -> Array:
        return np.ones((len(inputs), 1))

    def rescaled(self, origin: float, unit: float) -> Self:
        if self.normal is None:
            return self
        moved = NormalPrior(origin + unit * self.normal.mean, unit * self.normal.sd)
        return replace(self, normal=moved)


@dataclass(frozen=True)
class Basis:
    """The blocks of Phi: the intercept, any others with a fixed prior, then the shrunk ones."""

    blocks: tuple[Block, ...]

    @property
    def size(self) -> int:
        return sum(block.size for block in self.blocks)

    @property
    def labels(self) -> list[str]:
        return [label for block in self.blocks for label in block.labels]

    def __getitem__(self, name: str) -> Block:
        return next(block for block in self.blocks if block.name == name)

    def before(self, name: str) -> tuple[Block, ...]:
        return self.blocks[: [block.name for block in self.blocks].index(name)]

    def span(self, name: str, outputs: int = 1) -> slice:
        """Where a block's columns lie in Phi or, given the `outputs`, its weights in w."""
        start = sum(block.size for block in self.before(name))
        return slice(start * outputs, (start + self[name].size) * outputs)

    def __call__(self, inputs: Inputs) -> Array:
        """Phi."""
        phi = np.empty((len(inputs), self.size))
        spans = [self.span(block.name) for block in self.blocks]
        for rows in row_chunks(len(inputs), self.size + 4 * inputs.x.shape[1]):
            checkpoint()
            for block, span in zip(self.blocks, spans, strict=True):
                phi[rows, span] = block.columns(inputs.take(rows))
        return phi

    def replacing(self, new: Block) -> "Basis":
        """The same basis, with `new` in place of the block of its name."""
        return Basis(tuple(new if block.name == new.name else block for block in self.blocks))

    def take(self, columns: Array) -> "Basis":
        """Keep these columns of Phi, given in order."""
        is_kept = np.isin(np.arange(self.size), columns)
        return Basis(
            tuple(b.take(np.flatnonzero(is_kept[self.span(b.name)])) for b in self.blocks)
        )

    def rescaled(self, origin: float, unit: float) -> "Basis":
        return Basis(tuple(block.rescaled(origin, unit) for block in self.blocks))

    def problem(self, rows: Rows, family: Family, phi: Array | None = None) -> Problem:
        """What an engine is given. `phi` is for a caller that has it already."""
        priors = [block.prior for block in self.blocks if block.prior]
        return Problem(
            self(rows) if phi is None else phi,
            rows.y,
            rows.offset,
            rows.weight,
            family,
            fixed_mean=np.concatenate([np.empty(0), *(prior.mean for prior in priors)]),
            fixed_sd=np.concatenate([np.empty(0), *(prior.sd for prior in priors)]),
            groups=next(filter(None, (block.groups(rows) for block in self.blocks)), None),
            noise_ratio=np.exp(rows.noise_offset) if rows.noise_offset.any() else None,
        )
