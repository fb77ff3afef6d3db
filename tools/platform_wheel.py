"""Build a Linux wheel with the complete programs compiled: python tools/platform_wheel.py [DIR]

Each executable is shipped beside the libraries that it needs, other than the C library's
own. The tag names the oldest glibc that those files can run on.
"""

import platform
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from stanrvm._cmdstan import build, tuning
from stanrvm._engines.nuts.programs import PRIORS, complete

ROOT = Path(__file__).parents[1]
_GLIBC = re.compile(r"lib(c|m|dl|pthread|rt)\.so")
_OLDEST_MANYLINUX = 17


def run(*command: object) -> str:
    words = list(map(str, command))
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def ship(programs: dict[str, Path], folder: Path) -> list[Path]:
    """Copy the programs and their libraries into `folder`, where they find each other."""
    files = {}
    for name, program in programs.items():
        files[folder / complete(name).key / name] = program
        for library, path in re.findall(r"(\S+) => (/.*) \(", run("ldd", program)):
            if not _GLIBC.match(library) and "ld-linux" not in library:
                files[folder / "lib" / library] = Path(path)
    patchelf = Path(sys.executable).with_name("patchelf")
    for target, source in files.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
        if shutil.which("strip"):
            run("strip", "--strip-unneeded", target)
        run(patchelf, "--force-rpath", "--set-rpath", "$ORIGIN/../lib", target)
    shutil.copy(Path(__file__).with_name("NOTICES.md"), folder)
    return list(files)


def main(destination: Path) -> None:
    if sys.platform != "linux" or not tuning.runs_shipped():
        sys.exit("The platform wheel is built on Linux; on x86-64, with AVX2.")
    with ThreadPoolExecutor() as pool:
        paths = pool.map(lambda name: build.executable(complete(name), print), PRIORS)
        programs = dict(zip(PRIORS, paths, strict=True))
    wheel = (sys.executable, "-m", "wheel")
    with tempfile.TemporaryDirectory() as scratch:
        run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", scratch)
        run(*wheel, "unpack", "-d", scratch, *Path(scratch).glob("*.whl"))
        (tree,) = Path(scratch).glob("*/")
        files = ship(programs, tree / "stanrvm" / build.SHIPPED.name)
        needed = (re.findall(rb"GLIBC_2\.(\d+)", file.read_bytes()) for file in files)
        minor = max(_OLDEST_MANYLINUX, *(int(v) for versions in needed for v in versions))
        (record,) = tree.glob("*.dist-info/WHEEL")
        text = record.read_text().replace("Purelib: true", "Purelib: false")
        record.write_text(text.replace("-any", f"-manylinux_2_{minor}_{platform.machine()}"))
        destination.mkdir(parents=True, exist_ok=True)
        print(run(*wheel, "pack", "-d", destination, tree), end="")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "dist")
