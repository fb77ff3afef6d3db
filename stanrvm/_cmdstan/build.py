"""Compiling a Stan program once, into a cache keyed by all that went into it."""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

from .._errors import StanError, warn
from . import cache, install
from .toolchain import Toolchain, users_own

_PACKAGE = Path(__file__).parents[1]
#: Inside the package when installed from a wheel, beside it in a checkout.
SOURCES = _PACKAGE / "_stan" if (_PACKAGE / "_stan").is_dir() else _PACKAGE.parent / "stan"

_SUFFIX = ".exe" if sys.platform == "win32" else ""
_MAKE_FLAGS = ("STAN_THREADS=true",)
_MAIN = "src/cmdstan/main_threads"


def executable(name: str, tell: Callable[[str], None], sources: Path = SOURCES) -> Path:
    """The compiled program `name`, from the first toolchain that can build it."""
    if found := _cached(name, sources):
        return found
    with cache.locked(name):
        if found := _cached(name, sources):
            return found
        for toolchain in users_own():
            try:
                return _compile(name, sources, toolchain, tell)
            except StanError as error:
                warn(f"{error}\nTurning to another CmdStan.")
        return _compile(name, sources, install.install(tell), tell)


def _cached(name: str, sources: Path) -> Path | None:
    toolchains = filter(None, [*users_own(), install.installed()])
    paths = (cached_path(name, sources, toolchain) for toolchain in toolchains)
    return next((path for path in paths if path.is_file()), None)


def cached_path(name: str, sources: Path, toolchain: Toolchain) -> Path:
    """Where the executable belongs. Any change to what it is made from moves it."""
    files = [sources / f"{name}.stan", *sorted(sources.glob("functions/*.stan"))]
    parts = [file.read_text(encoding="utf-8") for file in files]
    parts += [*toolchain.identity(), *_MAKE_FLAGS, sys.platform, platform.machine()]
    key = hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]
    return cache.root() / "programs" / key / f"{name}{_SUFFIX}"


def _compile(
    name: str, sources: Path, toolchain: Toolchain, tell: Callable[[str], None]
) -> Path:
    failure = f"The CmdStan in {toolchain.home} could not compile {name}.stan"
    make = toolchain.make()
    if make is None:
        raise StanError(f"{failure}: there is no make on PATH.")
    tell(f"Compiling {name}.stan, once. This takes about a minute.")
    target = cached_path(name, sources, toolchain)
    # conda ships CmdStan's main object, which make would spend two minutes rebuilding.
    # Any other CmdStan may build it in its own folder, so only one make runs there.
    shipped = toolchain.prefix and (toolchain.home / f"{_MAIN}.o").exists()
    keep = [f"--old-file={_MAIN}.o", f"--old-file={_MAIN}.d"] if shipped else []
    alone = nullcontext() if shipped else cache.locked("make")
    with alone, tempfile.TemporaryDirectory(prefix="stanrvm-") as scratch:
        folder = Path(
            shutil.copytree(sources, Path(scratch, "stan"), copy_function=shutil.copyfile)
        )
        folder.chmod(0o700)
        built = folder / target.name
        flags = f"STANCFLAGS+=--include-paths={folder.as_posix()}"
        flags += f" --filename-in-msg={name}.stan"
        done = subprocess.run(
            [make, flags, *_MAKE_FLAGS, *keep, built.as_posix()],
            cwd=toolchain.home,
            env=toolchain.environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode:
            last_lines = "\n".join(done.stderr.strip().splitlines()[-12:])
            raise StanError(f"{failure}:\n{last_lines}")
        target.parent.mkdir(parents=True, exist_ok=True)
        # Renamed into place, so that no one runs half a file.
        os.replace(shutil.copy(built, target.with_suffix(".part")), target)
    return target
