"""Plain values as JSON and blobs. Reading makes only the types that are named here.

A dict with text for its keys is a JSON object. Any other value that JSON lacks is an object
with one key: its tag, after a dollar sign.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ... import kernels
from ..._support.errors import RVMValueError
from .labels import KINDS

_DTYPE = re.compile(r"[<|][biuf]\d{1,2}|<[Mm]8\[\w{1,3}\]")
TAGS = frozenset({"float", "tuple", "mapping", "bytes", "array", "rounded", "function", *KINDS})
#: A smaller array is not worth a second form.
_FEWEST_ROUNDED = 10_000


class Writer:
    """Collects the blobs, and the user's own objects, which the JSON only numbers.

    Those are kernel functions or, if `takes_any_object`, whatever has no tag.
    """

    def __init__(self, *, takes_any_object: bool = False) -> None:
        self.takes_any_object = takes_any_object
        #: Each distinct blob's number.
        self.blobs: dict[bytes, int] = {}
        self.objects: list[Any] = []

    def __call__(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"$float": str(value)}
        if value is None or isinstance(value, int | float | str):
            return value
        if isinstance(value, list):
            return [self(item) for item in value]
        if isinstance(value, Mapping) and all(map(_is_plain_key, value)):
            return {key: self(item) for key, item in value.items()}
        tag, content = self._tagged(value)
        return {f"${tag}": content}

    def _blob(self, content: bytes) -> int:
        return self.blobs.setdefault(content, len(self.blobs))

    def _tagged(self, value: Any) -> tuple[str, Any]:
        if isinstance(value, tuple):
            return "tuple", self(list(value))
        if isinstance(value, Mapping):
            return "mapping", [[self(key), self(item)] for key, item in value.items()]
        if isinstance(value, bytes):
            return "bytes", self._blob(value)
        if isinstance(value, np.ndarray) and value.dtype.kind in "biufMm":
            little = value.astype(value.dtype.newbyteorder("<"), copy=False)
            if _is_rounded(little):
                planes = np.ascontiguousarray(little).reshape(-1, 1).view(np.uint8)[:, 4:].T
                return "rounded", [list(value.shape), self._blob(planes.tobytes())]
            order: Any = "F" if value.ndim > 1 and value.flags.f_contiguous else "C"
            return "array", [
                little.dtype.str,
                list(value.shape),
                order,
                self._blob(little.tobytes(order)),
            ]
        for tag, (kind, parts, _) in KINDS.items():
            if isinstance(value, kind):
                return tag, self(parts(value))
        if isinstance(value, kernels.Function) and value in self.objects:
            return "function", self.objects.index(value)
        if isinstance(value, kernels.Function) or self.takes_any_object:
            self.objects.append(value)
            return "function", len(self.objects) - 1
        raise RVMValueError(
            f"Cannot save a {type(value).__name__}. If it is in the data's index or column "
            "names, turn those into text or numbers and fit again. If it is a kernel of your "
            "own, pass it to rvm() as a plain function."
        )


def _is_rounded(array: Any) -> bool:
    """Whether it is many doubles whose lower four bytes are 0. Their upper bytes are stored
    plane by plane, which compresses well."""
    is_large = (
        array.dtype == "<f8" and array.size >= _FEWEST_ROUNDED and array.flags.c_contiguous
    )
    return bool(is_large and not (array.view("<u8") << 32).any())


def _is_plain_key(key: Any) -> bool:
    return isinstance(key, str) and not key.startswith("$")


class Reader:
    """Turns JSON and blobs back into plain values.

    `objects` are the user's own, in the order that a Writer met them.
    """

    def __init__(self, blobs: Sequence[bytes], objects: Sequence[Any]) -> None:
        self.blobs = blobs
        self.makers: dict[str, Callable[[Any], Any]] = {
            "float": float,
            "tuple": lambda items: tuple(self(items)),
            "mapping": lambda pairs: dict(self(pairs)),
            "bytes": blobs.__getitem__,
            "array": lambda parts: self._array(*parts),
            "rounded": lambda parts: self._rounded(*parts),
            "function": objects.__getitem__,
        }

    def __call__(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self(item) for item in node]
        if not isinstance(node, dict):
            return node
        if all(map(_is_plain_key, node)):
            return {key: self(item) for key, item in node.items()}
        ((key, content),) = node.items()
        tag = key.removeprefix("$")
        return KINDS[tag][2](*self(content)) if tag in KINDS else self.makers[tag](content)

    def _rounded(self, shape: list[int], blob: int) -> Any:
        upper = np.frombuffer(self.blobs[blob], np.uint8).reshape(4, -1).T
        return np.ascontiguousarray(np.pad(upper, ((0, 0), (4, 0)))).view("<f8").reshape(shape)

    def _array(self, dtype: str, shape: list[int], order: Any, blob: int) -> Any:
        if not _DTYPE.fullmatch(dtype):
            raise ValueError(f"an array of type {dtype!r}")
        return np.frombuffer(self.blobs[blob], dtype).reshape(shape, order=order).copy("K")
