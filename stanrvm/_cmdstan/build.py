"""Compiling a Stan program once, into a cache keyed by all that went into it."""

import functools
import hashlib
import json
import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from .._support import platforms
from .._support.errors import StanError, warn
from .._support.files import replacing
from .._support.processes import Guard, workspace
from . import cache, flags, install
from .toolchain import MAIN, Toolchain, users_own

#: A platform wheel's programs, which need no toolchain.
SHIPPED = Path(__file__).parents[1] / "_programs"

#: --O1 lets Stan differentiate whole vectors at once, which makes a gradient faster.
_STANC_FLAGS = "--O1"


@dataclass(frozen=True)
class Program:
    """A Stan file, and the folders in which stanc is to find what it includes."""

    source: Path
    #: Relative to the source's own folder, which is searched last.
    include_paths: tuple[str, ...] = ()
    #: For the notice of a compile: what it is, and about how long that takes.
    title: str = "a Stan program"
    wait: str = "a minute"

    @property
    def name(self) -> str:
        """The stem of its executable and of its output."""
        return self.source.stem

    @property
    def key(self) -> str:
        """A hash of its name, its include path and every Stan file in its folder."""
        digest = hashlib.sha256(repr((self.name, self.include_paths)).encode())
        folder = self.source.parent
        for name in sorted(
            path.relative_to(folder).as_posix() for path in folder.rglob("*.stan")
        ):
            digest.update(name.encode() + b"\0" + (folder / name).read_bytes())
        return digest.hexdigest()[:16]


def executable(program: Program, tell: Callable[[str], None]) -> Path:
    """The compiled program, from the first toolchain that can build it."""
    if found := ready(program):
        return found
    with cache.locked(f"{program.name}-{program.key}"):
        if found := ready(program):
            return found
        for toolchain in users_own():
            try:
                return _store(program, toolchain, tell)
            except StanError as error:
                warn(f"{error}\nTurning to another CmdStan.")
        try:
            return _store(program, install.install(tell), tell)
        except StanError:
            if not install.repair(tell):
                raise
        return _store(program, install.install(tell), tell)


def ready(program: Program) -> Path | None:
    """An undamaged executable of the program that needs no compiling, if there is one."""
    shipped = SHIPPED / program.key / f"{program.name}{platforms.HERE.executable_suffix}"
    if os.access(shipped, os.X_OK):
        return shipped
    toolchains = filter(None, [*users_own(), install.installed()])
    paths = (cached_path(program, toolchain) for toolchain in toolchains)
    return next(filter(_is_whole, paths), None)


def code_of(executable: Path) -> str:
    """The program as one file, with all that it includes written in by stanc."""
    return executable.with_suffix(".stan").read_text("utf-8")


def library_folders(executable: Path) -> list[Path]:
    """The folders that a compiled program needs on its PATH."""
    try:
        return list(map(Path, json.loads(executable.with_suffix(".json").read_bytes())))
    except FileNotFoundError:
        return platforms.HERE.shipped_library_folders(executable)


def cached_path(program: Program, toolchain: Toolchain) -> Path:
    """Where the executable belongs. Any change to what it is made from moves it."""
    parts = [
        program.key,
        *toolchain.identity(),
        _STANC_FLAGS,
        *flags.make_variables(toolchain),
    ]
    key = hashlib.sha256("\0".join([*parts, sys.platform, platform.machine()]).encode())
    return (
        cache.root()
        / "programs"
        / key.hexdigest()[:16]
        / f"{program.name}{platforms.HERE.executable_suffix}"
    )


def _is_whole(program: Path) -> bool:
    """Whether it can be run, and still has the checksum that was stored beside it."""
    try:
        status, stored = program.stat(), program.with_suffix(".sha256").read_bytes()
        fresh = _checksum(program, status.st_ctime_ns, status.st_size)
    except OSError:
        return False
    has_code = program.with_suffix(".stan").exists()
    return os.access(program, os.X_OK) and fresh == stored and has_code


@functools.lru_cache(16)
def _checksum(path: Path, *version: int) -> bytes:
    return hashlib.sha256(path.read_bytes()).hexdigest().encode()


def _store(program: Program, toolchain: Toolchain, tell: Callable[[str], None]) -> Path:
    tell(f"Compiling {program.title}, once. This takes about {program.wait}.")
    target = cached_path(program, toolchain)
    compile_to(target, program, toolchain)
    if folders := list(map(str, toolchain.library_folders)):
        with replacing(target.with_suffix(".json")) as scratch:
            scratch.write_text(json.dumps(folders))
    with replacing(target.with_suffix(".sha256")) as scratch:
        scratch.write_bytes(_checksum.__wrapped__(target))
    return target


def compile_to(target: Path, program: Program, toolchain: Toolchain) -> None:
    """Build it in a scratch folder, and move the executable to `target`, its code beside it."""
    make = toolchain.make()
    if make is None:
        raise StanError(f"{_failure(program, toolchain)}: there is no make on PATH.")
    # conda ships CmdStan's main object, which make would spend two minutes rebuilding.
    # Any other CmdStan may build it in its own folder, so only one make runs there.
    is_built = toolchain.has_main_object
    keep = [f"--old-file={MAIN}.o", f"--old-file={MAIN}.d"] if is_built else []
    alone = nullcontext() if is_built else cache.locked("make")
    with (
        alone,
        workspace(platforms.HERE.build_folder(tempfile.gettempdir())) as (folder, guard),
    ):
        # make cannot take a path with a space in it, so it is given a copy of the sources.
        copy = shutil.copytree(
            program.source.parent, folder / "stan", copy_function=shutil.copyfile
        )
        built = copy / f"{program.name}{platforms.HERE.executable_suffix}"
        paths = ",".join((copy / path).as_posix() for path in (*program.include_paths, ""))
        include = f"--include-paths={paths}"
        variables = [
            f"STANCFLAGS+={_STANC_FLAGS} {include} --filename-in-msg={program.source.name}",
            "STAN_THREADS=true",
            # By its name alone: Stan's makefiles stop at a space in the path of make.
            f"MAKE={Path(make).stem}",
            *flags.make_variables(toolchain),
        ]
        code = folder / "one_file.stan"
        stanc = [str(toolchain.home / "bin" / "stanc"), include, f"--o={code}"]
        for command in (
            [make, "--silent", *variables, *keep, built.as_posix()],
            [
                *stanc,
                "--auto-format",
                "--canonicalize=includes",
                str(built.with_suffix(".stan")),
            ],
        ):
            _run(command, program, toolchain, folder, guard)
        with replacing(target.with_suffix(".stan"), make_folder=True) as scratch:
            shutil.copy(code, scratch)
        with replacing(target, is_program=True) as scratch:
            shutil.copy(built, scratch)


def _run(
    command: list[str], program: Program, toolchain: Toolchain, scratch: Path, guard: Guard
) -> None:
    temporary = dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(scratch))
    child = guard.start(command, cwd=toolchain.home, env=toolchain.environment() | temporary)
    said = child.communicate()[0].decode(errors="replace")
    if child.returncode:
        last = "\n".join(line[:300] for line in said.strip().splitlines()[-12:])
        ending = platforms.HERE.ending(child.returncode)
        raise StanError(f"{_failure(program, toolchain)}. {ending}\n{last}")


def _failure(program: Program, toolchain: Toolchain) -> str:
    return f"The CmdStan in {toolchain.home} could not compile {program.source.name}"
