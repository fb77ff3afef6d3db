import numpy as np

from stanrvm._api.fit import model_of
from stanrvm._explain.relevance_vectors import relevance_vectors
from tests.predictors import fitted


def test_the_vectors_terms_and_the_intercept_add_up_to_the_sparse_fits_mean():
    model = model_of(fitted("rare").sparsify(3))
    vectors, rows = relevance_vectors(model), model.design.rows
    total = vectors.intercept + vectors.terms(rows).sum(axis=1)
    np.testing.assert_allclose(total[:, 0], model.predictor.in_sample.link(rows).mean(axis=1))
