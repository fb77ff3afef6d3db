"""Real signals, real processes and a real cache."""

import os
import shutil
import signal
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from stanrvm import RVMError
from stanrvm._api.fit import model_of
from stanrvm._cmdstan import build, install, run
from stanrvm._engines.nuts.programs import complete
from tests.examples import ROOT, covering, expected, quick, responses, run_python

pytestmark = pytest.mark.slow

ENDLESS = """
import sys
from tests.examples import quick
print("ready", flush=True)
quick("bernoulli", sys.argv[1], warmup=5_000_000)
"""
SAVING = """
import time, zipfile
from tests.examples import quick
zipfile.ZipFile.writestr = lambda *given: time.sleep(60)
quick("bernoulli", "evidence").save(f"{__import__('tempfile').gettempdir()}/fit.rvm")
"""


def until(condition, seconds=90):
    end = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < end
        time.sleep(0.02)
    return found


def running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def descendant(process, word):
    for child in process.children(recursive=True):
        try:
            if any(word in part for part in child.cmdline()):
                return child
        except psutil.Error:
            continue
    return None


@pytest.mark.parametrize(
    ("stage", "stop"),
    [
        *covering(["installing", "compiling", "saving"], [signal.SIGINT, signal.SIGTERM]),
        ("sampling", signal.SIGINT),
        ("sampling", signal.SIGTERM),
    ],
    ids=lambda each: getattr(each, "name", each),
)
def test_an_interrupt_leaves_no_process_and_no_file(stage, stop, tmp_path):
    (scratch := tmp_path / "temp").mkdir()
    env = os.environ | {"TMPDIR": str(scratch), "PYTHONPATH": str(ROOT)}
    if stage in ("installing", "compiling"):
        env |= {"STANRVM_CACHE": str(tmp_path / "cache"), "HOME": str(tmp_path), "CMDSTAN": ""}
    if stage == "compiling":
        env["CMDSTAN"] = str(install.install(print).home)
    handler = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    code = handler + (SAVING if stage == "saving" else ENDLESS)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", code, "nuts"], env=env, **quiet) as child:
        parent = psutil.Process(child.pid)
        word = {"installing": "fetch.py", "compiling": "cc1plus", "sampling": "method=sample"}
        until(
            lambda: (
                descendant(parent, word[stage]) if stage in word else any(scratch.glob(".*"))
            )
        )
        family = parent.children(recursive=True)
        child.send_signal(stop)
        assert child.wait(20) == -stop
    until(lambda: not any(map(running, family)), 10)
    # cmdstanpy makes an empty folder on import, and removes it only at a normal exit.
    has_cmdstanpys = (stage, stop) == ("sampling", signal.SIGTERM)
    assert [path.name[:3] for path in scratch.rglob("*")] == (["tmp"] if has_cmdstanpys else [])
    assert not list(tmp_path.glob("cache/stanrvm-*"))
    assert not list(tmp_path.glob("cache/programs/*/*"))


def test_a_killed_sampler_is_a_clear_error_and_the_next_fit_works():
    with ThreadPoolExecutor(1) as pool:
        fitting = pool.submit(quick, "bernoulli", "nuts", warmup=5_000_000)
        until(lambda: descendant(psutil.Process(), "method=sample")).kill()
        with pytest.raises(RVMError, match=r"stopped by SIGKILL.*memory"):
            fitting.result()
    assert len(quick("bernoulli", "nuts").draws()) == 300


@pytest.mark.parametrize("engine", ["nuts", "gibbs"])
def test_a_timeout_stops_a_run_that_is_under_way(engine):
    with pytest.raises(TimeoutError):
        quick("bernoulli", engine, warmup=5_000_000, control={"timeout": 1})
    assert not descendant(psutil.Process(), "method=sample")


def test_a_full_disk_is_a_clear_error_and_spoils_nothing(tmp_path):
    """Past RLIMIT_FSIZE every write fails, as on a full disk."""
    done = run_python(
        """
import resource, subprocess, functools, pathlib
from stanrvm import RVMError
from tests.examples import quick
fit = quick("bernoulli", "nuts")
fit.save("fit.rvm")
old = pathlib.Path("fit.rvm").read_bytes()
subprocess.Popen = functools.partial(subprocess.Popen, restore_signals=False)
refit = lambda: quick("bernoulli", "nuts")
save, export = lambda: fit.save("fit.rvm"), lambda: fit.to_csv("draws.csv")
for size, work in [(500, refit), (40_000, refit), (500, save), (500, export)]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
    try:
        work()
    except RVMError as error:
        print(*str(error).split())
resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
assert pathlib.Path("fit.rvm").read_bytes() == old
assert refit().draws().equals(fit.draws())
""",
        cwd=tmp_path,
        TMPDIR=str(tmp_path),
    )
    data, output, save, export = done.stdout.splitlines()
    assert "If the disk is full" in data
    assert "If the disk is full" in output
    assert save.startswith("Cannot write fit.rvm")
    assert export.startswith("Cannot write draws.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["fit.rvm"]


@pytest.mark.parametrize("damage", ["cut", "changed", "not executable"])
def test_a_damaged_executable_is_rebuilt(damage, programs, tmp_path, monkeypatch):
    home, compiled = install.install(print).home, []
    monkeypatch.setenv("STANRVM_CACHE", str(tmp_path))
    monkeypatch.setenv("CMDSTAN", str(home))

    def compile_to(target, *rest):
        """The compiler's own product, without the wait."""
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(programs["hierarchical"].with_suffix(".stan"), target.parent)
        compiled.append(shutil.copy(programs["hierarchical"], target))

    monkeypatch.setattr(build, "compile_to", compile_to)
    first = quick("bernoulli", "nuts")
    content = compiled[0].read_bytes()
    if damage == "not executable":
        compiled[0].chmod(0o644)
    else:
        compiled[0].write_bytes(content[:9000] if damage == "cut" else content[::-1])
    assert quick("bernoulli", "nuts").draws().equals(first.draws())
    assert len(compiled) == 2


def test_callers_wait_for_a_compile_that_is_under_way(programs, tmp_path, monkeypatch):
    monkeypatch.setenv("CMDSTAN", str(install.install(print).home))
    monkeypatch.setenv("STANRVM_CACHE", str(tmp_path))

    def compile_to(target, *rest):
        time.sleep(0.3)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(programs["generic"].with_suffix(".stan"), target.parent)
        shutil.copy(programs["generic"], target)

    monkeypatch.setattr(build, "compile_to", compile_to)
    said = []
    with ThreadPoolExecutor(4) as pool:
        paths = set(pool.map(build.executable, [complete("generic")] * 4, [said.append] * 4))
    assert len(paths) == len(said) == 1


def test_with_no_network_the_error_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setenv("STANRVM_CACHE", str(tmp_path))
    monkeypatch.setattr(install, "_CHANNEL", (tmp_path / "no such channel").as_uri())
    with pytest.raises(RVMError, match=r"(?s)Could not install.*network.*CMDSTAN"):
        install.install(print)
    assert [path.name for path in tmp_path.iterdir()] == ["locks"]


def test_threads_that_fit_at_once_get_the_draws_of_a_lone_fit(fit_of):
    cases = [("categorical", "nuts"), ("student_t", "nuts"), ("bernoulli", "evidence")] * 2
    # Threads that each change the warning filters can leave one another's behind.
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(6) as pool:
        fits = list(pool.map(lambda case: quick(*case), cases))
    for case, fit in zip(cases, fits, strict=True):
        assert fit.draws().equals(fit_of(*case).draws())


def test_fits_in_a_loop_leave_no_file_process_or_descriptor(tmp_path, monkeypatch):
    quick("gaussian", "nuts")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    process = psutil.Process()
    before = process.num_fds(), process.children()
    for seed in range(5):
        expected(quick("gaussian", "nuts", seed=seed), responses(5))
    assert process.num_fds() <= before[0]
    assert set(process.children()) <= set(before[1])
    assert not list(tmp_path.iterdir())


def test_stan_writes_nothing_for_each_row(programs):
    fit = quick("bernoulli", "nuts", responses(400))
    output = run.sample(
        programs["hierarchical"], fit.stan_data(), iter_warmup=5, iter_sampling=1
    )
    columns = sum(values[0, 0].size for values in output.variables.values())
    assert columns < 4 * model_of(fit).posterior.draws.w.shape[-1] + 24 < 200


def test_a_forked_child_fits_after_its_parent_has():
    run_python(
        """
import multiprocessing, polars
from tests.examples import quick
quick("bernoulli", "nuts")
child = multiprocessing.get_context("fork").Process(target=quick, args=("bernoulli", "nuts"))
child.start()
child.join(90)
child.kill()
assert child.exitcode == 0
"""
    )


@pytest.mark.parametrize("chains", [1, 3])
def test_a_run_goes_on_after_cmdstanpys_folder_has_been_cleaned_away(
    chains, monkeypatch, capsys
):
    from cmdstanpy.utils import filesystem

    monkeypatch.setattr(filesystem, "_TMPDIR", "/no/such/folder")
    program = build.executable(complete("hierarchical"), print)
    data = quick("bernoulli", "nuts").stan_data()
    options = {"chains": chains, "iter_sampling": 20, "seed": 1, "metric": "diag_e"}
    first = run.sample(program, data, iter_warmup=200, show_progress=True, **options)
    printed = capsys.readouterr()
    assert (printed.out, "Sampling" in printed.err) == ("", True)
    # With so small a step, each chain stays where the first run left it.
    still = first.continuation | {"step_size": 1e-9, "max_treedepth": 1}
    more = run.sample(program, data, **options | still)
    np.testing.assert_allclose(
        more.variables["w"][:, 0], first.variables["w"][:, -1], atol=1e-5
    )


def test_the_disk_is_blamed_only_when_it_is_at_fault():
    with pytest.raises(RVMError, match="CmdStan failed") as caught:
        run.sample(build.executable(complete("hierarchical"), print), {}, chains=1, seed=1)
    assert "disk" not in str(caught.value)
