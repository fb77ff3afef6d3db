"""What this machine's processor lets the compiler use."""

import platform
import sys

_AVX2 = "-mavx2 -mfma -Wa,-muse-unaligned-vector-move"
_HEADER = """
// CmdStan's main object is built for plain x86-64, and shares Eigen's objects with the
// program, so their layout and allocator must stay the same: aligned to 16 bytes. The
// assembler is told not to use the moves that need 32.
#define EIGEN_MAX_ALIGN_BYTES 16
#define EIGEN_MALLOC_ALREADY_ALIGNED 1
#include <algorithm>
#include <string>
#include <Eigen/src/Core/util/Macros.h>
#include <Eigen/src/Core/util/ConfigureVectorization.h>
#include <Eigen/src/Core/util/Constants.h>
// Eigen would otherwise start each loop at the first 32-byte boundary. Rounding, and so
// the draws, would then depend on where malloc happened to put a vector.
#define Aligned32 Aligned16
"""


def has_avx2() -> bool:
    """Only on Linux, where such builds are tested."""
    from numpy._core._multiarray_umath import __cpu_features__ as features

    return sys.platform == "linux" and all(map(features.get, ("AVX2", "FMA3")))


def flags() -> str:
    return _AVX2 if has_avx2() else ""


def header() -> str:
    """C++ that must come before a program that is compiled with `flags`."""
    return _HEADER if has_avx2() else ""


def runs_shipped() -> bool:
    """Whether a platform wheel's programs can run. Those for x86-64 need AVX2."""
    return platform.machine() != "x86_64" or has_avx2()
