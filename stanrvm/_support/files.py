"""Writing a file whole or not at all."""

import errno
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import RVMError, RVMOSError, RVMTypeError, RVMValueError
from .processes import Guard, workspace

_WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise RVMTypeError(f"Expected a path, not {type(path).__name__}.")
    if "\0" in str(path):
        raise RVMValueError(f"{str(path)!r} is not a path.")
    return Path(os.path.expanduser(path))  # A name such as ~data.csv stays as it is.


def is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device, which must be written to and never replaced."""
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


@contextmanager
def replacing(
    path: Path, *, make_folder: bool = False, is_program: bool = False
) -> Iterator[Path]:
    """A scratch path to write to, which becomes `path` only if the block succeeds.

    A file that is replaced keeps its permissions, unless it `is_program`.
    """
    try:
        if is_stream(path):
            with workspace() as (folder, _):
                yield (scratch := folder / "output")
                with scratch.open("rb") as source, path.open("wb") as stream:
                    shutil.copyfileobj(source, stream)
            return
        target = Path(os.path.realpath(path))
        scratch = target.parent / f".{secrets.token_hex(4)}-{target.name[-60:]}"
        if make_folder:
            target.parent.mkdir(parents=True, exist_ok=True)
        with Guard(scratch):
            if keeps_mode := target.is_file() and not is_program:
                if not (os.access(target, os.W_OK) and target.stat().st_mode & _WRITABLE):
                    raise PermissionError(errno.EACCES, "the file is read-only")
                scratch.touch(stat.S_IRUSR | stat.S_IWUSR)
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            if keeps_mode:
                shutil.copymode(target, scratch)
            os.replace(scratch, target)
    except RVMError:
        raise
    except OSError as error:
        raise RVMOSError(f"Cannot write {path}: {error.strerror or error}") from error
