"""The one list of relevance vectors, and how it is shown."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.optimize import minimize
from scipy.special import expit

from stanrvm import RVMWarning, datasets, load, plots, rvm
from stanrvm._families.links import Logit
from stanrvm._sparsity.matching import Target
from tests.examples import logistic_rows, normal_features, responses, visits

EP = {"engine": "ep", "seed": 1, "draws": 100}
pytestmark = pytest.mark.usefixtures("few_folds")


def test_every_place_shows_the_set_that_sparsify_keeps():
    data = logistic_rows(np.random.default_rng(0), 200)
    fit = rvm("y ~ .", data, **EP)
    vectors, leading = fit.relevance_vectors, fit.summary().leading_vectors
    pd.testing.assert_frame_equal(vectors, fit.sparsify().relevance_vectors)
    pd.testing.assert_frame_equal(leading[vectors.columns], vectors.head())
    assert [*fit.explain(data, by="vector").columns[1:-1]] == [*vectors.index]
    rings = plots.decision_surface(fit, "x0", "x1", ax=Figure().subplots()).collections[-1]
    np.testing.assert_array_equal(rings.get_offsets(), vectors[["x0", "x1"]])
    assert [*fit.centres, "nearest"] == [*vectors]
    assert len(fit.centres) > 3 * len(vectors)


@pytest.mark.filterwarnings("ignore:After")
@pytest.mark.parametrize("size", [None, 4, 9])
def test_each_vector_pulls_towards_its_own_class(size):
    fit = rvm("y ~ .", datasets.simulate(60, 25, seed=1), **EP)
    vectors = fit.sparsify(size).relevance_vectors
    assert ((vectors.coefficient > 0) == (vectors.y == fit.event)).all()


def test_among_many_classes_a_row_that_is_like_a_vector_gains_most_for_that_ones_class():
    data = responses(200)
    fit = rvm("kind ~ x1 + x2 + region", data, **EP)
    shares = fit.explain(data, by="vector")
    for label, own in fit.relevance_vectors.kind.items():
        terms = shares.xs(label, axis=1, level=1).loc[label]
        assert terms[own] == pytest.approx(terms.max())
    assert (fit.relevance_vectors.coefficient > 0).all()


def test_the_coefficients_are_the_best_that_have_their_signs():
    rng = np.random.default_rng(0)
    phi, signs = np.c_[np.ones(80), rng.normal(size=(80, 6))], np.array([1.0, -1] * 3)[:, None]
    mean = expit(phi @ np.ones((7, 1)))
    target = Target(Logit(), mean, np.zeros((80, 1)), np.full(80, 1 / 80), 1e-9)
    found = target.matched(phi, signs, np.zeros((7, 1)), 1e-12)
    bounds = [(None, None), *((0, None) if s > 0 else (None, 0) for s in signs[:, 0])]
    best = minimize(lambda w: target.divergence(phi, w[:, None]), np.zeros(7), bounds=bounds)
    np.testing.assert_allclose(found[:, 0], best.x, atol=1e-3)
    assert (found[2::2] == 0).all()


def test_a_size_that_the_kernel_cannot_use_gives_fewer_and_says_so():
    fit = rvm("y ~ .", logistic_rows(np.random.default_rng(0), 100), kernel="linear", **EP)
    with pytest.warns(RVMWarning, match="After 2 vectors no training row adds anything"):
        assert len(fit.sparsify(5).relevance_vectors) == 2


def test_a_numbers_vectors_say_which_way_they_pull_in_its_units():
    table = normal_features(np.random.default_rng(0), 200, 4)
    table["y"] = 100 * table.x2 + np.random.default_rng(1).normal(0, 20, 200)
    fit = rvm("y ~ .", table, **EP)
    first, means = fit.summary().leading_vectors.iloc[0], fit.predict(table)
    assert first.pull == ("up" if first.x2 > 0 else "down")
    assert first.telling[0] == "x2"
    # Only x2 matters, so the rows that are nearest to a vector are those nearest in x2.
    is_nearest = (
        abs(table[["x2"]].to_numpy() - fit.relevance_vectors.x2.to_numpy()).argmin(1) == 0
    )
    assert first.amount == pytest.approx(means[is_nearest].mean() - means.mean(), rel=0.05)
    assert f"{first.pull} {abs(first.amount):.3g}" in str(fit.summary())


def test_a_file_without_rows_has_the_same_vectors(tmp_path):
    fit = rvm("sick ~ x1 + x2", visits(), **EP)
    fit.save(tmp_path / "fit.rvm", training_rows=False)
    wanted = fit.relevance_vectors.drop(columns="sick").reset_index(drop=True)
    pd.testing.assert_frame_equal(load(tmp_path / "fit.rvm").relevance_vectors, wanted)
