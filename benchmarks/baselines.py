"""Other ways to sample the models. Each returns draws of w and the seconds it took."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from stanrvm import Hierarchical
from stanrvm._cmdstan import build, run
from stanrvm._engines.nuts.programs import SOURCES
from stanrvm._model.problem import Problem
from stanrvm._support.arrays import Array

CHAINS = 2


def straight(
    model: Problem, prior: Hierarchical, warmup: int, draws: int, seed: int
) -> tuple[Array, float, int]:
    """stan/paper/hierarchical.stan, under Stan's own sampler settings."""
    program = build.executable(build.Program(SOURCES / "paper" / "hierarchical.stan"), print)
    repeats = model.count.astype(int)
    phi, y = (np.repeat(model.phi, repeats, axis=0), np.repeat(model.y, repeats).astype(int))
    data = {"N": len(y), "S": phi.shape[1], "Phi": phi, "y": y, "c": prior.c, "d": prior.d}
    start = time.perf_counter()
    output = run.sample(
        program,
        data,
        chains=CHAINS,
        iter_warmup=warmup,
        iter_sampling=draws,
        seed=seed,
        parallel_chains=CHAINS,
        show_progress=False,
    )
    return output.variables["w"], time.perf_counter() - start, output.divergences


def numpyro_nuts(
    model: Problem, prior: Hierarchical, dense: bool, warmup: int, seed: int
) -> tuple[Array, float, int]:
    """The default model in plain non-centred form, with the same basis and merged rows.

    It is compiled before the clock starts, and runs one chain on each core in NumPyro's
    default single precision.
    """
    import jax
    import jax.numpy as jnp
    import numpyro
    from numpyro import distributions as dist
    from numpyro.infer.hmc import hmc
    from numpyro.infer.util import initialize_model

    phi, sign, count = map(jnp.asarray, (model.phi, 2 * model.y - 1, model.count))

    def program() -> None:
        mu = numpyro.sample("mu", dist.Normal(prior.mu_mean, prior.mu_sd))
        rho = numpyro.sample("rho", dist.Uniform())
        tau = numpyro.sample("tau", dist.HalfNormal(prior.tau_scale))
        z0 = numpyro.sample("z0", dist.Normal())
        z = numpyro.sample("z", dist.Normal().expand([model.shrunk]))
        q = numpyro.sample("q", dist.Normal().expand([model.shrunk]))
        w0 = numpyro.sample("w0", dist.Normal(model.fixed_mean, model.fixed_sd))
        eta = mu + tau * (jnp.sqrt(rho) * z0 + jnp.sqrt(1 - rho) * z)
        w = numpyro.deterministic("w", jnp.concatenate([w0, q * jnp.exp(-eta / 2)]))
        numpyro.factor("y", count @ jax.nn.log_sigmoid(sign * (phi @ w)))

    info = initialize_model(jax.random.key(0), program)
    initial, step = hmc(info.potential_fn, algo="NUTS")

    def chain(key: jax.Array) -> tuple[jax.Array, jax.Array]:
        def advance(state: object, _: None) -> tuple:
            state = step(state)
            return state, (info.postprocess_fn(state.z)["w"], state.diverging)

        state = initial(info.param_info, warmup, dense_mass=dense, rng_key=key)
        w, diverging = jax.lax.scan(advance, state, length=warmup + 1000)[1]
        return w[warmup:], diverging[warmup:]

    keys = list(jax.random.split(jax.random.key(seed), CHAINS))
    compiled = jax.jit(chain).lower(keys[0]).compile()
    start = time.perf_counter()
    with ThreadPoolExecutor(CHAINS) as pool:
        results = list(pool.map(lambda key: jax.block_until_ready(compiled(key)), keys))
    seconds = time.perf_counter() - start
    w, diverging = map(np.array, zip(*results, strict=True))
    return w.astype(float), seconds, int(diverging.sum())
