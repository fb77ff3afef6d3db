"""What the uncertainty in the default kernel's scales and widths adds to a prediction's.

By the law of total variance, the linear predictor varies as it does given the kernel, and
also as its posterior mean does over the kernel's own posterior. To first order that mean
moves by D(x) less the model's own fit to D, where D is the derivative of the kernel times
C^-1 t. The widths' posterior is Laplace's, with the average information as its curvature.
The sum of the moves' squares over the whitened training rows is the number of degrees of
freedom that learning the kernel has spent.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._approximation.linear_model import LinearModel
from .._model.rows import Inputs
from .._support.arrays import Array
from .._support.blurring import blended
from .default_kernel import DefaultKernel, mixture
from .scaling import Scaling
from .widths import Joint, slopes

#: The moves are carried by this many random combinations of them, over all the outputs.
_COLUMNS = 16
#: The widths that count, beyond which a term's is too slight to matter.
_MOST_WIDTHS = 100
#: Blended centres must match the moves at training rows this much more closely than elsewhere.
_AT_ROWS = 30.0


@dataclass(frozen=True)
class Moves:
    """Some moves of one output's mean. The last axis of each matrix is the move."""

    #: The multipliers of a constant, of the additive part's columns and of the joint part's.
    constant: Array
    additive: Array
    joint: Array
    #: The mean's own multipliers of the joint part's columns, and the moves in log relevance.
    mean: Array
    relevance: Array

    def at(self, additive: Array, rows: Array, centres: Array, cross: Array) -> Array:
        widening = slopes(rows, centres, cross * cross * self.mean) @ self.relevance
        return self.constant + additive @ self.additive + cross @ self.joint + widening


class Sensitivity:
    """How one output's fit follows the kernel. `model`'s rows were whitened by `root`.

    Its columns are the fixed ones, the additive ones and the joint ones. `scale_moves` has
    a column for each group, and a row for each additive column.
    """

    def __init__(
        self, model: LinearModel, root: Array, joint: Joint, u: Array, scale_moves: Array
    ) -> None:
        amplitude, rows, cross, inverse = joint.parts(u)
        self.model, self.scale_moves = model, scale_moves
        #: From the joint weights to the multipliers of the mixture's own columns.
        self.unmixing = amplitude * inverse.T
        self.first = model.x.shape[1] - len(inverse) - len(scale_moves)
        self.mean = self.unmixing @ model.mean[-len(inverse) :]
        centres, squares = rows[joint.centres], cross * cross
        outer = slopes(rows, centres, squares * self.mean)
        inner = amplitude**2 * slopes(centres, rows, squares.T * (root * model.residual))
        inner = inverse.T @ (inverse @ (inner - outer[joint.centres]))
        directions = joint.space.directions(u)
        moved = root[:, None] * (outer + cross @ inner) @ directions
        kept = np.argsort(-np.einsum("ij,ij->j", moved, moved))[:_MOST_WIDTHS]
        moved = moved[:, kept]
        information, axes = np.linalg.eigh(moved.T @ model.solve(moved) / 2)
        spread = axes / np.sqrt(1 + np.maximum(information, 0))
        self.relevance = directions[:, kept] @ spread
        self.inner = inner @ self.relevance
        additive = model.x[:, self.first : self.first + len(scale_moves)]
        #: D on the whitened rows: a column for each group, then for each axis of the widths.
        self.derivatives = np.hstack([additive @ scale_moves, moved @ spread])

    def spent(self) -> Array:
        """The degrees of freedom of each column of D."""
        unfitted = self.model.solve(self.derivatives)
        return np.einsum("ij,ij->j", unfitted, unfitted)

    def moves(self, among: Array, size: int, intercept_sd: float) -> Moves:
        """At most `size` combinations of the columns `among` D, with their total variance."""
        random = np.random.default_rng(0).normal(size=(len(among), min(size, len(among))))
        mixing = np.zeros((self.derivatives.shape[1], random.shape[1]))
        mixing[among] = np.linalg.qr(random)[0] * np.sqrt(len(among) / random.shape[1])
        by_scale, by_width = np.split(mixing, [self.scale_moves.shape[1]])
        fitted = self.model.weights(self.derivatives @ mixing)
        additive, joint = np.split(fitted[self.first :], [len(self.scale_moves)])
        return Moves(
            -intercept_sd * fitted[0],
            self.scale_moves @ by_scale - additive,
            self.inner @ by_width - self.unmixing @ joint,
            self.mean,
            self.relevance @ by_width,
        )


def columns_for_each(outputs: int) -> int:
    return max(_COLUMNS // outputs, 1)


@dataclass(frozen=True)
class KernelUncertainty:
    """Columns for any rows, whose weights are standard normal and each serve one output."""

    scaling: Scaling
    kernel: DefaultKernel
    #: As the joint part sees them.
    centres: Array
    moves: tuple[Moves, ...]
    #: The degrees of freedom that they stand for.
    spent: float

    def columns(self, inputs: Inputs) -> Array:
        rows, additive = self.kernel.parts(self.kernel.embed(self.scaling(inputs.x)))
        cross = mixture(rows, self.centres)
        return np.hstack([each.at(additive, rows, self.centres, cross) for each in self.moves])

    def on_blended_centres(self) -> "KernelUncertainty":
        """Nearly the same columns, from centres that are no training rows."""
        old, new = self.centres, blended(self.centres)
        points = np.vstack([old, new])
        before, after = mixture(points, old), mixture(points, new)
        weight = np.repeat([_AT_ROWS, 1.0], len(old))
        no_additive = np.zeros((len(points), len(self.moves[0].additive)))

        def fitted(target: Array) -> Array:
            weighted = (target.T * weight).T
            return np.linalg.lstsq(after * weight[:, None], weighted, rcond=1e-9)[0]

        def moved(own: Moves) -> Moves:
            rest = replace(own, mean=fitted(before @ own.mean), joint=0 * own.joint)
            target = own.at(no_additive, points, old, before)
            return replace(
                rest, joint=fitted(target - rest.at(no_additive, points, new, after))
            )

        return replace(self, centres=new, moves=tuple(map(moved, self.moves)))

    def drawn(self, draws: int, unit: float) -> "KernelDraws":
        """For a linear predictor in units of 1 / `unit` of the standardised one's."""
        size = sum(len(each.constant) for each in self.moves)
        normal = np.random.default_rng(1).standard_normal((size, draws))
        return KernelDraws(self, unit * (normal - normal.mean(axis=1, keepdims=True)))


@dataclass(frozen=True)
class KernelDraws:
    """A draw of the kernel for each draw of the weights. They move no mean."""

    uncertainty: KernelUncertainty
    #: (column, draw).
    normal: Array

    def columns(self, inputs: Inputs) -> Array:
        return self.uncertainty.columns(inputs)

    @property
    def weights(self) -> Array:
        """(column, draw, output)."""
        moves = self.uncertainty.moves
        owner = np.repeat(np.eye(len(moves)), [len(each.constant) for each in moves], axis=0)
        return self.normal[..., None] * owner[:, None]
