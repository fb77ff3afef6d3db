import shutil
import subprocess

import pytest

from stanrvm import RVMError, RVMWarning, rvm
from stanrvm._cmdstan import build, flags, install, run, toolchain
from stanrvm._cmdstan.toolchain import Toolchain
from stanrvm._engines.nuts import programs as sources

pytestmark = pytest.mark.slow

GENERIC = sources.complete("generic")


@pytest.fixture
def working(programs):
    """The toolchain that built the programs under test."""
    candidates = filter(None, [*toolchain.users_own(), install.installed()])
    return next(c for c in candidates if build.cached_path(GENERIC, c).exists())


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """An empty cache, and no CmdStan of the user's."""
    monkeypatch.setenv("STANRVM_CACHE", str(tmp_path / "my cache"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("sys.prefix", str(tmp_path))
    monkeypatch.delenv("CMDSTAN", raising=False)
    monkeypatch.delenv("STANRVM_NO_INSTALL", raising=False)
    return tmp_path / "my cache"


def pretend_cmdstan(folder, version):
    folder.mkdir(parents=True)
    (folder / "makefile").write_text(f"CMDSTAN_VERSION := {version}\n")
    return Toolchain(folder)


def test_a_compiled_program_is_reused(programs):
    assert build.executable(GENERIC, pytest.fail) == programs["generic"]


def test_the_key_follows_content_not_location(working, tmp_path, monkeypatch):
    paths = [build.cached_path(GENERIC, working)]
    monkeypatch.setattr(sources, "SOURCES", shutil.copytree(sources.SOURCES, tmp_path / "stan"))
    assert build.cached_path(sources.complete("generic"), working) == paths[0]
    with (sources.SOURCES / "functions" / "geometry.stan").open("a") as file:
        file.write("// changed\n")
    changed = sources.complete("generic")
    paths.append(build.cached_path(changed, working))
    other = pretend_cmdstan(tmp_path / "cmdstan", "2.38.0")
    paths.append(build.cached_path(changed, other))
    (other.home / "makefile").write_text("CMDSTAN_VERSION := 2.38.1\n")
    paths.append(build.cached_path(changed, other))
    monkeypatch.setenv("CXXFLAGS", "-O1")
    paths.append(build.cached_path(changed, other))
    monkeypatch.setattr(flags, "make_variables", lambda _: ["O=1"])
    paths.append(build.cached_path(changed, other))
    assert len(set(paths)) == 6


def test_a_cmdstan_that_the_user_built_keeps_the_users_own_flags(tmp_path):
    own = pretend_cmdstan(tmp_path / "env" / "bin" / "cmdstan", "2.39.0")
    assert flags.make_variables(own) == []
    (tmp_path / "env" / "conda-meta").mkdir()
    (own.home / "src" / "cmdstan").mkdir(parents=True)
    (own.home / f"{toolchain.MAIN}.o").touch()
    assert flags.make_variables(own) != []


def test_the_users_make_variables_never_ask_for_another_main_object(working, monkeypatch):
    if not working.has_main_object:
        pytest.skip("this CmdStan builds its own main object")
    monkeypatch.setenv("STAN_NO_RANGE_CHECKS", "true")
    command = [working.make(), "--silent", "STAN_THREADS=true", "print-CMDSTAN_MAIN_O"]

    def main_object(*variables):
        how = {"cwd": working.home, "env": working.environment(), "text": True}
        return subprocess.check_output([*command, *variables], **how).split()[-1]

    assert main_object() != f"{toolchain.MAIN}.o"
    assert main_object(*flags.make_variables(working)) == f"{toolchain.MAIN}.o"


def test_one_setting_forbids_the_install(bare, data, monkeypatch):
    monkeypatch.setenv("STANRVM_NO_INSTALL", "1")
    with pytest.raises(RVMError, match=r"STANRVM_NO_INSTALL forbids.*CMDSTAN"):
        rvm("y ~ x1", data)
    assert [path.name for path in bare.iterdir()] == ["locks"]


def test_a_cmdstan_that_does_not_work_is_reported_and_passed_over(bare, monkeypatch):
    broken = pretend_cmdstan(bare.parent / ".cmdstan" / "cmdstan-2.38.0", "2.38.0")
    monkeypatch.setenv("CMDSTAN", str(pretend_cmdstan(bare.parent / "old", "2.30.0").home))
    monkeypatch.setenv("STANRVM_NO_INSTALL", "1")
    assert toolchain.users_own() == [broken]
    with (
        pytest.warns(RVMWarning, match="could not compile"),
        pytest.raises(RVMError, match="forbids"),
    ):
        build.executable(GENERIC, print)


def test_the_install_says_what_it_fetches_first_and_heals_itself(bare):
    """The cache's path has a space in it."""
    leftover = bare / f"cmdstan-{install.VERSION}" / "leftover"
    leftover.mkdir(parents=True)
    said = []
    installed = install.install(lambda text: said.append((text, any(bare.glob("*/bin")))))
    text, already_there = said[-1]
    assert not already_there
    assert all(part in text for part in ("CmdStan", "conda-forge", " MB", str(bare)))
    assert not leftover.exists()
    assert installed.version[:2] == (2, 39)
    assert install.install(pytest.fail) == installed
    assert not install.repair(pytest.fail)

    (lost := installed.home / "make" / "program").unlink()
    (source := bare.parent / "source" / "one.stan").parent.mkdir()
    source.write_text("model { target += unknown; }")
    with pytest.raises(
        RVMError, match=r"(?s)could not compile one.stan.*unknown.*not in scope"
    ):
        build.executable(build.Program(source), said.append)
    assert any("has lost files" in text for text in said)
    assert lost.exists()
    shutil.rmtree(bare)


def test_an_unwritable_cache_names_the_setting(bare, data):
    bare.write_text("a file, not a folder")
    with pytest.raises(RVMError, match="Set STANRVM_CACHE"):
        rvm("y ~ x1", data)


def test_a_failed_run_is_a_package_error(programs):
    with pytest.raises(RVMError, match="CmdStan failed"):
        run.sample(programs["generic"], {"a": 1}, seed=1)
