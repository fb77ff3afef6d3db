"""Dates and times in ONNX: from ISO 8601 text to days, and from days to features."""

import numpy as np

from .._design.times import (
    DAYS_TO_EPOCH,
    FIRST_WEEKDAY,
    PERIODS,
    Calendar,
    day_of_year,
    month_days,
)
from .graph import Tensor

_CLOCK = r"\d\d:\d\d(:\d\d(\.\d+)?)?"
_FORMS = {
    "date": rf"\d{{4}}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([T ]{_CLOCK}(Z|[+-][\d:]+)?)?",
    "time of day": _CLOCK,
}
#: What a column of dates has for a missing value, once it is turned into text.
MISSING_TEXTS = ("", "NaT", "nan", "None")


def days_of(text: Tensor, calendar: Calendar) -> Tensor:
    """Read dates as days, by the clock as it is written, whatever offset follows.

    NaN if it is in another form.
    """
    graph, is_date = text.graph, calendar.kind == "date"
    is_valid = text.apply("RegexFullMatch", pattern=_FORMS[calendar.kind])
    text = graph("Where", is_valid, text, graph.text("1970-01-01" if is_date else "00:00"))
    days: Tensor | float = 0.0
    if is_date:
        date = _piece(_piece(text, "T", 0), " ", 0)
        days = _days_since_epoch(*(_number(_piece(date, "-", k)) for k in range(3)))
        text = _piece(text, "T", 1).apply("StringConcat", _piece(text, " ", 1))
        for mark in "Z+-":
            text = _piece(text, mark, 0)
    hours, minutes, seconds = (_number(_piece(text, ":", k)) for k in range(3))
    return graph("Where", is_valid, (hours + (minutes + seconds / 60) / 60) / 24 + days, np.nan)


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
