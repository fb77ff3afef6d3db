"""Opening a saved fit."""

from os import PathLike
from typing import Any

from .._io.saved import store
from .._support.files import as_path
from .fit import Fit


def load(path: str | PathLike[str], *, kernel: Any = None) -> Fit:
    """Open a file that `Fit.save` wrote. It needs no CmdStan, and runs no code from the file.

    Args:
        path: The file.
        kernel: If the fit's kernel has a function of your own: that kernel or function
            again. It is checked against predictions that the file records.

    Raises:
        RVMError: If the file is damaged, or of a newer format.
    """
    return Fit(store.load(as_path(path), kernel))
