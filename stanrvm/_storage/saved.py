"""Saving a fit's fields, and reading them back with a check that they predict the same."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .. import kernels
from .._arrays import Array
from .._design.design import Design
from .._errors import RVMValueError
from .._prediction import Predictor, average
from .._version import __version__
from .._wording import counted
from . import archive
from .codec import Reader, Writer

_CHECKED_ROWS = 20
_Fit = TypeVar("_Fit")


def _probe(design: Design, model: Predictor) -> Array:
    """Some training rows' mean linear predictors, from the user's own columns."""
    rows = slice(None, None, 1 + len(design.rows) // _CHECKED_ROWS)
    table = design.training.table.take(rows, design.encoder.kinds)
    return average(model.link(design.encoder.encode(table)))


def save(path: Path, parts: Mapping[str, Any], design: Design, model: Predictor) -> None:
    writer = Writer()
    content = {
        "stanrvm": __version__,
        "fit": {name.lstrip("_"): writer(part) for name, part in parts.items()},
        "probe": writer(_probe(design, model)),
        "functions": [function._describe() for function in writer.functions],
    }
    archive.write(path, content, writer.blobs)


def load(
    path: Path, kernel: Any, make: Callable[[dict[str, Any]], tuple[_Fit, Design, Predictor]]
) -> _Fit:
    """`make` builds the fit from its fields, and gives its design and its model."""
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
        reader = Reader(blobs, given)
        fit, design, model = make(
            {name: reader(part) for name, part in manifest["fit"].items()}
        )
        now, then = _probe(design, model), reader(manifest["probe"])
        slack = 1e-6 * np.ptp(then) + 1e-9 * np.abs(then).max() + 1e-9 * np.abs(model.w).max()
        same = bool(np.abs(now - then).max() <= slack)
    except Exception as error:
        if given and isinstance(error, RVMValueError):
            raise
        raise archive.damaged(path, f"{type(error).__name__}: {error}") from error
    if not same and given:
        raise RVMValueError(f"This kernel is not the one that {path} was fitted with.")
    if not same:
        raise archive.damaged(path, "it no longer gives the predictions that it recorded")
    return fit


def _functions(kernel: Any) -> list[kernels.Kernel]:
    """The distinct functions in a kernel, or in a list of them."""
    found: list[kernels.Kernel] = []
    for each in (
        [] if kernel is None else kernel if isinstance(kernel, list | tuple) else [kernel]
    ):
        for leaf in kernels._as_kernel(each)._leaves():
            if isinstance(leaf, kernels.Function) and leaf not in found:
                found.append(leaf)
    return found
