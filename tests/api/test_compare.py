import numpy as np
import pytest

from stanrvm import RVMError, compare, rvm
from stanrvm._api.fit import model_of
from stanrvm._validation.validation import pointwise_elpd


@pytest.mark.slow
def test_fits_are_ranked_with_the_error_of_each_difference(fit, data):
    noise = rvm("y ~ x2", data, event="ok", seed=1)
    table = compare(noise=noise, full=fit)
    difference = pointwise_elpd(model_of(noise)) - pointwise_elpd(model_of(fit))
    assert table.elpd["full"] == pytest.approx(-90 * fit.evaluate().overall.log_loss)
    assert [*table.index] == ["full", "noise"]
    np.testing.assert_allclose(table.elpd_diff, [0, difference.sum()])
    np.testing.assert_allclose(table.se_diff, [0, np.sqrt(2 * 90) * difference.std()])
    assert [*compare(noise, fit).index] == ["model 2", "model 1"]
    assert compare({"noise": noise, "full": fit}).equals(table)


@pytest.mark.slow
def test_fits_of_different_rows_are_refused(fit, data):
    for other in (data.iloc[1:], data.assign(y=data.y.to_numpy()[::-1])):
        with pytest.raises(RVMError, match="differ in their rows, response or weights"):
            compare(fit, rvm("y ~ x1", other, seed=1))
    with pytest.raises(RVMError, match="at least two"):
        compare(fit)
    with pytest.raises(RVMError, match="takes fits"):
        compare(fit, data)
