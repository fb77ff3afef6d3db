import numpy as np

from tests.examples import (
    visited,
)


def test_linear_and_group_terms_are_those_of_the_model_without_pruning():
    terms = "x1 + x2 + linear(arm) + (1 | clinic)"
    pruned, whole = (
        visited("gaussian", terms, engine=engine, draws=100).coefficients()["mean"]
        for engine in ("evidence", "ep")
    )
    names = ["arm[treated]", "sd(clinic)"]
    np.testing.assert_allclose(pruned[names], whole[names], rtol=1e-6)
