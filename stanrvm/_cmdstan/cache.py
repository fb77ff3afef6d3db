"""The folder that holds the managed CmdStan and the compiled programs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_dir

from .._support.errors import RVMError, StanError


def root() -> Path:
    """STANRVM_CACHE, or the platform's cache folder for this user."""
    chosen = os.environ.get("STANRVM_CACHE") or user_cache_dir("stanrvm", False)
    return Path(chosen).expanduser().absolute()


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Exclude other threads and processes that would change the same entry."""
    try:
        (root() / "locks").mkdir(parents=True, exist_ok=True)
        with FileLock(root() / "locks" / f"{name}.lock"):
            yield
    except RVMError:
        raise
    except OSError as error:
        raise StanError(
            f"Cannot write to stanrvm's cache, {root()}: {error}. Set STANRVM_CACHE to "
            "a writable folder with 1.5 GB free."
        ) from error
