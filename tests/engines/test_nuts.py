from dataclasses import replace

import cmdstanpy
import numpy as np
import pytest

from stanrvm import RBF, Generic, Hierarchical, RVMWarning, datasets, rvm
from stanrvm._cmdstan import run
from stanrvm._engines.nuts import engine as nuts
from stanrvm._engines.nuts import plans
from stanrvm._families.categorical import Categorical
from stanrvm._families.gaussian import Gaussian
from stanrvm._families.poisson import Poisson
from stanrvm._families.student_t import StudentT
from tests import reference
from tests.examples import ROOT, run_python, settings, tiny

CASES = [
    (Generic.published(), False),
    (Generic(a=3, b=10), True),
    (Hierarchical.published(), False),
    (Hierarchical(mu_mean=-1), True),
]


@pytest.mark.slow
@pytest.mark.parametrize(("prior", "intercept"), CASES)
def test_moments_match_importance_sampling_in_each_geometry(prior, intercept):
    model = tiny(intercept=intercept)
    exact = reference.importance_means(model, prior)
    for geometry in ("rotated", "whitened"):
        posterior = nuts.fit(model, prior, settings(draws=2000, geometry=geometry))
        assert posterior.diagnostics.ok
        assert geometry in posterior.method
        assert reference.largest_z(reference.chain_means(model, posterior.draws), exact) < 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prior", "family"),
    [
        (Hierarchical(mu_mean=0), Categorical(3)),
        (Generic(a=3, b=3), Gaussian()),
        (Hierarchical(mu_mean=0), StudentT()),
        (Hierarchical(mu_mean=0), Poisson()),
    ],
)
def test_every_familys_moments_match_importance_sampling(prior, family):
    model = tiny(intercept=False, family=family, offset=family == Poisson())
    posterior = nuts.fit(model, prior, settings(draws=2000))
    exact = reference.importance_means(model, prior, 300_000)
    assert posterior.diagnostics.ok
    assert reference.largest_z(reference.chain_means(model, posterior.draws), exact) < 4


@pytest.mark.slow
def test_the_moment_check_can_tell_two_priors_apart():
    model = tiny(intercept=True)
    posterior = nuts.fit(model, Generic(a=3, b=10), settings(draws=4000))
    wrong = reference.importance_means(model, Generic(a=3, b=13))
    assert reference.largest_z(reference.chain_means(model, posterior.draws), wrong) > 8


def test_a_healthy_run_is_silent(data, capfd, recwarn):
    fit = rvm("y ~ x1", data, seed=1)
    assert fit.diagnostics.ok
    assert fit.diagnostics.divergences == 0
    assert fit.diagnostics.max_rhat <= 1.01
    assert fit.diagnostics.min_ess >= 400
    assert capfd.readouterr() == ("", "")
    assert not recwarn


def test_a_hopeless_run_gives_one_warning_with_counts_and_a_remedy(data):
    with pytest.warns(RVMWarning, match=r"ESS down to \d+.*draws=") as caught:
        fit = rvm("y ~ x1", data, warmup=10, draws=20, seed=1)
    assert len(caught) == 1
    assert caught[0].filename == __file__
    assert not fit.diagnostics.ok
    assert "UNHEALTHY" in str(fit)
    assert len(fit.draws()) == 80


def test_divergences_are_counted_as_cmdstan_wrote_them(data, tmp_path):
    control = {"adapt_delta": 0.1, "step_up": False}
    with pytest.warns(RVMWarning, match=r"divergences.*adapt_delta"):
        fit = rvm("y ~ x1", data, seed=1, control=control)
    rows = [
        line.split(",")
        for path in fit.to_cmdstan_csv(tmp_path)
        for line in path.read_text().splitlines()
        if not line.startswith("#")
    ]
    column = rows[0].index("divergent__")
    assert fit.diagnostics.divergences == sum(row[column] == "1" for row in rows) > 0


def test_an_unhealthy_run_is_stepped_up_and_the_first_try_is_reported(data, monkeypatch):
    monkeypatch.setattr(plans, "_SHORT_PLAN", replace(plans._SHORT_PLAN, adapt_delta=0.1))
    fit = rvm("y ~ x1", data, seed=1)
    assert fit.diagnostics.ok
    assert "divergences" in fit.diagnostics.earlier[0]
    assert "Rerun:" in str(fit)


def test_a_short_run_is_extended_and_not_made_again(data, monkeypatch, tmp_path):
    monkeypatch.setattr(plans, "_SHORT_PLAN", replace(plans._SHORT_PLAN, draws=100))
    fit = rvm("y ~ x1", data, seed=1)
    assert fit.diagnostics.ok
    assert not fit.diagnostics.earlier
    with pytest.warns(RVMWarning, match="unhealthy"):
        start = rvm("y ~ x1", data, seed=1, control={"step_up": False}).draws()
    whole = fit.draws()
    assert len(whole) > len(start) == 400
    np.testing.assert_array_equal(whole[whole.draw.isin(start.draw)], start)
    fit.to_cmdstan_csv(tmp_path)
    np.testing.assert_array_equal(cmdstanpy.from_output_files(tmp_path).tau, whole.tau)


def test_a_run_that_cannot_be_afforded_is_given_up_with_advice_that_fits(data, monkeypatch):
    monkeypatch.setattr(plans, "_SHORT_PLAN", replace(plans._SHORT_PLAN, draws=100))
    monkeypatch.setattr(nuts, "_MOST_WORK", 0)
    monkeypatch.setattr(nuts, "_MOST_OVER_FIRST", 1)
    with pytest.warns(RVMWarning, match=r"unhealthy.*Ask for more draws=") as caught:
        assert len(rvm("y ~ x1", data, seed=1).draws()) == 400
    assert "unset" not in str(caught[0].message)


@pytest.mark.slow
def test_the_same_seed_gives_the_same_draws_on_one_core_and_on_two():
    code = """
import hashlib, os, sys
if {pin} and hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
from stanrvm import datasets
from stanrvm import rvm
shells = datasets.load("abalone9-18")
fit = rvm("y ~ .", shells, seed=7, draws=300, control={{"cores": {cores}}})
print(hashlib.sha256(fit.draws().to_csv().encode()).hexdigest(), *fit.centres.index)
"""
    one = run_python(code.format(pin=True, cores=1), OPENBLAS_NUM_THREADS="1")
    two = run_python(code.format(pin=False, cores=2), OPENBLAS_NUM_THREADS="2")
    assert one.stdout == two.stdout != ""


@pytest.mark.slow
def test_the_seed_that_was_drawn_is_recorded_and_reproduces_the_fit(data):
    first, second = rvm("y ~ x1", data), rvm("y ~ x1", data)
    assert not first.draws().equals(second.draws())
    assert rvm("y ~ x1", data, seed=first.seed).draws().equals(first.draws())


@pytest.mark.slow
def test_progress_false_prints_nothing_and_leaves_global_state_alone(tmp_path):
    done = run_python(
        """
import logging, os, warnings
import cmdstanpy
from stanrvm import datasets
from stanrvm import rvm
logging.basicConfig(level=logging.INFO)
logger = cmdstanpy.utils.get_logger()
def state():
    loggers = logging.getLogger(), logging.getLogger("cmdstanpy")
    logs = [(each.level, each.disabled, each.handlers[:]) for each in loggers]
    return logs, warnings.filters[:], dict(os.environ)
before = state()
for seed in range(2):
    rvm("y ~ .", datasets.simulate(10, 30, seed=seed), seed=seed, progress=False).summary()
assert state() == before
logger.info("The user's own use of cmdstanpy is still logged.")
""",
        cwd=tmp_path,
        path=ROOT,
        TMPDIR=str(tmp_path),
    )
    assert done.stdout == ""
    assert done.stderr == "INFO:cmdstanpy:The user's own use of cmdstanpy is still logged.\n"
    assert not list(tmp_path.iterdir())


def test_progress_true_counts_all_the_chains_draws_and_writes_nothing_to_stdout(
    data, capfd, monkeypatch
):
    counted = []
    monkeypatch.setattr(run, "_WAIT_INTERVAL", 0.001)
    monkeypatch.setattr(run.tqdm, "update", lambda bar, n=1: counted.append((bar.desc, n)))
    rvm("y ~ x1", data, chains=2, draws=2_000, seed=1, progress=True)
    printed = capfd.readouterr()
    assert (printed.out, "Sampling" in printed.err, "/4000" in printed.err) == ("", True, True)
    assert 0 < sum(n for title, n in counted if title == "Sampling") <= 4_000


def test_the_geometry_makes_the_posterior_nearly_standard_normal(fit, programs):
    model = cmdstanpy.CmdStanModel(exe_file=programs["hierarchical"])
    options = {"chains": 1, "iter_warmup": 100, "metric": "unit_e", "show_progress": False}
    table = model.sample(fit.stan_data(), seed=1, **options).draws_pd()
    spread = table.filter(regex=r"^(q|z|u_common|u_mu)").std()
    assert spread.between(0.7, 1.4).all()


@pytest.mark.study
@pytest.mark.parametrize("prior", [Generic.published(), Hierarchical.published()])
def test_the_papers_own_settings_run_healthily(prior):
    data = datasets.simulate(6, 30, seed=0)
    fit = rvm("y ~ .", data, prior=prior, basis="raw", kernel=RBF(3), seed=1)
    assert fit.diagnostics.ok
    assert ("exchange" in str(fit.summary())) == isinstance(prior, Generic)


def test_a_divergent_run_is_never_made_again_unchanged(data, monkeypatch):
    asked, sample = [], run.sample

    def noting(executable, data, **options):
        asked.append({name: value for name, value in options.items() if name != "seed"})
        return sample(executable, data, **options)

    monkeypatch.setattr(run, "sample", noting)
    monkeypatch.setattr(run.Output, "divergences", 1)
    with pytest.warns(RVMWarning, match="1 divergence"):
        rvm("y ~ x1", data, basis=5, draws=100, seed=1, control={"adapt_delta": 0.9})
    assert len(asked) == 2
    assert asked[0] != asked[1]
