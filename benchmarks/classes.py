"""Test log-loss on many classes, beside the peers.

    python -m benchmarks.classes FOLDER

FOLDER holds CSV files whose last column is the class.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import StratifiedKFold

from stanrvm import rvm

from . import harness, peers, protocol

OURS = {
    "softmax": {},
    "one versus all": {"family": "one_vs_all"},
    "evidence": {"engine": "evidence"},
}
PEERS = ("SVC", "forest", "logistic")
_CLIP = 1e-4


def halves(file: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    data = pd.read_csv(file)
    return protocol.split(data.rename(columns={data.columns[-1]: "y"}), seed)


def measure(file: str, seed: int, method: str) -> harness.Record:
    train, test = halves(file, seed)
    health = {}
    if method in OURS:
        fit = rvm("y ~ .", train, seed=seed, progress=False, **OURS[method])
        p, health = fit.predict_proba(test), {"healthy": fit.diagnostics.ok}
    else:
        x, _, new = peers.matrices(train, test)
        y = train.y.to_numpy(str)
        if method == "SVC":
            folds = StratifiedKFold(5, shuffle=True, random_state=0)
            best = peers.svc_search(x, y, "accuracy", folds).best_estimator_
            model = CalibratedClassifierCV(best, cv=folds, ensemble=False).fit(x, y)
        else:
            model = peers.CLASSIFIERS[method](x, y)
        p = pd.DataFrame(model.predict_proba(new), columns=model.classes_)
    own = p.to_numpy()[np.arange(len(test)), p.columns.get_indexer(test.y)]
    return {"log_loss": float(-np.log(np.maximum(own, _CLIP)).mean()), **health}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    jobs = (
        {"file": str(file), "seed": seed, "method": method}
        for method in (*OURS, *PEERS)
        for file in sorted(options.folder.glob("*.csv"))
        for seed in protocol.SEEDS
    )
    results = harness.run("classes", measure, jobs, options.workers)
    results["set"] = [Path(file).stem for file in results.file]
    table = results.pivot_table("log_loss", "set", "method", sort=False)
    table.loc["mean"] = table.mean()
    harness.show("Log-loss", table)
    health = results.dropna(subset="healthy").groupby("method", sort=False).healthy
    harness.show("Health", health.agg(healthy="sum", fits="size"))


if __name__ == "__main__":
    main()
