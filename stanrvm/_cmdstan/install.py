"""Installing conda-forge's CmdStan, with its compiler, into the cache."""

import asyncio
import os
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .._errors import StanError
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
        downloads = cache.root() / "downloads"
        shutil.rmtree(_prefix(), ignore_errors=True)
        try:
            # A notebook's thread already runs an event loop.
            with ThreadPoolExecutor(1) as pool:
                pool.submit(asyncio.run, _fetch(downloads, tell)).result()
        except Exception as error:
            shutil.rmtree(_prefix(), ignore_errors=True)
            raise StanError(
                f"Could not install CmdStan from {_CHANNEL} into {_prefix()}: {error}\n"
                "Check the network and the free disk space (1.5 GB) and try again, or "
                "set CMDSTAN to a CmdStan of your own."
            ) from error
        finally:
            shutil.rmtree(downloads, ignore_errors=True)
        _marker().touch()
        return in_prefix(_prefix())


async def _fetch(downloads: Path, tell: Callable[[str], None]) -> None:
    import rattler

    tell(f"No working CmdStan was found. Reading {_CHANNEL}'s package index.")
    records = await rattler.solve(
        [_CHANNEL],
        [f"cmdstan {VERSION}.*"],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    megabytes = sum(record.size or 0 for record in records) / 1e6
    tell(
        f"Fetching CmdStan {VERSION} and a C++ compiler from {_CHANNEL}, once: "
        f"{len(records)} packages, {megabytes:.0f} MB, about 1 GB unpacked, into "
        f"{_prefix()}. STANRVM_CACHE moves it; STANRVM_NO_INSTALL=1 forbids it."
    )
    await rattler.install(
        records, _prefix(), cache_dir=downloads / "packages", show_progress=False
    )
