"""What the uncertainty in the kernel's scales and widths adds to a prediction's."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._kernel.uncertainty import KernelUncertainty
from ..._model.rows import Inputs
from ..._onnx.basis import uncertainty_columns
from ..._onnx.encoder import Encoded
from ..._onnx.graph import Tensor
from ..._support.arrays import Array
from .term import LinearTerm, centred


@dataclass(frozen=True, eq=False)
class KernelDraws(LinearTerm, kind="hyperparameters"):
    """A draw of the kernel for each draw of the weights. Being centred, they change no mean."""

    uncertainty: KernelUncertainty
    #: (column, draw).
    normal: Array

    @classmethod
    def of(cls, uncertainty: KernelUncertainty, draws: int, unit: float) -> Self:
        """Draw the kernel's hyperparameters.

        `unit` is the size, in the linear predictor, of one unit of the standardised one.
        """
        size = sum(len(output.constant) for output in uncertainty.derivatives)
        normal = np.random.default_rng(1).standard_normal((size, draws))
        return cls(uncertainty.on_masked_centres(), unit * centred(normal))

    @property
    def weights(self) -> Array:  # type: ignore[override]
        sizes = [len(output.constant) for output in self.uncertainty.derivatives]
        owner = np.repeat(np.eye(len(sizes)), sizes, axis=0)
        return self.normal[..., None] * owner[:, None]

    def columns(self, inputs: Inputs) -> Array:
        return self.uncertainty.columns(inputs)

    def columns_in_graph(self, rows: Encoded) -> Tensor:
        return uncertainty_columns(self.uncertainty, rows.x)

    def on_draws(self, which: slice) -> Self:
        return replace(self, normal=centred(self.normal[:, which]))

    def at_posterior_mean(self) -> None:
        return None
