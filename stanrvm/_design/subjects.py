"""What a fit keeps of the subjects that it found, and how it knows one again."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.spatial import KDTree

from .._model.rows import Rows
from .._support.arrays import Array

#: A row is a subject's if it is within this multiple of this quantile of the training rows'
#: distances from their own subjects. A new visit lies further out, as the mean lacks it.
_MARGIN, _USUAL = 2.0, 0.9
#: A trait that never changes may still differ by this share of its sd, through rounding.
_ROUNDING = 1e-9


def subject_means(codes: Array, values: Array) -> Array:
    """Each subject's mean of each column of `values`, as (subject, column)."""
    totals = np.column_stack([np.bincount(codes, column) for column in values.T])
    return totals / np.bincount(codes)[:, None]


@dataclass(frozen=True)
class Traits:
    """The feature columns that tell subjects apart, and each subject's mean of them."""

    columns: Array
    #: Each column's sd within subjects, in which the means and the radius are measured.
    unit: Array
    means: Array
    radius: float

    @classmethod
    def learn(cls, x: Array, columns: Array, codes: Array) -> "Traits":
        x = x[:, columns]
        means = subject_means(codes, x)
        unit = (x - means[codes]).std(axis=0) + _ROUNDING * x.std(axis=0)
        distances = np.linalg.norm((x - means[codes]) / unit, axis=1)
        return cls(
            columns, unit, means / unit, max(_MARGIN * np.quantile(distances, _USUAL), 1.0)
        )

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.means)

    def codes(self, x: Array) -> Array:
        """Each row's subject; -1 for a new one."""
        points = x[:, self.columns] / self.unit
        distance, nearest = self._tree.query(points, distance_upper_bound=self.radius)
        return np.where(np.isfinite(distance), nearest, -1)


@dataclass(frozen=True)
class Subjects:
    """A record that the training rows are repeated visits of subjects."""

    count: int
    #: What showed it, in words.
    mark: str
    #: The intraclass correlation by which a subject's rows are weighted down; 0 if they are
    #: not.
    correlation: float = 0.0
    #: If not, they only shape the folds.
    is_modelled: bool = True
    #: How a new row's subject is told, if it has an intercept: by this column, or by its
    #: traits.
    label: str | None = None
    traits: Traits | None = None
    #: The group term that would say so in a formula; '' if the formula has ruled that out.
    term: str = ""
    name: ClassVar[str] = "subject"

    @property
    def are_recognised(self) -> bool:
        """Whether a known subject is predicted with its own effect."""
        return self.label is not None or self.traits is not None

    def weights(self, rows: Rows) -> Array:
        """The inverse of each training row's design effect."""
        codes = rows.groups[:, 0]
        visits = np.bincount(codes)[codes]
        return 1 / (1 + (visits - 1) * self.correlation)
