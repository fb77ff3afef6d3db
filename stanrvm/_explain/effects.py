"""Average comparisons: how the mean prediction over some rows changes as a column is set."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._design.columns import Table
from .._design.encoder import Reading
from .._model.rows import Inputs
from .._prediction.conditional import point_estimate
from .._prediction.predictor import Predictor
from .._support.arguments import one_of
from .._support.arrays import Array, central_interval
from .._support.errors import RVMValueError, warn
from .._support.parallel import on_threads
from .._support.wording import counted, listed, unused_name
from .._training.model import FittedModel
from .._training.unpruned import unpruned
from .collinearity import Ties
from .sample import Sample, leading_columns

SCALES = ("difference", "ratio", "odds_ratio")
#: Bounds on the time, which goes as draws times rows. Correlations cost less, so they get more
#: rows.
_DRAWS, _ROWS, _ROWS_FOR_TIES = 1_000, 1_000, 5_000
#: Of a category with more levels, the commonest are taken.
MOST_LEVELS = 100
#: What a table can show: the values of by=, and a summary's columns and the levels of each.
_MOST_SUBGROUPS, _LEADING, _LEADING_LEVELS = 50, 10, 6
#: Along a curve. Dates get more, to show their cycles.
_POINTS, _POINTS_IN_TIME = 50, 200
#: Where a number's quartiles are equal, the first of the others that differ.
_PAIRS = ((0.25, 0.75), (0.1, 0.9), (0.01, 0.99), (0, 1))


class _NoRatioError(RVMValueError):
    """A mean may be negative."""


@dataclass(frozen=True)
class Comparisons:
    model: FittedModel
    #: The fit's own, and then any other whose intervals its own must hold.
    predictors: tuple[Predictor, ...]
    #: The rows that are averaged over, and those that say what is typical of a column.
    rows: Sample
    typical: Sample
    ties: Ties

    @classmethod
    def of(cls, model: FittedModel, table: Table | None) -> "Comparisons":
        """With no table, over the training rows."""
        encoder = model.design.encoder
        rows = Sample.of_training(model) if table is None else Sample.of_table(encoder, table)
        needs_training_rows = table is not None and model.design.has_rows
        typical = Sample.of_training(model) if needs_training_rows else rows
        ties = Ties(typical.thinned(_ROWS_FOR_TIES))
        predictors = (
            each.thinned(_DRAWS) for each in (model.predictor, unpruned(model)) if each
        )
        return cls(model, tuple(predictors), rows, typical, ties)

    def effects(
        self, terms: Any, by: Any, scale: str, prob: float, most: int = MOST_LEVELS
    ) -> pd.DataFrame:
        """`Fit.effects`'s table, with `most` levels of a category at most."""
        scale, asked = self.checked(scale), self._asked(terms, most)
        parts = []
        for labels, rows in self._subgroups(by):
            for name, (base, others) in asked.items():
                first, *rest = self._means(rows, name, [base, *others])
                for other, draws in zip(others, rest, strict=True):
                    own = {
                        "term": self._label(name),
                        "contrast": self._contrast(name, base, other),
                    }
                    table = self._summarised(
                        [_compared(*pair, scale) for pair in zip(first, draws, strict=True)],
                        prob,
                        scale,
                    )
                    parts.append(pd.DataFrame(labels | own | table))
        if not parts:
            raise RVMValueError("effects() needs a feature that varies, and was given none.")
        return pd.concat(parts, ignore_index=True)

    def curve(self, term: Any, prob: float, most: int = MOST_LEVELS) -> pd.DataFrame:
        """`Fit.effect_curve`'s table. A number runs from its 1st to its 99th percentile."""
        name, typical = self.name_of(term), self.typical
        if typical.is_smooth(name):
            ends = typical.quantiles(name, _PAIRS[2])
            ends = ends if ends[0] < ends[1] else typical.quantiles(name, _PAIRS[3])
            points = _POINTS if typical.is_number(name) else _POINTS_IN_TIME
            values = list(np.linspace(ends[0], ends[1], points))
        else:
            values = self._commonest(name, most)
        means = self._means(self.rows.thinned(_ROWS // 2), name, values)
        parts = (
            pd.DataFrame({"value": value} | self._summarised(draws, prob))
            for value, draws in zip(typical.as_given(name, values), means, strict=True)
        )
        return pd.concat(parts, ignore_index=True)

    def warn_of_ties(self, term: Any) -> None:
        if partners := self.ties.partners(name := self.name_of(term)):
            warn(
                f"No row has {name!r} changed alone, so {listed(partners, 3)} moved with it, "
                "as in the data. The curve is their joint effect."
            )

    def name_of(self, term: Any) -> str:
        return one_of("A feature", str(term), self.model.design.encoder.feature_columns)

    def _label(self, name: str) -> Any:
        return self.typical.table.column(name).name

    def checked(self, scale: str) -> str:
        family = self.model.design.family
        if one_of("scale", scale, SCALES) == "odds_ratio" and not (
            family.has_classes or family.has_trials
        ):
            raise RVMValueError(
                f"scale='odds_ratio' is for probabilities, and this fit has "
                f"family={family.name!r}. Use 'difference' or 'ratio'."
            )
        return scale

    def _asked(self, terms: Any, most: int) -> dict[str, tuple[Any, list[Any]]]:
        """By column: the value to compare with, and the others."""
        if terms is None:
            terms = self.model.design.encoder.feature_columns
        if not isinstance(terms, Mapping):
            terms = dict.fromkeys(terms if pd.api.types.is_list_like(terms) else [terms])
        pairs = {self.name_of(term): pair for term, pair in terms.items()}
        found = {
            name: self._default(name, most) if pair is None else self._given(name, pair)
            for name, pair in pairs.items()
        }
        return {name: values for name, values in found.items() if values[1]}

    def _commonest(self, name: str, most: int) -> list[Any]:
        totals = self.typical.levels(name)
        return list(totals.index[np.sort(np.argsort(-totals.to_numpy(), kind="stable")[:most])])

    def _default(self, name: str, most: int) -> tuple[Any, list[Any]]:
        typical = self.typical
        if typical.is_smooth(name):
            pairs = (typical.quantiles(name, pair) for pair in _PAIRS)
            return next(((low, [high]) for low, high in pairs if low < high), (None, []))
        if not (levels := self._commonest(name, most)):
            return None, []
        base = self._commonest(name, 1)[0] if typical.has_levels(name) else levels[0]
        return base, [level for level in levels if level != base]

    def _given(self, name: str, pair: Any) -> tuple[Any, list[Any]]:
        if (
            not isinstance(pair, list | tuple | np.ndarray)
            or len(pair) != 2
            or any(pd.isna(each) for each in pair)
        ):
            raise RVMValueError(
                f"terms needs two values for {name!r}, to go from and to, not {pair!r}."
            )
        encoder, table = self.model.design.encoder, Table.of(pd.DataFrame({name: list(pair)}))
        values = Reading.of(table, {name: encoder.kinds[name]}, encoder.calendars).values[name]
        if not self.typical.has_levels(name) and len(
            known := self.typical.without_outliers(name)[0]
        ):
            ends = known.min(), known.max()
            if values.min() < ends[0] or values.max() > ends[1]:
                low, high = self.typical.texts(name, ends)
                warn(
                    f"The values asked for {name!r} leave the data, which run from {low} to "
                    f"{high}. Its effect there is a guess, and the interval may be too narrow."
                )
        return values[0], [values[1]]

    def _contrast(self, name: str, base: Any, other: Any) -> str:
        first, second = self.typical.texts(name, [base, other])
        text = (
            f"{second} vs {first}" if self.typical.has_levels(name) else f"{first} to {second}"
        )
        if len(partners := self.ties.partners(name)) > 1:
            return f"{text}, with {counted(len(partners), 'tied column')}"
        return f"{text}, with {partners[0]}" if partners else text

    def _subgroups(self, by: Any) -> Iterator[tuple[dict[Any, Any], Sample]]:
        if by is None:
            yield {}, self.rows.thinned(_ROWS)
            return
        rows, names = self.rows, list(map(str, by if isinstance(by, list | tuple) else [by]))
        if rows is self.typical and self.model.design.has_rows:
            table, positions = self.model.source_rows
            rows = replace(rows, table=Table.of(table.frame.iloc[positions]))
        columns = [rows.table.column(name).reset_index(drop=True) for name in names]
        groups = columns[0].groupby(columns, observed=True, dropna=False)
        if groups.ngroups > _MOST_SUBGROUPS:
            raise RVMValueError(
                f"by={by!r} makes {groups.ngroups:,} subgroups; the limit is "
                f"{_MOST_SUBGROUPS}. Cut it into bands first, as with pandas.cut."
            )
        taken = ("term", "contrast", "class", "estimate", "lower", "upper")
        titles = [unused_name(name, taken) for name in names]
        for key, own in groups:
            labels = dict(zip(titles, key, strict=True))
            yield labels, rows.take(own.index.to_numpy()).thinned(_ROWS)

    def _means(self, rows: Sample, name: str, values: list[Any]) -> list[list[Array]]:
        """For each value and predictor, draws of the mean prediction, as (draw, class or 1)."""
        share, encoder = rows.weight / rows.weight.sum(), self.model.design.encoder
        self.ties.partners(name)  # Worked out here, so that the threads only read it.

        def mean(predictor: Predictor, inputs: Inputs) -> Array:
            chunks = predictor.chunks(inputs)
            total = sum(np.tensordot(share[at], given.mean, 1) for at, given in chunks)
            return np.reshape(total, (len(predictor.w), -1))

        def means_at(number: int) -> list[Array]:
            inputs = encoder.inputs(self.ties.moved(rows.reading, name, values[number]))
            return [mean(predictor, inputs) for predictor in self.predictors]

        return on_threads(means_at, len(values))

    def _summarised(
        self, draws: list[Array], prob: float, scale: str = SCALES[0]
    ) -> dict[str, Any]:
        """A ratio's estimate is its geometric mean, so that a reversal inverts it."""
        response, labels = self.model.design.response, {}
        if draws[0].shape[1] > 1:
            labels = {"class": list(response.classes)}
            codes = [response.by_code.index(label) for label in response.classes]
            draws = [each[:, codes] for each in draws]
        ends = np.concatenate([central_interval(each, prob) for each in draws])
        estimate = point_estimate(response.family, draws[0].T)
        figures = [estimate, ends.min(axis=0), ends.max(axis=0)]
        figures = figures if scale == SCALES[0] else list(np.exp(figures))
        return labels | dict(zip(("estimate", "lower", "upper"), figures, strict=True))


def leading_effects(
    model: FittedModel, table: Table | None, prob: float, scale: str = SCALES[0]
) -> pd.DataFrame:
    """Of the leading columns and their commonest levels, largest first, with those in linear()
    before any. Of columns that are tied, only the first is taken."""
    if not (names := leading_columns(model)):
        return pd.DataFrame()
    own, chosen = Comparisons.of(model, table), list[str]()
    for name in names:
        if len(chosen) < _LEADING and not set(own.ties.partners(name)).intersection(chosen):
            chosen.append(name)
    parts, scale = [], own.checked(scale)
    for name in chosen:
        try:
            parts.append(own.effects([name], None, scale, prob, _LEADING_LEVELS))
        except _NoRatioError:
            raise
        except RVMValueError:
            continue  # A term such as log(a - b) may be undefined with one column set.
    if not parts:
        return pd.DataFrame()
    found = pd.concat(parts, ignore_index=True)
    size = np.abs(found.estimate if scale == SCALES[0] else np.log(found.estimate))
    is_kernel = found.term.map(str).isin(own.ties.names)
    return found.iloc[np.lexsort((-size, is_kernel))].reset_index(drop=True)


def _compared(before: Array, after: Array, scale: str) -> Array:
    """A ratio is given as its log."""
    if scale == "difference":
        return after - before
    if min(before.min(), after.min()) < 0:
        raise _NoRatioError(
            "scale='ratio' needs a mean response that is surely positive. Use 'difference'."
        )
    if scale == "odds_ratio":
        before, after = (p / np.maximum(1 - p, 1e-16) for p in (before, after))
    return np.log(np.maximum(after, 1e-300)) - np.log(np.maximum(before, 1e-300))
