"""CmdStan's output files, held in memory."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from .._support.arrays import Array


@dataclass(frozen=True)
class Output:
    """A finished run, with nothing left on disk."""

    #: CmdStan's CSV and JSON files, by name, with the chains in order.
    files: Mapping[str, bytes]

    @property
    def _tables(self) -> list[bytes]:
        return [content for name, content in self.files.items() if name.endswith(".csv")]

    @property
    def lengths(self) -> list[int]:
        """How many draws each chain has."""
        return [sum(1 for _ in _lines(table)) - 1 for table in self._tables]

    def read(self, *names: str) -> dict[str, Array]:
        """Those variables that the run has, as (chain, draw, element).

        stanio would parse every column, and from disk. Parsing only these halves the time.
        """
        header = next(_lines(self._tables[0])).decode().strip().split(",")
        owners = np.array([column.partition(".")[0] for column in header])
        wanted = np.flatnonzero(np.isin(owners, names))
        chains = [
            np.loadtxt(
                _lines(table), delimiter=",", skiprows=1, usecols=wanted.tolist(), ndmin=2
            )
            for table in self._tables
        ]
        found = (name for name in names if name in owners)
        return {n: np.array([each[:, owners[wanted] == n] for each in chains]) for n in found}


def _lines(table: bytes) -> Iterator[bytes]:
    """The header and the draws."""
    return (line for line in io.BytesIO(table) if line[:1] not in b"#\r\n")
