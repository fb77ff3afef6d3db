"""Optional dependencies, imported when first needed."""

import importlib
from typing import Any

from .errors import RVMImportError

#: Each module's package on PyPI, and the extra that installs it.
_SOURCES = {
    "arviz": ("arviz", "arviz"),
    "joblib": ("joblib", "parallel"),
    "onnx": ("onnx", "onnx"),
    "openpyxl": ("openpyxl", "files"),
    "polyagamma": ("polyagamma", "gibbs"),
    "pyreadstat": ("pyreadstat", "files"),
    "rdata": ("rdata", "files"),
    "sklearn": ("scikit-learn", "sklearn"),
}


def require(module: str, purpose: str) -> Any:
    """The module, or an error that gives the command to install it."""
    package, extra = _SOURCES[module.partition(".")[0]]
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise RVMImportError(
            f"{purpose} needs {package}: run `pip install {package}`, or "
            f"`pip install '.[{extra}]'` in a clone of stanrvm."
        ) from error
