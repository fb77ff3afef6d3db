import numpy as np
from scipy import stats

from tests.predictors import CALLS, inputs_of, predictor_of


def test_the_cdf_and_the_density_are_scipys_averaged_over_the_draws():
    predictor, table = predictor_of("counts"), CALLS["counts"][1].head(5)
    given, y = predictor.given(inputs_of(predictor, table)), table["count"].to_numpy(float)
    theta = given.aux["dispersion"] ** -2
    counts = stats.nbinom(theta, theta / (theta + np.exp(given.eta)))
    np.testing.assert_allclose(given.cdf(3.5), counts.cdf(3))
    np.testing.assert_allclose(
        given.log_density(y), np.log(counts.pmf(y[:, None]).mean(axis=1))
    )
