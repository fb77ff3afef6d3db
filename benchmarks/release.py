"""Predictions and many classes, alone or beside another checkout, such as a release's.

    python -m benchmarks.release DATA/large [CHECKOUT]

This file is run by itself in each, so it uses nothing but the released interface.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd


def predicting(folder: Path) -> dict[str, float]:
    """From a default fit to a tenth of the shuttle data."""
    from stanrvm import rvm

    data = pd.read_csv(folder / "shuttle.csv.gz")
    fit = rvm("y ~ .", data.sample(frac=0.1, random_state=0), seed=1, progress=False)

    def seconds(rows: pd.DataFrame) -> float:
        start = time.perf_counter()
        fit.predict_proba(rows)
        return time.perf_counter() - start

    one = float(np.median([seconds(data[k : k + 1]) for k in range(200)]))
    million = seconds(data.sample(1_000_000, replace=True, random_state=0))
    return {"one row, ms": 1e3 * one, "a million rows, s": million}


def many_classes(folder: Path) -> dict[str, float]:
    """Every other row of the shuttle data in seven classes. A small fit compiles first."""
    from stanrvm import datasets, rvm

    rvm("y ~ .", datasets.load("thyroid"), seed=1, progress=False)
    data, start = pd.read_csv(folder / "shuttle_multiclass.csv.gz"), time.perf_counter()
    fit = rvm("Class ~ .", data[::2], seed=1, progress=False)
    seconds = time.perf_counter() - start
    loss = fit.evaluate(data[1::2]).overall.log_loss
    return {"seven classes, s": seconds, "its log-loss": loss, "healthy": fit.diagnostics.ok}


PARTS = {"predicting": predicting, "many_classes": many_classes}


def measure(folder: str, checkout: str, part: str) -> dict[str, float]:
    """-P keeps this file's folder off the path."""
    command = [sys.executable, "-P", __file__, folder, checkout, "--inside", part]
    environment = os.environ | {"PYTHONPATH": checkout}
    return json.loads(subprocess.check_output(command, env=environment))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("checkout", type=Path, nargs="?")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--inside", choices=PARTS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        print(json.dumps(PARTS[options.inside](options.folder)))
        return
    from . import harness

    checkouts = {"this": Path(__file__).parents[1]}
    if options.checkout:
        checkouts["other"] = options.checkout.resolve()
    for part in options.parts:
        jobs = [
            {"folder": str(options.folder), "checkout": str(checkout), "part": part}
            for checkout in checkouts.values()
        ]
        table = harness.run("release", measure, jobs).iloc[:, 3:].set_axis(list(checkouts))
        harness.show(part, table.T.rename_axis("figure"), 4)


if __name__ == "__main__":
    main()
