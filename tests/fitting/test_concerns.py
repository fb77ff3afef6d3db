"""Wild values, copies, and weights that are not counts."""

import numpy as np
import pytest

from stanrvm import RBF, RVMWarning, rvm
from stanrvm._support.outliers import are_outliers
from tests.examples import claims, covering, logistic_rows, quick, responses

_RNG = np.random.default_rng(0)
TRAIN, NEW = logistic_rows(_RNG, 300, 0), logistic_rows(_RNG, 2000, 0)


@pytest.mark.parametrize(
    ("outliers", "kernel"), covering([(15, -9999), (1, 999999), (15, 99)], ["auto", RBF()])
)
def test_an_outlier_is_named_and_does_not_erase_its_feature(outliers, kernel):
    rows, value = outliers
    options = {"kernel": kernel, "seed": 1}
    spoilt = TRAIN.assign(x0=TRAIN.x0.mask(TRAIN.index < rows, value))
    with pytest.warns(RVMWarning, match=f"'x0' has {value} .{rows} row"):
        fit = rvm("y ~ .", spoilt, **options)
    clean = rvm("y ~ .", TRAIN, **options).evaluate(NEW).overall.log_loss
    assert fit.evaluate(NEW).overall.log_loss < clean + 0.02


def test_long_tails_flags_and_far_clusters_are_not_wild():
    rng = np.random.default_rng(0)
    columns = [rng.lognormal(0, 1, 200) for _ in range(50)]
    columns += [rng.standard_t(4, 200) for _ in range(50)]
    columns += [1e6 * (np.arange(200) < 3), np.r_[rng.normal(size=180), rng.normal(500, 9, 20)]]
    assert not any(are_outliers(values, np.ones(200)).any() for values in columns)


def test_codes_on_both_sides_are_found():
    values = np.r_[np.linspace(20, 80, 97), 999, 9999, -9999]
    assert are_outliers(values, np.ones(100)).nonzero()[0].tolist() == [97, 98, 99]


def test_a_wild_response_gets_a_hint_that_works():
    spoilt = responses().assign(cost=lambda d: d.cost.mask(d.index == 4, 9999))
    with pytest.warns(RVMWarning, match="response 'cost' has 9999 .*index 4.*'student_t'"):
        quick("gaussian", "evidence", spoilt)
    fit = quick("student_t", "evidence", spoilt, basis="auto")
    assert fit.evaluate(responses(500, seed=1)).overall.rmse < 4


@pytest.mark.parametrize(
    ("weights", "fault"),
    [
        (lambda d: 100, "are all the same"),
        (lambda d: np.where(d.y == "ok", 10, 1), "depend on the class alone"),
    ],
)
def test_weights_that_do_not_look_like_counts_are_named(weights, fault):
    with pytest.warns(
        RVMWarning, match=f"weights in 'w' {fault}.*sampling_weights=.*prevalence="
    ):
        rvm("y ~ x1", claims().assign(w=weights), weights="w", engine="evidence")
