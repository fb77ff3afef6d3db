"""Average comparisons: how the mean prediction over some rows changes as a column is set."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from .._design.columns import Table
from .._design.reading import Reading
from .._design.subgroups import names_in, subgroups
from .._families.flexible import last_event
from .._fitting.model import FittedModel
from .._model.rows import Inputs
from .._predictive.conditional import point_estimate
from .._predictive.predictor import Predictor
from .._predictive.terms.imputation import Imputations
from .._support.arguments import one_of
from .._support.arrays import Array, central_interval
from .._support.errors import RVMValueError, warn
from .._support.parallel import on_threads
from .._support.wording import listed, unused_name
from .collinearity import Ties
from .contrasts import PAIRS, Contrasts, Setting, Settings
from .horizon import has_long_lives
from .sample import Sample, leading_columns
from .unpruned import unpruned
from .unshrinking import Unshrinker

SCALES = ("difference", "ratio", "odds_ratio")
#: Bounds on the time, which goes as draws times rows. Correlations cost less, so they get more
#: rows.
_DRAWS, _ROWS, _ROWS_FOR_TIES = 1_000, 1_000, 5_000
#: Each column's effect reads every column. So that the time does not grow as their square, a
#: wide table gets this many rows times columns, down to the second number of rows.
_CELLS, _FEWEST_ROWS = 20_000, 200
#: Enough to tell which rows' means can move much.
_DRAWS_FOR_IMPORTANCE = 40
#: Many classes share the draws, down to this many.
_FEWEST_DRAWS = 250
#: Of a category with more levels, the commonest are taken.
MOST_LEVELS = 100
#: What a table can show: a summary's columns and the levels of each.
_LEADING, _LEADING_LEVELS = 10, 6
#: Along a curve. Dates get more, to show their cycles.
_POINTS, _POINTS_IN_TIME = 50, 200
#: Over two columns: the values of a number and of a category, the rows and the draws.
_POINTS_ACROSS, _LEVELS_ACROSS, _ROWS_ACROSS, _DRAWS_ACROSS = 20, 7, 150, 100


class _NoRatioError(RVMValueError):
    """A mean may be negative."""


@dataclass(frozen=True)
class Comparisons:
    """An estimate and its interval are from one posterior: that of the model which has no
    pruning, and in which the column is not shrunk."""

    model: FittedModel
    #: The rows that are averaged over.
    rows: Sample
    settings: Settings

    @classmethod
    def of(cls, model: FittedModel, table: Table | None) -> "Comparisons":
        """Prepare comparisons over a table's rows, or with no table over the training rows."""
        encoder = model.design.encoder
        if last_event(model.design.family) and has_long_lives(model):
            warn(
                "These are effects on mean lifetimes, many of which lie mostly past the last "
                "event, where the baseline is only assumed. Take them from at_time(t)."
            )
        rows = Sample.of_training(model) if table is None else Sample.of_table(encoder, table)
        needs_training_rows = table is not None and model.design.has_rows
        typical = Sample.of_training(model) if needs_training_rows else rows
        ties = Ties(typical.thinned(_ROWS_FOR_TIES))
        settings = Settings(typical, ties, _for_averages(model.predictor, rows))
        return cls(model, _by_trials(model, rows), settings)

    @property
    def typical(self) -> Sample:
        """The rows that say what is typical of a column."""
        return self.settings.typical

    @property
    def ties(self) -> Ties:
        return self.settings.ties

    @cached_property
    def _unshrinker(self) -> Unshrinker | None:
        origin = self.model.origin
        if not origin.has_kernel or (whole := unpruned(origin)) is None:
            return None
        predictor, unit = whole
        return Unshrinker(_for_averages(predictor, self.rows), origin.design.fitted_rows, unit)

    def _predictor(self, name: str, by: Sequence[str] = ()) -> Predictor:
        """The predictor with a column unshrunk, and also its products with those of `by`."""
        if self._unshrinker is None:
            return self.settings.predictor
        return self.model.like_own(self._unshrinker.freed(name, by))

    def averaged(self, rows: Sample) -> Sample:
        """Sample few enough rows to average over.

        A sample favours the rows whose mean is uncertain, since those have the large effects:
        with a rare event, the few that are at risk.
        """
        columns = max(len(rows.encoder.feature_columns), 1)
        most = int(np.clip(_CELLS // columns, _FEWEST_ROWS, _ROWS))
        if len(rows.weight) <= most:
            return rows
        rows = rows.thinned(_ROWS_FOR_TIES)
        predictor = self.settings.predictor.thinned(_DRAWS_FOR_IMPORTANCE)
        chunks = predictor.chunks(rows.encoder.inputs(rows.reading))
        sds = np.concatenate([np.atleast_3d(g.mean).std(axis=1).sum(axis=1) for _, g in chunks])
        return rows.thinned(most, sds + sds.mean() / 2 + 1e-100)

    def effects(
        self, terms: Any, by: Any, scale: str, prob: float, *, differences: bool = False
    ) -> pd.DataFrame:
        """The table of `Fit.effects`."""
        scale = self.checked(scale)
        if terms is None:
            terms = self.model.design.encoder.feature_columns
        if not isinstance(terms, Mapping):
            terms = dict.fromkeys(terms if pd.api.types.is_list_like(terms) else [terms])
        asked = {
            name: [*self.settings.default(name, MOST_LEVELS)]
            if pair is None
            else [self.settings.given(name, pair)]
            for name, pair in ((self.name_of(term), pair) for term, pair in terms.items())
        }
        groups, parts = list(self._subgroups(by)), []
        if differences and len(groups) < 2:
            raise RVMValueError("differences=True needs by=, with two subgroups or more.")
        for name, every in asked.items():
            predictor = self._predictor(name, () if by is None else names_in(by))
            drawn = [list(_draws(predictor, rows, every, scale)) for _, rows in groups]
            for number in range(differences, len(groups)):
                for (words, draws, contrasts), first in zip(
                    drawn[number], drawn[0], strict=True
                ):
                    own = draws - first[1] if differences else draws
                    row = self._row(name, words, own, contrasts.widening(prob), scale, prob)
                    parts.append((number, pd.DataFrame(groups[number][0] | row)))
        if not parts:
            raise RVMValueError("effects() needs a feature that varies, and was given none.")
        parts.sort(key=lambda part: part[0])
        return pd.concat([table for _, table in parts], ignore_index=True)

    def compared(
        self, rows: Sample, name: str, every: Iterable[Contrasts], scale: str, prob: float
    ) -> Iterator[dict[str, Any]]:
        """The columns of the table, for each comparison in turn."""
        for words, draws, contrasts in _draws(self._predictor(name), rows, every, scale):
            yield self._row(name, words, draws, contrasts.widening(prob), scale, prob)

    def _row(
        self, name: str, words: str, draws: Array, widening: float, scale: str, prob: float
    ) -> dict[str, Any]:
        figures = self._summarised(draws, prob, scale, widening)
        return {"term": self._label(name), "contrast": words} | figures

    def surface(self, terms: Sequence[Any]) -> tuple[list[list[Any]], Array]:
        """Some values of each of two columns, and the mean prediction at each pair of them, as
        (first, second, class or 1)."""
        names, typical = [self.name_of(term) for term in terms], self.typical
        if len(set(names)) != 2 or len(names) != 2:
            raise RVMValueError(f"effect() takes one column or two, and not {listed(names)}.")
        values = [self._values(name, _POINTS_ACROSS, _LEVELS_ACROSS) for name in names]
        rows, predictor = (
            self.rows.thinned(_ROWS_ACROSS),
            self.settings.predictor.thinned(_DRAWS_ACROSS),
        )

        def setting(pair: tuple[Any, ...], reading: Reading) -> Inputs:
            new = {
                name: np.full(len(reading.index), value, reading.values[name].dtype)
                for name, value in zip(names, pair, strict=True)
            }
            return typical.encoder.inputs(reading.with_values(new))

        means = _means(predictor, rows, [partial(setting, pair) for pair in product(*values)])
        points = [point_estimate(predictor.family, draws.T) for draws in means]
        given = [typical.as_given(*pair) for pair in zip(names, values, strict=True)]
        return given, np.reshape(points, (*map(len, values), -1))

    def _values(self, name: str, points: int, levels: int) -> list[Any]:
        """A number's, from its 1st to its 99th percentile; or the commonest levels."""
        typical = self.typical
        if not typical.is_smooth(name):
            return self.settings.commonest(name, levels)
        ends = typical.quantiles(name, PAIRS[2])
        ends = ends if ends[0] < ends[1] else typical.quantiles(name, PAIRS[3])
        return list(np.linspace(ends[0], ends[1], points))

    def curve(self, term: Any, prob: float, most: int = MOST_LEVELS) -> pd.DataFrame:
        """The table of `Fit.effect_curve`."""
        name, typical = self.name_of(term), self.typical
        values = self._values(
            name, _POINTS if typical.is_number(name) else _POINTS_IN_TIME, most
        )
        settings = [self.settings.at(name, value) for value in values]
        means = _means(self._predictor(name), self.rows.thinned(_ROWS // 2), settings)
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

    def _subgroups(self, by: Any) -> Iterator[tuple[dict[Any, Any], Sample]]:
        rows, origin = self.rows, self.model.origin
        if by is None:
            yield {}, self.averaged(rows)
            return
        if rows.table is self.typical.table and origin.design.has_rows:
            table, positions = origin.source_rows
            rows = replace(rows, table=Table.of(table.frame.iloc[positions]))
        taken = ("term", "contrast", "class", "estimate", "lower", "upper")
        titles = [unused_name(name, taken) for name in names_in(by)]
        for key, at in subgroups(rows.table, by):
            yield dict(zip(titles, key, strict=True)), self.averaged(rows.take(at))

    def _summarised(
        self, draws: Array, prob: float, scale: str = SCALES[0], widening: float = 1.0
    ) -> dict[str, Any]:
        """A ratio's estimate is its geometric mean, so that a reversal inverts it."""
        response, labels = self.model.design.response, {}
        if draws.shape[1] > 1:
            labels = {"class": list(response.classes)}
            draws = draws[:, [response.by_code.index(label) for label in response.classes]]
        estimate = point_estimate(response.family, draws.T)
        ends = estimate + widening * (central_interval(draws, prob) - estimate)
        figures = np.vstack([estimate, ends])
        figures = figures if scale == SCALES[0] else np.exp(figures)
        return labels | dict(zip(("estimate", "lower", "upper"), figures, strict=True))


def _for_averages(predictor: Predictor, rows: Sample) -> Predictor:
    """The predictor to average with, on fewer draws.

    Where training has learnt what a missing value means, imputing it only widens a row's own
    interval, and moves no mean.
    """
    fewer = predictor.thinned(max(_DRAWS // predictor.family.outputs, _FEWEST_DRAWS))
    inputs = rows.encoder.inputs(rows.thinned(_ROWS).reading)
    is_needed = any(
        term.is_averaged(inputs, part).any()
        for part in predictor.parts.values()
        if (term := part.term(Imputations))
    )
    return fewer if is_needed else fewer.without(Imputations)


def _by_trials(model: FittedModel, rows: Sample) -> Sample:
    """A row of many trials counts for each, if the rows have their response."""
    response, table = model.design.response, rows.table
    names = response.expression.columns
    if (
        not response.family.has_trials
        or not set(names) <= table.positions.keys()
        or table.missing(names)
    ):
        return rows
    return replace(rows, weight=rows.weight * response.encode(table).sum(axis=1))


def _draws(
    predictor: Predictor, rows: Sample, every: Iterable[Contrasts], scale: str
) -> Iterator[tuple[str, Array, Contrasts]]:
    """Each comparison's words, its draws as (draw, class or 1), and the contrasts that it is
    of.
    """
    for contrasts in every:
        base, *rest = _means(predictor, rows, [contrasts.base, *contrasts.others.values()])
        for words, other in zip(contrasts.others, rest, strict=True):
            yield words, _compared(base, other, scale), contrasts


def _means(predictor: Predictor, rows: Sample, settings: list[Setting]) -> list[Array]:
    """For each setting, draws of the mean prediction, as (draw, class or 1)."""
    share = rows.weight / rows.weight.sum()

    def mean_at(number: int) -> Array:
        chunks = predictor.chunks(settings[number](rows.reading))
        total = sum(np.tensordot(share[at], given.mean, 1) for at, given in chunks)
        return np.reshape(total, (len(predictor.w), -1))

    return on_threads(mean_at, len(settings))


def leading_effects(
    model: FittedModel, table: Table | None, prob: float, scale: str = SCALES[0]
) -> pd.DataFrame:
    """The effects of the leading columns and their commonest levels, largest first, with those
    in linear() before any.

    Columns that are tied move together once, under the first of them.
    """
    if not (names := leading_columns(model)):
        return pd.DataFrame()
    comparisons, parts, moved = Comparisons.of(model, table), list[pd.DataFrame](), set[str]()
    rows, scale = comparisons.averaged(comparisons.rows), comparisons.checked(scale)
    for name in names[:_LEADING]:
        every = (
            comparisons.settings.alone(name)
            if name in moved
            else comparisons.settings.default(name, _LEADING_LEVELS)
        )
        moved.update(comparisons.ties.partners(name))
        try:
            parts += map(
                pd.DataFrame, list(comparisons.compared(rows, name, every, scale, prob))
            )
        except _NoRatioError:
            raise
        except RVMValueError:
            continue  # A term such as log(a - b) may be undefined with one column set.
    if not parts:
        return pd.DataFrame()
    found = pd.concat(parts, ignore_index=True)
    size = np.abs(found.estimate if scale == SCALES[0] else np.log(found.estimate))
    is_kernel = found.term.map(str).isin(comparisons.ties.names)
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
