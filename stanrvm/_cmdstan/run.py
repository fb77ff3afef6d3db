"""Running a compiled program. This is the only module that imports cmdstanpy.

cmdstanpy checks the settings and writes the command. The process is ours to start, since
its own runner cannot stop a chain when Python is interrupted.
"""

import json
import os
import re
import signal
import threading
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from .._arrays import Array
from .._errors import RVMTimeoutError, StanError
from .._processes import Guard, workspace

_PROGRESS = re.compile(rb"(?:Chain \[(\d+)\] )?Iteration:\s+(\d+)")
_FULL_DISK = "If the disk is full, free some space or point TMPDIR at another one."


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

        Parsing only these halves the time.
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


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def write_json(path: Path, data: Mapping[str, Any]) -> None:
    """Write `data` as CmdStan reads it, a row at a time so that little is held as text."""
    with path.open("w", encoding="ascii") as file:
        for position, (name, value) in enumerate(data.items()):
            file.write(f'{"," if position else "{"}"{name}":')
            array = np.asarray(value)
            if array.ndim < 2 or not array.size:
                file.write(json.dumps(array.tolist()))
                continue
            for number, row in enumerate(array):
                file.write(("," if number else "[") + json.dumps(row.tolist()))
            file.write("]")
        file.write("}" if data else "{}")


def sample(
    executable: Path,
    data: Mapping[str, Any],
    *,
    seed: int,
    chains: int = 4,
    threads: int = 1,
    inits: float | None = None,
    bars: bool = False,
    timeout: float | None = None,
    iter_warmup: int = 1_000,
    iter_sampling: int = 1_000,
    **options: Any,
) -> Output:
    """Run NUTS: one process, with a pool of threads. `options` are cmdstanpy's."""
    import cmdstanpy
    from cmdstanpy.cmdstan_args import CmdStanArgs, SamplerArgs

    name, total = executable.stem, iter_warmup + iter_sampling
    method = SamplerArgs(iter_warmup, iter_sampling, num_chains=chains, **options)
    try:
        with workspace(if_empty=getattr(cmdstanpy, "_TMPDIR", "")) as (folder, guard):
            write_json(given := folder / "data.json", data)
            arguments = CmdStanArgs(
                name, str(executable), [*range(1, chains + 1)], method, str(given), seed, inits
            )
            arguments.sig_figs, arguments.refresh = 9, max(total // 50, 1)
            tables = ",".join(f"{name}_{chain}.csv" for chain in range(1, chains + 1))
            # CmdStan copies its command into the output, which should name no folder.
            command = arguments.compose_command(0, tables)
            command[command.index(f"file={given}")] = f"file={given.name}"
            command.append(f"num_threads={threads}")
            _follow(guard, command, folder, timeout, chains if bars else 0, total)
            given.unlink()
            paths = [*folder.glob("*.csv"), *folder.glob("*.json")]
            paths.sort(key=lambda path: (path.suffix, len(path.name), path.name))
            output = Output({path.name: path.read_bytes() for path in paths})
    except RVMTimeoutError:
        raise
    except OSError as error:
        cause = f"{error.strerror or error}. {_FULL_DISK}"
        raise StanError(f"CmdStan failed while running {executable}: {cause}") from error
    # CmdStan does not notice every failed write.
    ended = [b"(Total)" in text[-200:] for n, text in output.files.items() if n.endswith("csv")]
    if ended != [True] * chains or {len(t) for t in output.tables} != {iter_sampling + 1}:
        raise StanError(f"CmdStan's output in {folder.parent} was cut short. {_FULL_DISK}")
    return output


def _follow(
    guard: Guard, command: list[str], folder: Path, timeout: float | None, bars: int, total: int
) -> None:
    """Run the command to its end, with a progress bar for each of `bars` chains."""
    environment = {k: v for k, v in os.environ.items() if k != "STAN_NUM_THREADS"}
    child, late = guard.start(command, cwd=folder, env=environment), threading.Event()
    assert child.stdout is not None

    def stop() -> None:
        late.set()
        child.kill()

    last: deque[bytes] = deque(maxlen=8)
    with ExitStack() as stack:
        if timeout is not None:
            timer = threading.Timer(max(timeout, 0), stop)
            stack.callback(timer.cancel)
            timer.start()
        shown = [
            stack.enter_context(tqdm(total=total, desc=f"chain {n + 1}")) for n in range(bars)
        ]
        for line in child.stdout:
            if not (progress := _PROGRESS.search(line)):
                last.append(line)
            elif shown and (chain := int(progress[1] or 1)) <= len(shown):
                shown[chain - 1].update(int(progress[2]) - shown[chain - 1].n)
        code = child.wait()
    if code and late.is_set():
        raise RVMTimeoutError()
    if code:
        raise StanError(f"CmdStan failed while running {command[0]}{_cause(code, last)}")


def _cause(code: int, last: Iterable[bytes]) -> str:
    said = b"".join(last).decode(errors="replace").strip()
    if "iostream error" in said:
        return f": its output was cut short. {_FULL_DISK}"
    if code > 0:
        return f":\n{said}"
    hints = {
        "SIGKILL": " The system may have run out of memory: try a smaller basis= or draws=.",
        "SIGXFSZ": " Its output passed the limit on a file's size.",
    }
    name = signal.Signals(-code).name
    return f": it was stopped by {name}.{hints.get(name, '')} Nothing was kept; fit again."
