"""What a fit that is saved without its training rows keeps in their place."""

from dataclasses import dataclass

import pandas as pd

from .._basis.kernel_block import KernelBlock
from .._model.rows import Inputs
from .._predictive.background import Background
from .._predictive.extrapolation import ExtrapolationCheck
from .._support.arrays import Array


@dataclass(frozen=True)
class Overview:
    """What `print(fit)` shows: a title, and pairs of a heading and its text."""

    title: str
    items: list[tuple[str, str]]


@dataclass(frozen=True)
class RelevanceVectors:
    """A fit's relevance vectors. Arrays are in the order of `table`: most relevant first."""

    table: pd.DataFrame
    #: A kernel block, and the positions in it of the vectors' columns.
    block: KernelBlock
    columns: Array
    #: Posterior means, as (output) and (vector, output).
    intercept: Array
    weights: Array

    def terms(self, inputs: Inputs) -> Array:
        """What each vector adds to the linear predictor, as (row, vector, output)."""
        return self.block.columns(inputs)[:, self.columns, None] * self.weights


@dataclass(frozen=True)
class Digest:
    """All that printing, predicting and explaining need of the training rows."""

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
