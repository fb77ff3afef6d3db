"""Installing conda-forge's CmdStan, with its compiler, into the cache."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from .._support import platforms
from .._support.errors import StanError
from .._support.processes import Guard, workspace
from . import cache
from .toolchain import OLDEST, Toolchain, in_prefix

VERSION = "2.39"
_CHANNEL = "conda-forge"


def _prefix() -> Path:
    return cache.root() / f"cmdstan-{VERSION}"


def _marker() -> Path:
    """Written last, so that an interrupted install never passes for a whole one."""
    return _prefix() / "installed"


def installed() -> Toolchain | None:
    """The managed CmdStan, if a whole one is in the cache."""
    toolchain = in_prefix(_prefix())
    return toolchain if _marker().exists() and toolchain.version else None


def install(tell: Callable[[str], None]) -> Toolchain:
    """The managed CmdStan, fetched first if it is not there."""
    with cache.locked("install"):
        if toolchain := installed():
            return toolchain
        if os.environ.get("STANRVM_NO_INSTALL", "") not in ("", "0"):
            raise StanError(
                "No working CmdStan was found, and STANRVM_NO_INSTALL forbids fetching "
                f"one. Unset it, or set CMDSTAN to a CmdStan {OLDEST[0]}.{OLDEST[1]} or "
                "newer that has make and a C++ compiler."
            )
        platforms.HERE.check_compiler()
        shutil.rmtree(_prefix(), ignore_errors=True)
        with workspace(str(cache.root())) as (downloads, guard):
            said = _fetch(downloads, guard, tell)
        if said is not None:
            shutil.rmtree(_prefix(), ignore_errors=True)
            raise StanError(
                f"Could not install CmdStan from {_CHANNEL} into {_prefix()}: {said}\n"
                "Check the network and the free disk space (1.5 GB) and try again, or "
                "set CMDSTAN to a CmdStan of your own."
            )
        _escape_spaces()
        _marker().touch()
        return in_prefix(_prefix())


def _escape_spaces() -> None:
    """conda writes its prefix, unquoted, into two files that split words at spaces."""
    plain, escaped = _prefix().as_posix(), _prefix().as_posix().replace(" ", "\\ ")
    local = in_prefix(_prefix()).home / "make" / "local"
    places = [
        (local, "TBB_INC="),
        *((p, "-rpath ") for p in _prefix().glob("lib/gcc/*/*/specs")),
    ]
    for path, before in places if plain != escaped else []:
        if path.exists():
            old, new = os.fsencode(before + plain), os.fsencode(before + escaped)
            path.write_bytes(path.read_bytes().replace(old, new))


def repair(tell: Callable[[str], None]) -> bool:
    """Whether the managed CmdStan had lost files; if so it has been installed afresh."""
    with cache.locked("install"):
        if not _marker().exists() or _is_whole():
            return False
        _marker().unlink()
    tell(f"The CmdStan in {_prefix()} has lost files.")
    return bool(install(tell))


def _is_whole() -> bool:
    """Whether every file that its packages list is there."""
    try:
        records = [json.loads(p.read_bytes()) for p in _prefix().glob("conda-meta/*.json")]
        files = [name for record in records for name in record["files"]]
    except (OSError, ValueError, KeyError):
        return False
    return bool(files) and all(os.path.lexists(_prefix() / name) for name in files)


def _fetch(downloads: Path, guard: Guard, tell: Callable[[str], None]) -> str | None:
    """Run fetch.py, which an interrupt can stop at once. Returns the error, if any."""
    tell(f"No working CmdStan was found. Reading {_CHANNEL}'s package index.")
    script = Path(__file__).with_name("fetch.py")
    arguments = [_CHANNEL, f"cmdstan {VERSION}.*", str(_prefix()), str(downloads)]
    child = guard.start(
        [sys.executable, "-P", "-X", "utf8", str(script), *arguments],
        env=os.environ | {"TMPDIR": str(downloads), "PYTHONPATH": os.pathsep.join(sys.path)},
    )
    last = ""
    for line in child.stdout or ():
        last = line.decode(errors="replace").strip() or last
        if last.startswith("solved: "):
            tell(
                f"Fetching CmdStan {VERSION} and a C++ compiler from {_CHANNEL}, once: "
                f"{last.removeprefix('solved: ')}, about 1 GB unpacked, into {_prefix()}. "
                "STANRVM_CACHE moves it; STANRVM_NO_INSTALL=1 forbids it."
            )
    return f"{last} {platforms.HERE.ending(code)}" if (code := child.wait()) else None
