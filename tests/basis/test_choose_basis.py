import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import rbf_kernel

from stanrvm import RBF, RVMError, datasets, rvm
from stanrvm._api.fit import model_of
from stanrvm._basis import centres
from stanrvm._support.subsampling import weighted_sample
from tests.examples import chosen, claims


def test_the_raw_basis_is_the_papers():
    data = datasets.simulate(5, 10, seed=0)
    data = pd.concat([data, data.head(2)])
    rows, choice = chosen("y ~ .", data, RBF(width=3), "raw")
    kernel = rbf_kernel(data[["x1", "x2"]], gamma=1 / (2 * 3**2))
    np.testing.assert_allclose(choice.basis(rows), np.c_[np.ones(17), kernel], atol=1e-12)
    assert choice.problem.fixed == 0


def test_a_given_kernel_is_used_exactly_on_standardised_features(data):
    rows, choice = chosen("y ~ x1 + x2", data, RBF(width=0.7), 12)
    z = (rows.x - rows.x.mean(axis=0)) / rows.x.std(axis=0)
    kernel = rbf_kernel(z, z[choice.block.positions], gamma=1 / (2 * 0.7**2))
    w = np.random.default_rng(0).normal(size=13)
    rest = choice.basis(rows) @ w - kernel @ choice.block.mixed(w[1:])
    assert choice.block.size == 12
    assert np.ptp(rest) < 1e-9


def test_independent_weights_give_the_kernels_own_covariance(data):
    rows, choice = chosen("y ~ x1 + x2", data, RBF(width=0.3), 90)
    z = (rows.x - rows.x.mean(axis=0)) / rows.x.std(axis=0)
    centring = np.eye(90) - 1 / 90
    expected = centring @ rbf_kernel(z, gamma=1 / (2 * 0.3**2)) @ centring
    phi = choice.basis(rows)[:, 1:]
    np.testing.assert_allclose(phi @ phi.T, 90 * expected / np.trace(expected), atol=1e-4)


@pytest.mark.parametrize("size", ["auto", "raw"])
def test_the_evidence_picks_a_narrower_width_for_a_faster_pattern(size):
    x = np.random.default_rng(0).uniform(0, 1, 150)
    widths = [
        chosen("y ~ x", pd.DataFrame({"x": x, "y": np.sin(k * x) > 0}), RBF(), size)[
            1
        ].block.kernel.kernel.width
        for k in (5, 30)
    ]
    assert widths[1] < widths[0] / 2


def test_the_default_kernel_finds_the_features_that_matter():
    x = np.random.default_rng(0).normal(size=(300, 6))
    data = pd.DataFrame(x, columns=[*"abcdef"]).assign(y=x[:, 1] * x[:, 4] > 0)
    width = chosen("y ~ .", data)[1].block.kernel.hyperparameters()["width"]
    assert max(width[[1, 4]]) < min(width[[0, 2, 3, 5]]) / 2


def test_centres_grow_with_the_evidence():
    x = np.random.default_rng(0).normal(size=(400, 2))
    data = pd.DataFrame(x, columns=["a", "b"])
    simple = chosen("y ~ .", data.assign(y=x[:, 0] > 0))[1]
    intricate = chosen("y ~ .", data.assign(y=np.sin(3 * x).prod(axis=1) > 0))[1]
    assert intricate.block.size > 2 * simple.block.size


def test_all_levels_start_equally_far_apart():
    rng = np.random.default_rng(0)
    data = claims(200).assign(g=rng.choice([*"abcd"], 200, p=[0.7, 0.2, 0.06, 0.04]))
    scaled = chosen("y ~ g", data)[1].block.scaling(np.eye(4))
    np.testing.assert_allclose(pdist(scaled), np.sqrt(2))


@pytest.mark.slow
@pytest.mark.usefixtures("few_folds")
def test_the_level_that_matters_is_set_apart_from_the_rest():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g": rng.choice([*"abcde"], 400), "x": rng.normal(size=400)})
    data["y"] = (data.x > 0) ^ (data.g == "c")
    fit = rvm("y ~ g + x", data, engine="evidence", seed=1)
    width = model_of(fit).predictor.kernel_block.kernel.hyperparameters()["width"][:5]
    assert width[2] < np.delete(width, 2).min() / 2
    assert fit.summary().kernel.width["g"] == width[2]


def test_many_levels_of_noise_stay_alike():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g": rng.integers(60, size=400), "x": rng.normal(size=400)})
    data["y"] = np.sin(2 * data.x) + rng.logistic(size=400) > 2
    width = chosen("y ~ factor(g) + x", data)[1].block.kernel.hyperparameters()["width"][:60]
    assert width.max() < 1.1 * width.min()


def test_equal_rows_are_merged_with_counts(data):
    choice = chosen("y ~ region", data)[1]
    assert sorted(choice.problem.count) == sorted(data.value_counts(["region", "y"]))


@pytest.mark.slow
@pytest.mark.parametrize("kernel", [None, RBF()])
def test_no_matrix_of_rows_by_rows_is_formed(kernel):
    data = claims(20_000)
    tracemalloc.start()
    rows, choice = chosen("y ~ .", data, kernel, 20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6 < len(rows) ** 2
    assert len(choice.problem.y) == 20_000


def test_a_raw_basis_past_its_limit_is_refused():
    with pytest.raises(RVMError, match=r"2,001 rows; the limit is 2,000"):
        rvm("y ~ .", claims(2001), basis="raw")


def test_a_weighted_sample_keeps_the_important_rows_and_estimates_totals():
    importance = np.random.default_rng(0).lognormal(0, 2, 10_000)
    rows, probability = weighted_sample(importance, 1000)
    assert len(rows) == pytest.approx(1000, abs=2)
    assert set(np.argsort(importance)[-100:]) <= set(rows)
    assert (importance[rows] / probability).sum() == pytest.approx(importance.sum(), rel=0.01)


def rough(rows):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.uniform(-3, 3, (rows, 2)), columns=["a", "b"])
    return x.assign(y=np.sin(3 * x.a) * np.sin(3 * x.b) + 0.05 * rng.normal(size=rows))


def test_the_centres_are_doubled_while_that_helps_up_to_the_limit(monkeypatch):
    options = {"kernel": RBF(0.2), "engine": "ep", "draws": 50, "seed": 1}
    assert len(rvm("y ~ a + b", rough(700), **options).centres) > 200
    monkeypatch.setattr(centres, "_MOST_CENTRES", 200)
    assert len(rvm("y ~ a + b", rough(700), **options).centres) == 200
