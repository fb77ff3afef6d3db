"""What an effect compares: the ways in which one of the user's columns is set on every row."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from .._design.columns import Table
from .._design.reading import Reading
from .._design.times import parts_of
from .._model.layout import Role
from .._model.rows import Inputs
from .._predictive.predictor import Predictor
from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._support.wording import counted
from .collinearity import Ties
from .sample import Sample

#: From some rows to their inputs with the column set in one way.
Setting = Callable[[Reading], Inputs]

#: Where a number's quartiles are equal, the first of the others that differ.
PAIRS = ((0.25, 0.75), (0.1, 0.9), (0.01, 0.99), (0, 1))
#: For each cycle of a date: what it is called, the format of its phases, and the degrees of
#: freedom in which its trough and its peak are sought.
_CYCLES = {
    "year": ("time of year", "%b", 2),
    "week": ("weekday", "%a", 6),
    "month": ("day of month", "%d", 6),
    "day": ("time of day", "%H:00", 2),
}
#: Rows enough to find those.
_ROWS_FOR_PEAK = 100


@dataclass(frozen=True)
class Contrasts:
    """Some settings of a column, each to be compared with a base."""

    base: Setting
    #: By the words for each comparison.
    others: dict[str, Setting]
    #: If the two were picked as the extremes of a curve, that curve's degrees of freedom.
    searched: int = 0

    def widening(self, prob: float) -> float:
        """Scheffe's factor on an interval's width, which allows for that search."""
        if not self.searched:
            return 1.0
        return float(
            np.sqrt(special.chdtri(self.searched, 1 - prob) / special.chdtri(1, 1 - prob))
        )


@dataclass(frozen=True)
class Settings:
    """Chooses the values at which to set each column.

    `typical` says what is typical of each column.
    """

    typical: Sample
    ties: Ties
    predictor: Predictor

    def at(self, name: str, value: Any) -> Setting:
        """Set a column to a value, with any tied columns following."""
        self.ties.partners(name)  # Worked out here, so that threads only read it.
        inputs = self.typical.encoder.inputs
        return lambda rows: inputs(self.ties.moved(rows, name, value), partial(inputs, rows))

    def commonest(self, name: str, most: int) -> list[Any]:
        totals = self.typical.levels(name)
        return list(totals.index[np.sort(np.argsort(-totals.to_numpy(), kind="stable")[:most])])

    def given(self, name: str, pair: Any) -> Contrasts:
        """The contrast from the user's first value to the second."""
        is_pair = isinstance(pair, list | tuple | np.ndarray) and len(pair) == 2
        if not is_pair or any(pd.isna(value) for value in pair):
            raise RVMValueError(
                f"terms needs two values for {name!r}, to go from and to, not {pair!r}."
            )
        encoder, table = self.typical.encoder, Table.of(pd.DataFrame({name: list(pair)}))
        if unknown := replace(encoder, refuse_new_levels=False).new_levels(table):
            raise RVMValueError(f"terms has a level that training did not: {unknown[0]}.")
        reading = Reading.of(table, {name: encoder.kinds[name]}, encoder.calendars)
        base, other = reading.values[name]
        return self._against(name, base, [other])

    def default(self, name: str, most: int) -> Iterator[Contrasts]:
        """A number from quartile to quartile, or at `most` levels against the reference."""
        typical = self.typical
        if not typical.is_smooth(name):
            if len(levels := self.commonest(name, most)) > 1:
                base = self._reference(name) if typical.has_levels(name) else levels[0]
                yield self._against(name, base, [level for level in levels if level != base])
            return
        pairs = (typical.held_quantiles(name, pair) for pair in PAIRS)
        if (ends := next((pair for pair in pairs if pair[0] < pair[1]), None)) is None:
            return
        calendar = typical.encoder.calendars.get(name)
        if calendar and calendar.kind == "date" and calendar.cycles:
            yield from self._of_date(name, calendar.cycles, ends)
        else:
            yield self._against(name, ends[0], [ends[1]])
            yield from self.alone(name)

    def alone(self, name: str) -> Iterator[Contrasts]:
        """A tied number between the quartiles that it has given its partners, which stay."""
        if (found := self.ties.given_partners(name)) is None:
            return
        expected, sd = found
        half, encoder = float(special.ndtri(0.75) * sd), self.typical.encoder

        def setting(step: float, rows: Reading) -> Inputs:
            moved = rows.with_values({name: self.ties.bounded(name, expected(rows) + step)})
            return encoder.inputs(moved, partial(encoder.inputs, rows))

        words = f"{2 * half:.3g} more, alone"
        yield Contrasts(partial(setting, -half), {words: partial(setting, half)})

    def _reference(self, name: str) -> Any:
        """The first level, if the user gave their order or a coefficient is measured from it.
        Otherwise the commonest."""
        encoder, dtype = self.typical.encoder, self.typical.table.column(name).dtype
        is_linear = encoder.layout.role == Role.LINEAR
        linear = {v for t in encoder.layout.term[is_linear] for v in encoder.terms[t]}
        for variable, levels in encoder.levels.items():
            is_declared = variable.declared_levels or isinstance(dtype, pd.CategoricalDtype)
            is_own = variable.columns == [name] and levels[0] in self.typical.levels(name).index
            if is_own and (is_declared or variable in linear):
                return levels[0]
        return self.commonest(name, 1)[0]

    def _against(self, name: str, base: Any, others: list[Any]) -> Contrasts:
        words = (self._words(name, base, other) for other in others)
        settings = (self.at(name, other) for other in others)
        return Contrasts(self.at(name, base), dict(zip(words, settings, strict=True)))

    def _words(self, name: str, base: Any, other: Any) -> str:
        first, second = self.typical.texts(name, [base, other])
        text = (
            f"{second} vs {first}" if self.typical.has_levels(name) else f"{first} to {second}"
        )
        if len(partners := self.ties.partners(name)) > 1:
            return f"{text}, with {counted(len(partners), 'tied column')}"
        return f"{text}, with {partners[0]}" if partners else text

    def _of_date(self, name: str, cycles: tuple[str, ...], ends: Array) -> Iterator[Contrasts]:
        """The contrasts of a date: its trend, with each row's own cycles; then each cycle, from
        trough to peak.
        """
        typical = self.typical
        columns = typical.encoder.layout.names
        in_range = {
            cycle: np.array(
                [any(f"{name}[{p}]" in c for p in parts_of(cycle)) for c in columns]
            )
            for cycle in cycles
        }
        if "season" in in_range:
            in_range["year"] |= in_range.pop("season")
        first, last = (
            partial(self._partly, name, day, ~np.any(list(in_range.values()), axis=0))
            for day in ends
        )
        yield Contrasts(
            first, {"trend, {} to {}".format(*typical.texts(name, np.floor(ends))): last}
        )
        days, sample = np.unique(typical.present(name)[0]), typical.thinned(_ROWS_FOR_PEAK)
        moments = pd.DatetimeIndex(typical.as_given(name, days))
        for cycle in in_range:
            if not in_range[cycle].any():
                continue
            title, form, dof = _CYCLES[cycle]
            phases, at = np.unique(moments.strftime(form), return_index=True)
            settings = [partial(self._partly, name, day, in_range[cycle]) for day in days[at]]
            curves = np.array(
                [sample.weight @ self.predictor.explained(s(sample.reading)) for s in settings]
            )
            curve = curves[:, np.ptp(curves, axis=0).argmax()]
            low, high = np.argsort(curve, kind="stable")[[0, -1]]
            yield Contrasts(
                settings[low],
                {f"{title}, {phases[low]} to {phases[high]}": settings[high]},
                dof,
            )

    def _partly(self, name: str, day: float, is_set: Array, rows: Reading) -> Inputs:
        """Set a date with only some feature columns as this date has them."""
        moved = self.at(name, day)(rows)
        return replace(moved, x=np.where(is_set, moved.x, self.typical.encoder.inputs(rows).x))
