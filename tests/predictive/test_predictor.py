import numpy as np
import pytest

from tests.predictors import CALLS, inputs_of, predictor_of


@pytest.mark.parametrize("name", CALLS)
def test_thinning_takes_the_same_draws_of_every_term_and_part(name):
    predictor = predictor_of(name)
    rows, fewer = inputs_of(predictor, CALLS[name][1].head(9)), predictor.thinned(100)
    assert [len(part.w) for part in fewer.parts.values()] == [100] * len(predictor.parts)
    np.testing.assert_allclose(
        fewer.in_sample.given(rows).mean, predictor.in_sample.given(rows).mean[:, ::2]
    )
    # The other terms are centred again, which moves all of a row's draws alike.
    gaps = fewer.link(rows) - predictor.link(rows)[:, ::2]
    assert gaps.std(axis=1).max() < 0.02 * predictor.link(rows).std(axis=1).mean()


@pytest.mark.parametrize("name", ["rare", "wide"])
def test_the_one_draw_at_the_posterior_mean_is_the_mean_of_the_draws(name):
    predictor = predictor_of(name)
    rows = inputs_of(predictor, CALLS[name][1].head(9))
    np.testing.assert_allclose(
        predictor.mean_link(rows), predictor.link(rows).mean(axis=1, keepdims=True), atol=1e-9
    )
