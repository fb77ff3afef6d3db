import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import expit, log_softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

from stanrvm import RBF, RVMError, RVMWarning, datasets, rvm
from stanrvm._cmdstan import build
from stanrvm._engines.evidence import sequential
from stanrvm.kernels import LinearSpline
from tests.examples import responses

PAPERS = {"engine": "evidence", "basis": "raw", "kernel": RBF(3), "seed": 1}


@pytest.fixture(autouse=True)
def no_stan(monkeypatch):
    monkeypatch.setattr(build, "executable", pytest.fail)


@pytest.fixture(scope="module")
def problem():
    data = datasets.simulate(20, 40, seed=0)
    data.loc[[0, 1, 59], "y"] *= -1
    phi = np.c_[np.ones(60), rbf_kernel(data[["x1", "x2"]], gamma=1 / 18)]
    return data, phi, (data.y == 1).to_numpy(float)


def test_the_trace_follows_the_papers_updates(problem):
    data, phi, y = problem
    with pytest.warns(RVMWarning, match="not settled.*'iterations'"):
        fit = rvm("y ~ .", data, control={"iterations": 3, "update": "direct"}, **PAPERS)
    trace = fit.trace().drop(columns=["log_evidence", "size"]).set_index("iteration")
    w, alpha = np.zeros(61), np.ones(61)
    for iteration in (1, 2, 3):
        p = expit(phi @ w)
        inverse = np.linalg.inv(phi.T * (p * (1 - p)) @ phi + np.diag(alpha))  # (2.8)
        w = w + inverse @ (phi.T @ (y - p) - alpha * w)  # (2.9)
        alpha = (1 - alpha * np.diag(inverse)) / w**2  # (2.10)
        kept = np.tile(alpha < 1e5, 2)  # Beyond that, a column may have been pruned.
        assert kept.mean() > 0.7
        np.testing.assert_allclose(trace.loc[iteration][kept], np.r_[w, alpha][kept], rtol=1e-3)
    assert not fit.diagnostics.ok


@pytest.mark.parametrize("update", ["sequential", "direct", "em"])
def test_it_settles_on_few_vectors_at_the_penalised_mode(problem, update):
    data, phi, y = problem
    fit = rvm("y ~ .", data, control={"update": update, "iterations": 20_000}, **PAPERS)
    draws = fit.draws()
    alpha, w = (
        draws.filter(like="alpha").iloc[0].to_numpy(),
        draws.filter(like="w[").to_numpy(),
    )
    kept = np.isfinite(alpha)
    assert fit.diagnostics.ok
    assert len(fit.relevance_vectors) == kept[1:].sum() <= 6
    assert not w[:, ~kept].any()
    scaled = phi[:, kept] / np.sqrt(alpha[kept])
    ridge = LogisticRegression(fit_intercept=False, tol=1e-10).fit(scaled, y)
    np.testing.assert_allclose(
        w.mean(axis=0)[kept], ridge.coef_[0] / np.sqrt(alpha[kept]), rtol=1e-4
    )
    # The evidence is stationary where alpha = 1 / E[w^2].
    np.testing.assert_allclose(alpha[kept] * (w[:, kept] ** 2).mean(axis=0), 1, atol=0.08)


def test_passes_that_overshoot_in_turn_are_held_back_until_they_settle(problem, monkeypatch):
    """Large, nearly separable problems swing by themselves. Here each step is tripled."""
    plain_pass = sequential._checked_pass

    def overshooting(model, squares, tolerance):
        before = model.state()
        gained = plain_pass(model, squares, tolerance)
        if gained and np.array_equal(before.active, model.active):
            step = np.clip(np.log(model.precision / before.precision), -3, 3)
            model.use(model.active, model.w, model.alpha * np.exp(2 * step))
            model.find_mode()
        return gained

    monkeypatch.setattr(sequential, "_checked_pass", overshooting)
    fit = rvm("y ~ .", problem[0], control={"iterations": 60}, **PAPERS)
    assert fit.diagnostics.ok
    w, alpha = (fit.draws().filter(like=name).to_numpy() for name in ("w[", "alpha["))
    kept = np.isfinite(alpha[0])
    np.testing.assert_allclose((alpha[:, kept] * w[:, kept] ** 2).mean(axis=0), 1, atol=0.15)


@pytest.mark.slow
@pytest.mark.usefixtures("few_folds")
def test_its_summary_names_the_approximation_and_has_no_rhat(data):
    fit = rvm("y ~ .", data, engine="evidence", seed=1)
    text = str(fit.summary())
    assert "Laplace approximation" in text
    assert "R-hat" not in text
    assert fit.prior is None
    assert fit.evaluate(data).overall.roc_auc > 0.8
    assert "Laplace approximation" in str(fit.sparsify(1))


@pytest.mark.parametrize("basis", ["auto", "raw"])
@pytest.mark.usefixtures("few_folds")
def test_when_no_vector_survives_it_predicts_the_base_rate(basis):
    data = datasets.simulate(0, 10, seed=0).loc[[*range(10)] * 2].assign(y=[0] * 10 + [1] * 10)
    fit = rvm("y ~ .", data, engine="evidence", basis=basis, seed=1)
    assert fit.relevance_vectors.empty
    np.testing.assert_allclose(fit.predict_proba(data), 0.5, atol=1e-6)
    assert "0 vectors" in str(fit.summary())


def test_a_samplers_fit_has_no_trace(fit):
    with pytest.raises(RVMError, match=r"draws\(\)"):
        fit.trace()


@pytest.fixture(scope="module")
def bumps():
    x = np.linspace(-10, 10, 15)
    y = 4 * np.exp(-((x - x[3]) ** 2) / 8) - 3 * np.exp(-((x - x[10]) ** 2) / 8)
    data = pd.DataFrame({"x": x, "y": y + np.random.default_rng(1).normal(0, 0.2, 15)})
    return data, np.c_[np.ones(15), rbf_kernel(x[:, None], gamma=1 / 8)]


def exact_evidence(phi, y, variances, sigma):
    covariance = phi * variances @ phi.T + sigma**2 * np.eye(len(y))
    return stats.multivariate_normal.logpdf(y, cov=covariance)


def test_the_three_updates_reach_the_same_peak_of_the_exact_evidence(bumps):
    (data, phi), peaks = bumps, []
    for update in ("sequential", "direct", "em"):
        control = {"update": update, "tolerance": 1e-5, "iterations": 50_000}
        fit = rvm("y ~ x", data, control=control, **PAPERS | {"kernel": RBF(2)})
        last = fit.trace().iloc[-1]
        start = np.r_[1 / last.filter(like="alpha"), last.sigma]
        peaks.append(exact_evidence(phi, data.y, start[:-1], start[-1]))
        assert last.log_evidence == pytest.approx(peaks[-1], abs=1e-3)
    assert np.ptp(peaks) < 1e-3
    higher = optimize.minimize(
        lambda at: -exact_evidence(phi, data.y, at[:-1], at[-1]),
        start,
        bounds=[(0, None)] * 16 + [(0.01, None)],
    )
    assert -higher.fun < peaks[0] + 1e-3


def test_the_noise_is_drawn_with_the_degrees_of_freedom_that_the_fit_really_takes():
    """Stein's count: how far each fitted value follows its own response."""
    x = np.repeat(np.arange(12.0), 4) + np.tile(np.arange(4) / 1000, 12)
    y = np.random.default_rng(0).normal(np.repeat(np.linspace(-2, 2, 12), 4))
    data = pd.DataFrame({"x": x, "y": y})

    def in_group(a, b):  # Orthogonal columns: a group's first row stands for the group.
        return 1.0 * (np.floor(a) == b.T)

    options = PAPERS | {"kernel": in_group, "control": {"tolerance": 1e-10}}
    fit = rvm("y ~ x", data, **options)
    fitted, peak = fit.predict(data), fit.trace().sigma.iloc[-1]
    taken = 0
    for row in range(0, 48, 4):
        nudged = data.assign(y=y + 0.01 * (data.index == row))
        moved = rvm("y ~ x", nudged, noise=peak, **options).predict(data) - fitted
        taken += 4 * moved[row] / 0.01
    logs = np.log(fit.draws().sigma)
    assert np.exp(2 * logs.mean()) == pytest.approx(sum((y - fitted) ** 2) / (48 - taken), 0.01)
    assert np.exp(logs.mean()) > 1.03 * peak
    exact = np.log(stats.chi2.rvs(48 - taken, size=20_000, random_state=0)).std() / 2
    assert logs.std() == pytest.approx(exact, rel=0.1)


@pytest.mark.parametrize("seed", [None, *range(12)])
def test_noise_free_sinc_takes_at_most_nine_vectors_whatever_the_rounding(seed):
    """The columns are nearly equal. With no seed, it is Tipping's own update and basis."""
    x, new = (np.linspace(-10, 10, size) for size in (100, 1000))
    options = {"basis": "raw", "control": {"update": "direct"}}
    y = np.sinc(x / np.pi)
    if seed is not None:
        options = {"basis": "auto", "control": {"tolerance": 1e-6}}
        y += 1e-9 * np.random.default_rng(seed).normal(size=100)
    data = pd.DataFrame({"x": x, "y": y})
    fit = rvm("y ~ x", data, noise=0.01, **PAPERS | {"kernel": LinearSpline()} | options)
    assert len(fit.relevance_vectors) <= 9
    assert np.abs(fit.predict(pd.DataFrame({"x": new})) - np.sinc(new / np.pi)).max() < 0.01


def test_a_softmax_ends_at_its_penalised_mode_with_stationary_precisions():
    data = responses(60)
    fit = rvm("kind ~ x1", data, draws=5000, **PAPERS | {"kernel": RBF(1)})
    draws, phi = fit.draws(), np.c_[np.ones(60), rbf_kernel(data[["x1"]], gamma=0.5)]
    w, alpha = (
        np.array([[draws[f"{name}[{s},{k}]"] for k in fit.classes] for s in range(61)])
        for name in ("w", "alpha")
    )
    mode, kept = w.mean(axis=2), np.isfinite(alpha[..., 0])
    residual = pd.get_dummies(data.kind).to_numpy() - np.exp(log_softmax(phi @ mode, axis=1))
    assert 2 <= kept.sum() <= 8
    np.testing.assert_allclose((phi.T @ residual)[kept], alpha[kept, 0] * mode[kept], atol=1e-4)
    np.testing.assert_allclose((alpha[kept] * w[kept] ** 2).mean(axis=1), 1, atol=0.1)


def test_the_fit_keeps_only_its_vectors_and_is_not_sparsified_to_more(data):
    fit = rvm("y ~ .", data, engine="evidence", seed=1)
    assert fit.draws().filter(like="w[").shape[1] == 1 + len(fit.relevance_vectors) <= 6
    assert len(fit.sparsify().relevance_vectors) <= len(fit.relevance_vectors)


@pytest.mark.parametrize("seed", range(3))
def test_a_straight_line_on_a_long_tailed_feature_does_not_stall(seed):
    rng = np.random.default_rng(seed)
    x = rng.lognormal(0, 1.5, 1300)
    line = pd.DataFrame({"x": x, "y": 3 * x + rng.normal(size=1300)})
    fit = rvm("y ~ x", line[:300], engine="evidence", seed=1)
    assert fit.evaluate(line[300:][x[300:] < x[:300].max()]).overall.rmse < 1.2
    assert (fit.trace().log_evidence.diff().dropna() > -1).all()


def test_a_vector_selected_among_copies_takes_one_more_degree_of_freedom():
    x = np.repeat(np.arange(12.0), 4) + np.tile(np.arange(4) / 1000, 12)
    y = np.random.default_rng(0).normal(np.repeat(np.linspace(-2, 2, 12), 4))
    data, options = pd.DataFrame({"x": x, "y": y}), PAPERS | {"control": {"tolerance": 1e-10}}

    def residual_freedom(kernel):
        fit = rvm("y ~ x", data, **options | {"kernel": kernel})
        variance = np.exp(2 * np.log(fit.draws().sigma).mean())
        return sum((y - fit.predict(data)) ** 2) / variance, len(fit.relevance_vectors)

    orthogonal, _ = residual_freedom(lambda a, b: 1.0 * (np.floor(a) == b.T))
    copied, vectors = residual_freedom(lambda a, b: 1.0 * (np.floor(a) == np.floor(b.T)))
    assert vectors > 3
    assert orthogonal - copied == pytest.approx(vectors, abs=0.5)


def test_intervals_cover_where_vectors_are_picked_among_near_copies():
    rng, shares = np.random.default_rng(0), []
    for _ in range(12):
        x = rng.uniform(-10, 10, 1_030)
        data = pd.DataFrame({"x": x, "y": np.sinc(x / np.pi) + 0.1 * rng.normal(size=1_030)})
        fit = rvm("y ~ x", data[:30], engine="evidence", kernel=RBF(0.5), draws=200, seed=1)
        new = data[30:][lambda d: d.x.between(d.x.min() / 2, d.x.max() / 2)]
        shares.append(fit.evaluate(new).overall.coverage)
    assert np.mean(shares) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("signal", [0, 1])
def test_a_wide_table_is_not_interpolated(signal):
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(1100, 100))).add_prefix("x")
    wide["y"] = signal * wide.x0 + rng.normal(size=1100)
    fit = rvm("y ~ .", wide[:100], engine="evidence", seed=1)
    assert len(fit.relevance_vectors) < 20
    assert fit.evaluate(wide[100:]).overall.coverage > 0.8
