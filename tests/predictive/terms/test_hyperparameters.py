import numpy as np

from stanrvm._predictive.terms.hyperparameters import KernelDraws
from tests.examples import (
    claims,
)
from tests.predictors import inputs_of, predictor_of


def test_the_kernels_draws_add_the_sd_of_their_columns_and_move_no_mean():
    predictor = predictor_of("rare")
    term, rows = predictor.term(KernelDraws), inputs_of(predictor, claims(30, seed=1))
    added = predictor.link(rows) - predictor.without(KernelDraws).link(rows)
    np.testing.assert_allclose(added.mean(axis=1), 0, atol=1e-12)
    sds = np.linalg.norm(term.columns(rows), axis=1)
    np.testing.assert_allclose(added.std(axis=1), sds, rtol=0.2)
    assert sds.min() > 0
