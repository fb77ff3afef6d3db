"""The state of the CmdStan set-up, and making it ready."""

import platform
from collections.abc import Callable

from . import datasets
from ._api import rvm
from ._cmdstan import build, cache, install, run, toolchain
from ._report.blocks import Facts
from ._version import __version__


def state() -> Facts:
    chains = [*toolchain.users_own(), *filter(None, [install.installed()])]
    found = [("CmdStan", f"{'.'.join(map(str, c.version))} in {c.home}") for c in chains]
    programs = [(name, str(build.ready(name) or "not compiled yet")) for name in build.PROGRAMS]
    return Facts(
        f"stanrvm {__version__} on Python {platform.python_version()}, {platform.machine()}",
        [
            ("Cores", str(run.usable_cores())),
            ("Cache", str(cache.root())),
            *(
                found
                or [("CmdStan", "none found; one is fetched if a program must be compiled")]
            ),
            *programs,
        ],
    )


def is_ready() -> bool:
    return all(map(build.ready, build.PROGRAMS))


def prepare(tell: Callable[[str], None]) -> None:
    """Install and compile what is missing, and fit a small example with each program."""
    for name in build.PROGRAMS:
        build.executable(name, tell)
        rvm("y ~ .", datasets.simulate(seed=0), prior=name, seed=1, progress=False)
        tell(f"A test fit under the {name} prior ran.")
