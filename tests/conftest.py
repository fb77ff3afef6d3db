from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_limits

from stanrvm import rvm
from stanrvm._cmdstan import build
from tests.examples import claims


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
