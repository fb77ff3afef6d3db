"""Checks of the values that users pass as arguments."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from .arrays import Array
from .errors import RVMTypeError, RVMValueError
from .wording import listed


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    """Check that a value is one of the named choices, and return it."""
    if not isinstance(value, str) or value not in choices:
        raise RVMValueError(f"{name} must be one of {listed(choices)}, not {value!r}.")
    return value


def whole(name: str, value: Any, least: int, most: float = math.inf) -> int:
    """Check that a value is a whole number from `least` to `most`, and return it as an int."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise RVMTypeError(f"{name} must be a whole number, not {value!r}.")
    if not least <= int(value) <= most:
        span = f"at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise RVMValueError(f"{name} must be {span}, not {value}.")
    return int(value)


def between(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """Check that a value lies strictly between the bounds, and return it as a float."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise RVMTypeError(f"{name} must be a number, not {value!r}.")
    if not low < float(value) < high:
        span = "finite"
        if high < math.inf:
            span = f"between {low:g} and {high:g}"
        elif low > -math.inf:
            span = f"finite and above {low:g}"
        raise RVMValueError(f"{name} must be {span}, not {value}.")
    return float(value)


def numbers(name: str, values: Any, kind: str = "numbers", low: float = -math.inf) -> Array:
    """One number or a list of them, none below `low`, as an array."""
    found = np.atleast_1d(np.asarray(values))
    if found.ndim > 1 or found.dtype.kind not in "iuf" or not (found >= low).all():
        raise RVMValueError(f"{name} must be {kind}, not {values!r}.")
    return found


def nonnegative(name: str, values: Any) -> Array:
    return numbers(name, values, "numbers from 0 upwards", 0)


def probabilities(name: str, values: Any) -> Array:
    """Check that each value is strictly between 0 and 1, and return them as an array."""
    found = numbers(name, values)
    for value in found.tolist():
        between(f"Each of {name}", value, 0, 1)
    return found


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise RVMTypeError(f"{name} must be True or False, not {value!r}.")
    return value
