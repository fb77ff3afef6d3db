import numpy as np

from tests.examples import claims, visited


def test_a_lifetime_is_predicted_by_the_median_of_its_mean():
    fit = visited("weibull", "x1", draws=101, chains=1)
    rows = claims(5)
    np.testing.assert_allclose(fit.predict(rows), np.median(fit.predict_draws(rows)[0], axis=0))
    np.testing.assert_allclose(fit.predict_cdf(rows, 80), 1 - fit.predict_survival(rows, 80))
