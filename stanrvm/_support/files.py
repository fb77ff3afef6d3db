"""Writing a file whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import RVMError, RVMOSError, RVMTypeError
from .processes import Guard


def as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise RVMTypeError(f"Expected a path, not {type(path).__name__}.")
    return Path(path).expanduser()


@contextmanager
def replacing(path: Path, *, make_folder: bool = False) -> Iterator[Path]:
    """A scratch path to write to, which becomes `path` only if the block succeeds."""
    target = path.resolve()
    scratch = target.parent / f".{secrets.token_hex(4)}-{target.name[-60:]}"
    try:
        if make_folder:
            target.parent.mkdir(parents=True, exist_ok=True)
        with Guard(scratch):
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            os.replace(scratch, target)
    except RVMError:
        raise
    except OSError as error:
        raise RVMOSError(f"Cannot write {path}: {error.strerror or error}") from error
