import subprocess

import numpy as np
import pytest

from stanrvm import Generic, Hierarchical
from stanrvm._cmdstan import build, install, run, toolchain
from stanrvm._engines.nuts import stan_data
from stanrvm._engines.nuts.geometry import Geometry
from stanrvm._engines.nuts.programs import PRIORS, able_to_run, compact, complete, families
from stanrvm._families.bernoulli import Bernoulli
from stanrvm._families.student_t import StudentT
from tests.examples import tiny

EVERY = [complete(prior) for prior in PRIORS]
EVERY += [compact(prior, family) for prior in PRIORS for family in families()]
EVERY += [compact(prior, Bernoulli(), has_groups=True) for prior in PRIORS]


def data_for(problem, prior, geometry="rotated"):
    shape = Geometry(problem, prior).data(geometry)
    return stan_data.model_data(problem, prior) | shape | {"shards": 1}


@pytest.mark.slow
@pytest.mark.parametrize("program", EVERY, ids=lambda program: program.title)
def test_stanc_differentiates_every_vector_whole(program, tmp_path):
    home = (install.installed() or toolchain.users_own()[0]).home
    (tmp_path / "model.stan").write_text(program.code)
    command = [home / "bin" / "stanc", "--O1", "--debug-mem-patterns", tmp_path / "model.stan"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert " q: SoA" in report
    assert ": AoS" not in report


@pytest.mark.parametrize(
    ("prior", "family"),
    [
        (Generic(a=3, b=10), Bernoulli()),
        (Hierarchical(mu_mean=-1), Bernoulli()),
        (Hierarchical(mu_mean=-1), StudentT()),
    ],
)
def test_a_compact_program_gives_the_draws_of_the_complete_one(prior, family):
    data = data_for(tiny(intercept=True, family=family, offset=True), prior)
    short, long = (
        run.sample(build.executable(program, print), data, seed=1, draws=200).read("w")["w"]
        for program in able_to_run(prior, family, data)
    )
    assert short.std() > 0.1
    np.testing.assert_array_equal(short, long)


def test_only_the_complete_program_is_given_what_only_it_can_run():
    problem, light, heavy = (
        tiny(intercept=True),
        Hierarchical(mu_mean=0),
        Hierarchical.published(),
    )
    for prior, data in [
        (light, data_for(problem, light, "whitened")),
        (light, data_for(problem, light) | {"shards": 3}),
        (heavy, data_for(problem, heavy)),
    ]:
        assert able_to_run(prior, Bernoulli(), data) == [complete("hierarchical")]


def test_a_compact_program_has_one_family_and_none_of_the_rarer_parts():
    short, long = compact("generic", StudentT()).code, complete("generic").code
    for part in ("bernoulli_family", "effects_jacobian", "cholesky_decompose", "reduce_sum"):
        assert part in long
        assert part not in short
    assert "student_t_family" in short
    assert "complete>" not in short + long
