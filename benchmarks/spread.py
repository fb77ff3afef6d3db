"""The whole predictive distribution of a numeric response, beside three peers.

    python -m benchmarks.spread FOLDER [--methods stanrvm] [--seeds 1]

The folder has CSV files with a numeric response `y`. Jobs run one at a time, since they are
timed.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stanrvm import RVMError, rvm
from stanrvm._api.fit import model_of

from . import harness, peers, protocol
from .intervals import features, truth

LEVELS = np.arange(1, 20) / 20
#: The plain call, and the same with one sigma for normal noise.
OURS: dict[str, dict[str, Any]] = {
    "stanrvm": {},
    "constant Gaussian": {"family": "gaussian", "noise": "constant"},
}
_MOST_SECONDS = 240


def measure(file: str, seed: int, method: str) -> harness.Record:
    train, test = protocol.split(pd.read_csv(file), seed)
    if method not in OURS:
        return scores(train.y, test.y, *peers.FORECASTERS[method](train, test, LEVELS))
    options = OURS[method]
    start = time.perf_counter()
    try:
        control = {"timeout": _MOST_SECONDS}
        fit = rvm("y ~ .", train, seed=seed, progress=False, control=control, **options)
    except RVMError as error:
        return {"error": str(error)}
    record = {"seconds": time.perf_counter() - start, "healthy": fit.diagnostics.ok}
    mean, quantiles = fit.predict(test), fit.predict_quantiles(test, LEVELS)
    found = scores(train.y, test.y, mean.to_numpy(), quantiles.to_numpy())
    return record | found | {"family": fit.family}


def plain_is_kept(seed: int) -> harness.Record:
    """On a simulated table with constant Gaussian noise, whether just that is chosen."""
    rng, rows = np.random.default_rng(seed), (50, 150, 400, 1_000)[seed % 4]
    data = features(rng, rows, 5)
    data["y"] = truth(data) + rng.choice([0, 20]) + rng.choice([0.3, 1]) * rng.normal(size=rows)
    fit = rvm("y ~ .", data, engine="ep", draws=50, seed=seed, progress=False)
    return {"kept": fit.family == "gaussian" and model_of(fit).predictor.noise is None}


def scores(known: pd.Series, y: pd.Series, mean: Any, quantiles: Any) -> harness.Record:
    """CRPS is twice the mean pinball loss. Thirds are by the predicted mean."""
    errors = y.to_numpy()[:, None] - quantiles
    lower, upper = quantiles[:, 0], quantiles[:, -1]
    third = 3 * np.argsort(np.argsort(mean, kind="stable")) // len(y)
    floor = 0 if known.min() >= 0 else -np.inf
    ceiling = 1 if known.between(0, 1).all() else np.inf
    return {
        "crps": float(2 * np.maximum(LEVELS * errors, (LEVELS - 1) * errors).mean()),
        "rmse": float(np.sqrt(np.mean((y - mean) ** 2))),
        "worst_third": float(y.between(lower, upper).groupby(third).mean().min()),
        "impossible": float(np.mean((lower < floor) | (upper > ceiling))),
    }


def report(results: pd.DataFrame) -> None:
    results = results.assign(set=[Path(file).stem for file in results.file])
    for metric in ("crps", "rmse"):
        table = results.pivot_table(metric, "set", "method", sort=False)
        if len(others := table.columns.difference(list(OURS))):
            best = table[others].min(axis=1)
            table = table.div(best, axis=0)
            table.loc["median"] = table.median()
            table["best peer's"] = best
        harness.show(metric.upper(), table)
    means = results.groupby("method", sort=False)[["worst_third", "impossible"]].mean()
    harness.show("90% intervals: the worst third's coverage, and impossible bounds", means)
    if len(plain := results[results.method == "stanrvm"]):
        columns = ["family", "worst_third", "healthy", "seconds"]
        harness.show("The plain call", plain.set_index("set")[columns], 2)


def main() -> None:
    methods = [*OURS, *peers.FORECASTERS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    files = sorted(options.folder.glob("*.csv")) or parser.error("The folder has no CSV file")
    jobs = (
        {"file": str(file), "seed": seed, "method": method}
        for method in options.methods
        for file in files
        for seed in range(options.seeds)
    )
    report(harness.run("spread", measure, jobs))
    kept = harness.run("plain", plain_is_kept, ({"seed": seed} for seed in range(100)), 2).kept
    print(f"\nA constant Gaussian noise was chosen on {kept.sum()} of {len(kept)} such tables.")


if __name__ == "__main__":
    main()
