"""Saving and pickling a fitted model, and reading one of any version back."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ... import kernels
from ..._fitting.model import FittedModel
from ..._support.arrays import Array
from ..._support.errors import RVMValueError
from ..._support.version import __version__
from ..._support.wording import counted
from . import archive, schema, self_check, version_1, version_5, version_6
from .values import Reader, Writer


def save(model: FittedModel, path: Path) -> None:
    writer = Writer()
    content = {
        "stanrvm": __version__,
        "fit": writer(schema.write(model)),
        **writer(self_check.record(model)),
        "functions": [function._describe() for function in writer.objects],
    }
    archive.write(path, content, list(writer.blobs))


def _read(
    manifest: dict[str, Any], blobs: Sequence[bytes], objects: Sequence[Any]
) -> tuple[FittedModel, dict[str, Array]]:
    """The model, and what was recorded for its self-check."""
    reader, fit, probe = Reader(blobs, objects), manifest["fit"], manifest["probe"]
    if manifest["version"] == 1:
        old = {name: reader(version_1.retagged(part)) for name, part in fit.items()}
        document, probe = version_1.upgraded(old), version_1.retagged(probe)
    else:
        document = reader(fit)
    if manifest["version"] <= 5:
        document = version_5.upgraded(document)
    if manifest["version"] <= 6:
        document = version_6.upgraded(document)
    recorded = {"probe": probe, "whole_probe": manifest.get("whole_probe")}
    return schema.read(document), reader(recorded)


def load(path: Path, kernel: Any) -> FittedModel:
    """Open a saved fit, and check it.

    `kernel` has the user's own functions, which a file never holds.
    """
    manifest, blobs = archive.read(path)
    wanted = manifest.get("functions")
    if not isinstance(wanted, list):
        raise archive.damaged(path, "no list of functions")
    given = _functions(kernel)
    if len(given) != len(wanted):
        raise RVMValueError(
            f"{path} was fitted with {counted(len(wanted), 'function')} of your own"
            + (f" ({', '.join(map(str, wanted))}), which a file never holds. Pass the same "
               "kernel again, as load(path, kernel=...)." if wanted else ". Leave kernel= out.")
        )  # fmt: skip
    try:
        model, recorded = _read(manifest, blobs, given)
        same = self_check.agrees(model, recorded)
    except Exception as error:
        if given and isinstance(error, RVMValueError):
            raise
        raise archive.damaged(path, f"{type(error).__name__}: {error}") from error
    if not same and given:
        raise RVMValueError(f"This kernel is not the one that {path} was fitted with.")
    if not same:
        raise archive.damaged(path, "it no longer gives the predictions that it recorded")
    return model


def pickled(model: FittedModel) -> dict[str, Any]:
    """What a file holds, in built-in types, with the user's own objects left to pickle."""
    writer = Writer(takes_any_object=True)
    manifest = {"version": archive.VERSION, "fit": writer(schema.write(model)), "probe": None}
    return {"manifest": manifest, "blobs": list(writer.blobs), "objects": writer.objects}


def unpickled(state: dict[str, Any]) -> FittedModel:
    archive.check_version(state["manifest"]["version"], "This pickled fit")
    return _read(state["manifest"], state["blobs"], state["objects"])[0]


def _functions(kernel: Any) -> list[kernels.Kernel]:
    """The distinct functions in a kernel, or in a list of them."""
    found: list[kernels.Kernel] = []
    for given in (
        [] if kernel is None else kernel if isinstance(kernel, list | tuple) else [kernel]
    ):
        for leaf in kernels._as_kernel(given)._leaves():
            if isinstance(leaf, kernels.Function) and leaf not in found:
                found.append(leaf)
    return found
