import numpy as np
import pandas as pd
import pytest

from stanrvm import rvm
from tests.examples import (
    logistic_rows,
    responses,
)


def rare(rows=500):
    table = logistic_rows(np.random.default_rng(0), rows)
    return pd.concat([table, table[:100]], ignore_index=True)  # Some rows have copies.


@pytest.mark.parametrize("engine", ["ep", "nuts"])
def test_the_vectors_depend_on_no_seed_and_no_order_of_the_rows(engine):
    table = rare()
    calls = [(table, 1), (table, 2), (table.sample(frac=1, random_state=0), 3)]
    found = [
        rvm("y ~ .", rows, engine=engine, seed=seed).relevance_vectors for rows, seed in calls
    ]
    assert found[0].index.tolist() == found[1].index.tolist() == found[2].index.tolist()
    assert found[0].nearest.sum() == len(table)


def test_the_sizes_are_nested_and_pass_through_the_default():
    fit = rvm("cost ~ x1 + x2 + region", responses(150), engine="ep", seed=1, draws=100)
    size = len(vectors := fit.relevance_vectors)
    path = fit.sparsity_path(responses(50, seed=1), most=size + 3).rows
    assert all(path[k] == path[k + 1][:k] for k in range(size + 3))
    assert set(path[size]) == set(vectors.index)
    assert set(fit.sparsify(2).relevance_vectors.index) == set(path[2])


def test_of_rows_that_would_serve_equally_the_extreme_one_is_not_taken():
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    fit = rvm("y ~ x", {"x": x, "y": rng.logistic(size=400) < x}, engine="ep", seed=1)
    assert fit.relevance_vectors.x.abs().max() < np.quantile(np.abs(x), 0.9)


@pytest.mark.usefixtures("few_folds")
def test_a_numbers_pull_is_no_larger_than_the_response_varies():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 200)
    table = pd.DataFrame({"x": x, "y": 1_000 + 300 * np.sin(x) + rng.normal(0, 3, 200)})
    leading = rvm("y ~ x", table, engine="ep", seed=1, draws=100).summary().leading_vectors
    assert (leading.amount.abs() < 400).all()
    assert np.corrcoef(leading.amount, leading.y)[0, 1] > 0.9


def test_a_sparse_fit_says_how_wide_its_intervals_are():
    fit = rvm("y ~ .", table := rare(), engine="ep", seed=1, draws=100)
    sparse = fit.sparsify(1)
    wide, narrow = (
        f.predict_draws(table, "link").std(axis=(0, 1)).mean() for f in (fit, sparse)
    )
    said = " ".join(str(sparse).split()).partition("linear predictor are ")[2].partition("%")[0]
    assert int(said) == pytest.approx(100 * narrow / wide, abs=3)
