"""The meaning of each column of a feature matrix."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from .._support.arrays import Array


class Role(IntEnum):
    """What a column is for. The kernel's come first."""

    KERNEL = 0
    #: It has a coefficient of its own.
    LINEAR = 1
    #: It has one in each group.
    SLOPE = 2
    #: It marks the level against which the others of its term are measured.
    REFERENCE = 3
    #: It has a coefficient in the log of the noise's scale.
    NOISE = 4


@dataclass(frozen=True)
class GroupTerm:
    """An intercept, or a slope, that differs from group to group."""

    #: Such as 'herd' or 'days | subject'.
    name: str
    #: The grouping factor's position, and the slope's feature column; None for an intercept.
    factor: int
    column: int | None
    #: Whether it is correlated with the term before it, and so with all that that one is.
    is_joined: bool = False

    @property
    def sd_name(self) -> str:
        return f"sd({self.name})"

    def correlation_name(self, later: "GroupTerm") -> str:
        first = "Intercept" if self.column is None else self.name.rpartition(" | ")[0]
        return f"cor({first}, {later.name})"


@dataclass(frozen=True)
class FeatureLayout:
    #: A name for each column, such as 'age' or 'region[east]'.
    names: tuple[str, ...]
    #: The formula's terms, and for each column the position of its term.
    terms: tuple[str, ...]
    term: Array
    #: Whether each column is the 0/1 indicator of a level.
    indicator: Array
    #: Whether each holds the codes of a category with too many levels for that; -1 for none.
    pooled: Array
    role: Array
    groups: tuple[GroupTerm, ...] = ()

    def take(self, columns: Array) -> "FeatureLayout":
        """Keep some of the columns, and no group term."""
        names = tuple(self.names[j] for j in columns)
        arrays = {n: getattr(self, n)[columns] for n in ("term", "indicator", "pooled", "role")}
        return FeatureLayout(names, self.terms, **arrays)

    @property
    def of_kernel(self) -> "FeatureLayout":
        """The leading columns and terms, which are all that the kernel sees."""
        kernel_layout = self.take(np.flatnonzero(self.role == Role.KERNEL))
        return replace(
            kernel_layout, terms=self.terms[: kernel_layout.term.max(initial=-1) + 1]
        )

    @property
    def has_terms_outside_kernel(self) -> bool:
        """Whether there is any linear, group or noise term."""
        return bool(self.groups) or bool(self.role.any())
