"""Setting one column while the columns that are tied to it follow, as they do in the data.

Where the other columns all but fix a column, no row has it changed alone, and the fit there
is a guess. A column in linear() moves alone all the same: that is what its coefficient means.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from .._design.reading import Reading
from .._formula.formula import columns_of, variables_of
from .._support.arrays import Array
from .sample import Sample

#: Columns are tied if one explains this share of the other's variance, or several do.
_TIED = 0.9
#: Of those that several explain, two are in one set past this partial correlation.
_PARTIAL = 0.3
#: A category with fewer rows per level would fit anything. Numbers get this many bins.
_ROWS_A_LEVEL, _BINS = 5, 30
#: A column whose residual sd is under this share of its own is the others, up to rounding.
_LEAST_ROOM = 0.02


class Ties:
    def __init__(self, sample: Sample) -> None:
        self.sample, encoder = sample, sample.encoder
        in_kernel = len(encoder.layout.of_kernel.terms)
        outside = columns_of(variables_of(encoder.terms[in_kernel:]))
        self.names = [name for name in encoder.feature_columns if name not in outside]
        self.numbers = [name for name in self.names if not sample.has_levels(name)]
        computed = (v for v in (*encoder.variables, *encoder.offsets) if not v.is_column)
        #: Those that a function is taken of, which may be undefined outside their range.
        self.computed = set(columns_of(v for v in computed if not v.flagged))
        self._partners: dict[str, list[str]] = {}

    def partners(self, name: str) -> list[str]:
        """The columns that follow this one."""
        if name in self.names and name not in self._partners:
            found = [other for other in self.names if self._follows(other, name)]
            self._partners[name] = [other for other in found if other != name]
        return self._partners.get(name, [])

    def moved(self, rows: Reading, name: str, value: Any) -> Reading:
        """Tied numbers keep their residuals. A tied category takes the level usual there."""
        new = {name: np.full(len(rows.index), value, rows.values[name].dtype)}
        for other in self.partners(name):
            if other not in self.numbers:
                new[other] = np.full(len(rows.index), self._usual(other, name, value), object)
                continue
            before, after = (self._expected(other, name, v[name]) for v in (rows.values, new))
            new[other] = self.bounded(other, rows.values[other] + np.nan_to_num(after - before))
        return rows.with_values(new)

    def bounded(self, name: str, values: Array) -> Array:
        """Keep a column's values within the training range, if a function is taken of the
        column.
        """
        known = self.sample.present(name)[0]
        return values.clip(known.min(), known.max()) if name in self.computed else values

    def given_partners(self, name: str) -> tuple[Callable[[Reading], Array], float] | None:
        """A tied number's regression on the numbers that it is tied to, and the residuals' sd.

        None if the rows leave it no room to move alone.
        """
        partners = [other for other in self.partners(name) if other in self.numbers]
        rows = len(self.sample.weight)
        if name not in self.numbers or not 0 < len(partners) < rows / 2:
            return None
        target, others = (
            self._centred[name],
            np.column_stack([self._centred[p] for p in partners]),
        )
        slopes = np.linalg.lstsq(others, target, rcond=None)[0]
        sd = float(
            np.sqrt(((target - others @ slopes) ** 2).sum() / (rows - len(partners) - 1))
        )
        if sd < _LEAST_ROOM * target.std():
            return None
        means = [self.sample.without_outliers(column)[0].mean() for column in (name, *partners)]

        def expected(reading: Reading) -> Array:
            values = np.column_stack([reading.values[partner] for partner in partners])
            return means[0] + np.nan_to_num(values - means[1:]) @ slopes

        return expected, sd

    @cached_property
    def _centred(self) -> dict[str, Array]:
        """Each number less its mean, and 0 where it is missing or an outlier."""
        found = {}
        for name in self.numbers:
            values, without_outliers = (
                self.sample.reading.values[name],
                self.sample.without_outliers(name)[0],
            )
            mean = without_outliers.mean() if len(without_outliers) else 0
            found[name] = np.where(np.isin(values, without_outliers), values - mean, 0)
        return found

    @cached_property
    def _sets(self) -> dict[str, int]:
        """For each number, which set of tied ones it is in."""
        z = np.array(list(self._centred.values()))
        z /= np.maximum(np.linalg.norm(z, axis=1, keepdims=True), 1e-300)
        correlation, (size, rows) = z @ z.T, z.shape
        joined = 1 - (1 - correlation**2) * (rows - 1) / max(rows - 2, 1) > _TIED
        if rows > 2 * size + 10:
            np.fill_diagonal(correlation, 1 + 1e-9)
            precision = np.linalg.inv(correlation)
            inflation = np.diag(precision)
            is_tied = (rows - 1) / (rows - size) / inflation < 1 - _TIED
            partial = np.abs(precision) / np.sqrt(np.outer(inflation, inflation))
            joined |= (partial > _PARTIAL) & np.outer(is_tied, is_tied)
        return dict(zip(self.numbers, connected_components(joined)[1], strict=True))

    @cached_property
    def _codes(self) -> dict[str, Array]:
        """Each column's level or bin, from 0."""
        found = {}
        for name in self.names:
            values = self.sample.reading.values[name]
            if name in self.numbers and len(np.unique(values)) > _BINS:
                values = np.digitize(
                    values, self.sample.quantiles(name, np.arange(_BINS) / _BINS)
                )
            found[name] = pd.factorize(values, use_na_sentinel=False)[0]
        return found

    def _follows(self, other: str, name: str) -> bool:
        if name in self.numbers and other in self.numbers:
            return self._sets[name] == self._sets[other]
        codes, other_codes = self._codes[name], self._codes[other]
        counts = np.bincount(codes)
        if len(counts) * _ROWS_A_LEVEL > len(codes):
            return False
        if other in self.numbers:
            values = self._centred[other]
            return (np.bincount(codes, values) ** 2 / counts).sum() > _TIED * values @ values
        # Goodman and Kruskal's tau, on a category that has more than a few odd rows.
        cells, size = np.unique(codes * len(other_codes) + other_codes, return_counts=True)
        within = len(other_codes) - (size**2 / counts[cells // len(other_codes)]).sum()
        total = len(other_codes) - (np.bincount(other_codes) ** 2).sum() / len(other_codes)
        return total > _ROWS_A_LEVEL and within < (1 - _TIED) * total

    def _expected(self, other: str, name: str, values: Array) -> Array:
        """The number `other` where `name` has these values, up to a constant."""
        other_values = self._centred[other]
        if name in self.numbers:
            return (
                values * (self._centred[name] @ other_values) / (self._centred[name] ** 2).sum()
            )
        means = (
            pd.Series(other_values).groupby(self.sample.reading.values[name], sort=False).mean()
        )
        return means.reindex(values).to_numpy()

    def _usual(self, other: str, name: str, value: Any) -> Any:
        known, levels = (self.sample.reading.values[column] for column in (name, other))
        distance = np.abs(known - value) if name in self.numbers else 1.0 * (known != value)
        distance = np.where(pd.isna(levels) | np.isnan(distance), np.inf, distance)
        return pd.Series(levels[distance == distance.min()]).value_counts().index[0]
