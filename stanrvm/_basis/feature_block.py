"""The block in which features' lines, curves, steps and levels have columns of their own."""

from dataclasses import dataclass

from .._model.blocks import Basis, Block
from .._model.rows import Inputs
from .._support.arrays import Array
from .default_kernel import DefaultKernel
from .fitted_kernel import FittedKernel
from .kernel_block import KernelBlock
from .scaling import Scaling


@dataclass(frozen=True)
class FeatureBlock(Block):
    """Some of the default kernel's columns b, centred and scaled.

    `kernel` is the whole of it. The kernel's block has what these columns leave.
    """

    scaling: Scaling
    kernel: DefaultKernel
    #: Their positions in b.
    own: Array
    names: tuple[str, ...]
    mean: Array
    scales: Array
    #: How many, at the end, are lines whose relevance the sampler finds.
    sampled: int = 0
    name = "features"

    @classmethod
    def of(cls, basis: Basis) -> "FeatureBlock | None":
        return next((block for block in basis.blocks if isinstance(block, cls)), None)

    @property
    def labels(self) -> list[str]:
        return list(self.names)

    def columns(self, inputs: Inputs) -> Array:
        return (
            self.kernel.expanded(self.scaling(inputs.x), self.own) - self.mean
        ) * self.scales


def whole_kernel(basis: Basis) -> FittedKernel:
    """The covariance that all the shrunk columns stand for together."""
    return (FeatureBlock.of(basis) or KernelBlock.of(basis)).kernel
