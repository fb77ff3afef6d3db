import shutil

import pytest

from stanrvm import RVMError, RVMWarning, rvm
from stanrvm._cmdstan import build, install, processor, run, toolchain
from stanrvm._cmdstan.toolchain import Toolchain


@pytest.fixture
def working(programs):
    """The toolchain that built the programs under test."""
    candidates = filter(None, [*toolchain.users_own(), install.installed()])
    return next(
        c for c in candidates if build.cached_path("generic", build.SOURCES, c).exists()
    )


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
    assert build.executable("generic", pytest.fail) == programs["generic"]


def test_the_key_follows_content_not_location(working, tmp_path, monkeypatch):
    copy = shutil.copytree(build.SOURCES, tmp_path / "stan")
    paths = [build.cached_path("generic", build.SOURCES, working)]
    assert build.cached_path("generic", copy, working) == paths[0]
    with (copy / "functions" / "geometry.stan").open("a") as file:
        file.write("// changed\n")
    paths.append(build.cached_path("generic", copy, working))
    other = pretend_cmdstan(tmp_path / "cmdstan", "2.38.0")
    paths.append(build.cached_path("generic", copy, other))
    (other.home / "makefile").write_text("CMDSTAN_VERSION := 2.38.1\n")
    paths.append(build.cached_path("generic", copy, other))
    monkeypatch.setenv("CXXFLAGS", "-O1")
    paths.append(build.cached_path("generic", copy, other))
    monkeypatch.setattr(processor, "flags", lambda: "-march=other")
    paths.append(build.cached_path("generic", copy, other))
    assert len(set(paths)) == 6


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
        build.executable("generic", print)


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

    (sources := bare.parent / "sources").mkdir()
    (sources / "one.stan").write_text("model { target += unknown; }")
    (lost := installed.home / "make" / "program").unlink()
    with pytest.raises(
        RVMError, match=r"(?s)could not compile one.stan.*unknown.*not in scope"
    ):
        build.executable("one", said.append, sources)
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
