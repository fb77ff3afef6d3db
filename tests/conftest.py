import functools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pytest
from threadpoolctl import threadpool_limits

from stanrvm import rvm
from stanrvm._cmdstan import build
from tests.examples import CASES, ROOT, claims, quick

matplotlib.use("Agg")


@pytest.fixture(scope="session", autouse=True)
def programs():
    """Both executables, compiled side by side before the first test."""
    names = ["generic", "hierarchical"]
    with ThreadPoolExecutor(2) as pool:
        paths = pool.map(lambda name: build.executable(name, print), names)
        return dict(zip(names, paths, strict=True))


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


@pytest.fixture(scope="session")
def fit_of():
    """A short fit of `responses()` by family and engine, made once."""
    return functools.cache(quick)


@pytest.fixture(params=CASES, ids="-".join)
def case(request):
    return request.param


@pytest.fixture
def each_fit(fit_of, case):
    return fit_of(*case)


@pytest.fixture(scope="session")
def platform_site(tmp_path_factory):
    """A folder into which the platform wheel is installed, with no index to fetch from."""
    if sys.platform != "linux":
        pytest.skip("the platform wheel is built on Linux")
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "tools/platform_wheel.py", folder], cwd=ROOT, check=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps"]
    subprocess.run([*pip, "--target", folder / "site", *folder.glob("*.whl")], check=True)
    return folder / "site"
