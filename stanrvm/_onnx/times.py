"""Dates and times in ONNX: from ISO 8601 text to days, and from days to features."""

from functools import reduce

import numpy as np
import pandas as pd

from .._design.times import (
    DAYS_TO_EPOCH,
    FIRST_WEEKDAY,
    PERIODS,
    Calendar,
    day_of_year,
    month_days,
)
from .._support.arrays import Array
from .graph import Tensor

_CLOCK = r"([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d*)?)?"
_OFFSET = r"(Z| ?[+-]([01]\d|2[0-3])(:?[0-5]\d)?)"
_FORMS = {
    "date": rf"\d{{4}}-(0[1-9]|1[0-2])-\d\d([T ]{_CLOCK}{_OFFSET}?)?",
    "time of day": _CLOCK,
}
#: The years over which a time zone's changes of offset are written out.
_ZONE_YEARS = "1850", "2250"
_SECONDS = 86_400
#: What a column of dates has for a missing value, once it is turned into text.
MISSING_TEXTS = ("", "NaT", "nan", "None")


def days_of(text: Tensor, calendar: Calendar) -> Tensor:
    """Read dates as days, as `Calendar.days` does; NaN for text that it would refuse."""
    graph, is_date = text.graph, calendar.kind == "date"
    is_valid = _matches(text, _FORMS[calendar.kind])
    text = graph("Where", is_valid, text, graph.text("1970-01-01" if is_date else "00:00"))
    if not is_date:
        return graph("Where", is_valid, _seconds(text) / _SECONDS, np.nan)
    date = _piece(_piece(text, "T", 0), " ", 0)
    year, month, day = (_number(_piece(date, "-", k)) for k in range(3))
    days = _days_since_epoch(year, month, day)
    exists = graph.truth("Equal", month_days(days, _whole)[0], day)
    # What follows the date, without any space before an offset.
    after_t = _piece(_piece(text, "T", 1), " ", 0)
    rest = reduce(_joined, [after_t, _piece(text, " ", 1), _piece(text, " ", 2)])
    clock = reduce(lambda left, mark: _piece(left, mark, 0), "Z+-", rest)
    seconds = days * _SECONDS + _seconds(clock)
    if calendar.zone:
        offset = _offset(_piece(rest, "+", 1)) - _offset(_piece(rest, "-", 1))
        moved = _on_clock_of(calendar.zone, seconds - offset)
        seconds = graph("Where", _matches(rest, r".*[Z+-].*"), moved, seconds)
    return graph("Where", is_valid, exists.where(seconds / _SECONDS, np.nan), np.nan)


def _matches(text: Tensor, pattern: str) -> Tensor:
    return text.apply("RegexFullMatch", pattern=pattern)


def _joined(left: Tensor, right: Tensor) -> Tensor:
    return left.apply("StringConcat", right)


def _seconds(clock: Tensor) -> Tensor:
    hours, minutes, seconds = (_number(_piece(clock, ":", k)) for k in range(3))
    return (hours * 60 + minutes) * 60 + seconds


def _offset(digits: Tensor) -> Tensor:
    """The seconds in hh, hh:mm or hhmm; 0 for no text."""
    number = _number(_piece(digits, ":", 0))
    packed = 60 * (number - 40 * _whole(number / 100))
    return digits.graph("Where", _matches(digits, r"\d{4}"), packed, _seconds(digits))


def _on_clock_of(zone: str, instants: Tensor) -> Tensor:
    """From seconds since 1970 in UTC to those on a time zone's clock."""

    def offsets(seconds: Array) -> Array:
        moments = pd.to_datetime(seconds, unit="s", utc=True).tz_convert(zone).tz_localize(None)
        return np.asarray(moments.to_numpy("datetime64[s]").astype(np.int64) - seconds)

    first, last = np.array(_ZONE_YEARS, "datetime64[s]").astype(np.int64).tolist()
    weeks = np.arange(first, last, 7 * _SECONDS)
    by_week = offsets(weeks)
    changes = np.flatnonzero(np.diff(by_week))
    if not len(changes):
        return instants + by_week[0]
    before, after = weeks[changes], weeks[changes + 1]
    while (after - before).max() > 1:  # Bisection finds the second of each change.
        middle = (before + after) // 2
        has_changed = offsets(middle) != by_week[changes]
        before, after = (
            np.where(has_changed, before, middle),
            np.where(has_changed, middle, after),
        )
    has_passed = instants.graph.truth("GreaterOrEqual", instants, after)
    return instants + by_week[0] + has_passed @ np.diff(by_week)[changes, None].astype(float)


def _piece(text: Tensor, separator: str, position: int) -> Tensor:
    """Empty if the text has no such piece."""
    padded = text.apply("StringConcat", text.graph.text(separator * (position + 1)))
    return padded.pieces(separator).take(position).reshaped(-1, 1, 1)


def _number(digits: Tensor) -> Tensor:
    graph = digits.graph
    return graph("StringConcat", graph.text("0"), digits).apply(
        "Cast", to=graph.onnx.TensorProto.DOUBLE
    )


def _days_since_epoch(year: Tensor, month: Tensor, day: Tensor) -> Tensor:
    """Years are counted from March, so that a leap day comes last."""
    is_early = year.graph.truth("Less", month, 3)
    year, month = year - is_early, month + 12 * is_early - 3
    leaps = _whole(year / 4) - _whole(year / 100) + _whole(year / 400)
    return 365 * year + leaps + _whole((153 * month + 2) / 5) + day - 1 - DAYS_TO_EPOCH


def _whole(values: Tensor) -> Tensor:
    return values.apply("Floor")


def features_of(days: Tensor, calendar: Calendar) -> Tensor:
    """A date's feature columns, as `Calendar.features` makes them."""
    columns = [days] if calendar.kind != "time of day" else []
    for cycle in calendar.cycles:
        if cycle == "week":
            counted = _whole(days) + FIRST_WEEKDAY
            weekday = counted - 7 * _whole(counted / 7)
            columns.append(days.graph.truth("Equal", weekday, np.arange(7)) + 0 * days)
        elif cycle == "month":
            columns += month_days(days, _whole)
        elif cycle == "season":
            columns.append(day_of_year(days, _whole))
        else:
            turns = days / PERIODS[cycle]
            angle = 2 * np.pi * (turns - _whole(turns))
            columns += [angle.apply("Sin"), angle.cos()]
    return days.graph.joined(columns)
