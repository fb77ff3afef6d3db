"""Weighted rows in the user's own columns, and what is typical of each column."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._design.columns import Table, level_text, ordered_levels
from .._design.encoder import Encoder
from .._design.reading import Reading
from .._evaluation.parameters import kernel_table
from .._fitting.model import FittedModel, once_per_model
from .._model.layout import Role
from .._support.arrays import Array, interpolated_quantiles, nearest_positions
from .._support.errors import RVMValueError, warn
from .._support.outliers import are_outliers
from .._support.subsampling import weighted_sample
from .._support.wording import counted


@dataclass(frozen=True)
class Sample:
    """A value is as a `Reading` has it: a float, which for a date is days, or a label."""

    encoder: Encoder
    table: Table
    reading: Reading
    weight: Array

    @classmethod
    def of_training(cls, model: FittedModel) -> "Sample":
        design = model.origin.design
        table, weight = design.training.table, design.population.weight
        return cls(design.encoder, table, training_reading(model.origin), weight)

    @classmethod
    def of_table(cls, encoder: Encoder, table: Table) -> "Sample":
        """The rows that can be predicted, with a warning of any others."""
        usable = encoder.usable(table)
        if not len(usable):
            raise RVMValueError("The data has no row that can be predicted.")
        if left_out := len(table.frame) - len(usable):
            warn(f"Left out {counted(left_out, 'incomplete row')} of {len(table.frame):,}.")
        table = Table.of(table.frame.iloc[usable])
        return cls(encoder, table, encoder.read(table), np.ones(len(usable)))

    def take(self, rows: Array) -> "Sample":
        table = Table.of(self.table.frame.iloc[rows])
        return Sample(self.encoder, table, self.reading.take(rows), self.weight[rows])

    def thinned(self, most: int, importance: Array | float = 1.0) -> "Sample":
        """Sample about `most` rows, weighted to stand for all.

        The important ones are favoured.
        """
        order = np.random.default_rng(0).permutation(len(self.weight))
        at, probability = weighted_sample((self.weight * importance)[order], most)
        sample = self.take(order[at])
        return Sample(self.encoder, sample.table, sample.reading, sample.weight / probability)

    def present(self, name: str) -> tuple[Array, Array]:
        """A column's values and weights, less its missing values."""
        rows = ~self.reading.missing[name] if name in self.reading.missing else slice(None)
        return self.reading.values[name][rows], self.weight[rows]

    def without_outliers(self, name: str) -> tuple[Array, Array]:
        """A numeric column less its outliers too."""
        values, weight = self.present(name)
        is_usual = ~are_outliers(values, weight) if len(values) else slice(None)
        return values[is_usual], weight[is_usual]

    def has_levels(self, name: str) -> bool:
        is_factor = any(v.columns == [name] for v in self.encoder.levels)
        return is_factor or self.encoder.kinds[name] == "label"

    def is_smooth(self, name: str) -> bool:
        """Whether a column can take any value in its range."""
        return not self.has_levels(name) and len(np.unique(self.present(name)[0])) > 2

    def is_number(self, name: str) -> bool:
        """Whether it is smooth, and no date or time."""
        return self.is_smooth(name) and name not in self.encoder.calendars

    def is_date(self, name: str) -> bool:
        calendar = self.encoder.calendars.get(name)
        return calendar is not None and calendar.kind == "date" and self.is_smooth(name)

    def quantiles(self, name: str, levels: Any) -> Array:
        return interpolated_quantiles(*self.without_outliers(name), np.asarray(levels, float))

    def held_quantiles(self, name: str, levels: Any) -> Array:
        """The values that rows hold which are nearest to those; on a tie, further from the
        middle.

        Between two levels of a designed experiment, a curve is only assumed.
        """
        values, middle = np.unique(self.without_outliers(name)[0]), self.quantiles(name, [0.5])
        targets = self.quantiles(name, levels)
        nudged = targets + 1e-9 * (targets - middle)
        return values[nearest_positions(values, nudged)]

    def levels(self, name: str) -> pd.Series:
        """The total weight of each of a column's values, in their own order."""
        values, weight = self.present(name)
        declared = getattr(self.table.column(name).dtype, "categories", ())
        order = pd.Index(ordered_levels(values, declared), dtype=object)
        return pd.Series(np.bincount(order.get_indexer(values), weight), order)

    def as_given(self, name: str, values: Any) -> list[Any]:
        """Values, in the form that the user's column has."""
        if calendar := self.encoder.calendars.get(name):
            return calendar.values(np.asarray(values, float))
        if pd.api.types.is_bool_dtype(self.table.column(name).dtype):
            return list(map(bool, values))
        return list(values)

    def texts(self, name: str, values: Any) -> list[str]:
        """Numbers have four digits, or as many as tell them apart."""
        given = self.as_given(name, values)
        if self.has_levels(name) or not all(isinstance(v, float) for v in given):
            return [level_text(value).removesuffix(" 00:00:00") for value in given]
        for digits in range(4, 18):
            texts = [level_text(float(f"{value:.{digits}g}")) for value in given]
            if len(set(texts)) == len(set(given)):
                break
        return texts


def leading_columns(model: FittedModel) -> list[str]:
    """The feature columns: those in linear(), then the kernel's, strongest first."""
    encoder, layout = model.design.encoder, model.design.encoder.layout
    by_label = dict(zip(layout.terms, encoder.terms, strict=True))
    terms = [encoder.terms[t] for t in layout.term[layout.role == Role.LINEAR]]
    terms += [by_label[label] for label in kernel_table(model).index]
    names = [name for term in terms for variable in term for name in variable.columns]
    return list(dict.fromkeys([*names, *encoder.feature_columns]))


@once_per_model
def training_reading(model: FittedModel) -> Reading:
    return model.design.encoder.read(model.design.training.table)
