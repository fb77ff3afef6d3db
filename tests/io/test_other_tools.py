import subprocess
import warnings

import cmdstanpy
import numpy as np
import polars
import pyarrow
import pytest

from stanrvm import RVMError
from stanrvm._api.fit import model_of
from stanrvm._cmdstan import install, toolchain
from stanrvm._validation.loo import leave_one_out
from tests.examples import expected, quick, responses, run_python

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # It announces its next major version.
    import arviz


def test_arviz_gets_every_group_with_the_fits_own_numbers(each_fit):
    data, draws = each_fit.to_arviz(), each_fit.draws()
    w = data.posterior["w"].to_numpy()
    np.testing.assert_array_equal(w.reshape(len(draws), -1), draws.filter(regex=r"^w\["))
    (name,) = data.observed_data.data_vars
    assert data.observed_data[name].to_numpy().tolist() == responses()[name].tolist()
    assert data.log_likelihood[name].shape == (2, 150, 90)
    if model_of(each_fit).posterior.files:
        assert int(data.sample_stats["diverging"].sum()) == each_fit.diagnostics.divergences


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_arvizs_own_leave_one_out_and_diagnostics_agree(fit):
    data = fit.to_arviz()
    loo = arviz.loo(data)
    assert (loo.elpd if hasattr(loo, "elpd") else loo.elpd_loo) == pytest.approx(
        leave_one_out(model_of(fit)).elpd.sum(), abs=0.1
    )
    assert float(arviz.ess(data)["mu"]) == pytest.approx(
        fit.summary().parameters.ess_bulk["mu"], rel=0.01
    )


def test_stansummary_reads_the_exported_files(fit, tmp_path):
    tool = (install.installed() or toolchain.users_own()[0]).home / "bin" / "stansummary"
    command = [tool, "--sig_figs=6", *fit.to_cmdstan_csv(tmp_path)]
    lines = subprocess.run(
        command, capture_output=True, text=True, check=True
    ).stdout.splitlines()
    (mean,) = (float(line.split()[1]) for line in lines if line.startswith("tau "))
    assert mean == pytest.approx(fit.draws().tau.mean(), rel=1e-4)


def test_the_stan_code_and_data_give_the_same_posterior_through_cmdstanpy(fit, programs):
    assert "transformed parameters" in fit.stan_code()
    assert "#include" not in fit.stan_code()
    again = cmdstanpy.CmdStanModel(exe_file=programs["hierarchical"]).sample(
        fit.stan_data(), chains=1, iter_warmup=200, seed=1, inits=1, show_progress=False
    )
    assert again.stan_variable("w")[:, 0].mean() == pytest.approx(
        fit.draws()["w[0]"].mean(), abs=0.06
    )
    assert fit.stan_data()["N"] == 90
    with pytest.raises(RVMError, match="engine='nuts'"):
        fit.sparsify().stan_code()


def test_the_stan_data_give_the_same_draws_in_a_users_own_cmdstanpy(fit, programs):
    theirs = cmdstanpy.CmdStanModel(exe_file=programs["hierarchical"]).sample(
        fit.stan_data(), iter_warmup=60, seed=1, inits=1, metric="unit_e", adapt_delta=0.85,
        max_treedepth=3, iter_sampling=500, sig_figs=9, show_progress=False,
    )  # fmt: skip
    ours = fit.draws().groupby("chain").head(500).filter(regex=r"^w\[")
    np.testing.assert_array_equal(theirs.stan_variable("w"), ours)


def test_cmdstans_files_name_the_auxiliary_parameters(fit_of, tmp_path):
    fit = fit_of("student_t", "nuts")
    fit.to_cmdstan_csv(tmp_path)
    run = cmdstanpy.from_output_files(tmp_path)
    np.testing.assert_array_equal(run.stan_variable("nu")[:, 0], fit.draws().nu)
    assert np.ptp(run.stan_variable("sigma")[:, 0] / fit.draws().sigma) < 1e-9


@pytest.mark.parametrize("convert", [polars.from_pandas, pyarrow.Table.from_pandas])
def test_polars_and_arrow_tables_are_accepted(convert, fit_of):
    fit = quick("categorical", "evidence", convert(responses()))
    assert fit.draws().equals(fit_of("categorical", "evidence").draws())
    new = responses(10, seed=1).assign(x1=[np.nan, *range(9)])
    np.testing.assert_array_equal(expected(fit, convert(new)), expected(fit, new))


@pytest.mark.slow
def test_a_missing_extra_names_its_install_command(tmp_path):
    (tmp_path / "t.xlsx").write_bytes(b"PK\x03\x04")
    done = run_python(
        """
import sys
sys.modules.update(dict.fromkeys(["sklearn", "arviz", "openpyxl", "joblib", "polyagamma"]))
import importlib, stanrvm
from stanrvm._engines.nuts.programs import compact
from stanrvm._families.bernoulli import Bernoulli
from tests.examples import quick, responses
for work in [
    lambda: importlib.import_module("stanrvm.sklearn"),
    quick("bernoulli", "evidence").to_arviz,
    lambda: stanrvm.read_table("t.xlsx"),
    lambda: stanrvm.cross_validate("y ~ x1", responses(), n_jobs=2),
    lambda: quick("bernoulli", "gibbs"),
]:
    try:
        work()
    except ImportError as error:
        print(isinstance(error, stanrvm.RVMError), str(error).split("`")[1])
""",
        cwd=tmp_path,
    )
    packages = ["scikit-learn", "arviz", "openpyxl", "joblib", "polyagamma"]
    assert done.stdout.splitlines() == [f"True pip install {name}" for name in packages]
