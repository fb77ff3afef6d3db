import functools
import importlib
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pytest
from threadpoolctl import threadpool_limits

from stanrvm import rvm
from stanrvm._cmdstan import build
from stanrvm._engines.nuts.programs import PRIORS, complete
from stanrvm._validation import folds
from tests.examples import CASES, RESPONSE, ROOT, claims, quick

matplotlib.use("Agg")
#: These tests send signals, and set limits, that Windows does not have.
collect_ignore = ["cmdstan/test_failures.py"] if sys.platform == "win32" else []


#: Every family and every engine is among the other cases too.
STUDIED = [(family, "evidence") for family in ("one_vs_all", "student_t", "poisson")]
STUDIED += [("categorical", "nuts"), ("one_vs_all", "gibbs")]


def pytest_addoption(parser):
    parser.addoption(
        "--quick",
        action="store_true",
        help="leave out the tests that are marked slow, and skip those that reach CmdStan",
    )
    parser.addoption("--studies", action="store_true", help="run the studies, and nothing else")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """ArviZ's first import of a day writes a file, and fails if two workers do that at once."""
    with warnings.catch_warnings(action="ignore"):
        importlib.import_module("arviz")


def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        if item.get_closest_marker("study"):
            return config.getoption("--studies")
        is_too_slow = config.getoption("--quick") and item.get_closest_marker("slow")
        return not (config.getoption("--studies") or is_too_slow)

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    # Side by side, the tests of the shared fits go to one worker, which makes each fit once.
    items[:] = sorted(
        filter(is_wanted, items), key=lambda item: "fit_of" not in item.fixturenames
    )


@pytest.fixture(scope="session")
def programs():
    """Each prior's complete executable, compiled side by side."""
    with ThreadPoolExecutor(2) as pool:
        paths = pool.map(lambda name: build.executable(complete(name), print), PRIORS)
        return dict(zip(PRIORS, paths, strict=True))


@pytest.fixture(scope="session", autouse=True)
def cmdstan(request):
    """The programs, before the first test; or under --quick, no CmdStan at all."""
    with pytest.MonkeyPatch.context() as patch:
        if request.config.getoption("--quick"):
            patch.setenv("STANRVM_NO_INSTALL", "1")
            patch.setattr(build, "executable", lambda *_: pytest.skip("needs CmdStan"))
        else:
            request.getfixturevalue("programs")
        yield


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    """Threads only slow the small matrices of tests that call below rvm()."""
    with threadpool_limits(1, "blas"):
        yield


@pytest.fixture
def data():
    return claims()


@pytest.fixture(scope="session")
def fit():
    return rvm("y ~ x1 + x2 + region", claims(), seed=1)


@pytest.fixture
def few_folds(monkeypatch):
    """A large table's three folds, for tests that do not judge a fit's own figures."""
    monkeypatch.setattr(folds, "_FOLDS", folds._FOLDS[-1:])


_shared = functools.cache(quick)


@pytest.fixture
def fit_of(few_folds):
    """A short fit of `responses()` by family and engine, made once."""
    return _shared


def marked(case):
    """`make quick` takes only the evidence engine, on the families with one output."""
    if case in STUDIED:
        return pytest.param(case, marks=pytest.mark.study)
    is_quick = case[1] == "evidence" and RESPONSE[case[0]] != "kind"
    return pytest.param(case, marks=() if is_quick else pytest.mark.slow)


@pytest.fixture(params=[marked(case) for case in CASES], ids="-".join)
def case(request):
    return request.param


@pytest.fixture
def each_fit(fit_of, case):
    return fit_of(*case)


@pytest.fixture(scope="session")
def platform_site(tmp_path_factory):
    """A folder into which the platform wheel is installed, with no index to fetch from."""
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "tools/platform_wheel.py", folder], cwd=ROOT, check=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps"]
    subprocess.run([*pip, "--target", folder / "site", *folder.glob("*.whl")], check=True)
    return folder / "site"
