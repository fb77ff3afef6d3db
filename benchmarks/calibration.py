"""Simulation-based calibration (Talts et al., 2018) of both programs and each family.

    python -m benchmarks.calibration [--simulations 200] [--figure ranks.png]

Parameters are drawn from the prior by independent code, data from them, and draws from
the posterior. If the sampler is right, each true value's rank among the draws is
uniform. Two programs with one Jacobian term removed must fail.
"""

import argparse
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from scipy import stats

from stanrvm import RBF, Generic, Hierarchical
from stanrvm._cmdstan import build
from stanrvm._engines.nuts import engine as nuts
from stanrvm._engines.nuts import programs
from stanrvm._families.ordinal import Ordinal
from stanrvm._model.problem import Problem
from tests import reference
from tests.examples import groups_of, settings

from . import harness

PRIORS = {
    "generic, scaled": Generic(a=3, b=12),
    "generic, published": Generic.published(),
    "hierarchical, scaled": Hierarchical(mu_mean=-1),
    "hierarchical, scaled, groups": Hierarchical(mu_mean=-1),
    "hierarchical, published": Hierarchical.published(),
}
FAMILIES = {family.name: family for family in programs.families()} | {"ordinal": Ordinal(4, 1)}
#: For a prior, the line of the geometry that its broken program lacks.
BREAKS = {
    "generic, published": "jacobian += sum(log(up + down));",
    "hierarchical, scaled": ("jacobian += sum(log_sd) - 0.5 * (rows(V) - R) * log_alpha;"),
}
#: Beyond these, a very skewed amount or share has been rounded onto a bound, or nearly so.
_EXACT = {"gamma": (1e-300, np.inf), "beta": (1e-300, 1 - 1e-12)}
DRAWS, THIN, BINS = 990, 10, 10
#: The probability that a correct case fails, shared among its quantities.
LEVEL = 0.01
#: Among many cases one may fail by chance. So a failure is run on to this many times the
#: simulations, which a true fault would fail more clearly, and both results are listed.
LONGER = 5


def program(case: str, broken: bool) -> Path:
    prior = programs.name_of(PRIORS[case])
    if not broken:
        return build.executable(programs.complete(prior), print)
    sound = programs.compact(prior, FAMILIES["bernoulli"], has_groups=True)
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(programs.SOURCES, Path(folder, "stan"))
        code = (geometry := copy / "functions" / "geometry.stan").read_text("utf-8")
        if code.count(BREAKS[case]) != 1:
            raise ValueError(f"{geometry.name} does not have the line {BREAKS[case]!r} once.")
        geometry.write_text(code.replace(BREAKS[case], ""), "utf-8")
        return build.executable(replace(sound, source=copy / sound.source.name), print)


def _drawn(
    blank: Problem, prior: Generic | Hierarchical, rng: np.random.Generator
) -> tuple[tuple, np.ndarray, Problem]:
    """Parameters, group effects and their data. A table that rounding has spoilt is drawn
    again; that selects on the data alone, which leaves the ranks uniform."""
    low, high = _EXACT.get(blank.family.name, (-np.inf, np.inf))
    while True:
        truth = reference.prior_draws(blank, prior, 1, rng)
        noise = {name: values[0] for name, values in truth[2].items()}
        b = rng.normal(0, reference.effect_sds(blank, noise))
        y = reference.simulate(blank, truth[0][0], noise, rng, b)
        if ((low < y) & (y < high)).all():
            return truth, b, replace(blank, y=y)


def simulate(
    family: str, case: str, geometry: str, broken: bool, simulations: int
) -> harness.Record:
    """The ranks of each quantity, on a fixed basis of 24 rows and 7 columns."""
    prior, rng = PRIORS[case], np.random.default_rng(0)
    x = rng.normal(size=(24, 2))
    phi = np.column_stack([np.ones(24), RBF(1.5)(x, x[:6])])
    fixed = np.ones(FAMILIES[family].outputs * ("scaled" in case))
    offset = 0.5 * x[:, 0] if FAMILIES[family].link == "log" else np.zeros(24)
    blank = Problem(
        phi, np.zeros(24), offset, np.ones(24), FAMILIES[family], -fixed, 1.5 * fixed
    )
    if "groups" in case:  # Crossed intercepts, and a slope.
        first, second, ones = np.arange(24) // 4, np.arange(24) % 3, np.ones(24)
        blank = replace(
            blank, groups=groups_of((first, ones), (second, ones), (first, x[:, 1]))
        )
    ranks, divergent = [], 0
    with mock.patch.object(build, "executable", return_value=program(case, broken)):
        for seed in range(simulations):
            truth, b, model = _drawn(blank, prior, rng)
            run = settings(chains=1, draws=DRAWS, seed=seed, geometry=geometry, step_up=False)
            # Exchange moves follow a run that mixes badly; here the program stands alone.
            with mock.patch.object(nuts.exchange, "mixed", lambda *arguments: arguments[2]):
                posterior = nuts.fit(model, prior, run)
            divergent += bool(posterior.diagnostics.divergences)
            draws = posterior.draws.take(np.arange(0, DRAWS, THIN)[None])
            scalars = {name: values[0] for name, values in draws.scalars.items()}
            sampled = _quantities(
                model, draws.w[0], np.log(draws.alpha[0]), scalars, draws.b[0]
            )
            ranks.append((sampled < _quantities(model, *truth, b[None]).iloc[0]).sum())
    return {"ranks": pd.DataFrame(ranks).to_dict("list"), "divergent": divergent}


def _quantities(
    model: Problem, w: np.ndarray, eta: np.ndarray, scalars: dict, b: np.ndarray
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "w[0]": w[:, 0],
            "w[1]": w[:, 1],
            "|w|": np.linalg.norm(w[:, 1:], axis=1),
            "last alpha": eta[:, -1],
            "f": reference.linear(model, w, b)[:, 0, 0],
            "likelihood": reference.log_likelihood(model, w, scalars, b),
            **({"b": b[:, 0]} if model.groups else {}),
            **scalars,
        }
    )


def histogram(ranks: list[int]) -> np.ndarray:
    return np.bincount(np.array(ranks) * BINS // (DRAWS // THIN + 1), minlength=BINS)


def adjusted_p(ranks: dict[str, list[int]]) -> float:
    """The smallest chi-square p-value among the quantities, times their number."""
    smallest = min(stats.chisquare(histogram(values)).pvalue for values in ranks.values())
    return min(smallest * len(ranks), 1.0)


def draw(results: pd.DataFrame, path: Path) -> None:
    from matplotlib.figure import Figure

    names = list(dict.fromkeys(name for ranks in results.ranks for name in ranks))
    figure = Figure((12.5, 0.7 * len(results)), layout="constrained")
    grid = figure.subplots(len(results), len(names))
    for row, result in zip(grid, results.itertuples(), strict=True):
        band = stats.binom.interval(0.99, result.simulations, 1 / BINS)
        label = "Jacobian removed" if result.broken else result.geometry
        title = f"{result.case}\n{result.family}, {label}\n{result.simulations:,} simulations"
        row[0].set_ylabel(title, rotation=0, ha="right", va="center")
        for axes, name in zip(row, names, strict=True):
            axes.set(xticks=[], yticks=[], ylim=(0, 1.6 * band[1]))
            axes.set_frame_on(name in result.ranks)
            if name in result.ranks:
                axes.axhspan(*band, color="0.85")
                colour = "#b2472f" if result.broken else "#2f5f8f"
                axes.bar(range(BINS), histogram(result.ranks[name]), 0.9, color=colour)
    for axes, name in zip(grid[0], names, strict=True):
        axes.set_title(name, fontsize=10)
    figure.savefig(path, dpi=90)


def _judged(jobs: list[harness.Record], workers: int) -> pd.DataFrame:
    results = harness.run("calibration", simulate, jobs, workers)
    p = results.ranks.map(adjusted_p)
    return results.assign(p=p, uniform=p > LEVEL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=200)
    parser.add_argument("--figure", type=Path, default=harness.RESULTS / "ranks.png")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--cases", nargs="+", choices=PRIORS, default=list(PRIORS))
    options = parser.parse_args()
    cases = [("bernoulli", c, g, False) for c in PRIORS for g in ("rotated", "whitened")]
    cases += [
        (f, c, "rotated", False)
        for f in [*FAMILIES][1:]
        for c in PRIORS
        if c.endswith("scaled")
    ]
    cases += [("gaussian", "hierarchical, scaled, groups", "rotated", False)]
    cases += [("bernoulli", c, "rotated", True) for c in BREAKS]
    cases = [case for case in cases if case[0] in options.families and case[1] in options.cases]
    names = ("family", "case", "geometry", "broken", "simulations")
    jobs = [dict(zip(names, (*case, options.simulations), strict=True)) for case in cases]
    results = _judged(jobs, options.workers)
    jobs += [
        job | {"simulations": LONGER * options.simulations}
        for job, uniform in zip(jobs, results.uniform, strict=True)
        if not uniform and not job["broken"]
    ]
    results = _judged(jobs, options.workers)
    draw(results, options.figure)
    harness.show("Calibration", results.drop(columns="ranks").set_index("case"))
    longest = results.drop_duplicates([*names[:-1]], keep="last")
    sys.exit(int((longest.uniform == longest.broken).any()))


if __name__ == "__main__":
    main()
