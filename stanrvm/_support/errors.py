"""The package's exceptions and its one warning."""

import sys
import warnings
from pathlib import Path
from types import FrameType

_PACKAGE = str(Path(__file__).parents[1])


class RVMError(Exception):
    """Base of every error that stanrvm raises on purpose."""


class RVMValueError(RVMError, ValueError):
    """The data, the formula or an argument has a value that cannot be used."""


class RVMTypeError(RVMError, TypeError):
    """An argument is of the wrong type."""


class RVMOSError(RVMError, OSError):
    """A file could not be read or written."""


class RVMImportError(RVMError, ImportError):
    """An optional dependency is not installed."""


class RVMTimeoutError(RVMError, TimeoutError):
    """A fit ran past the user's limit."""

    def __init__(self, *message: str) -> None:
        super().__init__(
            *message
            or [
                "The fit was stopped at the timeout given in control, and nothing was kept. "
                "Allow more time, or try engine='ep', which is quickest, or a smaller basis=."
            ]
        )


class StanError(RVMError, RuntimeError):
    """CmdStan could not be installed, compiled or run."""


class RVMWarning(UserWarning):
    """The category of every warning that stanrvm gives."""


def warn(message: str) -> None:
    """Warn at the caller's own line, however deep in the package this is called."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and Path(frame.f_code.co_filename).is_relative_to(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RVMWarning, stacklevel=level)
