"""Time and memory beside the peers, one job at a time.

    python -m benchmarks.speed DATA [--parts sampling catboost summarising scaling ...]

DATA holds the folders keel/, varied/, field/ and large/. Run it on an otherwise idle machine.
"""

import argparse
import resource
import sys
import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1

from stanrvm import RBF, Fit, Hierarchical, datasets, rvm
from stanrvm._api.fit import model_of
from stanrvm._fitting.model_choice import choose_model
from stanrvm._model.convergence import convergence
from stanrvm._support.blas_threads import ONE_BLAS_THREAD

from . import baselines, harness, peers, protocol

PAPERS = {"prior": Hierarchical.published(), "basis": "raw", "kernel": RBF()}
#: NumPyro's mass matrix and warm-up; the best result counts.
NUMPYRO = {"NumPyro, diagonal": (False, 200), "NumPyro, dense": (True, 1000)}
#: The straight translation's warm-up and draws; again the best counts.
STRAIGHT = {"straight, short": (100, 100), "straight, long": (200, 600)}
#: On some data it never ends.
_FASTRVM_SECONDS = 30
#: Short runs are repeated, taking turns, since a machine's speed drifts.
_SEEDS = 5
_ROWS_FOR_ESS = 500


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


@cache
def _warm_up() -> None:
    """Compile, and import what is loaded on first use."""
    rvm("y ~ .", datasets.simulate(seed=0), seed=0, progress=False).evaluate()


def timed_fit(data: pd.DataFrame, seed: int = 1, **options: Any) -> tuple[Fit, float]:
    _warm_up()
    return timed(rvm, "y ~ .", data, seed=seed, progress=False, **options)


def sampling(file: str, method: str, seed: int) -> harness.Record:
    """The smallest bulk ESS of the training rows' logits, for each second taken.

    Every method needs the basis, so the time to choose it counts for all.
    """
    train = protocol.split(pd.read_csv(file), 0)[0]
    options = PAPERS if method in (*STRAIGHT, "stanrvm, paper's model") else {}
    if not method.startswith("stanrvm"):  # Only the basis and the prior are wanted.
        options = options | {"draws": 4, "warmup": 1, "control": {"max_treedepth": 1}}
    fit, seconds = timed_fit(train, seed, **options)
    with ONE_BLAS_THREAD:
        chosen, set_up = timed(choose_model, model_of(fit).spec, model_of(fit).design)
    model, w = chosen.selected.problem, model_of(fit).posterior.draws.w
    divergences = fit.diagnostics.divergences
    if method in STRAIGHT:
        w, seconds, divergences = baselines.straight(model, fit.prior, *STRAIGHT[method], seed)
    elif method in NUMPYRO:
        w, seconds, divergences = baselines.numpyro_nuts(
            model, fit.prior, *NUMPYRO[method], seed
        )
    seconds += 0 if method.startswith("stanrvm") else set_up
    rows = model.phi[:: 1 + len(model.y) // _ROWS_FOR_ESS]
    ess = convergence(w @ rows.T)[1].min()
    result = {"rows": len(train), "ESS": ess, "seconds": seconds, "of it the basis": set_up}
    return result | {"divergences": divergences}


def _best_time(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    """Of three runs, unless the first takes seconds."""
    result, seconds = timed(work, *arguments, **options)
    again = (timed(work, *arguments, **options)[1] for _ in range(2 * (seconds < 1)))
    return result, min([seconds, *again])


def _fastrvm(x: Any, y: Any, new: Any, width: float) -> tuple[Any, float, int]:
    from fastrvm import RVC, RVR

    numeric = y.dtype.kind == "f"
    peer = (RVR if numeric else RVC)(gamma=1 / (2 * width**2), fit_intercept=True)
    seconds = _best_time(peer.fit, x, y)[1]
    said = peer.predict(new) if numeric else peer.predict_proba(new)[:, 1]
    return said, seconds, len(peer.relevance_)


def evidence(file: str, rows: int, seed: int) -> harness.Record:
    """The evidence engine beside fastrvm, with the same RBF on standardised numbers."""
    if numeric := file == "friedman1":
        x, y = make_friedman1(rows + 2_000, noise=1, random_state=seed)
        data = pd.DataFrame(x).add_prefix("x").assign(y=y)
        train, test = data[:rows], data[rows:]
    else:
        train, test = protocol.split(pd.read_csv(file), seed)
        train = train.sample(rows, random_state=0) if rows else train
    x, y, new = peers.matrices(train, test)
    y, width = train.y.to_numpy() if numeric else y, np.sqrt(x.shape[1] / 2)

    def figures(name: str, said: Any, seconds: float, vectors: int) -> harness.Record:
        loss = (
            np.mean((said - test.y) ** 2) if numeric else protocol.score(test, said)["log_loss"]
        )
        return {f"{name}, s": seconds, f"{name}'s loss": loss, f"{name}'s vectors": vectors}

    fit, seconds = _best_time(rvm, "y ~ .", train, engine="evidence", kernel=RBF(width), seed=1)
    said = fit.predict(test) if numeric else fit.predict_proba(test)["positive"]
    ours = figures("stanrvm", said, seconds, len(fit.relevance_vectors))
    theirs = harness.within(_FASTRVM_SECONDS, _fastrvm, x, y, new, width)
    result = {"trained on": len(train), "settled": fit.diagnostics.ok} | ours
    return result | (figures("fastrvm", *theirs) if theirs else {})


def _alone(work: Callable[..., harness.Record], **job: Any) -> harness.Record:
    """In a new process, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, **job).result()


def _peak_megabytes() -> float:
    """On Linux, getrusage's figure starts from the parent's peak."""
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def _fitted(data: pd.DataFrame) -> tuple[Fit, harness.Record]:
    fit, seconds = timed_fit(data)
    result = {"rows": len(data), "seconds": seconds, "healthy": fit.diagnostics.ok}
    result |= {"reruns": len(fit.diagnostics.earlier), "Python's peak MB": _peak_megabytes()}
    return fit, result


def growth(response: str, size: int) -> harness.Record:
    """A fit to 20 simulated features; about 6% of rows are events."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(size, 20))
    f = 1.5 * x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 2] * x[:, 3] + 0.5 * x[:, 4] ** 2
    y = f + rng.logistic(size=size)
    data = pd.DataFrame(x).add_prefix("x").assign(y=y > 4.8 if response == "two classes" else y)
    return _fitted(data)[1]


def scaling(file: str, share: float) -> harness.Record:
    """A fit to part of a large set, and a million predictions from the largest."""
    data = pd.read_csv(file)
    fit, result = _fitted(data.sample(frac=share, random_state=0))
    if share == 1:
        million = data.sample(1_000_000, replace=True, random_state=0)
        tracemalloc.start()
        output, result["million, s"] = timed(fit.predict_proba, million)
        result["million, extra MB"] = (
            tracemalloc.get_traced_memory()[1] - output.to_numpy().nbytes
        ) / 1e6
    return result


def _named(results: pd.DataFrame) -> pd.DataFrame:
    names = pd.Index([Path(file).name.split(".")[0] for file in results.file], name="set")
    return results.drop(columns="file").set_index(names)


def run_sampling(data: Path) -> None:
    methods = {
        "keel/glass1.csv": ["stanrvm, paper's model", *STRAIGHT, *NUMPYRO],
        "keel/yeast3.csv": ["NumPyro, diagonal"],
        "large/mammography.csv": ["NumPyro, diagonal"],
    }
    jobs = (
        {"file": str(data / file), "method": method, "seed": seed}
        for file, others in methods.items()
        for seed in range(1, 1 + (1 if "large" in file else _SEEDS))
        for method in ["stanrvm", *others]
        if seed == 1 or method in ("stanrvm", "NumPyro, diagonal")
    )
    runs = _named(harness.run("sampling", sampling, jobs)).drop(columns="seed")
    table = runs.groupby(["set", "method"], sort=False).mean().reset_index("method")
    table["ESS/s"] = table.ESS / table.seconds
    table["stanrvm's ratio"] = table.groupby("set")["ESS/s"].transform("first") / table["ESS/s"]
    harness.show("Sampling", table, 1)


def catboost(file: str) -> harness.Record:
    """A default fit beside CatBoost's, each on every core."""
    train = protocol.split(pd.read_csv(file), 0)[0]
    fit, ours = timed_fit(train)
    return {
        "rows": len(train),
        "stanrvm, s": ours,
        "CatBoost, s": timed(peers.catboost, train)[1],
        "first summary, s": timed(fit.summary)[1],
    }


def run_catboost(data: Path) -> None:
    jobs = ({"file": str(file)} for file in sorted(data.glob("field/*.csv")))
    table = _named(harness.run("catboost", catboost, jobs))
    medians = table.median(), table[table.rows > 900].median()
    table.loc["median"], table.loc["median, about 1,000 rows"] = medians
    harness.show("Beside CatBoost", table, 1)


def run_scaling(data: Path) -> None:
    file = str(data / "large" / "shuttle.csv.gz")
    table = _named(
        harness.run(
            "scaling", partial(_alone, scaling), ({"file": file, "share": s} for s in (0.1, 1))
        )
    )
    table["ratio"] = table.seconds / table.seconds.iloc[0]
    harness.show("Scaling", table.drop(columns="share"), 1)


def run_evidence(data: Path) -> None:
    small = ("keel/glass1", "keel/pima", "keel/vehicle0", "keel/yeast3", "varied/satimage")
    jobs = [{"file": str(data / f"{name}.csv"), "rows": 0} for name in small]
    jobs.append({"file": str(data / "large/mammography.csv"), "rows": 1_000})
    jobs += [{"file": "friedman1", "rows": n} for n in (240, 1_000)]
    jobs = [job | {"seed": seed} for job in jobs for seed in protocol.SEEDS]
    runs = _named(harness.run("evidence", evidence, jobs)).drop(columns=["rows", "seed"])
    print(f"stanrvm settled in {runs.pop('settled').sum()} of {len(runs)} fits.")
    runs["loss gap"] = runs["stanrvm's loss"] - runs["fastrvm's loss"]
    both = runs.dropna().groupby(["set", "trained on"])
    table = both.mean().assign(se=both["loss gap"].sem(), splits=both.size())
    table["ratio"] = table["stanrvm, s"] / table["fastrvm, s"]
    harness.show("The evidence engine", table.sort_values("trained on"))


def run_growth(data: Path) -> None:
    jobs = (
        {"response": response, "size": size}
        for response in ("two classes", "numeric")
        for size in (25_000, 250_000)
    )
    table = harness.run("growth", partial(_alone, growth), jobs).set_index("response")
    table["ratio"] = table.seconds / table.groupby("response").seconds.transform("first")
    harness.show("Growth", table.drop(columns="size"), 1)


def grouped(groups: int) -> harness.Record:
    """A mixed model with ten rows in each group."""
    rng, g = np.random.default_rng(0), np.arange(groups).repeat(10)
    x = rng.normal(size=len(g))
    data = {"g": g, "x": x, "y": x + rng.normal(size=groups)[g] + rng.normal(size=len(g))}
    _warm_up()
    fit, seconds = timed(rvm, "y ~ linear(x) + (1 | g)", data, seed=1, progress=False)
    return {"seconds": seconds, "healthy": fit.diagnostics.ok}


def run_groups(data: Path) -> None:
    table = harness.run("groups", grouped, ({"groups": size} for size in (200, 2_000)))
    harness.show("Groups", table.set_index("groups"), 1)


def after_fit(columns: int, classes: int) -> harness.Record:
    """The time of all the effects of a fit to 400 rows, and then of its first summary."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, columns))
    y = (x[:, :classes] + rng.gumbel(size=(400, classes))).argmax(axis=1).astype(str)
    fit = timed_fit(pd.DataFrame(x).add_prefix("x").assign(y=y), engine="ep")[0]
    return {"effects, s": timed(fit.effects)[1], "summary, s": timed(fit.summary)[1]}


def run_after_fit(data: Path) -> None:
    sizes = ((20, 2), (100, 2), (20, 3), (20, 9))
    jobs = ({"columns": columns, "classes": classes} for columns, classes in sizes)
    harness.show("After the fit", harness.run("after", after_fit, jobs).set_index("columns"), 1)


PARTS = {
    "sampling": run_sampling,
    "catboost": run_catboost,
    "scaling": run_scaling,
    "evidence": run_evidence,
    "growth": run_growth,
    "groups": run_groups,
    "after": run_after_fit,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    for part in options.parts:
        PARTS[part](options.data)


if __name__ == "__main__":
    main()
