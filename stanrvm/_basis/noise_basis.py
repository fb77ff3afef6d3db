"""The columns of the noise's linear predictor: a formula's, or those that a fit may pick."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from .._kernel.scaling import Scaling
from .._model.layout import FeatureLayout, Role
from .._model.linear_block import mean_and_unit
from .._model.rows import Inputs, Rows
from .._support.arrays import Array, weighted_quantiles
from .._support.disclosure import off_single_rows

#: The source of a column that follows the fitted mean, and its name.
MEAN, MEAN_NAME = -1, "fitted mean"
#: A ramp rises between two quantiles of its source, and is level outside them. So the noise
#: beyond the data is that at their edge. A few ramps make any smooth shape.
_RAMPS = {
    "": (0.002, 0.998),
    ", low": (0.002, 0.5),
    ", high": (0.5, 0.998),
    ", lowest": (0.002, 0.15),
    ", highest": (0.85, 0.998),
}
#: The prior sd of the change in the log dispersion over one sd of a column: that which a user
#: asks for may well be large, and one among many that are tried is seldom so.
_ASKED_SD, _TRIED_SD = 1.0, 0.5
#: A ramp that few rows climb has a small sd. Its unit is at least this share of its rise.
_LEAST_UNIT = 0.25
#: The mean that a row is given leaves that row out, and so leans slightly against its residual.
#: A unit of this many posterior sds of the mean keeps a narrow ramp from reading that back.
_UNITS_OF_UNCERTAINTY = 2.0


@dataclass(frozen=True)
class NoiseBasis:
    """Each column is clip(source, low, high) - centre, and 0 where its term is unknown.

    A source is a column of the scaled features or, for MEAN, the mean linear predictor.
    """

    scaling: Scaling
    #: For each column: what it follows, as the user knows it, and its own name.
    follows: Array
    names: Array
    source: Array
    term: Array
    low: Array
    high: Array
    centre: Array
    prior_sd: Array

    @classmethod
    def asked(cls, rows: Rows, layout: FeatureLayout) -> "NoiseBasis":
        """The columns of the noise's formula."""
        positions = np.flatnonzero(layout.role == Role.NOISE)
        centre, unit = np.array([mean_and_unit(rows.x[:, j], rows.weight) for j in positions]).T
        term, reach = layout.term[positions], np.full(len(positions), np.inf)
        follows, names = np.array(layout.terms)[term], np.array(layout.names)[positions]
        scaling = Scaling.none(rows.x.shape[1])
        return cls(
            scaling, follows, names, positions, term, -reach, reach, centre, _ASKED_SD / unit
        )

    @classmethod
    def of_features(cls, rows: Rows, layout: FeatureLayout) -> "NoiseBasis":
        """Ramps of each number, and each level of a category that is not pooled."""
        scaling = Scaling.learn(rows, layout, robust=True)
        z, parts = scaling(rows.x), []
        for k, j in enumerate(scaling.columns):
            if not layout.pooled[j]:
                term = layout.term[j]
                names = layout.terms[term], layout.names[j]
                parts += _ramps(z[:, k], rows.weight, 0.0, (*names, k, term))
        return cls._of(scaling, parts)

    def with_mean(self, mean: Array, sd: float, weight: Array) -> "NoiseBasis":
        """Add ramps of each row's leave-one-out `mean`, whose typical
        posterior sd is `sd`.
        """
        least = _UNITS_OF_UNCERTAINTY * sd
        of_mean = _ramps(mean, weight, least, (MEAN_NAME, MEAN_NAME, MEAN, 0))
        return self._of(self.scaling, [*of_mean, *zip(*self._arrays().values(), strict=True)])

    @classmethod
    def _of(cls, scaling: Scaling, columns: list[tuple[object, ...]]) -> "NoiseBasis":
        kinds = (str, str, np.intp, np.intp, float, float, float, float)
        return cls(
            scaling,
            *(np.array([column[k] for column in columns], t) for k, t in enumerate(kinds)),
        )

    def _arrays(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)[1:]}

    def __len__(self) -> int:
        return len(self.source)

    @property
    def in_words(self) -> str:
        """What it follows."""
        names = (f"the {n}" if n == MEAN_NAME else n for n in self.follows.tolist())
        return ", ".join(dict.fromkeys(names))

    def take(self, columns: list[int]) -> "NoiseBasis":
        return replace(
            self, **{name: values[columns] for name, values in self._arrays().items()}
        )

    def weight_names(self, dispersion: str) -> tuple[str, ...]:
        return tuple(f"log_{dispersion}[{name}]" for name in self.names)

    def columns(self, inputs: Inputs, mean: Array) -> Array:
        """The noise's columns as (row, column), given each row's mean linear predictor."""
        sources = np.column_stack([self.scaling(inputs.x), mean])[:, self.source]
        columns = self._clipped(sources)
        if inputs.unknown.any():
            columns[inputs.unknown[:, self.term] & (self.source != MEAN)] = 0
        return columns

    def at_mean(self, columns: Array, mean: Array) -> Array:
        """Some rows' `columns`, as they would be with another mean linear predictor."""
        return np.where(self.source == MEAN, self._clipped(mean[:, None]), columns)

    def _clipped(self, sources: Array) -> Array:
        return np.clip(sources, self.low, self.high) - self.centre


def _ramps(
    values: Array, weight: Array, least_unit: float, labels: tuple[str, str, int, int]
) -> list[tuple[object, ...]]:
    """The fields of each distinct ramp. Two values make just one."""
    follows, name, source, term = labels
    ends = off_single_rows(
        weighted_quantiles(values, weight, np.array(list(_RAMPS.values()))), values
    )
    found: dict[tuple[float, float], tuple[object, ...]] = {}
    for suffix, (low, high) in zip(_RAMPS, ends, strict=True):
        if high - low > 1e-9 * np.ptp(values) and (low, high) not in found:
            ramp = np.clip(values, low, high)
            centre = np.average(ramp, weights=weight)
            sd = np.sqrt(np.average((ramp - centre) ** 2, weights=weight))
            prior_sd = _TRIED_SD / max(sd, _LEAST_UNIT * (high - low), least_unit)
            found[low, high] = follows, name + suffix, source, term, low, high, centre, prior_sd
        if len(np.unique(values)) <= 2:
            break
    return list(found.values())
