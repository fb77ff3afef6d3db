"""What the numeric layers know about the training data: arrays and their layout."""

from dataclasses import dataclass

import numpy as np

from ._arrays import Array


@dataclass(frozen=True)
class Layout:
    """The meaning of each column of a feature matrix."""

    #: A name for each column, such as 'age' or 'region[east]'.
    names: tuple[str, ...]
    #: The formula's terms, and for each column the position of its term.
    terms: tuple[str, ...]
    term: Array
    #: Whether each column is the 0/1 indicator of a level.
    indicator: Array


@dataclass(frozen=True)
class Rows:
    """Encoded rows: features, a response (a number, or its class's code), case weights."""

    x: Array
    y: Array
    weight: Array

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Array | slice) -> "Rows":
        return Rows(self.x[rows], self.y[rows], self.weight[rows])

    def totals(self, classes: int) -> Array:
        """The total weight of each class."""
        return np.bincount(self.y.astype(np.intp), self.weight, classes)
