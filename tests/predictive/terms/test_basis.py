import numpy as np

from tests.examples import (
    claims,
)
from tests.predictors import CALLS, fitted, inputs_of, predictor_of


def test_each_draw_is_the_basis_times_that_draws_weights_for_each_class():
    predictor = predictor_of("wide").in_sample
    rows = inputs_of(predictor, CALLS["wide"][1])
    w = fitted("wide").draws().filter(like="w[").filter(like="class 1]").to_numpy()
    output = predictor.response.code_of("class 1")
    np.testing.assert_allclose(predictor.link(rows)[..., output], predictor.basis(rows) @ w.T)


def test_an_anonymised_term_predicts_the_same_and_locates_no_row():
    predictor = predictor_of("rare")
    rows, bare = inputs_of(predictor, claims(5)), predictor.with_terms(lambda t: t.anonymised())
    np.testing.assert_array_equal(bare.link(rows), predictor.link(rows))
    assert bare.kernel_block.positions.tolist() == list(range(bare.kernel_block.size))
