"""Running a compiled program. This is the only module that imports cmdstanpy."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .._arrays import Array
from .._errors import StanError
from .._sharing import Shared


@contextmanager
def _contained() -> Iterator[None]:
    """Keep cmdstanpy from logging, and from leaving its variable in the environment."""
    import cmdstanpy

    threads = os.environ.get("STAN_NUM_THREADS")
    try:
        with cmdstanpy.disable_logging():
            yield
    finally:
        os.environ.pop("STAN_NUM_THREADS", None)
        if threads is not None:
            os.environ["STAN_NUM_THREADS"] = threads


_CONTAINED = Shared(_contained)


@dataclass(frozen=True)
class Output:
    """A finished run, with nothing left on disk."""

    #: CmdStan's CSV and JSON files, by name, with the chains in order.
    files: Mapping[str, bytes]

    def read(self, *names: str) -> dict[str, Array]:
        """Each variable as (chain, draw, element). Parsing only these halves the time."""
        tables = [
            [line for line in content.splitlines() if not line.startswith(b"#")]
            for name, content in self.files.items()
            if name.endswith(".csv")
        ]
        owners = np.array([c.partition(".")[0] for c in tables[0][0].decode().split(",")])
        wanted = np.flatnonzero(np.isin(owners, names))
        values = np.array(
            [np.loadtxt(t[1:], delimiter=",", usecols=wanted.tolist(), ndmin=2) for t in tables]
        )
        return {n: np.ascontiguousarray(values[..., owners[wanted] == n]) for n in names}


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def write_json(path: Path, data: Mapping[str, Any]) -> str:
    """Write `data` as CmdStan reads it, and return the path."""
    plain = {name: np.asarray(value).tolist() for name, value in data.items()}
    path.write_text(json.dumps(plain))
    return str(path)


def sample(executable: Path, data: Mapping[str, Any], **options: Any) -> Output:
    """Run NUTS, one process a chain. `options` are CmdStanModel.sample's."""
    import cmdstanpy

    try:
        with _CONTAINED, tempfile.TemporaryDirectory(prefix="stanrvm-") as scratch:
            folder = Path(scratch, "output")
            run = cmdstanpy.CmdStanModel(exe_file=executable).sample(
                data=write_json(Path(scratch, "data.json"), data),
                output_dir=folder,
                time_fmt="chain",
                sig_figs=9,
                force_one_process_per_chain=True,
                **options,
            )
            paths = [*map(Path, run.csv_files), *sorted(folder.glob("*.json"))]
            return Output({path.name: path.read_bytes() for path in paths})
    except (RuntimeError, OSError, ValueError) as error:
        cause = str(error).split("Command and output files")[0].strip()
        raise StanError(f"CmdStan failed while running {executable}:\n{cause}") from error
