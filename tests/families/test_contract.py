"""What every family must do, checked with no fit. A new one is tested by being registered."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from stanrvm._approximation.expectation_propagation import propagate
from stanrvm._approximation.normal import condition
from stanrvm._engines.nuts.programs import SOURCES, family_number
from stanrvm._families import registry, stored
from stanrvm._families.beta import Beta
from stanrvm._families.hurdle import Hurdle, masses_of
from stanrvm._families.negative_binomial import NegativeBinomial
from stanrvm._families.ordinal import Ordinal
from stanrvm._families.transformed import mean_quadrature
from stanrvm._model.problem import squeezed
from stanrvm._predictive.predictor import stratified_levels
from tests.examples import problem_of

DRAWS = 40_000
STEP = 1e-4


TRIALS = 6


FAMILIES = [
    *registry.examples(),
    Ordinal(5, anchor=2),
    Hurdle(NegativeBinomial()),
    Hurdle(Beta(), 0.0, 1.0),
    # The inner mass lies between two cells of the grid in `support`.
    Hurdle(Beta(), 0.0, 1.0, (special.expit(-0.53125),)),
]
#: Their new observations have the right distribution over the draws, but are not quantiles.
BY_LATTICE = ("negative_binomial", "beta", "hurdle")


def main(family):
    return masses.rest if (masses := masses_of(family)) else family


def atoms(family):
    return masses.values if (masses := masses_of(family)) else []


@pytest.fixture(params=FAMILIES, ids=lambda family: family.name)
def family(request):
    return request.param


@pytest.fixture
def working(family):
    """The family, if it is one that an engine is given. The others' are among those."""
    if family.working is not family:
        assert type(family.working) in map(type, FAMILIES)
        pytest.skip("it is fitted as another family")


@pytest.fixture
def aux(family):
    own = {each.name: each.lower + 1.7 * each.start for each in family.auxiliary}
    masses = masses_of(family)
    if (
        masses.rest if masses else family
    ).name == "beta":  # With shapes below 1, no grid would do for its density.
        own = {"dispersion": 0.2}
    return own | dict(zip(masses.names if masses else (), (0.4, 1.5, 0.8), strict=False))


def etas(family, rows=6, seed=0):
    """(row, output)."""
    return np.random.default_rng(seed).normal(0.3, 1, (rows, family.outputs))


def simulated(family, eta, aux, seed=0):
    """With no censoring, and with TRIALS trials."""
    like, rng = responses(family, np.ones(len(eta))), np.random.default_rng(seed)
    return responses(family, family.replicate(like, squeezed(eta), aux, rng))


def responses(family, observed):
    if family.has_trials:
        return np.round(TRIALS * np.column_stack([observed, 1 - observed]))
    return np.column_stack([observed, np.ones(len(observed))]) if family.call else observed


def support(family):
    """Every value that matters, and the measure that each stands for."""
    if family.is_discrete:
        values = np.arange(float(family.class_count or 300))
        values = np.arange(TRIALS + 1) / TRIALS if family.has_trials else values
        return values, np.ones(len(values))
    grid = np.linspace(-1, 1, 20_001)
    by_link = {"log": np.exp(12.5 * grid - 5.5), "logit": special.expit(25 * grid)}
    by_link["log hazard"] = by_link["log"]
    values = by_link.get(main(family).link, np.sinh(6 * grid))
    every, measure = np.r_[values, atoms(family)], np.gradient(values)
    return np.sort(every), np.pad(measure, (0, len(atoms(family))), constant_values=1)[
        every.argsort()
    ]


def masses(family, eta, aux):
    """The probability of each value of `support`, for one row's eta."""
    values, measure = support(family)
    same = squeezed(np.tile(eta, (len(values), 1)))
    return np.exp(family.log_density(responses(family, values), same, aux)) * measure


def test_the_registry_and_the_stan_files_agree(family):
    assert registry.BY_CALL.get(family.call, registry.FAMILIES)[family.name] is type(family)
    assert stored.read(stored.write(family)) == family
    family = family.working
    file = SOURCES / "families" / family.name / "likelihood.stan"
    assert file.exists() != family.has_independent_outputs
    if file.exists():
        branch = f"family == {family_number(family)}) {{\n  #include families/{family.name}/"
        assert branch in (SOURCES / "likelihood.stan").read_text()


def test_the_density_sums_to_one_and_gives_the_mean_and_the_cdf(family, aux):
    values = support(family)[0]
    for eta in etas(family):
        mass, mean = masses(family, eta, aux), family.mean(squeezed(eta), aux)
        assert mass.sum() == pytest.approx(1, abs=1e-6)
        # Seven points of quadrature give a transform's mean, and its inverse has two knees.
        tolerance = 2e-3 if mean_quadrature(family, aux) else 1e-5
        np.testing.assert_allclose(
            mass if family.class_count > 2 else mass @ values, mean, atol=tolerance
        )
        same = squeezed(np.tile(eta, (len(values), 1)))
        cdf = family.cdf(responses(family, values), same, aux)
        is_atom = family.is_discrete | np.isin(values, atoms(family))
        below = mass.cumsum() - np.where(is_atom, 0, mass / 2)
        np.testing.assert_allclose(cdf, below, atol=1e-5)


def test_simulation_follows_the_density(family, aux):
    values = support(family)[0]
    for eta in etas(family, 3):
        y = simulated(family, np.tile(eta, (DRAWS, 1)), aux)
        assert family.is_in_support(y).all()
        seen = np.searchsorted(np.sort(family.observed(y)), values, side="right") / DRAWS
        # Kolmogorov's bound, at a level of 0.001.
        assert np.abs(seen - masses(family, eta, aux).cumsum()).max() < 1.95 / np.sqrt(DRAWS)


def test_quantiles_invert_the_cdf(family, aux):
    if family.has_classes:
        pytest.skip("classes have no order")
    if family.has_trials or family.name in BY_LATTICE:
        pytest.skip("the one has no new observation, and the others have the tests below")
    levels = np.array([1e-4, 0.05, 0.3, 0.5, 0.77, 0.95, 0.9999])
    eta = np.linspace(-8, 12, 41)[:, None] + np.zeros(len(levels))
    y = family.quantile_function(levels, aux)(eta)
    less = y - 1 if family.is_discrete else y * (1 - 1e-4) if family.link == "log" else y - 1e-4
    at, below = (family.cdf(responses(family, v.ravel()), eta.ravel(), aux) for v in (y, less))
    assert (at.reshape(y.shape) >= levels - 1e-9).all()
    assert (below.reshape(y.shape) < levels).all()


def test_observations_follow_the_cdf_when_each_row_has_its_own_dispersion(family, aux):
    if not family.dispersion:
        pytest.skip("it has none")
    name, eta = family.dispersion.name, etas(family) + np.zeros(4000)
    aux = aux | {name: aux[name] * np.geomspace(0.2, 3, len(eta))[:, None]}
    y = family.quantile_function(stratified_levels(4000), aux)(eta)
    for point in np.quantile(y, [0.05, 0.3, 0.6, 0.95], axis=1, method="inverted_cdf"):
        exact = family.cdf(responses(family, point)[:, None], eta[:, :1], aux)[:, 0]
        np.testing.assert_allclose((y <= point[:, None]).mean(axis=1), exact, atol=0.005)


def test_negative_binomial_observations_at_fixed_levels_have_its_distribution():
    family, eta = registry.create("negative_binomial"), np.linspace(-2, 8, 6)[:, None]
    for dispersion in (0.01, 0.5, 3):
        aux = {"dispersion": dispersion}
        y = family.quantile_function(stratified_levels(4000), aux)(eta + np.zeros(4000))
        exact = stats.nbinom(dispersion**-2, 1 / (1 + np.exp(eta) * dispersion**2))
        points = exact.ppf([0.05, 0.5, 0.95])
        np.testing.assert_allclose(
            (y[..., None] <= points[:, None]).mean(1), exact.cdf(points), atol=0.004
        )


def test_derivatives_match_finite_differences(family, aux):
    eta = etas(family, 40)
    y, steps = simulated(family, eta, aux), STEP * np.eye(family.outputs)
    eta = eta + 2 * etas(family, 40, seed=1)  # Far from the data too.
    if family.has_censoring:
        y[::2, 1] = 0
    if atoms(family):
        y, eta = (values[~np.isin(y, atoms(family))] for values in (y, eta))
    score, curvature = family.derivatives(y, eta, aux)

    def differences(function):
        each = [(function(eta + step) - function(eta - step)) / (2 * STEP) for step in steps]
        return np.stack(each, axis=-1)

    slopes = differences(lambda at: family.log_likelihood(y, squeezed(at), aux))
    np.testing.assert_allclose(score, slopes, 1e-6, 1e-6)
    exact = -differences(lambda at: family.derivatives(y, at, aux)[0])
    assert np.linalg.eigvalsh(curvature).min() > -1e-12
    if np.linalg.eigvalsh(exact).min() > -1e-6 and main(family).name != "beta":
        np.testing.assert_allclose(curvature, exact, 1e-6, 1e-6)
    else:  # Where the log likelihood is not concave, the curvature is a bound.
        assert np.linalg.eigvalsh(curvature - exact).min() > -1e-6
    assert (np.ptp(exact) < 1e-6) == family.working.is_quadratic


@pytest.mark.usefixtures("working")
def test_the_intercept_is_near_the_best_constant(family, aux):
    offset = np.linspace(-0.5, 0.5, 4000) + 1 if family.outputs == 1 else np.zeros(4000)
    y = simulated(family, etas(family, 1) + offset[:, None], aux)
    if family.scale:
        origin, unit = family.response_scale(y - offset, np.ones(4000), centred=True)
        y, offset = (y - origin) / unit, offset / unit
    if family.name == "flexible":  # Its slopes' prior mean is learnt, and then taken as known.
        aux = {each.name: each.start for each in family.auxiliary}
    eta = family.intercept(y, offset, np.ones(4000)) + offset[:, None]
    score, curvature = (each.mean(axis=0) for each in family.derivatives(y, eta, aux))
    assert np.abs(score / np.diag(curvature)).max() < 0.05


def test_the_projections_divergence_has_the_mean_as_its_gradient(family):
    eta, other = etas(family), etas(family, seed=1)
    target = family.canonical.expected_mean(other[:, None])[0]
    mean, jacobian = family.canonical.expected_mean(eta[:, None])
    np.testing.assert_allclose(family.canonical.divergence(target, other), 0, atol=1e-12)
    for k, step in enumerate(STEP * np.eye(family.outputs)):
        rise = family.canonical.divergence(target, eta + step) - family.canonical.divergence(
            target, eta - step
        )
        np.testing.assert_allclose(rise / (2 * STEP), (mean - target)[:, k], atol=1e-6)
        up, down = (
            family.canonical.expected_mean((eta + each)[:, None])[0] for each in (step, -step)
        )
        np.testing.assert_allclose((up - down) / (2 * STEP), jacobian[:, k], atol=1e-6)


@pytest.mark.usefixtures("working")
def test_auxiliary_updates_find_the_true_values_with_their_stated_precision(family, aux):
    eta = etas(family, DRAWS)
    y, found = simulated(family, eta, aux), family.estimator().start()
    for _ in range(200 if family.scale else 15):
        found = family.estimator().updated(y, eta[:, 0], np.zeros(DRAWS), np.ones(DRAWS), found)
    assert found == pytest.approx(aux, rel=0.15)

    def scores(each):
        ends = (each.constrained(each.unconstrained(aux[each.name]) + t) for t in (STEP, -STEP))
        up, down = (family.log_likelihood(y, eta[:, 0], aux | {each.name: v}) for v in ends)
        return (up - down) / (2 * STEP)

    each = np.reshape([scores(each) for each in family.inferred], (-1, DRAWS))
    precision = family.estimator().precision(y, eta[:, 0], np.ones(DRAWS), aux, DRAWS)
    slack = 0 if family.scale else 0.02 * precision.max(initial=0)
    np.testing.assert_allclose(precision, each @ each.T, 0.15, slack)


@pytest.mark.usefixtures("working")
def test_the_sites_give_nearly_the_exact_posterior_and_evidence(family, aux):
    """Of one weight and an offset, by quadrature. The softmax has a test of its own."""
    if family.outputs > 1:
        family = family.separated(np.zeros(1))[0][0]
    x, offset = np.linspace(-1, 2, 60), np.tile([0, 0.5], 30)
    y = simulated(family, (0.8 * x + offset)[:, None], aux)
    count = np.tile([1.0, 2, 1], 20)
    problem = problem_of(x[:, None], y, count, family, intercept=False, offset=offset)
    found = propagate(problem, 2.0, propagate(problem, 2.0).sites)
    sites = found.sites
    grid = np.linspace(-3, 3, 6001)
    logs = family.log_likelihood(y, offset + grid[:, None] * x, sites.aux) @ count
    logs += stats.norm.logpdf(grid, 0, 2**-0.5)
    mass, normal = special.softmax(logs), condition(problem, 2.0, sites)
    sd = np.sqrt(mass @ (grid - mass @ grid) ** 2)
    assert normal.mean[0] == pytest.approx(mass @ grid, abs=0.1 * sd)
    assert np.sqrt(normal.covariance[0, 0]) == pytest.approx(sd, rel=0.15)
    exact = logs.max() + np.log(integrate.trapezoid(np.exp(logs - logs.max()), grid))
    assert found.log_evidence == pytest.approx(exact, abs=0.15)
