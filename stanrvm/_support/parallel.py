"""Running independent jobs side by side."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from threading import Event
from typing import Any, TypeVar

from .blas_threads import ONE_BLAS_THREAD
from .extras import require
from .progress import ABANDONED, counting

_Result = TypeVar("_Result")
#: On smaller arrays, starting threads takes longer than the work.
_FEWEST_CELLS = 200_000
#: From this many multiplications, a few milliseconds' worth, a product's rows are split.
_THREADED_PRODUCTS, _PARTS = 100_000_000, 4


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def on_threads(
    work: Callable[[int], _Result], jobs: int, title: str = "", *, is_small: bool = False
) -> list[_Result]:
    """Each numbered job's result. With one BLAS thread each, none depends on the cores.

    With a title, a long wait shows a bar. Small jobs are mostly Python's own work, which a
    second thread only slows.
    """
    if ABANDONED.get() and not title:  # The cores are in use already.
        return [work(job) for job in range(jobs)]
    pool, context = ThreadPoolExecutor(1 if is_small else usable_cores()), copy_context()
    abandoned = Event()  # By Ctrl-C, or by another job's error.
    context.run(ABANDONED.set, (*ABANDONED.get(), abandoned))

    def within_stage(job: int) -> _Result:
        return context.copy().run(work, job)

    try:
        with ONE_BLAS_THREAD:
            return list(counting(pool.map(within_stage, range(jobs)), title, jobs))
    finally:
        abandoned.set()
        pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def meanwhile(work: Callable[[], object]) -> Iterator[None]:
    """Run work on one further thread during a block, and wait for it at the end."""
    pool, context, abandoned = ThreadPoolExecutor(1), copy_context(), Event()
    context.run(ABANDONED.set, (*ABANDONED.get(), abandoned))
    try:
        with ONE_BLAS_THREAD:
            future = pool.submit(context.run, work)
            yield
            future.result()
    finally:
        abandoned.set()
        pool.shutdown(wait=False)


def on_threads_if_large(work: Callable[[int], _Result], jobs: int, cells: int) -> list[_Result]:
    """Run jobs on threads, unless their arrays have too few `cells` to be worth a thread."""
    if jobs == 1 or cells < _FEWEST_CELLS:
        return [work(job) for job in range(jobs)]
    return on_threads(work, jobs)


def over_rows(
    work: Callable[[slice], _Result], rows: int, columns: int, others: int
) -> list[_Result]:
    """Run work on parts of the rows, if it costs enough: `columns` times `others` for each.

    The parts do not depend on the number of cores, so neither does the rounding.
    """
    if rows * columns * others < _THREADED_PRODUCTS:
        return [work(slice(0, rows))]
    parts = _PARTS if rows > 2 * _PARTS * others else 2  # Each may fill a matrix of its own.
    ends = [rows * part // parts for part in range(parts + 1)]
    return on_threads(lambda part: work(slice(*ends[part : part + 2])), parts)


def mapped(
    work: Callable[[Any], Any], jobs: Iterable[Any], n_jobs: int | None
) -> Iterator[Any]:
    """Each job's result, in order, as it comes, from any of joblib's backends.

    None leaves `n_jobs` to the backend.
    """
    if n_jobs in (None, 1) and not sys.modules.get("joblib"):  # So no backend has been chosen.
        return map(work, jobs)
    joblib = require("joblib", "Running fits in parallel")
    backend = joblib.parallel.get_active_backend()[0]
    form = "generator" if backend.supports_return_generator else "list"
    run = joblib.Parallel(n_jobs, return_as=form, batch_size=1)
    return iter(run(joblib.delayed(work)(job) for job in jobs))
