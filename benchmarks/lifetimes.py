"""Lifetimes: the Brier score beside the peers', and the gap from Kaplan-Meier's curve.

    python -m benchmarks.lifetimes FOLDER [--engine auto]

FOLDER holds CSV files with a time `y`, and an `event` that is 0 if the time is censored. The
Brier score is Graf's, by scikit-survival, averaged over the deciles of the training events'
times. The gap is the largest between the training rows' mean predicted curve and
Kaplan-Meier's.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import brier_score
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

from stanrvm import rvm

from . import harness, peers, protocol
from .speed import timed

#: Cox's model has a slight ridge, since every level has a column.
PEERS = {
    "Cox": lambda: CoxPHSurvivalAnalysis(alpha=0.1),
    "forest": lambda: RandomSurvivalForest(200, min_samples_leaf=15, n_jobs=-1, random_state=0),
    "boosting": lambda: GradientBoostingSurvivalAnalysis(random_state=0),
}
#: The events' times at which the gap is measured, at most.
_TIMES = 60


def measure(file: str, seed: int, method: str) -> harness.Record:
    train, test = protocol.split(pd.read_csv(file), seed)
    known, new = (Surv.from_arrays(half.event > 0, half.y) for half in (train, test))
    ends, record = train.y[train.event > 0], {}
    horizons = np.unique(ends.quantile(np.arange(1, 10) / 10))
    if method in PEERS:
        x, _, new_x = peers.matrices(train.drop(columns="event"), test.drop(columns="event"))
        model, seconds = timed(PEERS[method]().fit, x, known)
        survival = np.array(
            [curve(horizons) for curve in model.predict_survival_function(new_x)]
        )
    else:
        options = {"engine": method, "seed": seed, "progress": False}
        fit, seconds = timed(lambda: rvm("Surv(y, event) ~ .", train, **options))
        survival = fit.predict_survival(test, horizons).to_numpy()
        times, observed = kaplan_meier_estimator(train.event > 0, train.y)
        at = np.flatnonzero(np.isin(times, ends))
        at = at[:: 1 + len(at) // _TIMES]
        gaps = fit.predict_survival(train, times[at]).mean().to_numpy() - observed[at]
        record = {
            "gap": np.abs(gaps).max(),
            "family": fit.family,
            "healthy": fit.diagnostics.ok,
        }
    brier = brier_score(new, new, survival, horizons)[1].mean()
    return record | {"brier": float(brier), "seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--engine", default="auto")
    options = parser.parse_args()
    jobs = (
        {"file": str(file), "seed": seed, "method": method}
        for file in sorted(options.folder.glob("*.csv"))
        for seed in range(2)
        for method in (options.engine, *PEERS)
    )
    results = harness.run("lifetimes", measure, jobs)
    results["set"] = [Path(file).stem for file in results.file]
    table = results.pivot_table("brier", "set", "method", sort=False)
    ours = results[results.method == options.engine].groupby("set")
    table["over the best"] = table[options.engine] / table[list(PEERS)].min(axis=1)
    table = table.join(ours[["gap", "seconds"]].mean())
    table.loc["mean"] = table.mean()
    harness.show("Brier score", table.join(ours.family.agg(", ".join)).fillna(""), 4)


if __name__ == "__main__":
    main()
