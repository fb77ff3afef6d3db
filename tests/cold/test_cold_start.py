import os
import subprocess
import sys

import pytest

from stanrvm._cmdstan import cache, toolchain
from stanrvm._engines.nuts.programs import PRIORS
from tests.examples import ROOT

FIT = """
import hashlib, sys
from stanrvm import datasets
from stanrvm import rvm
fit = rvm("y ~ .", datasets.simulate(20, 40, seed=0), prior=sys.argv[1], seed=1)
right = fit.evaluate(datasets.simulate(100, 100, seed=1)).overall.accuracy > 0.9
print(fit.diagnostics.ok, right, hashlib.sha256(fit.draws().to_csv().encode()).hexdigest())
"""


@pytest.mark.slow
def test_eight_processes_on_an_empty_cache_install_once_and_compile_each_program_once(tmp_path):
    is_empty = not toolchain.users_own() and not any(cache.root().glob("*"))
    folder = cache.root() if is_empty else tmp_path / "cache"
    (scratch := tmp_path / "my temp").mkdir()
    env = os.environ | {"STANRVM_CACHE": str(folder), "HOME": str(tmp_path), "CMDSTAN": ""}
    env |= {"PYTHONPATH": str(ROOT), "TMPDIR": str(scratch)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "env": env}
    children = [
        subprocess.Popen([sys.executable, "-c", FIT, name], **pipes) for name in PRIORS * 4
    ]
    printed, said = zip(*(child.communicate() for child in children), strict=True)
    assert [child.returncode for child in children] == [0] * 8, said
    for notice in ("Fetching CmdStan", "Compiling generic", "Compiling hierarchical"):
        assert "".join(said).count(notice) == 1
    assert all(line.startswith("True True") for line in printed)
    assert len(set(printed[::2])) == len(set(printed[1::2])) == 1
    assert not list(scratch.iterdir())
