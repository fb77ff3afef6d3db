import numpy as np

from tests.predictors import CALLS, fitted


def test_probabilities_intervals_and_classes_all_come_from_the_same_draws():
    fit, rows = fitted("wide"), CALLS["wide"][1].head(6)
    draws = fit.predict_draws(rows).reshape(-1, 6, 3)
    np.testing.assert_allclose(fit.predict_proba(rows), draws.mean(axis=0))
    np.testing.assert_allclose(
        fit.predict_interval(rows).upper, np.quantile(draws, 0.95, axis=0)
    )
    assert fit.predict(rows).tolist() == [fit.classes[k] for k in draws.mean(axis=0).argmax(1)]
