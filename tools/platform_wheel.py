"""Build a wheel with the complete programs compiled: python tools/platform_wheel.py [DIR]

Each executable is shipped beside the libraries that it needs, other than the system's own.
"""

import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from stanrvm._cmdstan import build
from stanrvm._engines.nuts.programs import PRIORS, complete

ROOT = Path(__file__).parents[1]
_GLIBC = re.compile(r"lib(c|m|dl|pthread|rt)\.so")
_OLDEST_MANYLINUX = 17


def run(*command: object) -> str:
    words = list(map(str, command))
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def ship_linux(programs: dict[Path, Path], folder: Path) -> str:
    """Copy each program to its place, and its libraries into `folder`. Returns the wheel's tag,
    which names the oldest glibc that those files can run on."""
    files = dict(programs)
    for program in programs.values():
        for library, path in re.findall(r"(\S+) => (/.*) \(", run("ldd", program)):
            if not _GLIBC.match(library) and "ld-linux" not in library:
                files[folder / "lib" / library] = Path(path)
    patchelf = Path(sys.executable).with_name("patchelf")
    for target in copied(files):
        if shutil.which("strip"):
            run("strip", "--strip-unneeded", target)
        run(patchelf, "--force-rpath", "--set-rpath", "$ORIGIN/../lib", target)
    needed = (re.findall(rb"GLIBC_2\.(\d+)", file.read_bytes()) for file in files)
    minor = max(_OLDEST_MANYLINUX, *(int(v) for versions in needed for v in versions))
    return f"manylinux_2_{minor}_{platform.machine()}"


def ship_macos(programs: dict[Path, Path], folder: Path) -> str:
    listing = "".join(run("otool", "-l", program) for program in programs.values())
    places = list(map(Path, re.findall(r"path (/.*) \(offset", listing)))
    found = libraries(programs.values(), rb"@rpath/([\w+.-]+\.dylib)", places)
    copied({folder / "lib" / each.name: each for each in found})
    for target in copied(programs):
        run("install_name_tool", "-add_rpath", "@loader_path/../lib", target)
        run("codesign", "--force", "--sign", "-", target)
    return f"macosx_{platform.mac_ver()[0].partition('.')[0]}_0_{platform.machine()}"


def ship_windows(programs: dict[Path, Path], folder: Path) -> str:
    """Windows looks for a DLL beside the program first."""
    for target, program in programs.items():
        found = libraries([program], rb"([\w+.-]+\.dll)\0", build.library_folders(program))
        copied({target: program} | {target.with_name(each.name): each for each in found})
    return "win_amd64"


def libraries(programs: Iterable[Path], named: bytes, places: list[Path]) -> set[Path]:
    """Those in `places` whose names the programs hold, and theirs in turn."""
    waiting, found = list(programs), set[Path]()
    while waiting:
        for name in set(re.findall(named, waiting.pop().read_bytes())):
            paths = (place / name.decode() for place in places)
            if (path := next(filter(Path.is_file, paths), None)) and path not in found:
                found.add(path)
                waiting.append(path)
    return found


def copied(files: dict[Path, Path]) -> list[Path]:
    for target, source in files.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    return list(files)


def main(destination: Path) -> None:
    with ThreadPoolExecutor() as pool:
        paths = pool.map(lambda name: build.executable(complete(name), print), PRIORS)
        programs = dict(zip(PRIORS, paths, strict=True))
    wheel = (sys.executable, "-m", "wheel")
    with tempfile.TemporaryDirectory() as scratch:
        run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", scratch)
        run(*wheel, "unpack", "-d", scratch, *Path(scratch).glob("*.whl"))
        (tree,) = Path(scratch).glob("*/")
        folder = tree / "stanrvm" / build.SHIPPED.name
        ship = {"darwin": ship_macos, "win32": ship_windows}.get(sys.platform, ship_linux)
        places = {
            folder / complete(name).key / path.name: path for name, path in programs.items()
        }
        tag = ship(places, folder)
        copied(
            {to.with_suffix(".stan"): path.with_suffix(".stan") for to, path in places.items()}
        )
        shutil.copy(Path(__file__).with_name("NOTICES.md"), folder)
        (record,) = tree.glob("*.dist-info/WHEEL")
        text = record.read_text().replace("Purelib: true", "Purelib: false")
        record.write_text(text.replace("-any", f"-{tag}"))
        destination.mkdir(parents=True, exist_ok=True)
        print(run(*wheel, "pack", "-d", destination, tree), end="")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "dist")
