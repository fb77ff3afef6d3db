"""How long to run an engine, and how."""

import secrets
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any

from .._support.arguments import between, flag, one_of, whole
from .._support.errors import RVMTypeError
from .._support.progress import Deadline, shows_bars, stage

#: CmdStan's own limit.
_LARGEST_SEED = 2**32 - 1
#: For each chain of an approximation, as many draws as NUTS makes.
INDEPENDENT_DRAWS = 1_000

_CONTROLS = {
    "adapt_delta": lambda value: between("adapt_delta", value, 0, 1),
    "max_treedepth": lambda value: whole("max_treedepth", value, 1, 20),
    "geometry": lambda value: one_of("geometry", value, ("rotated", "whitened")),
    "cores": lambda value: whole("cores", value, 1),
    "thin_rows": lambda value: flag("thin_rows", value),
    "iterations": lambda value: whole("iterations", value, 1),
    "tolerance": lambda value: 0.0 if value == 0 else between("tolerance", value, 0),
    "update": lambda value: one_of("update", value, ("sequential", "direct", "em")),
    "step_up": lambda value: flag("step_up", value),
    "subjects": lambda value: flag("subjects", value),
    "timeout": lambda value: between("timeout", value, 0, 1e9),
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
    #: In seconds. It is `control`'s "timeout", which no engine reads for itself.
    timeout: float | None
    #: `control`'s "subjects": whether to look for repeated visits.
    subjects: bool
    deadline: Deadline = field(default_factory=lambda: Deadline(None), compare=False)

    @classmethod
    def checked(
        cls, chains: Any, warmup: Any, draws: Any, seed: Any, progress: Any, control: Any
    ) -> "Settings":
        if not isinstance(control, Mapping | None):
            raise RVMTypeError(f"control must be a dict, not {type(control).__name__}.")
        seed = secrets.randbelow(2**31) if seed is None else seed
        control = {
            key: _CONTROLS[one_of("A key of control", key, _CONTROLS)](value)
            for key, value in (control or {}).items()
        }
        return cls(
            timeout=control.pop("timeout", None),
            subjects=control.pop("subjects", True),
            chains=whole("chains", chains, 1, 1_000),
            warmup=None if warmup is None else whole("warmup", warmup, 1, 10**7),
            draws=None if draws is None else whole("draws", draws, 4, 10**7),
            seed=whole("seed", seed, 0, _LARGEST_SEED),
            progress=None if progress is None else flag("progress", progress),
            control=control,
        )

    def started(self) -> "Settings":
        """The same settings, with the timeout counted from now."""
        return replace(self, deadline=Deadline(self.timeout))

    @property
    def bars(self) -> bool:
        return shows_bars(self.progress)

    def stage(self, title: str) -> AbstractContextManager[None]:
        """A long stage of the fit, which shows its progress and keeps to the timeout."""
        return stage(title, self.deadline, self.bars)

    def tell(self, message: str) -> None:
        """Say what a long wait is for, even in a log, unless progress=False."""
        if self.progress is not False:
            print(f"stanrvm: {message}", file=sys.stderr, flush=True)
