"""A CmdStan folder with the compiler that suits it, and the search for the user's."""

import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from .._support import platforms

OLDEST = (2, 37)
#: The part of every program that CmdStan supplies, less its suffix.
MAIN = "src/cmdstan/main_threads"


@dataclass(frozen=True)
class Toolchain:
    """A CmdStan folder."""

    home: Path

    @property
    def version(self) -> tuple[int, ...]:
        """Empty where the folder holds no CmdStan."""
        try:
            makefile = (self.home / "makefile").read_text(errors="replace")
        except OSError:
            return ()
        match = re.search(r"CMDSTAN_VERSION := (\d+)\.(\d+)\.(\d+)", makefile)
        return tuple(map(int, match.groups())) if match else ()

    @property
    def prefix(self) -> Path | None:
        """The conda environment that it belongs to, if any."""
        return next((p for p in self.home.parents[1:3] if (p / "conda-meta").is_dir()), None)

    @property
    def has_main_object(self) -> bool:
        """Whether it is conda's, which comes with that object built."""
        return self.prefix is not None and (self.home / f"{MAIN}.o").exists()

    def environment(self) -> dict[str, str]:
        """The variables for make. conda's CmdStan links only with conda's compiler."""
        env = {k: v for k, v in os.environ.items() if k not in ("MAKEFLAGS", "MFLAGS")}
        if self.prefix is None:
            return env
        env = platforms.HERE.with_path(env, platforms.HERE.build_folders(self.prefix))
        for compiler in self.home.parent.glob(platforms.HERE.compiler):
            env["CXX"] = compiler.name
            for flags in ("CXXFLAGS", "CPPFLAGS", "LDFLAGS"):
                env.pop(flags, None)
        return env

    @property
    def library_folders(self) -> list[Path]:
        return platforms.HERE.library_folders(self.home, self.prefix)

    def identity(self) -> list[str]:
        """All that an executable built here depends on, apart from its source."""
        local = self.home / "make" / "local"
        env = self.environment()
        return [
            str(self.home),
            str(self.version),
            local.read_text(errors="replace") if local.is_file() else "",
            *(env.get(name, "") for name in ("CXX", "CXXFLAGS", "CPPFLAGS", "LDFLAGS")),
        ]

    def make(self) -> str | None:
        path = self.environment().get("PATH")
        found = (shutil.which(name, path=path) for name in ("make", "mingw32-make"))
        return next(filter(None, found), None)


def in_prefix(prefix: Path) -> Toolchain:
    """Where conda-forge's package puts CmdStan in an environment."""
    return Toolchain(platforms.HERE.conda_folder(prefix) / "cmdstan")


def users_own() -> list[Toolchain]:
    """Recent CmdStans in $CMDSTAN, ~/.cmdstan and this Python's conda environment."""
    found = []
    if os.environ.get("CMDSTAN"):
        found.append(Toolchain(Path(os.environ["CMDSTAN"]).expanduser().absolute()))
    installed = map(Toolchain, Path("~/.cmdstan").expanduser().glob("cmdstan-*"))
    found += sorted(installed, key=lambda chain: chain.version, reverse=True)[:1]
    found.append(in_prefix(Path(sys.prefix)))
    return [chain for chain in dict.fromkeys(found) if chain.version >= OLDEST]
