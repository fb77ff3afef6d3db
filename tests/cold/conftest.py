import pytest


@pytest.fixture(scope="session")
def programs():
    """Nothing is compiled beforehand."""
