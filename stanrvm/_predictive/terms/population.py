"""The shift from a sample's shares of the classes to the population's."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._design.design import Design
from ..._model.rows import Inputs
from ..._onnx.encoder import Encoded
from ..._onnx.graph import Tensor
from ..._support.arrays import Array
from .term import Adjustment, Model


@dataclass(frozen=True, eq=False)
class PopulationShift(Adjustment, kind="population"):
    """Sampling by class moves only the intercepts of a logistic model."""

    #: For each output, the population's best constant less the sample's.
    shift: Array

    recalibrates = True

    @classmethod
    def of(cls, design: Design) -> Self | None:
        """Find the shift for a design.

        None unless classes were sampled unequally. Grades are reweighted instead.
        """
        family = design.family
        if design.sampling is None or not family.has_classes or family.is_ordered:
            return None
        totals = design.rows.totals(len(design.response.classes))
        totals = np.maximum(totals, 1e-6 * totals.sum())  # A fold may lack a class.
        codes = np.arange(len(totals))
        sample, population = (
            family.intercept(codes, np.zeros(len(codes)), count)
            for count in (totals, totals * design.sampling.expansion)
        )
        return cls(population - sample)

    def applied(self, eta: Array, inputs: Inputs, model: Model) -> Array:
        return eta + self.shift

    def applied_in_graph(self, eta: Tensor, rows: Encoded, model: Model) -> Tensor:
        return eta + self.shift

    def on_draws(self, which: slice) -> Self:
        return self

    def at_posterior_mean(self) -> Self:
        return self
