"""How long to run an engine, and how."""

import secrets
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from .._support.arguments import between, one_of, whole
from .._support.errors import RVMTimeoutError, RVMTypeError

_LARGEST_SEED = 2**32 - 1
_Step = TypeVar("_Step")

_CONTROLS = {
    "adapt_delta": lambda value: between("adapt_delta", value, 0, 1),
    "max_treedepth": lambda value: whole("max_treedepth", value, 1, 20),
    "geometry": lambda value: one_of("geometry", value, ("rotated", "whitened")),
    "cores": lambda value: whole("cores", value, 1),
    "thin_rows": lambda value: _flag("thin_rows", value),
    "iterations": lambda value: whole("iterations", value, 1),
    "tolerance": lambda value: 0.0 if value == 0 else between("tolerance", value, 0),
    "update": lambda value: one_of("update", value, ("sequential", "direct", "em")),
    "step_up": lambda value: _flag("step_up", value),
    "timeout": lambda value: between("timeout", value, 0, 1e9),
}


class Deadline:
    """The moment at which the user's timeout, if any, runs out."""

    def __init__(self, seconds: float | None) -> None:
        self._end = None if seconds is None else time.monotonic() + seconds

    @property
    def left(self) -> float | None:
        return None if self._end is None else self._end - time.monotonic()

    def check(self) -> None:
        if (left := self.left) is not None and left <= 0:
            raise RVMTimeoutError()

    def watching(self, steps: Iterable[_Step]) -> Iterator[_Step]:
        for step in steps:
            self.check()
            yield step

    @contextmanager
    def paused(self) -> Iterator[None]:
        left = self.left
        yield
        self._end = None if left is None else time.monotonic() + left


@dataclass(frozen=True)
class Settings:
    """What the user fixed. None leaves the choice to the engine."""

    chains: int
    warmup: int | None
    draws: int | None
    seed: int
    progress: bool | None
    control: Mapping[str, Any]
    #: In seconds. It is `control`'s "timeout", which no engine reads for itself.
    timeout: float | None
    deadline: Deadline = field(default_factory=lambda: Deadline(None), compare=False)

    @classmethod
    def checked(
        cls, chains: Any, warmup: Any, draws: Any, seed: Any, progress: Any, control: Any
    ) -> "Settings":
        if not isinstance(control, Mapping | None):
            raise RVMTypeError(f"control must be a dict, not {type(control).__name__}.")
        seed = secrets.randbelow(2**31) if seed is None else seed
        control = {
            key: _CONTROLS[one_of("A key of control", key, _CONTROLS)](value)
            for key, value in (control or {}).items()
        }
        return cls(
            timeout=control.pop("timeout", None),
            chains=whole("chains", chains, 1, 1_000),
            warmup=None if warmup is None else whole("warmup", warmup, 1, 10**7),
            draws=None if draws is None else whole("draws", draws, 4, 10**7),
            seed=whole("seed", seed, 0, _LARGEST_SEED),
            progress=None if progress is None else _flag("progress", progress),
            control=control,
        )

    def started(self) -> "Settings":
        """With the timeout counted from now."""
        return replace(self, deadline=Deadline(self.timeout))

    @property
    def bars(self) -> bool:
        """Unless the user said, bars show in a terminal or a notebook."""
        if self.progress is not None:
            return self.progress
        return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())

    def tell(self, message: str) -> None:
        """Say what a long wait is for, even in a log, unless progress=False."""
        if self.progress is not False:
            print(f"stanrvm: {message}", file=sys.stderr, flush=True)


def _flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise RVMTypeError(f"{name} must be True or False, not {value!r}.")
    return value
