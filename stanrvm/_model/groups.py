"""Group effects b in arrays. They add Z b to the linear predictor, and Z is sparse."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from .._families.auxiliary import Auxiliary
from .._support.arrays import Array
from .correlations import Correlated


@dataclass(frozen=True)
class Groups:
    """Each term has an effect for each of its groups, normal about 0 with the term's own sd."""

    #: (row, term): the position in b of the row's effect, and what that is multiplied by.
    effect: Array
    value: Array
    #: Where each term's effects start in b, and where the last one's end.
    starts: Array
    sds: tuple[Auxiliary, ...]
    correlated: tuple[Correlated, ...] = ()

    @property
    def size(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def term(self) -> Array:
        """The term of each effect."""
        return np.repeat(np.arange(len(self.sds)), np.diff(self.starts))

    @cached_property
    def Z(self) -> sparse.csr_array:
        firsts = np.arange(0, self.effect.size + 1, len(self.sds))
        parts = self.value.ravel(), self.effect.ravel(), firsts
        return sparse.csr_array(parts, (len(self.effect), self.size), copy=True)

    def sd_or_start(self, sd: Array | None) -> Array:
        return np.array([parameter.start for parameter in self.sds]) if sd is None else sd
