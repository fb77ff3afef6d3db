"""Running a compiled program, by CmdStan's documented command line.

docs/architecture.md says why cmdstanpy does not start the process.
"""

import os
import re
import threading
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import stanio
from tqdm.auto import tqdm

from .._support import platforms
from .._support.errors import RVMTimeoutError, StanError
from .._support.processes import Guard, workspace
from .build import library_folders
from .output import Output

_PROGRESS = re.compile(rb"(?:Chain \[(\d+)\] )?Iteration:\s+(\d+)")
_FULL_DISK = "If the disk is full, free some space or point TMPDIR at another one."


def sample(
    executable: Path,
    data: Mapping[str, Any],
    *,
    seed: int,
    chains: int = 4,
    threads: int = 1,
    init_radius: float = 2.0,
    bars: bool = False,
    timeout: float | None = None,
    warmup: int = 1_000,
    draws: int = 1_000,
    metric: str = "diag_e",
    adapt_delta: float = 0.8,
    max_treedepth: int = 10,
) -> Output:
    """Run NUTS: one process, with a pool of threads. The defaults are CmdStan's."""
    total = warmup + draws
    tables = ",".join(f"{executable.stem}_{chain}.csv" for chain in range(1, chains + 1))
    # CmdStan copies its arguments into the output, which should name no folder.
    command = [
        str(executable),
        *("id=1", "random", f"seed={seed}", "data", "file=data.json", f"init={init_radius}"),
        *("output", f"file={tables}", f"refresh={max(total // 50, 1)}", "sig_figs=9"),
        "save_cmdstan_config=1",
        *("method=sample", f"num_samples={draws}", f"num_warmup={warmup}", "algorithm=hmc"),
        *("engine=nuts", f"max_depth={max_treedepth}", f"metric={metric}"),
        *("adapt", "engaged=1", f"delta={adapt_delta}", "save_metric=1"),
        *(f"num_chains={chains}", f"num_threads={threads}"),
    ]
    try:
        with workspace() as (folder, guard):
            stanio.write_stan_json(str(folder / "data.json"), data)
            _follow(guard, command, folder, timeout, chains if bars else 0, total)
            (folder / "data.json").unlink()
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
    if ended != [True] * chains or set(output.lengths) != {draws}:
        raise StanError(f"CmdStan's output in {folder.parent} was cut short. {_FULL_DISK}")
    return output


def _follow(
    guard: Guard, command: list[str], folder: Path, timeout: float | None, bars: int, total: int
) -> None:
    """Run the command to its end, with a progress bar for each of `bars` chains."""
    environment = {k: v for k, v in os.environ.items() if k != "STAN_NUM_THREADS"}
    if folders := library_folders(Path(command[0])):
        environment = platforms.HERE.with_path(environment, folders)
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
        return f": its output was cut short. {platforms.HERE.ending(code)} {_FULL_DISK}"
    return f". {platforms.HERE.ending(code)} Nothing was kept; fit again.\n{said}".strip()
