"""Compiling a Stan program once, into a cache keyed by all that went into it."""

import functools
import hashlib
import os
import platform
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

from .._errors import StanError, warn
from .._files import replacing
from .._processes import workspace
from . import cache, install, processor, trimming
from .toolchain import Toolchain, users_own

_PACKAGE = Path(__file__).parents[1]
#: Inside the package when installed from a wheel, beside it in a checkout.
SOURCES = _PACKAGE / "_stan" if (_PACKAGE / "_stan").is_dir() else _PACKAGE.parent / "stan"
#: A platform wheel's programs, which need no toolchain.
SHIPPED = _PACKAGE / "_programs"
PROGRAMS = ("hierarchical", "generic")

_SUFFIX = ".exe" if sys.platform == "win32" else ""
_MAIN = "src/cmdstan/main_threads"
#: --O1 lets Stan differentiate whole vectors at once, which halves a gradient's time.
_STANC_FLAGS = "--O1"
_COMPILER_FLAGS = "-DSTAN_NO_RANGE_CHECKS -DNDEBUG -fno-math-errno"
#: Stan's usual 3 takes longer to compile, and samples no faster.
_LEVEL = "O=2"


def executable(name: str, tell: Callable[[str], None], sources: Path = SOURCES) -> Path:
    """The compiled program `name`, from the first toolchain that can build it."""
    if found := ready(name, sources):
        return found
    with cache.locked(name):
        if found := ready(name, sources):
            return found
        for toolchain in users_own():
            try:
                return _store(name, sources, toolchain, tell)
            except StanError as error:
                warn(f"{error}\nTurning to another CmdStan.")
        try:
            return _store(name, sources, install.install(tell), tell)
        except StanError:
            if not install.repair(tell):
                raise
        return _store(name, sources, install.install(tell), tell)


def ready(name: str, sources: Path = SOURCES) -> Path | None:
    """An undamaged executable of these sources that needs no compiling, if there is one."""
    shipped = SHIPPED / source_key(name, sources) / f"{name}{_SUFFIX}"
    if processor.runs_shipped() and os.access(shipped, os.X_OK):
        return shipped
    toolchains = filter(None, [*users_own(), install.installed()])
    paths = (cached_path(name, sources, toolchain) for toolchain in toolchains)
    return next(filter(_is_whole, paths), None)


def source_text(name: str, sources: Path = SOURCES) -> str:
    """The program as one file, with what it includes written in."""

    def included(match: re.Match[str]) -> str:
        return (sources / match[1]).read_text("utf-8")

    return re.sub(r" *#include (\S+)", included, (sources / f"{name}.stan").read_text("utf-8"))


def source_key(name: str, sources: Path) -> str:
    return hashlib.sha256(source_text(name, sources).encode()).hexdigest()[:16]


def cached_path(name: str, sources: Path, toolchain: Toolchain) -> Path:
    """Where the executable belongs. Any change to what it is made from moves it."""
    parts = [source_key(name, sources), *toolchain.identity(), _STANC_FLAGS, _COMPILER_FLAGS]
    parts += [processor.flags(), processor.header(), _LEVEL, trimming.REPLACEMENT]
    key = hashlib.sha256("\0".join([*parts, sys.platform, platform.machine()]).encode())
    return cache.root() / "programs" / key.hexdigest()[:16] / f"{name}{_SUFFIX}"


def _is_whole(program: Path) -> bool:
    """Whether it can be run, and still has the checksum that was stored beside it."""
    try:
        status, stored = program.stat(), program.with_suffix(".sha256").read_bytes()
        fresh = _checksum(program, status.st_ctime_ns, status.st_size)
    except OSError:
        return False
    return os.access(program, os.X_OK) and fresh == stored


@functools.lru_cache(16)
def _checksum(path: Path, *version: int) -> bytes:
    return hashlib.sha256(path.read_bytes()).hexdigest().encode()


def _store(name: str, sources: Path, toolchain: Toolchain, tell: Callable[[str], None]) -> Path:
    tell(f"Compiling {name}.stan, once. This takes one to three minutes.")
    target = cached_path(name, sources, toolchain)
    compile_to(target, source_text(name, sources), toolchain)
    with replacing(target.with_suffix(".sha256")) as scratch:
        scratch.write_bytes(_checksum.__wrapped__(target))
    return target


def compile_to(target: Path, code: str, toolchain: Toolchain) -> None:
    """Build `code` in a scratch folder, and move the executable to `target` whole."""
    failure = f"The CmdStan in {toolchain.home} could not compile {target.stem}.stan"
    make = toolchain.make()
    if make is None:
        raise StanError(f"{failure}: there is no make on PATH.")
    # conda ships CmdStan's main object, which make would spend two minutes rebuilding.
    # Any other CmdStan may build it in its own folder, so only one make runs there.
    shipped = toolchain.prefix and (toolchain.home / f"{_MAIN}.o").exists()
    keep = [f"--old-file={_MAIN}.o", f"--old-file={_MAIN}.d"] if shipped else []
    alone = nullcontext() if shipped else cache.locked("make")
    with alone, workspace(_plain_temporary_folder()) as (folder, guard):
        built = folder / target.name
        built.with_suffix(".stan").write_text(code, "utf-8")
        stanc = f"STANCFLAGS+={_STANC_FLAGS} --filename-in-msg={target.stem}.stan"
        flags = ["STAN_THREADS=true"]
        if shipped:  # Elsewhere these would reach the user's own main object.
            (first := folder / "first.hpp").write_text(processor.header())
            tuning = f"{_COMPILER_FLAGS} {processor.flags()} -include {first.as_posix()}"
            flags += [f"CXXFLAGS_OPTIM={tuning}", _LEVEL]

        def made(goal: Path) -> Path:
            child = guard.start(
                [make, "--silent", stanc, *flags, *keep, goal.as_posix()],
                cwd=toolchain.home,
                env=toolchain.environment() | {"TMPDIR": str(folder)},
            )
            said = child.communicate()[0].decode(errors="replace")
            if child.returncode:
                last = "\n".join(line[:300] for line in said.strip().splitlines()[-12:])
                raise StanError(f"{failure}:\n{last}")
            return goal

        cpp = made(built.with_suffix(".hpp"))
        cpp.write_text(trimming.trimmed(cpp.read_text("utf-8")), "utf-8")
        made(built)
        with replacing(target, make_folder=True) as scratch:
            shutil.copy(built, scratch)


def _plain_temporary_folder() -> str:
    """make cannot build a target whose path has spaces or symbols."""
    usual = tempfile.gettempdir()
    return usual if os.name != "posix" or re.fullmatch(r"[\w./-]+", usual) else "/tmp"
