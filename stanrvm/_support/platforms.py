"""What differs between Linux, macOS and Windows. Elsewhere, code asks `HERE`."""

import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from .errors import StanError

_PLAIN_PATH = re.compile(r"([A-Za-z]:)?[\w./~-]+", re.ASCII)
_MEMORY = "The system may have run out of memory: try a smaller basis= or draws=."


class Linux:
    executable_suffix = ""
    #: Whether a shell can end a group of processes when Python has gone.
    has_process_groups = True
    #: Whether the compiler is a GCC that can optimise at link time.
    has_gcc_lto = True
    #: The name of conda-forge's compiler.
    compiler = "*-conda-*-g++"

    def conda_folder(self, prefix: Path) -> Path:
        """Where an environment keeps its programs."""
        return prefix / "bin"

    def build_folders(self, prefix: Path) -> list[Path]:
        """The folders that make needs on its PATH."""
        return [self.conda_folder(prefix)]

    def library_folders(self, home: Path, prefix: Path | None) -> list[Path]:
        """The folders that a program from the CmdStan in `home` needs on its PATH to start."""
        return []

    def shipped_library_folders(self, executable: Path) -> list[Path]:
        """The folders that a program from the platform wheel needs on its PATH."""
        return []

    def with_path(
        self, environment: Mapping[str, str], folders: Iterable[Path]
    ) -> dict[str, str]:
        entries = [*map(str, folders), environment.get("PATH", os.defpath)]
        return {**environment, "PATH": os.pathsep.join(entries)}

    def plain_folders(self, usual: str) -> Iterable[str]:
        return usual, "/tmp"

    def build_folder(self, usual: str) -> str:
        """A temporary folder whose path make can take: one with no spaces or symbols."""
        for folder in self.plain_folders(usual):
            if _PLAIN_PATH.fullmatch(folder.replace(os.sep, "/")) and os.access(
                folder, os.W_OK
            ):
                return folder
        raise StanError(
            f"make cannot build in {usual}, whose path has spaces or symbols. Set TMPDIR to a "
            "folder whose path has none."
        )

    def check_compiler(self) -> None:
        """Check that a compiler can work, before anything is downloaded."""

    def command_to_end(self, pid: int) -> list[str] | None:
        """A command that ends a process with all that it started, if no process group does."""
        return None

    def ending(self, code: int) -> str:
        """How a process ended, as a sentence."""
        if code >= 0:
            return f"It exited with code {code}."
        name = signal.Signals(-code).name if -code in list(signal.Signals) else "a signal"
        hints = {"SIGKILL": _MEMORY, "SIGXFSZ": "Its output passed the limit on a file's size."}
        return f"It was stopped by {name} (exit code {code}). {hints.get(name, '')}".strip()


class MacOS(Linux):
    has_gcc_lto = False
    compiler = "*-apple-*-clang++"

    def check_compiler(self) -> None:
        """conda's compiler needs Apple's headers and libraries."""
        finder = shutil.which("xcode-select")
        if not finder or subprocess.run([finder, "-p"], capture_output=True).returncode:
            raise StanError(
                "Compiling needs Apple's command line tools. Run `xcode-select --install` in a "
                "terminal, and fit again. engine='evidence' needs no compiler."
            )


class Windows(Linux):
    executable_suffix = ".exe"
    has_process_groups = has_gcc_lto = False
    compiler = "*-mingw32-g++.exe"

    def conda_folder(self, prefix: Path) -> Path:
        return prefix / "Library" / "bin"

    def build_folders(self, prefix: Path) -> list[Path]:
        others = (prefix / "Library" / name / "bin" for name in ("usr", "mingw-w64"))
        return [self.conda_folder(prefix), *others]

    def library_folders(self, home: Path, prefix: Path | None) -> list[Path]:
        """Windows finds tbb.dll and MinGW's libraries by PATH alone."""
        tbb = home / "stan" / "lib" / "stan_math" / "lib" / "tbb"
        return [tbb, *(self.build_folders(prefix) if prefix else ())]

    def shipped_library_folders(self, executable: Path) -> list[Path]:
        """tbb.dll is beside the program.

        cmdstanpy looks for it on PATH, or else wants a CmdStan.
        """
        return [executable.parent]

    def plain_folders(self, usual: str) -> Iterable[str]:
        shared = (os.environ.get(name, "") for name in ("PUBLIC", "PROGRAMDATA"))
        return usual, *shared

    def check_compiler(self) -> None:
        if os.environ.get("PROCESSOR_ARCHITECTURE") == "ARM64":
            raise StanError(
                "conda-forge has no CmdStan for Windows on ARM. Use an x86-64 Python, set "
                "CMDSTAN to a CmdStan of your own, or pass engine='evidence'."
            )

    def command_to_end(self, pid: int) -> list[str] | None:
        return ["taskkill", "/F", "/T", "/PID", str(pid)]

    def ending(self, code: int) -> str:
        if (status := code & 0xFFFFFFFF) < 0xC0000000:
            return f"It exited with code {code}."
        hints = {
            0xC0000135: "Windows could not find a DLL, such as tbb.dll. Run `stanrvm doctor`.",
            0xC0000139: "Another program's DLL, such as tbb.dll, is in the way of CmdStan's.",
            0xC0000017: _MEMORY,
        }
        return f"It exited with code 0x{status:08X}. {hints.get(status, '')}".strip()


HERE: Linux = {"darwin": MacOS, "win32": Windows}.get(sys.platform, Linux)()
