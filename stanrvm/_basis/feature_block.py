"""The block in which linear terms, splines, steps and levels have explicit columns."""

from dataclasses import dataclass

import numpy as np

from .._kernel.default_kernel import DefaultKernel
from .._kernel.fitted_kernel import FittedKernel
from .._kernel.learning import LearntKernel
from .._kernel.scaling import Scaling
from .._model.blocks import Basis, Block
from .._model.rows import Inputs
from .._support.arrays import Array
from .kernel_block import KernelBlock


@dataclass(frozen=True)
class FeatureBlock(Block):
    """Some of the default kernel's columns b, centred and scaled.

    `kernel` is the whole of it. The kernel's block has what these columns leave.
    """

    scaling: Scaling
    kernel: DefaultKernel
    #: Their positions in b.
    positions: Array
    names: tuple[str, ...]
    mean: Array
    scales: Array
    name = "features"

    @classmethod
    def explicit(cls, learnt: LearntKernel) -> "FeatureBlock | None":
        """The learnt kernel's explicit columns, uncentred and scaled so that their weights are
        standard normal.
        """
        kernel = learnt.kernel
        if not (learnt.explicit and isinstance(kernel, DefaultKernel)):
            return None
        positions, names = np.array(list(learnt.explicit)), tuple(learnt.explicit.values())
        return cls(
            learnt.scaling,
            kernel,
            positions,
            names,
            np.zeros(len(positions)),
            kernel.scales[positions],
        )

    @classmethod
    def of(cls, basis: Basis) -> "FeatureBlock | None":
        return next((block for block in basis.blocks if isinstance(block, cls)), None)

    @property
    def labels(self) -> list[str]:
        return list(self.names)

    def columns(self, inputs: Inputs) -> Array:
        b = self.kernel.expanded(self.scaling(inputs.x), self.positions)
        return (b - self.mean) * self.scales


def kernel_for_centres(learnt: LearntKernel) -> FittedKernel:
    """The part of the kernel that has no explicit columns."""
    features = FeatureBlock.explicit(learnt)
    return features.kernel.without(features.positions) if features else learnt.kernel


def whole_kernel(basis: Basis) -> FittedKernel:
    """The covariance that all the shrunk columns stand for together."""
    return (FeatureBlock.of(basis) or KernelBlock.of(basis)).kernel
