"""read_table beside pandas.read_csv on clean files, each read in a process of its own.

python -m benchmarks.reading [--megabytes 100] [--kinds mixed] [--repeats 5]
"""

import argparse
import csv
import resource
import tempfile
import time
import warnings
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from stanrvm import read_table

from . import harness

KINDS = ("full precision", "mixed", "quoted", "with a total")
_ROWS = 5_000


def _block(kind: str, number: int) -> bytes:
    """Some rows as CSV. The first block has the header."""
    rng = np.random.default_rng(number)
    table = numbers = pd.DataFrame(rng.normal(size=(_ROWS, 20))).add_prefix("x")
    if kind != "full precision":
        whole = pd.DataFrame(rng.integers(1_000, size=(_ROWS, 5))).add_prefix("n")
        text = pd.DataFrame(rng.choice(["east", "west", "Orléans"], (_ROWS, 5))).add_prefix("g")
        table = pd.concat(
            [numbers.iloc[:, :10].round(4).mask(numbers > 2), whole, text], axis=1
        )
    if kind != "quoted":
        return table.to_csv(index=False, header=not number).encode()
    table["id"] = [f"P{number * _ROWS + row:08}" for row in range(_ROWS)]
    as_r = {"quoting": csv.QUOTE_NONNUMERIC, "na_rep": "NA"}
    return table.to_csv(index=False, header=not number, **as_r).replace('"NA"', "NA").encode()


def _read(path: Path, ours: bool) -> tuple[float, float]:
    """The seconds, and the growth of the process's peak memory in MB."""
    before = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    Path("/proc/self/clear_refs").write_text("5")
    warnings.simplefilter("ignore")  # The total is left out with a warning.
    start = time.perf_counter()
    (read_table if ours else pd.read_csv)(path)
    seconds, status = time.perf_counter() - start, Path("/proc/self/status").read_text()
    return seconds, (1024 * int(status.split("VmHWM:")[1].split()[0]) - before) / 1e6


def reading(kind: str, megabytes: int, repeats: int) -> harness.Record:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        with path.open("wb") as file:
            blocks = (_block(kind, number) for number in count())
            while file.tell() < megabytes * 10**6:
                file.write(next(blocks))
            if kind == "with a total":
                file.write(b"," * 15 + b"Total" + b"," * 4 + b"\n")
        ours, theirs = (
            np.min([harness.within(600, _read, path, own) for _ in range(repeats)], axis=0)
            for own in (True, False)
        )
    figures = np.c_[ours, theirs, ours / theirs].ravel().tolist()
    names = "seconds", "pandas's", "ratio", "MB", "pandas's MB", "ratio of MB"
    return dict(zip(names, figures, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100])
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--repeats", type=int, default=5, help="the best counts")
    options = parser.parse_args()
    jobs = [
        {"kind": kind, "megabytes": size, "repeats": options.repeats}
        for size in options.megabytes
        for kind in options.kinds
    ]
    results = harness.run("reading", reading, jobs).drop(columns="repeats")
    harness.show("Reading", results.set_index("kind"), 2)


if __name__ == "__main__":
    main()
