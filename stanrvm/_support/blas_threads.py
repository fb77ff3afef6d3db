"""The limit of BLAS to one thread, which overlapping fits hold together."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


class _ReferenceCounted:
    """A context that the first thread to arrive enters and the last to leave exits.

    Entering it once a thread would restore settings in the wrong order.
    """

    def __init__(self, make: Callable[[], AbstractContextManager[Any]]) -> None:
        self._make = make
        self._lock = threading.Lock()
        self._stack = ExitStack()
        self._holders = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._stack.enter_context(self._make())
            self._holders += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._stack.close()


@cache
def _libraries() -> ThreadpoolController:
    """Found once, since the search takes longer than a small fit."""
    return ThreadpoolController()


#: BLAS rounds differently with each number of threads, and NUTS amplifies the last bit.
ONE_BLAS_THREAD = _ReferenceCounted(lambda: _libraries().limit(limits=1, user_api="blas"))
