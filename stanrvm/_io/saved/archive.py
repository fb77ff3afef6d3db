"""The container: a zip of one JSON manifest, numbered blobs, and their checksum."""

import hashlib
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..._support import limits
from ..._support.errors import RVMError, RVMOSError, RVMValueError
from ..._support.files import replacing

#: Raised with each change to what a manifest holds. Every older one must still open.
VERSION = 7
#: No release wrote these, so there is no upgrade from them.
_UNRELEASED = (2, 3, 4)
_FORMAT = "stanrvm fit"
_MANIFEST, _CHECKSUM = "manifest.json", "sha256"
#: JSON takes many times its size once parsed.
_MOST_MANIFEST_BYTES = limits.UNPACKED_BYTES // 10


def _checksum(parts: Sequence[bytes]) -> bytes:
    return (
        hashlib.sha256(b"".join(hashlib.sha256(p).digest() for p in parts)).hexdigest().encode()
    )


def _check_size(manifest: int, total: int, subject: str, remedy: str) -> None:
    if total > limits.UNPACKED_BYTES or manifest > _MOST_MANIFEST_BYTES:
        raise RVMValueError(
            f"{subject} unpacks to {total / 1e9:.1f} GB, {manifest / 1e9:.1f} GB of it text; "
            f"the limits are {limits.UNPACKED_BYTES / 1e9:g} and "
            f"{_MOST_MANIFEST_BYTES / 1e9:g} GB. {remedy}"
        )


def write(path: Path, content: dict[str, Any], blobs: Sequence[bytes]) -> None:
    header = {"format": _FORMAT, "version": VERSION, "blobs": len(blobs)}
    parts = [json.dumps(header | content, allow_nan=False).encode(), *blobs]
    _check_size(
        len(parts[0]), sum(map(len, parts)), "This fit", "Fit with fewer draws or rows."
    )
    names = [_MANIFEST, *(f"blobs/{n}" for n in range(len(blobs))), _CHECKSUM]
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, part in zip(names, [*parts, _checksum(parts)], strict=True):
            archive.writestr(zipfile.ZipInfo(name), part, zipfile.ZIP_DEFLATED, 1)


def check_version(version: int, subject: str) -> None:
    if version in _UNRELEASED:
        raise RVMValueError(
            f"{subject} has format version {version}, which no release of stanrvm wrote. Open "
            "it with stanrvm 0.2.0, and save it again."
        )
    if version > VERSION:
        raise RVMValueError(
            f"{subject} has format version {version}, and this stanrvm reads up to {VERSION}. "
            "Upgrade to a newer stanrvm."
        )


def damaged(path: Path, cause: object) -> RVMValueError:
    return RVMValueError(
        f"{path} is not a saved fit, or is damaged or cut short ({cause}). Restore it from a "
        "copy, or fit again."
    )


def read(path: Path) -> tuple[dict[str, Any], list[bytes]]:
    """The manifest and the blobs, if the file is whole and of a version that is known."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise RVMOSError(f"Cannot read {path}: {error.strerror or error}.") from error
    try:
        with file, zipfile.ZipFile(file) as archive:
            return _contents(archive, path)
    except RVMError:
        raise
    except Exception as error:  # zipfile, zlib and json raise many types.
        raise damaged(path, error) from error


def _contents(archive: zipfile.ZipFile, path: Path) -> tuple[dict[str, Any], list[bytes]]:
    def member(name: str) -> bytes:
        # Never more than was declared, which is what the limit was checked on.
        info = archive.getinfo(name)
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("unknown compression")
        with archive.open(info) as source:
            return source.read(info.file_size)

    total = sum(info.file_size for info in archive.infolist())
    size = archive.getinfo(_MANIFEST).file_size
    _check_size(size, total, str(path), "stanrvm writes no such file.")
    text = member(_MANIFEST)
    manifest = json.loads(text)
    if manifest["format"] != _FORMAT or manifest["version"] < 1:
        raise ValueError("unknown format")
    check_version(manifest["version"], str(path))
    blobs = [member(f"blobs/{n}") for n in range(manifest["blobs"])]
    if member(_CHECKSUM) != _checksum([text, *blobs]):
        raise ValueError("its checksum differs")
    return manifest, blobs
