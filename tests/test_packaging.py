import json
import pkgutil
import subprocess
import sys

import pytest

import stanrvm
from tests.examples import ROOT, run_python
from tools.platform_wheel import ship_windows

FIT = """
import pathlib, stanrvm
assert pathlib.Path(stanrvm.__file__).parents[1].name == "site"
for prior in ("hierarchical", "generic"):
    fit = stanrvm.rvm("y ~ .", data=stanrvm.datasets.load("haberman"), prior=prior, seed=1)
    print(fit.event, fit.diagnostics.ok)
"""
EVERY_FAMILY = """
pbc = stanrvm.datasets.load("pbc").dropna(subset="stage")
for family, response in {
    "categorical": "stage", "one_vs_all": "stage", "ordinal": "stage", "poisson": "stage",
    "negative_binomial": "time", "gaussian": "albumin", "student_t": "albumin", "gamma": "bili",
    "binomial": "cbind(stage, 4 - stage)", "weibull": "Surv(time, status == 2)",
}.items():
    fit = stanrvm.rvm(f"{response} ~ age", pbc[:60], family=family, basis=2, seed=1)
    assert fit.family == family and fit.predict(pbc[:60]).notna().all()
"""


def python(*arguments):
    subprocess.run([sys.executable, "-m", *map(str, arguments)], check=True)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_fits_outside_the_checkout(source, tmp_path):
    if source == "wheel":
        python("build", "--no-isolation", "--outdir", tmp_path / "dist", ROOT)
        (wanted,) = (tmp_path / "dist").glob("*.whl")
    elif (ROOT / ".git").exists():
        wanted = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("not a git checkout")
    alone = ["--quiet", "--no-deps", "--no-build-isolation"]
    python("pip", "install", *alone, "--target", tmp_path / "site", wanted)
    done = run_python(FIT, cwd=tmp_path, path=tmp_path / "site")
    assert done.stdout == "positive True\n" * 2


def test_importing_loads_nothing_that_only_some_calls_need():
    done = run_python("import sys, stanrvm; print(*sys.modules)")
    heavy = {
        "matplotlib",
        "cmdstanpy",
        "rattler",
        "sklearn",
        "arviz",
        "dask",
        "joblib",
        "openpyxl",
    }
    assert not heavy & set(done.stdout.split())


@pytest.mark.slow
def test_the_platform_wheel_fits_with_no_compiler_and_an_empty_cache(platform_site, tmp_path):
    bare = {"STANRVM_CACHE": str(tmp_path / "cache"), "STANRVM_NO_INSTALL": "1", "PATH": ""}
    done = run_python(
        FIT + EVERY_FAMILY, cwd=tmp_path, path=platform_site, HOME=str(tmp_path), **bare
    )
    assert (done.stdout, done.stderr) == ("positive True\n" * 2, "")
    assert not list(tmp_path.iterdir())
    for program in (
        platform_site.glob("stanrvm/_programs/*/[hg]*[cl]") if sys.platform == "linux" else ()
    ):
        needs = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
        own = [line for line in needs.splitlines() if "tbb" in line or "stdc++" in line]
        assert [str(platform_site) in line for line in own] == [True, True]


def test_no_public_name_is_there_by_accident():
    modules = {m.name for m in pkgutil.iter_modules(stanrvm.__path__) if m.name[0] != "_"}
    assert modules == {"datasets", "kernels", "paper", "plots", "priors", "sklearn"}
    assert {n for n in dir(stanrvm) if n[0] != "_"} - modules <= set(stanrvm.__all__)


def test_a_wheel_takes_the_libraries_that_its_libraries_need(tmp_path):
    needs = {"a.exe": b"tbb.dll\0KERNEL32.dll\0", "tbb.dll": b"\0libstdc++-6.dll\0tbb.dll\0"}
    for name in (*needs, "libstdc++-6.dll", "unused.dll"):
        (tmp_path / name).write_bytes(needs.get(name, b""))
    (tmp_path / "a.json").write_text(json.dumps([str(tmp_path)]))
    ship_windows({tmp_path / "out" / "a.exe": tmp_path / "a.exe"}, tmp_path / "out")
    assert {path.name for path in (tmp_path / "out").iterdir()} == {*needs, "libstdc++-6.dll"}
