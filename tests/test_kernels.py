import numpy as np
import pytest
from scipy.integrate import quad
from sklearn.gaussian_process import kernels as theirs
from sklearn.metrics import pairwise

from stanrvm import RBF, RVMError, kernels, rvm
from stanrvm.kernels import Exponential, Linear, LinearSpline, Matern, Polynomial, Sigmoid
from tests.examples import quick, responses

X, Z = np.random.default_rng(0).normal(size=(2, 7, 3))


def wave(a, b):
    """Neither definite nor symmetric."""
    return np.sin(2 * a[:, :1] - b[:, 0]) + a[:, -1:] * b[:, -1]


@pytest.mark.parametrize(
    ("ours", "reference"),
    [
        (RBF(0.7), theirs.RBF(0.7)),
        (RBF([1, 2, 3]), theirs.RBF([1, 2, 3])),
        (Exponential(2), theirs.Matern(2, nu=0.5)),
        *((Matern(2, nu), theirs.Matern(2, nu=nu)) for nu in (0.5, 1.5, 2.5)),
        (Linear(), pairwise.linear_kernel),
        (Polynomial(), pairwise.polynomial_kernel),
        (Sigmoid(), pairwise.sigmoid_kernel),
        (2 * RBF(1) * Linear() + 1, 2 * theirs.RBF(1) * theirs.DotProduct(0) + 1),
    ],
)
def test_each_kernel_matches_scikit_learn(ours, reference):
    np.testing.assert_allclose(ours(X, Z), reference(X, Z), atol=1e-12)


def test_the_linear_spline_is_the_integral_over_its_knots():
    def one(x, z):
        return 1 + x * z + quad(lambda knot: (x - knot) * (z - knot), 0, min(x, z))[0]

    value = LinearSpline()(np.array([[1.5, 0.3]]), np.array([[0.4, 2.0]]))
    assert value[0, 0] == pytest.approx(one(1.5, 0.4) * one(0.3, 2.0))


def test_distances_stay_exact_far_from_the_origin():
    spread = np.r_[X + 1e9, X - 1e9]
    np.testing.assert_allclose(RBF(1)(spread, spread)[:7, :7], RBF(1)(X, X), atol=1e-5)


@pytest.mark.parametrize("engine", ["nuts", "evidence"])
@pytest.mark.parametrize(
    "kernel", ["exponential", "matern", "linear_spline", "sigmoid", wave, RBF() + Linear()]
)
def test_every_kernel_learns_a_curve_from_chosen_centres(kernel, engine):
    fit = quick("gaussian", engine, features="x1 + region", kernel=kernel, basis=30)
    test = responses(200, seed=1).query("abs(x1) < 1.8")
    assert fit.evaluate(test).overall.r2 > 0.75


@pytest.mark.parametrize("name", ["linear", "polynomial"])
def test_a_kernel_of_low_rank_gets_no_more_centres_than_its_rank(name):
    fit = quick("bernoulli", "nuts", features="x1 + x2", kernel=name, basis="auto")
    assert len(fit.centres) <= {"linear": 2, "polynomial": 10}[name]
    assert fit.evaluate(responses(200, seed=1)).overall.roc_auc > 0.75


@pytest.mark.parametrize("engine", ["nuts", "evidence"])
def test_an_indefinite_kernel_is_used_exactly(engine):
    data = responses()
    fit = quick("gaussian", engine, features="x1 + x2", kernel=Sigmoid(2, -1))
    x, vectors = data[["x1", "x2"]], fit.centres
    z = (x - x.mean()) / x.std(ddof=0)
    assert np.linalg.eigvalsh(np.tanh(2 * z @ z.T - 1)).min() < -1
    expansion = np.tanh(2 * z @ z.loc[vectors.index].T - 1) @ vectors.coefficient
    assert np.ptp(fit.predict(data) - expansion) < 1e-6


@pytest.mark.usefixtures("few_folds")
def test_a_width_for_each_feature_can_be_given_or_learnt():
    learnt = quick("gaussian", "evidence", kernel=RBF(per_feature=True)).summary().kernel.width
    assert learnt["x1"] < learnt["x2"] / 4
    given = (RBF({"region": 3, "x2": 9, "x1": 1}), RBF([1, 9, 3]))
    by_name, in_order = (quick("gaussian", "evidence", kernel=k) for k in given)
    assert by_name.draws().equals(in_order.draws())


def test_a_function_sees_every_column_in_its_place():
    seen = []

    def spy(a, b):
        seen.append(a)
        return a @ b.T

    with pytest.warns(UserWarning, match="same value of 'x2'"):
        quick("gaussian", "evidence", responses().assign(x2=5), "x2 + x1", kernel=spy)
    assert all(a.shape[1] == 2 and not a[:, 0].any() and a[:, 1].any() for a in seen)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (RBF([1, 2]), r"2 widths.*3 terms: 'x1', 'x2', 'region'"),
        (RBF({"x1": 1}), "widths for 'x1'"),
        (lambda a, b: a, "must return an array of shape"),
        (lambda a, b: 1 / 0, "ZeroDivisionError"),
        (lambda a, b: np.log(-np.abs(a @ b.T) - 1), "undefined"),
        (lambda a, b: 0 * a @ b.T, "the same for all rows"),
        (kernels.Matern, r"Matern\(\) with brackets"),
        ("gauss", "'matern'"),
        (3, r"RBF\(3\)"),
    ],
)
def test_a_kernel_that_cannot_work_is_refused(kernel, message):
    with pytest.raises(RVMError, match=message):
        rvm("y ~ x1 + x2 + region", responses(), kernel=kernel)
