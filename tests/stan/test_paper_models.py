"""The fast programs have the posterior of the paper's models, typed plainly in stan/paper."""

import numpy as np
import pytest

from stanrvm import Generic, Hierarchical
from stanrvm._cmdstan import build, run
from stanrvm._engines.nuts import engine as nuts
from stanrvm._engines.nuts.programs import SOURCES, name_of
from stanrvm._families.bernoulli import Bernoulli
from stanrvm._model.posterior import Draws
from tests import reference
from tests.examples import problem_of, settings

pytestmark = pytest.mark.study


def plain_draws(model, prior):
    program = build.Program(SOURCES / "paper" / f"{name_of(prior)}.stan")
    data = {"N": len(model.y), "S": model.shrunk, "Phi": model.phi, "y": model.y.astype(int)}
    data |= {name: getattr(prior, name) for name in "abcd" if hasattr(prior, name)}
    options = {"seed": 1, "iter_sampling": 4_000, "adapt_delta": 0.99, "show_progress": False}
    drawn = run.sample(build.executable(program, print), data, **options).variables
    if isinstance(prior, Generic):
        return Draws(drawn["w"], drawn["alpha"], {}, drawn["w"][..., :0])
    scalars = {"mu": drawn["mu"], "rho": drawn["rho"], "tau": np.sqrt(drawn["tau_squared"])}
    return Draws(drawn["w"], np.exp(drawn["eta"]), scalars, drawn["w"][..., :0])


#: Priors under which plain NUTS is reliable, each with another that the check must tell from
#: it.
@pytest.mark.parametrize(
    ("prior", "other"),
    [
        (Generic(a=3, b=10), Generic(a=3, b=14)),
        (Hierarchical(c=4, d=3, mu_bounds=(0, 1)), Hierarchical(c=4, d=4, mu_bounds=(0, 1))),
    ],
)
def test_the_fast_program_has_the_posterior_of_the_plain_one(prior, other):
    rng = np.random.default_rng(0)
    x = rng.normal(size=30)
    phi = np.c_[np.ones(30), np.exp(-0.5 * (x[:, None] - x[:4]) ** 2)]
    y = 1.0 * (rng.logistic(size=30) < 2 * x)
    model = problem_of(phi, y, np.ones(30), Bernoulli(), intercept=False)
    plain = reference.chain_means(model, plain_draws(model, prior))
    same, different = (
        reference.chain_means(model, nuts.fit(model, each, settings(draws=4_000)).draws)
        for each in (prior, other)
    )
    assert reference.largest_z(plain, same) < 4
    assert reference.largest_z(plain, different) > 8
