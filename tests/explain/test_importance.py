import numpy as np
import pytest

from stanrvm import rvm
from tests.examples import claims


@pytest.fixture(scope="module")
def larger():
    return rvm("y ~ x1 + I(x1^2) + x2 + region", claims(400), seed=1)


@pytest.mark.slow
def test_only_columns_that_matter_have_intervals_above_zero(larger):
    table = larger.importance()
    assert [*table.index] == ["x1", "region", "x2"]
    assert table.lower["x1"] > 0.1
    assert table.lower["x2"] < 0
    assert table.importance.between(table.lower, table.upper).all()


@pytest.mark.slow
def test_it_is_the_rise_in_log_loss_on_shuffling(larger):
    new, rng = claims(1000, seed=1), np.random.default_rng(5)

    def loss(data):
        return larger.evaluate(data).overall.log_loss

    rise = np.mean([loss(new.assign(x1=rng.permutation(new.x1))) for _ in range(5)]) - loss(new)
    row = larger.importance(new, prob=0.99).loc["x1"]
    assert row.lower < rise < row.upper < 1.4 * rise
