import subprocess
import sys

import pytest

from tests.examples import ROOT, run_python

USE = """
import pathlib, stanrvm
assert pathlib.Path(stanrvm.__file__).parents[1].name == "site"
for prior in ("hierarchical", "generic"):
    fit = stanrvm.rvm("y ~ .", data=stanrvm.datasets.load("haberman"), prior=prior, seed=1)
    print(fit.event, fit.diagnostics.ok)
"""


def python(*arguments):
    subprocess.run([sys.executable, "-m", *map(str, arguments)], check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_fits_outside_the_checkout(source, tmp_path):
    if source == "wheel":
        python("build", "--outdir", tmp_path / "dist", ROOT)
        (wanted,) = (tmp_path / "dist").glob("*.whl")
    elif (ROOT / ".git").exists():
        wanted = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("not a git checkout")
    python("pip", "install", "--quiet", "--no-deps", "--target", tmp_path / "site", wanted)
    done = run_python(USE, cwd=tmp_path, path=tmp_path / "site")
    assert done.stdout == "positive True\n" * 2


def test_importing_loads_nothing_that_only_some_calls_need():
    done = run_python("import sys, stanrvm; print(*sys.modules)")
    assert not {"matplotlib", "cmdstanpy", "rattler", "sklearn"} & set(done.stdout.split())
