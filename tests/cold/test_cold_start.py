import os
import subprocess
import sys

import pytest

from stanrvm._cmdstan import cache, toolchain
from tests.examples import ROOT

FIT = """
import hashlib, sys
from stanrvm import datasets
from stanrvm import rvm
options = {"prior": sys.argv[1], "control": {"geometry": sys.argv[2]}}
fit = rvm("y ~ .", datasets.simulate(20, 40, seed=0), seed=1, **options)
right = fit.evaluate(datasets.simulate(100, 100, seed=1)).overall.accuracy > 0.9
print(fit.diagnostics.ok, right, hashlib.sha256(fit.draws().to_csv().encode()).hexdigest())
"""
#: The plain call's compact program, and the two complete ones, which the other tests then use.
CALLS = [("hierarchical", "rotated")] * 4 + [
    ("hierarchical", "whitened"),
    ("generic", "whitened"),
] * 2


@pytest.mark.slow
def test_eight_processes_on_an_empty_cache_install_once_and_compile_each_program_once(tmp_path):
    is_empty = not toolchain.users_own() and not any(cache.root().glob("*"))
    folder = cache.root() if is_empty else tmp_path / "cache"
    (scratch := tmp_path / "my temp").mkdir()
    env = os.environ | {"STANRVM_CACHE": str(folder), "HOME": str(tmp_path), "CMDSTAN": ""}
    env |= {"PYTHONPATH": str(ROOT), "TMPDIR": str(scratch)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "env": env}
    children = [subprocess.Popen([sys.executable, "-c", FIT, *call], **pipes) for call in CALLS]
    printed, said = zip(*(child.communicate() for child in children), strict=True)
    assert [child.returncode for child in children] == [0] * 8, said
    notices = ("Fetching CmdStan", "hierarchical.stan for family='bernoulli'")
    for notice in (*notices, "hierarchical.stan for every", "generic.stan for every"):
        assert "".join(said).count(notice) == 1
    assert all(line.startswith("True True") for line in printed)
    assert len(set(zip(CALLS, printed, strict=True))) == len(set(CALLS))
    assert not list(scratch.iterdir())
