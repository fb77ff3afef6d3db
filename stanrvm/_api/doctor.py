"""The state of the CmdStan set-up, and making it ready."""

import platform
from collections.abc import Callable

from .. import datasets
from .._cmdstan import build, cache, install, toolchain
from .._engines.nuts import programs
from .._report.sections import Facts
from .._support.parallel import usable_cores
from .._support.version import __version__
from .rvm import rvm


def state() -> Facts:
    chains = [*toolchain.users_own(), *filter(None, [install.installed()])]
    found = [("CmdStan", f"{'.'.join(map(str, c.version))} in {c.home}") for c in chains]
    compiled = [(name, _compiled(name)) for name in programs.PRIORS]
    return Facts(
        f"stanrvm {__version__} on Python {platform.python_version()}, {platform.machine()}",
        [
            ("Cores", str(usable_cores())),
            ("Cache", str(cache.root())),
            *(
                found
                or [("CmdStan", "none found; one is fetched if a program must be compiled")]
            ),
            *compiled,
        ],
    )


def _compiled(prior: str) -> str:
    if path := build.ready(programs.complete(prior)):
        return str(path)
    compiled = [family.name for family in programs.compiled_families(prior)]
    return f"compiled only for {', '.join(compiled)}" if compiled else "not compiled yet"


def is_ready() -> bool:
    """Whether no fit will have to wait for a compiler."""
    return all(build.ready(programs.complete(name)) for name in programs.PRIORS)


def prepare(tell: Callable[[str], None]) -> None:
    """Install and compile what is missing, and fit a small example with each program."""
    for name in programs.PRIORS:
        build.executable(programs.complete(name), tell)
        rvm("y ~ .", datasets.simulate(seed=0), prior=name, seed=1, progress=False)
        tell(f"A test fit under the {name} prior ran.")
