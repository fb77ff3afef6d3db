"""The compiler's settings. Each saves over 10% of a compile, and none slows the sampler."""

from .._support import platforms
from .toolchain import Toolchain

#: Python checks the data, and the programs' indices are fixed, so Stan's and Eigen's own checks
#: of ranges need not be compiled.
_NO_RANGE_CHECKS = "-DSTAN_NO_RANGE_CHECKS -DNDEBUG"
#: GCC then optimises at link time, on every core, and only the functions that are used.
_LINK_TIME = "-flto=auto"
#: With any of these set in the user's environment, make would build another main object, which
#: takes minutes.
_UNSET = ("STAN_NO_RANGE_CHECKS", "STAN_MPI", "STAN_OPENCL")


def make_variables(toolchain: Toolchain) -> list[str]:
    """The variables to pass to make.

    None for a CmdStan that the user built, whose own settings must match its libraries.
    """
    if not toolchain.has_main_object:
        return []
    flags = (
        f"{_NO_RANGE_CHECKS} {_LINK_TIME}" if platforms.HERE.has_gcc_lto else _NO_RANGE_CHECKS
    )
    return [f"CXXFLAGS_OPTIM={flags}", *(f"{name}=" for name in _UNSET)]
