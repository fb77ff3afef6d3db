"""Each program's log density is the paper's, up to a constant and the Jacobian.

The Jacobian is found by differencing the program's own output, so a wrong or missing
`jacobian +=` fails here.
"""

from dataclasses import replace

import numpy as np
import pytest
from cmdstanpy import CmdStanModel
from scipy import integrate, stats

from stanrvm import Generic, Hierarchical
from stanrvm._engines.nuts import stan_data
from stanrvm._engines.nuts.geometry import Geometry
from stanrvm._engines.nuts.programs import families, name_of
from stanrvm._families.beta import Beta
from stanrvm._families.binomial import Binomial
from stanrvm._families.categorical import Categorical
from stanrvm._families.gamma import Gamma
from stanrvm._families.gaussian import Gaussian
from stanrvm._families.negative_binomial import NegativeBinomial
from stanrvm._families.ordinal import Ordinal
from stanrvm._families.poisson import Poisson
from stanrvm._families.student_t import StudentT
from stanrvm._families.weibull import Weibull
from stanrvm._model.correlations import Correlated
from stanrvm._model.noise_terms import NoiseTerms
from tests import reference
from tests.examples import groups_of, tiny

STEP = 1e-5


def effect_count(model):
    return model.groups.size if model.groups else 0


def noise_count(model):
    return len(model.noise.names) if model.noise else 0


def as_parameters(u, model, prior):
    p, s = model.fixed, model.shrunk
    noise, effects, u = np.split(u, np.cumsum([noise_count(model), effect_count(model)]))
    values = {"q_fixed": u[:p], "q": u[p : p + s], "q_effects": effects, "q_noise": noise}
    values["u_aux"] = u[p + s : (after := p + s + len(reference.noise_priors(model)))]
    if isinstance(prior, Hierarchical):
        names = ["u_mu", "u_rho", "u_tau", "u_common"]
        values |= {"z": u[after:-4], **dict(zip(names, u[-4:], strict=True))}
    return values


def at_points(program, data, points):
    return program.sample(
        data, chains=len(points), inits=points, fixed_param=True, adapt_engaged=False,
        iter_warmup=0, iter_sampling=1, sig_figs=18, show_progress=False,
        force_one_process_per_chain=True,
    )  # fmt: skip


def in_papers_symbols(program, data, points, model, prior):
    run = at_points(program, data, points)
    present = {"v": model.noise, "effects": model.groups, "w": True}
    first = [run.stan_variable(name) for name in present if present[name]]
    every = (*model.family.auxiliary, *model.group_sds)
    inferred = [k for k, each in enumerate(every) if each.name in reference.noise_priors(model)]
    first += [run.stan_variable("aux")[:, inferred]] if inferred else []
    if isinstance(prior, Generic):
        return np.column_stack(first)
    scalars = [run.stan_variable(name) for name in ("mu", "rho", "tau", "common")]
    return np.column_stack([*first, np.log(run.alpha), *scalars])


def log_marginal(w, prior):
    """(3.2), by integrating alpha out of (2.2) and (3.1)."""
    shape = stats.gamma(prior.a, scale=1 / prior.b)

    def joint(eta):
        return stats.norm.pdf(w, 0, np.exp(-eta / 2)) * shape.pdf(np.exp(eta)) * np.exp(eta)

    grid = np.linspace(-30, 15, 9001)
    return np.log(integrate.trapezoid(joint(grid), grid))


def papers_log_density(values, model, prior):
    p, s = model.fixed, model.shrunk
    v, b, values = np.split(values, np.cumsum([noise_count(model), effect_count(model)]))
    w = values[: p + s]
    laws = reference.noise_priors(model)
    noise = dict(zip(laws, values[p + s :], strict=False))
    total, ratio = 0, 1 if model.noise_ratio is None else model.noise_ratio
    if terms := model.noise:
        total = stats.norm.logpdf(v, 0, terms.prior_sd).sum()
        ratio = ratio * np.exp(terms.columns @ (v - terms.mode))
    total += reference.log_likelihood(model, w, noise, b, ratio)
    total += stats.norm.logpdf(b, 0, reference.effect_sds(model, noise)).sum()
    total += sum(law.logpdf(noise[name]) for name, law in laws.items())
    total += stats.norm.logpdf(w[:p], model.fixed_mean, model.fixed_sd).sum()
    if isinstance(prior, Generic):
        return total + sum(log_marginal(weight, prior) for weight in w[p:])
    eta, (mu, rho, tau, common) = values[p + s + len(laws) : -4], values[-4:]
    sigma = reference.covariance(model, rho, tau)
    total += stats.norm.logpdf(w[p:], 0, np.exp(-eta / 2)).sum()
    total += stats.multivariate_normal.logpdf(eta, np.full(s, mu), sigma)
    total += reference.log_hyperprior(prior, mu, rho, tau)
    # `common` is not in the paper. Its conditional integrates to 1, leaving (4.2).
    shared = np.full(s, rho * tau**2)
    gain = np.linalg.solve(sigma, shared)
    spread = np.sqrt(rho * tau**2 - gain @ shared)
    return total + stats.norm.logpdf(common, mu + gain @ (eta - mu), spread)


#: Every family, every form of each prior, and each prior with either geometry, with and without
#: an intercept, for one output and for several.
@pytest.mark.parametrize(
    ("prior", "intercept", "family", "geometry"),
    [
        (Generic.published(), False, None, "rotated"),
        (Generic(a=3, b=20), True, None, "whitened"),
        (Generic(a=3, b=1), False, Poisson(), "whitened"),
        (Generic(a=3, b=5), False, Categorical(3), "rotated"),
        (Generic(a=3, b=5), True, Gaussian(0.5), "rotated"),
        (Generic(a=3, b=5), True, StudentT(), "whitened"),
        (Generic(a=3, b=5), True, Gamma(), "rotated"),
        (Hierarchical.published(), False, None, "rotated"),
        (Hierarchical(mu_mean=-2), True, None, "rotated"),
        (Hierarchical(c=2, d=0.5, mu_bounds=(-4, 1)), True, None, "whitened"),
        (Hierarchical(mu_mean=-1), True, Categorical(3), "whitened"),
        (Hierarchical(mu_mean=0), True, Gaussian(), "rotated"),
        (Hierarchical(mu_mean=0), False, StudentT(0.5), "whitened"),
        (Hierarchical(mu_mean=0), True, Binomial(), "rotated"),
        (Hierarchical(mu_mean=0), True, NegativeBinomial(), "rotated"),
        (Hierarchical(mu_mean=0), True, Ordinal(4, anchor=1), "rotated"),
        (Hierarchical(mu_mean=0), True, Weibull(), "rotated"),
        (Generic(a=3, b=5), True, Beta(), "rotated"),
    ],
)
def test_log_density_is_the_papers(programs, prior, intercept, family, geometry):
    model = tiny(intercept=intercept, family=family, offset=not family or family.outputs == 1)
    check(programs, model, prior, geometry)


@pytest.mark.slow
@pytest.mark.parametrize(
    "family", [each for each in families() if each.dispersion], ids=lambda family: family.name
)
def test_so_it_is_when_the_noise_varies(programs, family):
    model, rng = tiny(intercept=True, family=family, offset=True), np.random.default_rng(1)
    columns, mode, sd = rng.normal(size=(8, 2)), np.array([0.2, -0.1]), np.array([0.5, 2])
    terms = NoiseTerms(("a", "b"), columns, sd, mode, np.array([[0.1, 0], [0.05, 0.2]]))
    known = np.linspace(0.7, 1.4, 8)
    model = replace(model, noise=terms, noise_ratio=known * np.exp(columns @ mode))
    check(programs, model, Generic(a=3, b=5), "rotated")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prior", "family"), [(Hierarchical(mu_mean=0), None), (Generic(a=3, b=5), Gaussian())]
)
def test_so_it_is_with_group_terms(programs, prior, family):
    model = tiny(intercept=True, family=family, offset=True, groups=True)
    check(programs, model, prior, "rotated")


@pytest.mark.slow
def test_correlated_effects_are_multivariate_normal_under_an_lkj_prior(programs):
    """Three terms. With a shape of 1, the LKJ density of the correlations is constant."""
    model, prior = tiny(intercept=True), Generic(a=3, b=5)
    codes, rng = np.arange(8) % 2, np.random.default_rng(0)
    groups = groups_of(*((codes, v) for v in (np.ones(8), *rng.normal(size=(2, 8)))))
    own = Correlated(0, tuple(each.name for each in groups.sds), ("a", "b", "c"))
    model = replace(model, groups=replace(groups, correlated=(own,)))
    program, gaps = CmdStanModel(exe_file=programs["generic"]), []
    data = stan_data.model_data(model, prior) | Geometry(model, prior).data("rotated")
    for u in rng.normal(size=(3, size := model.size + 6 + 3 + 3)):
        shifted = np.vstack([u, u + STEP * np.eye(size), u - STEP * np.eye(size)])
        inits = [as_parameters(at[3:], model, prior) | {"u_partial": at[:3]} for at in shifted]
        run = at_points(program, data, inits)
        matrices = own.from_partials(run.stan_variable("partial"))
        np.testing.assert_allclose(own.partials(matrices), run.stan_variable("partial"))
        parts = [run.stan_variable(name) for name in ("effects", "w", "aux")]
        values = np.column_stack([*parts, matrices[:, *np.triu_indices(3, 1)]])
        b, sd = parts[0][0].reshape(3, 2), parts[2][0]
        expected = papers_log_density(values[0, :-3], model, prior)
        expected -= stats.norm.logpdf(b.T, 0, sd).sum()
        expected += (
            stats.multivariate_normal(cov=matrices[0] * np.outer(sd, sd)).logpdf(b.T).sum()
        )
        expected += np.linalg.slogdet((values[1 : size + 1] - values[size + 1 :]) / (2 * STEP))[
            1
        ]
        gaps.append(program.log_prob(inits[0], data, sig_figs=18)["lp__"][0] - expected)
    assert np.ptp(gaps) < 1e-5


def test_so_it_is_when_a_groups_rows_are_reduced_to_their_mean_and_deviations(programs):
    model = tiny(intercept=True, family=Gaussian(), offset=True)
    model = replace(model, groups=groups_of((np.arange(8) % 2, np.ones(8))))
    prior = Generic(a=3, b=5)
    assert stan_data.model_data(model, prior)["N"] == 2 + 5
    check(programs, model, prior, "rotated")


def check(programs, model, prior, geometry):
    program = CmdStanModel(exe_file=programs[name_of(prior)])
    data = stan_data.model_data(model, prior) | Geometry(model, prior).data(geometry)
    size = model.size + effect_count(model) + len(reference.noise_priors(model))
    size += noise_count(model) + (model.shrunk + 4) * isinstance(prior, Hierarchical)
    gaps = []
    for u in np.random.default_rng(0).normal(size=(3, size)):
        shifted = np.vstack([u, u + STEP * np.eye(size), u - STEP * np.eye(size)])
        inits = [as_parameters(point, model, prior) for point in shifted]
        values = in_papers_symbols(program, data, inits, model, prior)
        jacobian = (values[1 : size + 1] - values[size + 1 :]) / (2 * STEP)
        expected = papers_log_density(values[0], model, prior)
        expected += np.linalg.slogdet(jacobian)[1]
        gaps.append(program.log_prob(inits[0], data, sig_figs=18)["lp__"][0] - expected)
    assert np.ptp(gaps) < 1e-5


@pytest.mark.parametrize("family", families(), ids=lambda family: family.name)
@pytest.mark.parametrize("eta", [-800.0, 800.0])
def test_no_likelihood_overflows_where_it_has_a_finite_value(programs, family, eta):
    """exp(800) is past the largest double. Where the log likelihood is too, it may be -inf."""
    family = Ordinal(4) if family.is_ordered else family
    model, prior = tiny(intercept=True, family=family), Generic(a=3, b=5)
    data = stan_data.model_data(model, prior) | Geometry(model, prior).data("rotated")
    data["fixed_centre"] = eta * np.resize([1, -1], model.fixed)
    size = model.size + len(reference.noise_priors(model))
    program = CmdStanModel(exe_file=programs["generic"])
    found = program.log_prob(as_parameters(np.zeros(size), model, prior), data).iloc[0]
    is_past_doubles = {"poisson": eta > 0, "gamma": eta < 0, "weibull": eta < 0}
    is_past_doubles["flexible"] = eta > 0
    if is_past_doubles.get(family.name):
        assert found["lp__"] == -np.inf
    else:
        assert np.isfinite(found).all()
