"""The Stan files as they stand, and the choice among their variants."""

import json
import subprocess
from itertools import product

import numpy as np
import pytest

from stanrvm import Generic, Hierarchical
from stanrvm._cmdstan import build, install, run, toolchain
from stanrvm._engines.nuts import stan_data
from stanrvm._engines.nuts.geometry import Geometry
from stanrvm._engines.nuts.programs import (
    PRIORS,
    SOURCES,
    compact,
    complete,
    families,
    name_of,
    program_for,
)
from stanrvm._families.bernoulli import Bernoulli
from stanrvm._families.student_t import StudentT
from stanrvm._support.errors import StanError
from tests.examples import tiny, with_studies

#: Both priors, and every family, geometry and term, are in these.
COVERING = [complete("hierarchical"), compact("generic", StudentT())]
COVERING += [compact("hierarchical", Bernoulli())]
OTHERS = [complete("generic"), compact("hierarchical", Bernoulli(), has_groups=True)]
OTHERS += [compact("hierarchical", each) for each in families() if each.name != "bernoulli"]


def stanc(program, *options):
    """What stanc prints of a file that it reads where it lies."""
    home = (install.installed() or toolchain.users_own()[0]).home
    paths = ",".join((*program.include_paths, "."))
    command = [home / "bin" / "stanc", f"--include-paths={paths}", *options, program.source]
    return subprocess.run(
        command, cwd=SOURCES, capture_output=True, text=True, check=True
    ).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    "program", with_studies([*COVERING, *OTHERS], OTHERS), ids=lambda each: each.title
)
def test_stanc_reads_the_file_as_it_stands_and_differentiates_vectors_whole(program, tmp_path):
    report = stanc(program, "--O1", "--debug-mem-patterns", f"--o={tmp_path / 'model.hpp'}")
    assert " q: SoA" in report
    assert ": AoS" not in report


@pytest.mark.slow
@pytest.mark.parametrize("prior", PRIORS)
def test_stanc_reads_the_papers_plain_programs(prior):
    program = build.Program(SOURCES / "paper" / f"{prior}.stan")
    assert {"N", "S", "Phi", "y"} <= set(json.loads(stanc(program, "--info"))["inputs"])


@pytest.mark.slow
def test_a_compact_program_has_one_family_one_geometry_and_no_groups():
    short, long = (
        stanc(program, "--auto-format", "--canonicalize=includes,strip-comments")
        for program in (compact("generic", StudentT()), complete("generic"))
    )
    for part in ("if (family == 1)", "cholesky_decompose", "conditional_means"):
        assert part in long
        assert part not in short


def draws_of(program, prior, *, has_groups):
    problem = tiny(intercept=True, offset=True, groups=has_groups)
    data = stan_data.model_data(problem, prior) | Geometry(problem, prior).data("rotated")
    return run.sample(build.executable(program, print), data, seed=1, iter_sampling=200)


@pytest.mark.parametrize(
    ("prior", "has_groups"),
    [
        (Hierarchical(mu_mean=-1), False),
        pytest.param(Generic(a=3, b=10), True, marks=pytest.mark.study),
    ],
)
def test_a_compact_program_gives_the_draws_of_the_complete_one(prior, has_groups):
    name = name_of(prior)
    short, long = (
        draws_of(program, prior, has_groups=has_groups).variables
        for program in (compact(name, Bernoulli(), has_groups=has_groups), complete(name))
    )
    assert short["w"].std() > 0.1
    np.testing.assert_array_equal(short["w"], long["w"])


def test_a_program_without_group_terms_refuses_data_that_have_some():
    with pytest.raises(StanError, match="compiled without group terms"):
        draws_of(
            compact("hierarchical", Bernoulli()), Hierarchical(mu_mean=-1), has_groups=True
        )


@pytest.mark.parametrize("groups_first", [False, True])
@pytest.mark.parametrize("first", families(), ids=lambda family: family.name)
def test_a_user_who_tries_every_model_waits_for_two_compiles(first, groups_first, monkeypatch):
    compiled = []
    monkeypatch.setattr(build, "ready", compiled.__contains__)
    for is_whitened, family, has_groups in product(
        (False, True), (first, *families()), (groups_first, not groups_first)
    ):
        program = program_for("generic", family, is_whitened=is_whitened, has_groups=has_groups)
        assert program == complete("generic") or not is_whitened
        assert "ungrouped" not in program.include_paths or not has_groups
        if program not in compiled:
            compiled.append(program)
    assert compiled == [compact("generic", first, has_groups=groups_first), complete("generic")]
