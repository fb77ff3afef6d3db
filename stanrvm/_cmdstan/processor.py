"""Compiler flags and C++ that speed a program up, as far as this processor allows."""

import platform
import sys
from pathlib import Path

_AVX2 = "-mavx2 -mfma -Wa,-muse-unaligned-vector-move"


def has_avx2() -> bool:
    """Only on Linux, where such builds are tested."""
    from numpy._core._multiarray_umath import __cpu_features__ as features

    return sys.platform == "linux" and all(map(features.get, ("AVX2", "FMA3")))


def flags() -> str:
    return _AVX2 if has_avx2() else ""


def header() -> str:
    """C++ that comes before the program. `flags` are unsafe without it."""
    names = ["avx2.hpp"] * has_avx2() + ["printing.hpp"]
    return "".join(Path(__file__).with_name(name).read_text("utf-8") for name in names)


def runs_shipped() -> bool:
    """Whether a platform wheel's programs can run. Those for x86-64 need AVX2."""
    return platform.machine() != "x86_64" or has_avx2()
