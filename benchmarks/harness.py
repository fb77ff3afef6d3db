"""Running jobs resumably, and printing their results."""

import json
import multiprocessing
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from stanrvm._support.parallel import mapped

Record = dict[str, Any]

RESULTS = Path(__file__).parent / "results"


def run(
    name: str, work: Callable[..., Record], jobs: Iterable[Record], workers: int = 1
) -> pd.DataFrame:
    """A row a job: its arguments and what `work` returned.

    Results are appended to results/<name>.jsonl as they come, and a job found there is
    not run again. Delete the file to start afresh. Jobs go through joblib, as
    cross_validate's folds do.
    """
    RESULTS.mkdir(exist_ok=True)
    path = RESULTS / f"{name}.jsonl"
    path.touch()
    lines = [line for line in path.read_text().splitlines() if line.endswith("}}")]
    done = {_key(entry["job"]): entry["result"] for entry in map(json.loads, lines)}
    jobs = list(jobs)
    pending = [job for job in jobs if _key(job) not in done]
    call = partial(_call, work, 1 if workers > 1 else None)
    with path.open("a") as file:
        results = zip(pending, mapped(call, pending, workers), strict=True)
        for job, result in tqdm(results, name, len(pending), disable=None):
            done[_key(job)] = result
            print(
                "\n" + json.dumps({"job": job, "result": result}), end="", file=file, flush=True
            )
    return pd.DataFrame([job | done[_key(job)] for job in jobs])


def within(seconds: float, work: Callable[..., Any], *arguments: Any) -> Any:
    """What `work` returns in a process of its own; None if it is stopped at the limit."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(work, arguments).get(seconds)
        except multiprocessing.TimeoutError:
            return None


def _key(job: Record) -> str:
    return json.dumps(job, sort_keys=True)


def _call(work: Callable[..., Record], threads: int | None, job: Record) -> Record:
    # Each job records the health that a warning would report.
    with warnings.catch_warnings(), threadpool_limits(threads):
        warnings.simplefilter("ignore")
        return work(**job)


def show(title: str, table: pd.DataFrame, digits: int = 3) -> None:
    """Print a table as Markdown."""

    def cell(value: Any) -> str:
        if isinstance(value, float):
            return "" if pd.isna(value) else f"{value:.{digits}f}"
        return str(value)

    flat = table.reset_index()
    rows = [flat.columns, ["---"] * flat.shape[1], *flat.itertuples(index=False)]
    print(f"\n### {title}\n")
    for row in rows:
        print("| " + " | ".join(map(cell, row)) + " |")
