"""What is worked out from a fitted model's training rows, and then kept with the model."""

from dataclasses import dataclass

import pandas as pd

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
class Digest:
    """What a fit that is saved without its training rows keeps in their place."""

    overview: Overview
    extrapolation: ExtrapolationCheck
    background: Background
    #: The table of relevance vectors, and each centre's relevance.
    vectors: pd.DataFrame
    relevance: Array
    #: For each column of text, those of its labels that the model names.
    labels: dict[str, list[str]]
    #: As `FittedModel.array_of_weights`.
    array_of_weights: str | None
