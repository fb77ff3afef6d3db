"""What is worked out from a fitted model's training rows, and then kept with the model."""

from dataclasses import dataclass

import pandas as pd

from .._basis.kernel_block import KernelBlock
from .._model.rows import Inputs
from .._prediction.background import Background
from .._prediction.extrapolation import ExtrapolationCheck
from .._prediction.predictor import Predictor
from .._prediction.scores import Scores
from .._support.arrays import Array
from .folds import Folds


@dataclass(frozen=True)
class Refit:
    """The fit, before any projection, made again without one fold."""

    predictor: Predictor
    #: As `FittedModel.vectors_kept`.
    vectors_kept: int | None


@dataclass(frozen=True)
class Validation:
    """The out-of-fold scores of cross-validation."""

    folds: Folds
    #: For each entry of the folds.
    scores: Scores
    #: How they were obtained, in a sentence.
    method: str


@dataclass(frozen=True)
class Overview:
    """What `print(fit)` shows: a title, and pairs of a heading and its text."""

    title: str
    items: list[tuple[str, str]]


@dataclass(frozen=True)
class RelevanceVectors:
    """Each is in the order of `table`, whose first row is the most relevant."""

    table: pd.DataFrame
    #: A kernel block, and the positions in it of the vectors' columns.
    block: KernelBlock
    columns: Array
    #: Posterior means, as (output) and (vector, output).
    intercept: Array
    weights: Array

    def terms(self, inputs: Inputs) -> Array:
        """(row, vector, output): what each adds to the linear predictor."""
        return self.block.columns(inputs)[:, self.columns, None] * self.weights


@dataclass(frozen=True)
class Digest:
    """What a fit that is saved without its training rows keeps in their place."""

    overview: Overview
    extrapolation: ExtrapolationCheck
    background: Background
    #: The table of the centres, and each one's relevance.
    centres: pd.DataFrame
    relevance: Array
    #: None in a file of format 5, whose relevance vectors are its centres.
    vectors: RelevanceVectors | None
    #: For each column of text, those of its labels that the model names.
    labels: dict[str, list[str]]
    #: As `FittedModel.array_of_weights`.
    array_of_weights: str | None
