import os

from .toolchain import Toolchain


def make_variables(toolchain: Toolchain) -> list[str]:
    return [
        f"O={os.environ.get('OO', 2)}",
        "STAN_NO_RANGE_CHECKS=",
        "STAN_MPI=",
        "STAN_OPENCL=",
        "CXXFLAGS_OPTIM=" + os.environ.get("FL", ""),
    ]
