"""CmdStan's output files without their draws, which a fit holds already, and with them
again."""

import io
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from .._support.arrays import Array

#: The sampler's own columns.
STATISTICS = (
    "lp__",
    "accept_stat__",
    "stepsize__",
    "treedepth__",
    "n_leapfrog__",
    "divergent__",
    "energy__",
)
#: What stands where the header was, and where the draws were.
_HEADER, _DRAWS = b"<header>\n", b"<draws>\n"
_LENGTH = re.compile(rb'(num_samples"? [=:] )\d+')


class DrawCounter:
    """Counts the draws that a run under way has written to its folder."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.bytes_read = folder, Counter[Path]()

    def new_draws(self) -> int:
        """The number since the last call. A draw is a line that starts as a number does."""
        found = 0
        for path in self.folder.glob("*.csv"):
            with path.open("rb") as file:
                file.seek(self.bytes_read[path])
                written = file.read()  # At once: a line may grow between two reads.
            lines = written[: written.rfind(b"\n") + 1].splitlines(keepends=True)
            self.bytes_read[path] += sum(map(len, lines))
            found += sum(line[:1] in b"-0123456789" for line in lines)
        return found


def statistics(csv: bytes) -> Array:
    """One chain's sampler statistics, as (draw, statistic)."""
    table = pd.read_csv(io.BytesIO(csv), comment="#", usecols=list(STATISTICS))
    return table[list(STATISTICS)].to_numpy(float)


def without_draws(csv: bytes) -> bytes:
    lines = csv.splitlines(keepends=True)
    header, first, *rest = (k for k, line in enumerate(lines) if line[:1] not in b"#\r\n")
    before = [*lines[:header], _HEADER, *lines[header + 1 : first]]
    return b"".join([*before, _DRAWS, *lines[[first, *rest][-1] + 1 :]])


def with_length(content: bytes, draws: int) -> bytes:
    """Rewrite one of a run's files as if the run had asked for so many draws."""
    return _LENGTH.sub(rb"\g<1>%d" % draws, content)


def with_draws(csv: bytes, sampler: Array, variables: Mapping[str, Array]) -> bytes:
    """Put one chain's header and draws back into its CSV file.

    `sampler` is (draw, statistic); a variable is (draw) or (draw, element).
    """
    names = list(STATISTICS)
    for name, values in variables.items():
        names += (
            [name] if values.ndim == 1 else [f"{name}.{k + 1}" for k in range(len(values.T))]
        )
    table = np.column_stack([sampler, *variables.values()]).tolist()
    rows = "".join(",".join(repr(v).removesuffix(".0") for v in row) + "\n" for row in table)
    header = ",".join(names) + "\n"
    return csv.replace(_HEADER, header.encode()).replace(_DRAWS, rows.encode())
