"""Independent jobs through joblib, so that any of its backends can run them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .extras import require


def mapped(
    work: Callable[[Any], Any], jobs: Iterable[Any], n_jobs: int | None
) -> Iterator[Any]:
    """Each job's result, in order, as it comes. None leaves `n_jobs` to the backend."""
    joblib = require("joblib", "Running fits in parallel")
    backend = joblib.parallel.get_active_backend()[0]
    form = "generator" if backend.supports_return_generator else "list"
    run = joblib.Parallel(n_jobs, return_as=form, batch_size=1)
    return iter(run(joblib.delayed(work)(job) for job in jobs))
