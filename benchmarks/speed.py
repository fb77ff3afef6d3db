"""Time and memory beside the peers, one job at a time.

    python -m benchmarks.speed DATA [--parts sampling fitting scaling]

DATA holds the folders keel/, varied/ and large/. Run it on an otherwise idle machine.
"""

import argparse
import resource
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from stanrvm import RBF, Fit, Hierarchical, datasets, rvm
from stanrvm._basis.distinct import merge
from stanrvm._engines.convergence import convergence

from . import baselines, harness, peers, protocol

PAPERS = {"prior": Hierarchical.published(), "basis": "raw", "kernel": RBF()}
#: NumPyro's mass matrix and warm-up; the best result counts.
NUMPYRO = {"NumPyro, diagonal": (False, 200), "NumPyro, dense": (True, 1000)}
_LARGE = 1_000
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


def sampling(file: str, method: str) -> harness.Record:
    """The smallest bulk ESS of the training rows' logits, for each second taken."""
    train = protocol.split(pd.read_csv(file), 0)[0]
    options = PAPERS if method in ("straight", "stanrvm, paper's model") else {}
    if not method.startswith("stanrvm"):  # Only the basis and the prior are wanted.
        options = options | {"draws": 4, "warmup": 1, "control": {"max_treedepth": 1}}
    fit, seconds = timed_fit(train, **options)
    model = fit._basis.likelihood(merge(fit._design.rows, fit._design.encoder.layout)[0])
    w, divergences = fit._posterior.draws.w, fit.diagnostics.divergences
    if method == "straight":
        w, seconds, divergences = baselines.straight(model, fit.prior)
    elif method in NUMPYRO:
        w, seconds, divergences = baselines.numpyro_nuts(model, fit.prior, *NUMPYRO[method])
    rows = model.phi[:: 1 + len(model.y) // _ROWS_FOR_ESS]
    ess = convergence(w @ rows.T)[1].min()
    return {"rows": len(train), "ESS": ess, "seconds": seconds, "divergences": divergences}


def fitting(file: str, whole: bool) -> harness.Record:
    """A default fit beside the Gaussian process on large sets, else the SVC's search."""
    data = pd.read_csv(file)
    train = data if whole else protocol.split(data, 0)[0]
    x, y, _ = peers.matrices(train, train)
    large = len(train) >= _LARGE
    return {
        "rows": len(train),
        "peer": "GP" if large else "SVC search",
        "stanrvm, s": timed_fit(train)[1],
        "peer, s": timed(peers.PEERS["GP"] if large else peers.svc_search, x, y)[1],
    }


def scaling(file: str, share: float) -> harness.Record:
    """A fit to part of a large set, and a million predictions from the largest."""
    data = pd.read_csv(file)
    fit, seconds = timed_fit(data.sample(frac=share, random_state=0))
    unit = 1e6 if sys.platform == "darwin" else 1e3
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit
    result = {"rows": len(fit._design.rows), "seconds": seconds, "healthy": fit.diagnostics.ok}
    result |= {"reruns": len(fit.diagnostics.earlier), "Python's peak MB": peak}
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
        "keel/glass1.csv": ["stanrvm, paper's model", "straight", *NUMPYRO],
        "keel/new-thyroid1.csv": ["stanrvm, paper's model", "straight"],
        "keel/yeast3.csv": [*NUMPYRO],
        "large/mammography.csv": ["NumPyro, diagonal"],
    }
    jobs = (
        {"file": str(data / file), "method": method}
        for file, others in methods.items()
        for method in ["stanrvm", *others]
    )
    table = _named(harness.run("sampling", sampling, jobs))
    table["ESS/s"] = table.ESS / table.seconds
    table["stanrvm's ratio"] = table.groupby("set")["ESS/s"].transform("first") / table["ESS/s"]
    harness.show("Sampling", table, 1)


def run_fitting(data: Path) -> None:
    jobs = []
    for file in sorted([*data.glob("keel/*.csv"), *data.glob("varied/*.csv")]):
        jobs.append({"file": str(file), "whole": False})
        if _LARGE <= len(pd.read_csv(file)) < 2 * _LARGE:
            jobs.append({"file": str(file), "whole": True})
    table = _named(harness.run("fitting", fitting, jobs)).drop(columns="whole")
    table["ratio"] = table["stanrvm, s"] / table["peer, s"]
    harness.show("A whole fit", table.sort_values("rows"), 1)
    harness.show("Median ratio", table.groupby("peer")[["ratio"]].median(), 2)


def run_scaling(data: Path) -> None:
    file = str(data / "large" / "shuttle.csv.gz")
    table = _named(
        harness.run("scaling", scaling, ({"file": file, "share": s} for s in (0.1, 1)))
    )
    table["ratio"] = table.seconds / table.seconds.iloc[0]
    harness.show("Scaling", table.drop(columns="share"), 1)


PARTS = {"sampling": run_sampling, "fitting": run_fitting, "scaling": run_scaling}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    for part in options.parts:
        PARTS[part](options.data)


if __name__ == "__main__":
    main()
