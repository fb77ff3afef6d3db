"""How long to run an engine, and how."""

import secrets
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from .._arguments import between, one_of, whole
from .._errors import RVMTypeError, RVMValueError
from .._wording import listed

_LARGEST_SEED = 2**32 - 1

_CONTROLS = {
    "adapt_delta": lambda value: between("adapt_delta", value, 0, 1),
    "max_treedepth": lambda value: whole("max_treedepth", value, 1, 20),
    "geometry": lambda value: one_of("geometry", value, ("rotated", "whitened")),
    "cores": lambda value: whole("cores", value, 1),
    "thin_rows": lambda value: _flag("thin_rows", value),
    "iterations": lambda value: whole("iterations", value, 1),
    "tolerance": lambda value: 0.0 if value == 0 else between("tolerance", value, 0),
    "step_up": lambda value: _flag("step_up", value),
}


@dataclass(frozen=True)
class Settings:
    """What the user fixed. None leaves the choice to the engine."""

    chains: int
    warmup: int | None
    draws: int | None
    seed: int
    progress: bool | None
    control: Mapping[str, Any]

    @classmethod
    def checked(
        cls, chains: Any, warmup: Any, draws: Any, seed: Any, progress: Any, control: Any
    ) -> "Settings":
        if not isinstance(control, Mapping | None):
            raise RVMTypeError(f"control must be a dict, not {type(control).__name__}.")
        seed = secrets.randbelow(2**31) if seed is None else seed
        return cls(
            chains=whole("chains", chains, 1),
            warmup=None if warmup is None else whole("warmup", warmup, 1),
            draws=None if draws is None else whole("draws", draws, 4),
            seed=whole("seed", seed, 0, _LARGEST_SEED),
            progress=None if progress is None else _flag("progress", progress),
            control={
                key: _CONTROLS[one_of("A key of control", key, _CONTROLS)](value)
                for key, value in (control or {}).items()
            },
        )

    def allow_control(self, engine: str, keys: Collection[str]) -> None:
        """Refuse a key of `control` that this engine would ignore."""
        if unused := [key for key in self.control if key not in keys]:
            raise RVMValueError(
                f"engine={engine!r} has no use for {listed(unused)} in control. It takes "
                f"{listed(keys) or 'none'}."
            )

    @property
    def bars(self) -> bool:
        """Unless the user said, bars show in a terminal or a notebook."""
        if self.progress is not None:
            return self.progress
        return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())

    def tell(self, message: str) -> None:
        """Say what a long wait is for, even in a log, unless progress=False."""
        if self.progress is not False:
            print(f"stanrvm: {message}", file=sys.stderr, flush=True)


def _flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise RVMTypeError(f"{name} must be True or False, not {value!r}.")
    return value
