"""Dates and times as features: a trend, and the cycles that the training rows span."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._support.outliers import are_slips
from .._support.wording import located, quoted

_KINDS = dict.fromkeys(("datetime64", "datetime", "date", "period"), "date") | {
    "timedelta64": "duration",
    "timedelta": "duration",
    "time": "time of day",
}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*(Z| ?[+-]\d\d(:?\d\d)?)?)?")
_OFFSET = r"(:\d\d[\d.]*)(?:Z| ?[+-][\d:]+)$"
#: With no more distinct dates than this, text is taken as labels.
_MOST_LABELS = 10
TREND, WAVE, DAY_COUNT = "trend", "wave", "day count"
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
#: Days are counted from 1970-01-01, which was a Thursday.
_EPOCH, FIRST_WEEKDAY = pd.Timestamp("1970-01-01").as_unit("s"), 3
#: In days. A cycle is a feature if the training rows span this many of it.
PERIODS = {"year": 365.2425, "week": 7.0, "day": 1.0, "season": 365.2425, "month": 30.44}
_FEWEST_CYCLES = 1.5
#: Some two dates must be closer than this share of a period. Monthly dates fall on any weekday,
#: and the ends of months on several days, yet they can show no such cycle.
_CLOSEST = 0.9
#: The year's sine and cosine are smooth. A short season, or a pay day, needs the day itself.
_PARTS = {
    "week": _WEEKDAYS,
    "season": ("day of year",),
    "month": ("day of month", "days left in month"),
}
#: From 0000-03-01 to 1970-01-01.
DAYS_TO_EPOCH = 719_468
#: A date may be mistyped if it lies beyond a gap of this share of the span from the far
#: quartile.
_STRAY_GAP = 0.25


@dataclass(frozen=True)
class Calendar:
    """How a column of dates, durations or times of day was read in training."""

    kind: str
    #: Dates with a time zone are read on this one's clock. With None, each is on its own.
    zone: str | None
    cycles: tuple[str, ...]

    @classmethod
    def of(cls, name: str, column: pd.Series, *, reads_text: bool) -> "Calendar | None":
        """The calendar of a column without missing values; None if it holds
        anything but dates."""
        kind = _kind(column)
        if kind is None and reads_text and _holds_iso_dates(column):
            kind = "date"
        if kind != "date":
            return None if kind is None else cls(kind, None, ("day",) * (kind != "duration"))
        zone = _zone_name(column)
        days = cls(kind, zone, ()).days(name, column)
        closest, day_of_month = (
            np.diff(np.unique(days)).min(initial=np.inf),
            month_days(days)[0],
        )
        phases = dict.fromkeys(("year", "season"), day_of_year(days) // 30)
        phases |= {"week": days // 1 % 7, "day": days % 1, "month": day_of_month}
        cycles = (
            cycle
            for cycle, period in PERIODS.items()
            if np.ptp(days) >= _FEWEST_CYCLES * period
            and closest < _CLOSEST * period
            and np.ptp(phases[cycle]) > 1e-6
        )
        return cls(kind, zone, tuple(cycles))

    @classmethod
    def in_arithmetic(cls, column: pd.Series) -> "Calendar | None":
        """The calendar for a column without missing values that is only to be
        counted in days."""
        kind = "date" if len(column) and _holds_iso_dates(column, 0) else _kind(column)
        return cls(kind, "UTC", ()) if kind else None

    def days(self, name: str, column: pd.Series) -> Array:
        """A column without missing values, in days: since 1970, in all, or since midnight."""
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.astype(object)
        is_text = self.kind == "date" and infer_dtype(column) == "string"
        if _kind(column) != self.kind and not is_text:
            raise RVMValueError(
                f"Column {name!r} held a {self.kind} in each training row, but now holds "
                f"values such as {quoted(column.iloc[0])}."
            )
        if self.kind == "time of day":
            return np.array([(t.hour + (t.minute + t.second / 60) / 60) / 24 for t in column])
        if self.kind == "duration":
            return np.asarray(pd.to_timedelta(column).dt.total_seconds(), float) / 86_400
        elapsed = _on_clock(name, column, self.zone).as_unit("us") - _EPOCH
        return np.asarray(elapsed.total_seconds(), float) / 86_400

    @property
    def parts(self) -> list[str]:
        """The names of the columns of `features`."""
        trend = [TREND] if self.kind != "time of day" else []
        return trend + [part for cycle in self.cycles for part in parts_of(cycle)]

    @property
    def indicator(self) -> Array:
        return np.isin(self.parts, _WEEKDAYS)

    def features(self, days: Array) -> Array:
        columns = [days] if self.kind != "time of day" else []
        for cycle in self.cycles:
            if cycle == "week":
                columns += [(days // 1 + FIRST_WEEKDAY) % 7 == day for day in range(7)]
            elif cycle in _PARTS:
                columns += month_days(days) if cycle == "month" else [day_of_year(days)]
            else:
                angle = 2 * np.pi * (days / PERIODS[cycle] % 1)
                # Rounded, so that equal hours on different days are equal.
                columns += [np.sin(angle).round(8), np.cos(angle).round(8)]
        return np.column_stack(columns)

    def values(self, days: Array) -> list[object]:
        """Convert from days to values of the user's own kind, to the second."""
        steps = pd.to_timedelta(np.round(days * 86_400).astype(np.int64), "s")
        if self.kind == "duration":
            return list(steps)
        return list(_EPOCH + steps) if self.kind == "date" else list((_EPOCH + steps).time)


def parts_of(cycle: str) -> tuple[str, ...]:
    return _PARTS.get(cycle, (f"{cycle} sin", f"{cycle} cos"))


def part_of_date(name: str) -> str:
    """Which part of a date a feature column of numbers is: TREND, WAVE, DAY_COUNT or ''."""
    part = name.rpartition("[")[2].removesuffix("]") if name.endswith("]") else ""
    if part in _PARTS["season"] + _PARTS["month"]:
        return DAY_COUNT
    return WAVE if part in parts_of("year") + parts_of("day") else TREND * (part == TREND)


def day_of_year(days: Any, floor: Callable[[Any], Any] = np.floor) -> Any:
    """The days since 1 March, so that a leap day comes last, and moves no other.

    It is Hinnant's arithmetic, which serves an ONNX tensor too, given its `floor`.
    """
    counted = floor(days) + DAYS_TO_EPOCH
    of_era = counted - 146_097 * floor(counted / 146_097)
    leaps = floor(of_era / 1_460) - floor(of_era / 36_524) + floor(of_era / 146_096)
    year = floor((of_era - leaps) / 365)
    return of_era - 365 * year - floor(year / 4) + floor(year / 100)


def month_days(days: Any, floor: Callable[[Any], Any] = np.floor) -> list[Any]:
    """The day of the month, and the days that the month has after it."""

    def day_of_month(dates: Any) -> Any:
        day = day_of_year(dates, floor)
        return day - floor((153 * floor((5 * day + 2) / 153) + 2) / 5) + 1

    day = day_of_month(days)
    return [day, 32 - day - day_of_month(days + 32 - day)]


def are_stray(days: Array) -> Array:
    """Whether each date is one of a very few that lie far from all the others.

    A date that more rows share than share any usual one is a code, which may tell something.
    """
    distinct, at, counts = np.unique(days, return_inverse=True, return_counts=True)
    is_far = are_slips(distinct, np.ones(len(distinct)), _STRAY_GAP)
    return (is_far & (counts <= counts[~is_far].max()))[at]


def _kind(column: pd.Series) -> str | None:
    if column.dtype.kind in "biuf" or isinstance(column.dtype, pd.CategoricalDtype):
        return None
    inferred = infer_dtype(column)
    return _KINDS.get(infer_dtype(column.astype(object)) if "unknown" in inferred else inferred)


def _holds_iso_dates(column: pd.Series, most_labels: int = _MOST_LABELS) -> bool:
    """Whether a column is text that holds dates.

    Only year-month-day text is read, since 03/04/2020 could be March or April.
    """
    if isinstance(column.dtype, pd.CategoricalDtype) or infer_dtype(column) != "string":
        return False
    distinct = column.unique()
    return len(distinct) > most_labels and all(map(_ISO_DATE.fullmatch, distinct))


def _on_clock(name: str, column: pd.Series, zone: str | None) -> pd.DatetimeIndex:
    """Read dates on one clock, with no time zone left.

    A date that has none is taken as it stands.
    """
    if infer_dtype(column) == "period":
        return pd.DatetimeIndex([period.start_time for period in column])
    if infer_dtype(column) == "string":
        moments = _parsed(name, column, zone)
    elif column.dtype == object:
        stamps = (pd.Timestamp(value) for value in column)
        return pd.DatetimeIndex(
            [(t.tz_convert(zone) if zone and t.tz else t).tz_localize(None) for t in stamps]
        )
    else:
        moments = pd.DatetimeIndex(pd.to_datetime(column))
    return (moments.tz_convert(zone) if zone and moments.tz else moments).tz_localize(None)


def _parsed(name: str, column: pd.Series, zone: str | None) -> pd.DatetimeIndex:
    """Text with an offset is moved to the zone's clock, if there is a zone."""
    text = column.where(np.array([bool(_ISO_DATE.fullmatch(value)) for value in column]))
    local = text.str.replace(_OFFSET, r"\1", regex=True)
    moments = pd.to_datetime(local, format="ISO8601", errors="coerce")
    if zone and (has_offset := (local != text).fillna(False).to_numpy(bool)).any():
        instants = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
        moments = moments.mask(has_offset, instants.dt.tz_convert(zone).dt.tz_localize(None))
    if (bad := moments.isna().to_numpy()).any():
        raise RVMValueError(
            f"Column {name!r} holds dates, but {quoted(column[bad].iloc[0])} "
            f"({located(column.index, bad)}) is not one in the form 2020-12-31."
        )
    return pd.DatetimeIndex(moments)


def _zone_name(column: pd.Series) -> str | None:
    """The one named zone of some dates, if they have one. An offset such as +01:00 names none,
    so dates that a CSV has left with only that keep their own clock."""
    if infer_dtype(column) == "string":
        return "UTC" if column.str.contains(r":\d\d[\d.]*(?:Z|\+00:?0*)$").all() else None
    column_zone = getattr(column.dtype, "tz", None)
    zones = (
        {getattr(t, "tzinfo", None) for t in column}
        if column.dtype == object
        else {column_zone}
    )
    names = {
        "UTC" if zone == UTC else getattr(zone, "key", None) or getattr(zone, "zone", None)
        for zone in zones
    }
    return names.pop() if len(names) == 1 else None
