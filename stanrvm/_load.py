"""Opening a saved fit."""

from dataclasses import fields
from os import PathLike
from typing import Any

from ._design.design import Design
from ._files import as_path
from ._fit import Fit
from ._prediction import Predictor
from ._storage import saved


def load(path: str | PathLike[str], *, kernel: Any = None) -> Fit:
    """Open a file that `Fit.save` wrote. It needs no CmdStan, and runs no code from the file.

    Args:
        path: The file.
        kernel: If the fit's kernel has a function of your own: that kernel or function
            again. It is checked against predictions that the file records.

    Raises:
        RVMError: If the file is damaged, or of a newer format.
    """

    def make(parts: dict[str, Any]) -> tuple[Fit, Design, Predictor]:
        fit = Fit(*(parts[field.name.lstrip("_")] for field in fields(Fit)))
        return fit, fit._design, fit._own

    return saved.load(as_path(path), kernel, make)
