"""Sampling from a compiled program with cmdstanpy, leaving no process, file or setting behind.

cmdstanpy gives no handle on the process that it starts, and waits for it even after Ctrl-C. So
it runs on a thread of its own, while the caller's thread finds the process and can end it.
"""

import contextlib
import errno
import importlib
import multiprocessing
import os
import re
import sys
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import psutil
from tqdm.auto import tqdm

from .._support import platforms
from .._support.arrays import Array
from .._support.errors import RVMError, RVMTimeoutError, StanError
from .._support.processes import Guard, workspace
from .._support.shared_context import SharedContext
from . import csv_files
from .build import library_folders

if TYPE_CHECKING:
    from cmdstanpy import CmdStanMCMC

_FULL_DISK = "If the disk is full, free some space or point TMPDIR at another one."
#: More than a disk's last block can hold, for a trial of whether files can still grow.
_TRIAL_BYTES = 65_536
#: Seconds between looks for CmdStan's process, and then between checks for Ctrl-C, which does
#: not interrupt a wait on Windows.
_SEARCH_INTERVAL, _WAIT_INTERVAL = 0.005, 0.2
#: CmdStan's default of 6 would round a weight whose posterior sd is a millionth of its value.
_SIGNIFICANT_FIGURES = 9
#: We set the first, cmdstanpy the second, and importing Polars the third.
_CHANGED_VARIABLES = ("PATH", "STAN_NUM_THREADS", "_RJEM_MALLOC_CONF")
#: The process that imported this module. Any other is a fork of it.
_FIRST_PROCESS = os.getpid()
#: Held for as long as any of those may differ from the user's own.
_ENVIRONMENT_LOCK = threading.Lock()


@dataclass(frozen=True)
class Output:
    """A finished run, with nothing left on disk."""

    #: Each of the program's variables that is not empty, as (chain, draw, ...).
    variables: Mapping[str, Array]
    #: (chain, draw, statistic), as `csv_files.STATISTICS` names them.
    statistics: Array
    #: CmdStan's CSV and JSON files less their draws, by name, with the chains in order.
    files: Mapping[str, bytes]
    #: The diagonal of the chains' mean inverse metric, if they adapted one.
    inverse_metric: Array | None

    def statistic(self, name: str) -> Array:
        return self.statistics[..., csv_files.STATISTICS.index(name)]

    @property
    def divergences(self) -> int:
        return int(self.statistic("divergent__").sum())

    @property
    def continuation(self) -> dict[str, Any]:
        """The options of `sample` with which each chain goes on from where it ended."""
        chains = range(len(self.statistics))
        return {
            "inits": [{n: v[k, -1] for n, v in self.variables.items()} for k in chains],
            "step_size": float(np.median(self.statistic("stepsize__")[:, -1])),
            "inv_metric": self.inverse_metric,
            "iter_warmup": 0,
            "adapt_engaged": False,
            "adapt_delta": None,
        }

    def followed_by(self, more: "Output") -> "Output":
        joined = {n: np.hstack([v, more.variables[n]]) for n, v in self.variables.items()}
        return replace(
            self, variables=joined, statistics=np.hstack([self.statistics, more.statistics])
        )


def sample(
    executable: Path,
    data: Mapping[str, Any],
    *,
    timeout: float | None = None,
    show_progress: bool = False,
    **options: Any,
) -> Output:
    """Run NUTS. `options` are those of `CmdStanModel.sample`; `timeout` is in seconds."""
    if timeout is not None and timeout <= 0:
        raise RVMTimeoutError()
    failure = f"CmdStan failed while running {executable}"
    try:
        with _NO_LOGGING, _SAFE_POLARS, workspace() as (folder, guard):
            options = _with_files({"data": data, "timeout": timeout, **options}, folder)
            try:
                fit = _supervised(executable, folder, guard, options, show_progress)
                return _output(fit, folder, executable.stem)
            except (RuntimeError, ValueError) as error:
                _check_files_can_grow(folder)
                raise StanError(failure + _cause(error)) from error
    except RVMError:
        raise
    except TimeoutError:
        raise RVMTimeoutError() from None
    except OSError as error:
        advice = f" {_FULL_DISK}" * (error.errno in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT))
        raise StanError(f"{failure}: {error.strerror or error}.{advice}") from error


def _with_files(options: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The options, with the data and any initial values and metric as files in `folder`.

    cmdstanpy would write them to a folder that it made at import, which may since have gone.
    """
    import cmdstanpy

    def written(name: str, values: Mapping[str, Any]) -> str:
        cmdstanpy.write_stan_json(path := str(folder / f"{name}.json"), values)
        return path

    paths = {"data": written("data", options["data"])}
    if isinstance(inits := options.get("inits"), list):
        # Given inits.json, one chain reads that file, and several read their numbered ones.
        paths["inits"] = written("inits", inits[0])
        for chain, values in enumerate(inits, 1):
            written(f"inits_{chain}", values)
    if (metric := options.get("inv_metric")) is not None:
        paths["inv_metric"] = written("metric", {"inv_metric": metric})
    return options | paths


def _check_files_can_grow(folder: Path) -> None:
    """Raise the system's error if the disk is full, which CmdStan itself does not notice."""
    for path in folder.glob("*.csv"):
        with path.open("ab") as file:
            file.write(bytes(_TRIAL_BYTES))


def _disable_logging() -> contextlib.AbstractContextManager[Any]:
    import cmdstanpy

    return cmdstanpy.disable_logging()


#: A fit reports its own health, so cmdstanpy's notices and warnings would only repeat it.
_NO_LOGGING = SharedContext(_disable_logging)


@contextlib.contextmanager
def _hiding_polars_after_a_fork() -> Iterator[None]:
    """cmdstanpy checks its output with Polars if it can import that, and Polars hangs in a
    forked process, whose pool of threads is gone.

    There the import is made to fail.
    """
    polars = sys.modules.get("polars")
    if not polars or (os.getpid() == _FIRST_PROCESS and not multiprocessing.parent_process()):
        yield
        return
    sys.modules["polars"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        sys.modules["polars"] = polars


_SAFE_POLARS = SharedContext(_hiding_polars_after_a_fork)


def _supervised(
    executable: Path, folder: Path, guard: Guard, options: Mapping[str, Any], shows_bar: bool
) -> "CmdStanMCMC":
    """Return cmdstanpy's result. If anything interrupts the wait for it, CmdStan is ended."""
    import cmdstanpy

    def call() -> "CmdStanMCMC":
        return cmdstanpy.CmdStanModel(exe_file=executable).sample(
            output_dir=folder,
            time_fmt="",
            sig_figs=_SIGNIFICANT_FIGURES,
            show_progress=False,  # Its own bars write blank lines to stdout.
            **options,
        )

    with ThreadPoolExecutor(1) as pool, contextlib.ExitStack() as on_exit:
        with _keeping_environment():
            # cmdstanpy would import it after this block.
            with contextlib.suppress(ImportError):
                importlib.import_module("polars")
            if folders := library_folders(executable):
                os.environ["PATH"] = platforms.HERE.with_path(os.environ, folders)["PATH"]
            running = pool.submit(call)
            on_exit.callback(_stop, running, folder)
            if process := _process_of(running, folder):
                guard.adopt(process.pid)
        if shows_bar:
            total = options["chains"] * options["iter_sampling"]
            with tqdm(desc="Sampling", total=total, unit=" draws", leave=False) as bar:
                counter = csv_files.DrawCounter(folder)
                while wait([running], _WAIT_INTERVAL).not_done:
                    bar.update(counter.new_draws())
        while not running.done():
            wait([running], _WAIT_INTERVAL)
        return running.result()


@contextlib.contextmanager
def _keeping_environment() -> Iterator[None]:
    with _ENVIRONMENT_LOCK:
        before = {name: os.environ.get(name) for name in _CHANGED_VARIABLES}
        try:
            yield
        finally:
            for name, value in before.items():
                if value is None:
                    os.environ.pop(name, None)
                else:
                    os.environ[name] = value


def _process_of(running: Future[Any], folder: Path) -> psutil.Process | None:
    """The child process that writes to `folder`, once it starts; None if the run is over."""
    while wait([running], _SEARCH_INTERVAL).not_done:
        for child in psutil.Process().children():
            with contextlib.suppress(psutil.Error):
                words = child.cmdline()
                if "method=sample" in words and any(folder.name in word for word in words):
                    return child
    return None


def _stop(running: Future[Any], folder: Path) -> None:
    if process := _process_of(running, folder):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def _output(fit: "CmdStanMCMC", folder: Path, stem: str) -> Output:
    paths = [*folder.glob(f"{stem}*.csv"), *folder.glob(f"{stem}*.json")]
    paths.sort(key=lambda path: (path.suffix, len(path.name), path.name))
    variables = {
        name: values.reshape(fit.chains, -1, *values.shape[1:])
        for name, values in fit.stan_variables().items()
    }
    # CmdStan copies its arguments into its files, which should name no folder of the user's.
    # cmdstanpy puts a hyphen before the time in a file's name, and the time is left out.
    folder_path = re.compile(rb'[^\s",=][^",=\n]*' + folder.name.encode() + rb"[/\\]+")
    with_hyphen = f"{stem}-".encode()

    def cleaned(content: bytes) -> bytes:
        end = content.rfind(folder.name.encode()) + len(folder.name) + len(with_hyphen) + 2
        return (
            folder_path.sub(b"", content[:end]).replace(with_hyphen, stem.encode())
            + content[end:]
        )

    def kept(path: Path) -> bytes:
        content = path.read_bytes()
        return cleaned(csv_files.without_draws(content) if path.suffix == ".csv" else content)

    sampler = fit.method_variables()
    statistics = np.stack([sampler[name].T for name in csv_files.STATISTICS], axis=2)
    files = {path.name.replace("-", ""): kept(path) for path in paths}
    has_metric = fit.metric_type == "diag_e" and fit.inv_metric is not None
    metric = np.mean(fit.inv_metric, axis=0) if has_metric else None  # type: ignore[arg-type]
    return Output(variables, statistics, files, metric)


def _cause(error: Exception) -> str:
    """The end of a sentence that says why a run failed."""
    said = str(error).partition("Command and output files")[0].strip()
    if isinstance(error, ValueError):
        return f": {said}"
    code = re.search(r"(?:retcodes=\[|exited with code ')(-?\d+)", str(error))
    ending = platforms.HERE.ending(int(code[1])) if code else ""
    return f". {ending} Nothing was kept; fit again.\n{said}"
