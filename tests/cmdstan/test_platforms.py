"""The commands and environment of Windows and macOS, with stand-ins for their programs."""

import os
import sys

import pytest

from stanrvm import RVMError
from stanrvm._cmdstan import build, install, run, toolchain
from stanrvm._support import platforms
from stanrvm._support.processes import Guard

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the stand-ins are shell scripts")


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("STANRVM_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("STANRVM_NO_INSTALL", raising=False)


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(platforms, "HERE", platforms.Windows())


def test_windows_builds_in_a_plain_folder_and_runs_with_its_dlls_on_the_path(
    windows, tmp_path, monkeypatch
):
    prefix, spaced, public = (tmp_path / name for name in ("env", "Ann Lee", "Public"))
    own, library = toolchain.in_prefix(prefix), prefix / "Library" / "bin"
    for folder in (own.home, prefix / "conda-meta", spaced, public):
        folder.mkdir(parents=True)
    script(library / "x86_64-w64-mingw32-g++.exe", "")
    (source := tmp_path / "source" / "model.stan").parent.mkdir()
    source.write_text("parameters { real x; }")
    script(own.home / "bin" / "stanc", ': > "${2#--o=}"')
    # This make writes a program that reports how it was built, and its own PATH.
    body = f'#!/bin/sh\\necho %s "$PATH" > {tmp_path}/said; exit 3'
    made = f"""printf '{body}' "$CXX $TEMP $last" > "$last\""""
    script(library / "mingw32-make", f'for last; do :; done; {made}; /bin/chmod +x "$last"')
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("PUBLIC", str(public))
    monkeypatch.setattr(build.tempfile, "tempdir", str(spaced))
    executable = build._store(build.Program(source), own, lambda _: None)
    with pytest.raises(RVMError, match="exited with code 3"):
        run.sample(executable, {}, seed=1, chains=1)
    compiler, temporary, target, path = (tmp_path / "said").read_text().split()
    assert (executable.name, compiler) == ("model.exe", "x86_64-w64-mingw32-g++.exe")
    assert temporary.startswith(str(public))
    assert target == f"{temporary}/stan/model.exe"
    assert path.split(os.pathsep)[:2] == [
        f"{own.home}/stan/lib/stan_math/lib/tbb",
        str(library),
    ]
    assert os.environ["PATH"] == ""


def test_windows_puts_the_wheels_folder_of_dlls_on_the_path(windows, tmp_path):
    script(program := tmp_path / "model.exe", f'echo "$PATH" > {tmp_path}/said; exit 3')
    with pytest.raises(RVMError, match="exited with code 3"):
        run.sample(program, {}, seed=1, chains=1)
    assert (tmp_path / "said").read_text().split(os.pathsep)[0] == str(tmp_path)


def test_windows_ends_make_with_all_that_it_started(windows, tmp_path, monkeypatch):
    script(tmp_path / "taskkill", f'echo "$@" > {tmp_path}/asked')
    monkeypatch.setenv("PATH", str(tmp_path))
    with Guard() as guard:
        child = guard.start([sys.executable, "-c", "import time; time.sleep(60)"])
    assert (tmp_path / "asked").read_text() == f"/F /T /PID {child.pid}\n"
    assert child.returncode is not None


@pytest.mark.parametrize("code", [0xC0000135, 0xC0000135 - 2**32])
def test_windows_names_a_missing_dll(code):
    assert "0xC0000135. Windows could not find a DLL" in platforms.Windows().ending(code)


def test_with_no_plain_folder_the_error_says_what_to_set(monkeypatch):
    for name in ("PUBLIC", "PROGRAMDATA"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(RVMError, match="Set TMPDIR"):
        platforms.Windows().build_folder("C:/Users/Ann Lee/Temp")


@pytest.mark.parametrize(("status", "message"), [(2, "xcode-select --install"), (0, "fetched")])
def test_macos_looks_for_apples_tools_before_any_download(
    status, message, tmp_path, monkeypatch
):
    script(tmp_path / "xcode-select", f"exit {status}")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(platforms, "HERE", platforms.MacOS())
    monkeypatch.setattr(install, "_fetch", lambda *_: "fetched")
    with pytest.raises(RVMError, match=message):
        install.install(print)
