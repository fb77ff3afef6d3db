"""read_table beside pandas.read_csv on clean files, each read in a process of its own.

python -m benchmarks.reading [--megabytes 100]
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from stanrvm import read_table

from . import harness


def _block(kind: str) -> pd.DataFrame:
    rng, rows = np.random.default_rng(0), 5_000
    numbers = pd.DataFrame(rng.normal(size=(rows, 20))).add_prefix("x")
    if kind == "full precision":
        return numbers
    whole = pd.DataFrame(rng.integers(1_000, size=(rows, 5))).add_prefix("n")
    text = pd.DataFrame(rng.choice(["east", "west", "Orléans"], (rows, 5))).add_prefix("g")
    return pd.concat([numbers.iloc[:, :10].round(4).mask(numbers > 2), whole, text], axis=1)


def _read(path: Path, ours: bool) -> tuple[float, float]:
    """The seconds, and the growth of the process's peak memory in MB."""
    before = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    Path("/proc/self/clear_refs").write_text("5")
    start = time.perf_counter()
    (read_table if ours else pd.read_csv)(path)
    seconds, status = time.perf_counter() - start, Path("/proc/self/status").read_text()
    return seconds, (1024 * int(status.split("VmHWM:")[1].split()[0]) - before) / 1e6


def reading(kind: str, megabytes: int) -> harness.Record:
    head, body = _block(kind).to_csv(index=False).encode().split(b"\n", 1)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        path.write_bytes(head + b"\n" + body * (megabytes * 10**6 // len(body)))
        ours, theirs = (
            np.min([harness.within(600, _read, path, own) for _ in range(3)], axis=0)
            for own in (True, False)
        )
    figures = np.c_[ours, theirs, ours / theirs].ravel().tolist()
    names = "seconds", "pandas's", "ratio", "MB", "pandas's MB", "ratio of MB"
    return dict(zip(names, figures, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100])
    sizes = parser.parse_args().megabytes
    jobs = [{"kind": k, "megabytes": n} for n in sizes for k in ("full precision", "mixed")]
    harness.show("Reading", harness.run("reading", reading, jobs).set_index("kind"), 1)


if __name__ == "__main__":
    main()
