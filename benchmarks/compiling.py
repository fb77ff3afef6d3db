"""The time and memory to compile each Stan program, beside CmdStan's Bernoulli example.

    python -m benchmarks.compiling [--programs hierarchical-bernoulli ...] [--repeats 3]

Nothing is read from the cache of programs. Run it on an otherwise idle machine.
"""

import argparse
import resource
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from stanrvm._cmdstan import build, install
from stanrvm._cmdstan.toolchain import MAIN, Toolchain
from stanrvm._engines.nuts.programs import PRIORS, compact, complete, families
from stanrvm._families.gaussian import Gaussian

from . import harness

EXAMPLE = "CmdStan's example"
PROGRAMS = {
    **{f"{prior}-{each.name}": compact(prior, each) for prior in PRIORS for each in families()},
    **{f"{prior}-groups": compact(prior, Gaussian(), has_groups=True) for prior in PRIORS},
    **{f"{prior}-complete": complete(prior) for prior in PRIORS},
}
_LIMIT_SECONDS = 1_200


def _compile_example(folder: Path, toolchain: Toolchain) -> None:
    """With CmdStan's own settings, and the main object that comes built."""
    shutil.copy(toolchain.home / "examples" / "bernoulli" / "bernoulli.stan", folder)
    keep = [f"--old-file={MAIN}.o", f"--old-file={MAIN}.d"]
    command = [toolchain.make(), "--silent", "STAN_THREADS=true", *keep, folder / "bernoulli"]
    subprocess.run(
        command,
        cwd=toolchain.home,
        env=toolchain.environment(),
        check=True,
        capture_output=True,
    )


def _measured(program: str) -> harness.Record:
    toolchain = install.installed() or install.install(print)
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        if program == EXAMPLE:
            _compile_example(Path(folder), toolchain)
        else:
            build.compile_to(Path(folder, "program"), PROGRAMS[program], toolchain)
        seconds = time.perf_counter() - start
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = used.ru_utime + used.ru_stime
    return {"seconds": seconds, "CPU seconds": cpu, "peak GB": used.ru_maxrss * 1024 / 1e9}


def measure(program: str, repeat: int) -> harness.Record:
    """In a process of its own, whose children's peak memory is then this compile's."""
    return harness.within(_LIMIT_SECONDS, _measured, program)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    jobs = (
        {"program": program, "repeat": repeat}
        for repeat in range(options.repeats)
        for program in (EXAMPLE, *options.programs)
    )
    results = harness.run("compiling", measure, jobs).drop(columns="repeat")
    table = results.groupby("program", sort=False).median()
    harness.show("Compiling", table.assign(ratio=table.seconds / table.seconds[EXAMPLE]), 2)


if __name__ == "__main__":
    main()
