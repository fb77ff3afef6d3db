"""CmdStan's output files, held in memory."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._support.arrays import Array


@dataclass(frozen=True)
class Output:
    """A finished run, with nothing left on disk."""

    #: CmdStan's CSV and JSON files, by name, with the chains in order.
    files: Mapping[str, bytes]

    @cached_property
    def tables(self) -> list[list[bytes]]:
        """Each chain's header and draws, a line each."""
        return [
            [line for line in content.split(b"\n") if line[:1] not in b"#\r"]
            for name, content in self.files.items()
            if name.endswith(".csv")
        ]

    def read(self, *names: str) -> dict[str, Array]:
        """Those variables that the run has, as (chain, draw, element).

        stanio would parse every column, and from disk. Parsing only these halves the time.
        """
        tables = self.tables
        owners = np.array(
            [c.partition(".")[0] for c in tables[0][0].decode().strip().split(",")]
        )
        wanted = np.flatnonzero(np.isin(owners, names))
        values = np.array(
            [np.loadtxt(t[1:], delimiter=",", usecols=wanted.tolist(), ndmin=2) for t in tables]
        )
        found = (name for name in names if name in owners)
        return {n: np.ascontiguousarray(values[..., owners[wanted] == n]) for n in found}
