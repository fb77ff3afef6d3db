from dataclasses import replace

import numpy as np
from scipy.special import expit

from stanrvm import rvm
from stanrvm._api.fit import model_of
from stanrvm._families.hurdle import Hurdle
from stanrvm._predictive import mixture
from tests.examples import (
    skewed,
)
from tests.predictors import CALLS, EP, fitted, inputs_of, predictor_of


def test_each_part_gets_the_rows_that_face_it():
    y, model = CALLS["piled"][1].rate.to_numpy(), model_of(fitted("piled"))
    main, at_0, at_1 = model.predictor.split(model.design.rows)
    np.testing.assert_array_equal(main.rows.y, y[(y > 0) & (y < 1)])
    np.testing.assert_array_equal(at_0.rows.y, y > 0)
    np.testing.assert_array_equal(at_1.rows.y, y[y > 0] < 1)
    for part in (main, at_0, at_1):
        assert np.isin(part.predictor.kernel_block.positions, part.positions).all()


def test_any_number_of_masses_mix_by_their_probabilities():
    predictor = predictor_of("piled")
    main, first, second = predictor.parts.values()
    family = Hurdle(main.family, 0.0, 1.0, (0.25, 0.5))
    whole = mixture.composed(
        replace(predictor.response, family=family), [main, first, second, first, second]
    )
    rows = inputs_of(predictor, skewed(6, seed=1))
    mean = main.given(rows).mean
    for value, part in [(0.5, second), (0.25, first), (1, second), (0, first)]:
        clears = expit(part.link(rows))
        mean = clears * mean + (1 - clears) * value
    np.testing.assert_allclose(whole.given(rows).mean, mean)
    np.testing.assert_allclose(
        whole.given(rows).observations.mean(axis=1), mean.mean(axis=1), atol=0.04
    )
    assert list(whole.parts) == ["", "hurdle_", "upper_hurdle_", "hurdle3_", "hurdle4_"]


def test_a_formula_for_the_noise_serves_the_main_part_alone():
    fit = rvm("claim ~ x0", skewed(), family="hurdle", noise="~ x1", **EP)
    main, classifier = model_of(fit).predictor.parts.values()
    assert (len(main.noise_names), classifier.noise) == (1, None)
