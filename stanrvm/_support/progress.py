"""The timeout and the progress bar of a long stage, which any inner loop can reach."""

import sys
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from threading import Event
from typing import Any, TypeVar

from tqdm.auto import tqdm

from .errors import RVMTimeoutError

#: A stage that ends sooner shows nothing.
_QUIET_SECONDS = 1.0
_Step = TypeVar("_Step")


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


_STAGE: ContextVar[tuple[Deadline, Any] | None] = ContextVar("stage", default=None)
#: For work on a thread: the events that say that nobody waits for it any longer.
ABANDONED: ContextVar[tuple[Event, ...]] = ContextVar("abandoned", default=())


def shows_bars(asked: bool | None) -> bool:
    """Whether to show progress bars.

    Unless the user said, bars show in a terminal or a notebook.
    """
    if asked is not None:
        return asked
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


def counting(steps: Iterable[_Step], title: str, total: int | None = None) -> Iterable[_Step]:
    """The steps, with a bar if there is a title."""
    return tqdm(steps, title, total, leave=False, delay=_QUIET_SECONDS) if title else steps


@contextmanager
def stage(title: str, deadline: Deadline, shown: bool) -> Iterator[None]:
    """Enter a stage, within which each `checkpoint` on this thread is a step."""
    form = "{desc}: {n_fmt} steps [{elapsed}]"
    bar = (
        tqdm(desc=title, leave=False, delay=_QUIET_SECONDS, bar_format=form) if shown else None
    )
    with nullcontext() if bar is None else bar as shown_bar:
        token = _STAGE.set((deadline, shown_bar))
        try:
            yield
        finally:
            _STAGE.reset(token)


def checkpoint() -> None:
    """Count a step of the current stage, if there is one, and stop at its deadline."""
    if any(event.is_set() for event in ABANDONED.get()):
        raise CancelledError
    if current := _STAGE.get():
        deadline, bar = current
        deadline.check()
        if bar is not None:
            bar.update()
