import numpy as np

from stanrvm._api.fit import model_of
from stanrvm._design.columns import Table
from stanrvm._explain.shapley import background_of
from tests.examples import (
    claims,
)
from tests.predictors import fitted, inputs_of, predictor_of


def test_the_steps_of_a_path_lead_from_its_background_row_to_the_new_row():
    predictor, background = predictor_of("rare"), background_of(model_of(fitted("rare")))
    new, paths = claims(1, seed=3), np.arange(len(background.turn))
    reading = predictor.encoder.read(Table.of(new))
    steps, first = background.steps(predictor, reading, 0 * paths, paths)
    end = predictor.link(inputs_of(predictor, new)).mean()
    np.testing.assert_allclose(first + steps.sum(axis=1), end)
