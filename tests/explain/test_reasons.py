import itertools
import math

import numpy as np
import pandas as pd
import pytest

from stanrvm import rvm
from stanrvm._api.fit import model_of
from stanrvm._basis.feature_block import whole_kernel
from tests.examples import logistic_rows, normal_features, quick, responses, visited, visits

EVIDENCE = {"engine": "evidence", "seed": 1}


def link(fit, data):
    return fit.predict_draws(data, "link").mean(axis=(0, 1))


def totals(shares):
    if shares.columns.nlevels == 1:
        return shares.sum(axis=1, min_count=1)
    return shares.T.groupby(level=0, sort=False).sum().T


@pytest.mark.parametrize("by", ["column", "vector"])
def test_the_shares_add_up_to_the_linear_predictor(each_fit, by):
    data = responses().iloc[[5, 3, 8]]
    shares = each_fit.explain(data, by=by)
    np.testing.assert_allclose(totals(shares), link(each_fit, data), atol=1e-8)
    assert list(shares.index) == [5, 3, 8]
    parts = ["x1", "x2", "region"] if by == "column" else each_fit.relevance_vectors.index
    assert list(shares.columns.get_level_values(-1)[: len(parts) + 1]) == ["baseline", *parts]


@pytest.mark.parametrize("by", ["column", "vector"])
@pytest.mark.filterwarnings("ignore:Some levels were not in training")
def test_they_add_up_with_gaps_new_levels_and_a_prevalence(by):
    data = responses(150).assign(x2=lambda d: d.x2.mask(d.index % 9 == 0))
    fit = quick("bernoulli", "evidence", data, prevalence=0.02)
    new = data[:4].assign(x1=[0, np.nan, 1, np.nan], region=["east", "west", "north", None])
    np.testing.assert_allclose(totals(fit.explain(new, by=by)), link(fit, new), atol=1e-8)


def test_a_row_that_cannot_be_predicted_has_no_shares(fit_of):
    fit = fit_of("gaussian", "evidence", missing="drop")
    shares = fit.explain(responses()[:2].assign(x1=[np.nan, 0]))
    assert shares.isna().all(axis=1).tolist() == [True, False]


def test_an_additive_model_gets_its_exact_shapley_values():
    data, names = visits(80), ["x1", "x2", "region"]
    fit = visited("gaussian", "linear(x1 + I(x1^2) + log(x2) + region)", data)
    row = data.iloc[7]

    def worth(coalition):
        return link(fit, data.assign(**{name: row[name] for name in coalition})).mean()

    exact = dict.fromkeys(names, 0)
    for order in itertools.permutations(names):
        for k, name in enumerate(order):
            exact[name] += (worth(order[: k + 1]) - worth(order[:k])) / math.factorial(3)
    shares = fit.explain(data.iloc[[7]]).iloc[0]
    assert shares.to_dict() == pytest.approx({"baseline": worth([])} | exact, abs=1e-8)


def test_an_unused_column_gets_about_nothing_and_a_product_is_shared():
    rng = np.random.default_rng(0)
    data = normal_features(rng, 400, 3)
    data["y"] = data.x0 * data.x1 + rng.normal(0, 0.1, 400)
    shares = rvm("y ~ .", data, **EVIDENCE).explain(data)
    assert shares.x2.abs().mean() < 0.02
    for name in ("x0", "x1"):
        assert (shares[name] - data.x0 * data.x1 / 2).abs().mean() < 0.12


@pytest.mark.slow
@pytest.mark.usefixtures("few_folds")
def test_a_term_that_is_undefined_between_rows_is_shared_by_its_columns():
    data = responses().assign(top=lambda d: d.x1 + d.x2)
    fit = rvm("cost ~ log(top - x1) + region", data, **EVIDENCE)
    np.testing.assert_allclose(totals(fit.explain(data)), link(fit, data), atol=1e-8)
    assert list(fit.summary().effects.term) == ["region", "region"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["full", "sparse", "evidence"])
@pytest.mark.usefixtures("few_folds")
def test_the_prediction_follows_a_leading_vectors_similarity_in_the_direction_shown(kind):
    data = logistic_rows(np.random.default_rng(0), 300)
    fit = rvm("y ~ .", data, seed=1, engine="evidence" if kind == "evidence" else "nuts")
    fit = fit.sparsify() if kind == "sparse" else fit
    leading, model = fit.summary().leading_vectors, model_of(fit)
    kernel = whole_kernel(model.predictor.basis)
    rows = kernel.embed(model.predictor.kernel_block.scaling(model.design.rows.x))
    assert leading.explained.iloc[-1] > 0.8
    for label, pull in leading.pull.items():
        similarity = pd.Series(kernel(rows, rows[[label]])[:, 0])
        moved = fit.explain(data, by="vector")[label]
        assert (similarity.corr(pd.Series(moved)) > 0) == (pull == "to 1")
        assert kind == "evidence" or pull == f"to {data.y[label]}"
