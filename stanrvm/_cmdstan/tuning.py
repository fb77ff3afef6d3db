"""Compiler settings that make a program quick to compile and to run.

They are used only with a CmdStan whose main object comes built, as conda's does. Any other
builds that object in its own folder, where these settings must not reach.
"""

import platform
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .._support import platforms
from .toolchain import Toolchain

#: The settings for GCC and AVX2 are checked up to this CmdStan. A newer one does without.
NEWEST_TUNED = (2, 39)

_PORTABLE = "-DSTAN_NO_RANGE_CHECKS -DNDEBUG -fno-math-errno"
#: stanc writes the log density 16 times over. These passes take long on it, and gain nothing.
_SLOW_PASSES = "ipa-cp ipa-modref ipa-pure-const gcse thread-jumps tree-pre tree-pta tree-vrp"
#: Stan's ODE solvers bring in Boost's largest headers. Defining their guards leaves them out.
_UNUSED_HEADERS = "ODE_RK45 ODE_CKRK INTEGRATE_ODE_RK45"
_GCC = [
    *(f"-fno-{name}" for name in _SLOW_PASSES.split()),
    *(f"-DSTAN_MATH_PRIM_FUNCTOR_{name}_HPP" for name in _UNUSED_HEADERS.split()),
    "-DBOOST_MATH_NO_LONG_DOUBLE_MATH_FUNCTIONS -DBOOST_MATH_PROMOTE_DOUBLE_POLICY=false",
    "-DBOOST_MATH_DISABLE_FLOAT128",
    # No diagnostics that nobody reads, and fewer garbage collections.
    "-w -ftrack-macro-expansion=0 --param ggc-min-heapsize=600000",
    # Link-time optimisation generates the code on every core.
    "-flto=auto -flto-compression-level=0",
    # Rounding then follows the source alone, so that two programs can give the same draws.
    "-ffp-contract=off",
]
#: The same for Stan's library of distributions, in a program that writes its own.
_NO_DISTRIBUTIONS = "-DSTAN_MATH_PRIM_PROB_HPP -DSTAN_MATH_REV_PROB_HPP"
#: CmdStan's main object is built for plain x86-64, and shares Eigen's objects with the
#: program. The two macros keep their layout and their allocator the same in both.
_AVX2 = "-mavx2 -mfma -DEIGEN_MAX_ALIGN_BYTES=16 -DEIGEN_MALLOC_ALREADY_ALIGNED=1"
#: Stan's usual level, 3, takes longer to compile and samples no faster. Any of the others,
#: set in the environment or in make/local, would have make build a main object of its own.
_VARIABLES = ("O=2", "STAN_NO_RANGE_CHECKS=", "STAN_MPI=", "STAN_OPENCL=")


@dataclass(frozen=True)
class Tuning:
    """Flags for the compiler, C++ that comes before the program, and variables for make."""

    flags: str = ""
    header: str = ""
    variables: tuple[str, ...] = ()


def tuning_for(toolchain: Toolchain, needs_distributions: bool = True) -> Tuning:
    if not toolchain.has_main_object:
        return Tuning()
    flags, headers = [_PORTABLE], ["printing.hpp"]
    if platforms.HERE.tunes_gcc and toolchain.version[:2] <= NEWEST_TUNED:
        flags += _GCC if needs_distributions else [*_GCC, _NO_DISTRIBUTIONS]
        if has_avx2():
            flags.append(_AVX2)
            headers.append("aligned_malloc.hpp")
    header = "".join(Path(__file__).with_name(name).read_text("utf-8") for name in headers)
    return Tuning(" ".join(flags), header, _VARIABLES)


@cache
def has_avx2() -> bool:
    """Known only on Linux, where such builds are tested."""
    try:
        with open("/proc/cpuinfo", encoding="ascii", errors="replace") as file:
            features = next((line.split() for line in file if line.startswith("flags")), [])
    except OSError:
        return False
    return {"avx2", "fma"} <= set(features)


def runs_shipped() -> bool:
    """Whether a platform wheel's programs can run. Linux's for x86-64 need AVX2."""
    return not platforms.HERE.tunes_gcc or platform.machine() != "x86_64" or has_avx2()
