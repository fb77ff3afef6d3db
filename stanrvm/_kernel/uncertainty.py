"""What the uncertainty in the default kernel's scales and widths adds to a prediction's.

By the law of total variance, the linear predictor varies as it does given the kernel, and also
as its posterior mean does over the kernel's own posterior (Kass and Steffey, 1989). The mean's
derivative in a hyperparameter is D(x) less the model's own fit to D, where D is the derivative
of the kernel times C^-1 t. The widths' posterior is Laplace's, with the average information as
its curvature. The derivatives' sum of squares over the training rows, weighted by the rows'
precisions, is the effective degrees of freedom that learning the kernel has used.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._model.rows import Inputs
from .._support.arrays import Array
from .._support.disclosure import microaggregated
from .default_kernel import DefaultKernel, mixture
from .interactions import InteractionKernel, relevance_derivatives
from .latent import LatentPosterior
from .scaling import Scaling

#: The derivatives are kept along this many random directions, shared among the outputs. That
#: gives a row's added sd to within about 18%, at little cost in a prediction.
DIRECTIONS = 16
#: To bound the time on a wide table, only this many widths count: those that move the fit most.
_MOST_WIDTHS = 100
#: When the centres are masked, the weight of the fit at the true centres against that at the
#: masked ones. New rows lie where training rows do, so that is where it must be close.
_WEIGHT_OF_TRUE_CENTRES = 30.0


@dataclass(frozen=True)
class MeanDerivatives:
    """The change in one output's posterior mean for one sd of the hyperparameters, along some
    directions. Those are the last axis of each matrix."""

    #: The coefficients of 1, of the additive part's columns and of the interaction part's.
    constant: Array
    additive: Array
    interaction: Array
    #: The posterior mean's own coefficients of the interaction part's columns.
    mean: Array
    #: (input, direction): the change in each log relevance.
    relevance: Array

    def at(self, additive: Array, rows: Array, centres: Array, cross: Array) -> Array:
        """The derivatives at some rows, as (row, direction).

        `cross` is the mixture kernel between `rows` and `centres`.
        """
        by_width = relevance_derivatives(rows, centres, cross * cross * self.mean)
        by_weights = self.constant + additive @ self.additive + cross @ self.interaction
        return by_weights + by_width @ self.relevance


class Sensitivity:
    """How one output's fit follows the kernel's hyperparameters.

    The posterior's columns are `additive`, then the interaction part's. `shifts` is (additive
    column, group): the shift in the prior means that stands for one sd of each group's scale.
    """

    def __init__(
        self,
        posterior: LatentPosterior,
        additive: Array,
        shifts: Array,
        interaction: InteractionKernel,
    ) -> None:
        self.posterior, self.shifts = posterior, shifts
        amplitude, rows, cross, root = interaction.factors
        #: From the interaction part's weights to the coefficients of the columns of `cross`.
        self.to_coefficients = amplitude * root.T
        self.mean = self.to_coefficients @ posterior.mean[len(shifts) :]
        centres, squares = rows[interaction.inducing], cross * cross
        # A relevance changes the kernel at the new row, and also the coefficients.
        of_kernel = relevance_derivatives(rows, centres, squares * self.mean)
        at_centres = relevance_derivatives(centres, rows, squares.T * posterior.residual)
        at_centres = amplitude**2 * at_centres - of_kernel[interaction.inducing]
        of_coefficients = root.T @ (root @ at_centres)
        jacobian = interaction.prior.jacobian()
        by_width = (of_kernel + cross @ of_coefficients) @ jacobian
        kept = np.argsort(-posterior.weight @ by_width**2)[:_MOST_WIDTHS]
        by_width = by_width[:, kept]
        information, axes = np.linalg.eigh(by_width.T @ posterior.solve(by_width) / 2)
        posterior_root = axes / np.sqrt(1 + np.maximum(information, 0))
        self.relevance = jacobian[:, kept] @ posterior_root
        self.of_coefficients = of_coefficients @ self.relevance
        #: D on the training rows: a column for each group, then for each axis of the widths.
        self.derivatives = np.hstack([additive @ shifts, by_width @ posterior_root])

    def dof(self) -> Array:
        """The effective degrees of freedom of each column of D."""
        return (1 / self.posterior.weight) @ self.posterior.solve(self.derivatives) ** 2

    def along(self, directions: int) -> MeanDerivatives:
        """At most so many random combinations of D's columns, scaled to have their variance."""
        size = self.derivatives.shape[1]
        random = np.random.default_rng(0).normal(size=(size, min(directions, size)))
        mixing = np.linalg.qr(random)[0] * np.sqrt(size / random.shape[1])
        by_scale, by_width = np.split(mixing, [self.shifts.shape[1]])
        intercept, weights = self.posterior.regression(self.derivatives @ mixing)
        additive, interaction = np.split(weights, [len(self.shifts)])
        return MeanDerivatives(
            constant=-intercept,
            additive=self.shifts @ by_scale - additive,
            interaction=self.of_coefficients @ by_width - self.to_coefficients @ interaction,
            mean=self.mean,
            relevance=self.relevance @ by_width,
        )


@dataclass(frozen=True)
class KernelUncertainty:
    """Columns for any rows, whose weights are standard normal and each serve one output."""

    scaling: Scaling
    kernel: DefaultKernel
    #: The inducing rows, as the interaction part sees them.
    centres: Array
    #: For each output.
    derivatives: tuple[MeanDerivatives, ...]
    #: The effective degrees of freedom that learning the kernel has used.
    dof: float

    def columns(self, inputs: Inputs) -> Array:
        rows, additive = self.kernel.parts(self.kernel.embed(self.scaling(inputs.x)))
        cross = mixture(rows, self.centres)
        return np.hstack([d.at(additive, rows, self.centres, cross) for d in self.derivatives])

    def on_masked_centres(self) -> "KernelUncertainty":
        """Nearly the same columns, by least squares, from centres that are no training rows."""
        old, new = self.centres, microaggregated(self.centres)
        points = np.vstack([old, new])
        before, after = mixture(points, old), mixture(points, new)
        weight = np.repeat([_WEIGHT_OF_TRUE_CENTRES, 1.0], len(old))
        no_additive = np.zeros((len(points), len(self.derivatives[0].additive)))

        def fitted(target: Array) -> Array:
            weighted = (target.T * weight).T
            return np.linalg.lstsq(after * weight[:, None], weighted, rcond=1e-9)[0]

        def refitted(output: MeanDerivatives) -> MeanDerivatives:
            zeros = np.zeros_like(output.interaction)
            rest = replace(output, mean=fitted(before @ output.mean), interaction=zeros)
            target = output.at(no_additive, points, old, before)
            left = target - rest.at(no_additive, points, new, after)
            return replace(rest, interaction=fitted(left))

        return replace(self, centres=new, derivatives=tuple(map(refitted, self.derivatives)))
