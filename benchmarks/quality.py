"""Test log-loss, average precision, health and sparsity, beside the peers.

    python -m benchmarks.quality FOLDER [FOLDER ...] [--methods hierarchical forest]

Each folder is a suite of CSV files with a response `y` of 'positive' and 'negative'.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from stanrvm import rvm

from . import harness, peers, protocol

PRIORS = ("hierarchical", "generic")


def measure(file: str, seed: int, method: str) -> harness.Record:
    train, test = protocol.split(pd.read_csv(file), seed)
    if method in PRIORS:
        return _ours(train, test, seed, method)
    x, y, new = peers.matrices(train, test)
    model = peers.PEERS[method](x, y)
    vectors = len(model.relevance_) if method == "fastrvm" else None
    # fastrvm cannot predict when it keeps no vector.
    p = np.full(len(new), y.mean()) if vectors == 0 else model.predict_proba(new)[:, 1]
    return {**protocol.score(test, p), "vectors": vectors}


def _ours(train: pd.DataFrame, test: pd.DataFrame, seed: int, prior: str) -> harness.Record:
    # Like the peers' encoder, this accepts a level that only the test half has.
    fit = rvm("y ~ .", train, prior=prior, new_levels="neutral", seed=seed, progress=False)
    sparse = fit.sparsify()
    return {
        **protocol.score(test, fit.predict_proba(test)["positive"]),
        "healthy": fit.diagnostics.ok,
        "rerun": bool(fit.diagnostics.earlier),
        "earlier": fit.diagnostics.earlier,
        "centres": len(fit.relevance_vectors),
        "vectors": len(sparse.relevance_vectors),
        "sparse_loss": protocol.score(test, sparse.predict_proba(test)["positive"])["log_loss"],
    }


def report(results: pd.DataFrame) -> None:
    """The tables of one suite."""
    suite = Path(results.file.iloc[0]).parent.name
    results = results.assign(set=[Path(file).stem for file in results.file])
    for metric in ("log_loss", "average_precision"):
        table = results.pivot_table(metric, "set", "method", sort=False)
        table.loc["mean"] = table.mean()
        others = table.columns.difference(PRIORS)
        if metric == "log_loss" and len(others) and PRIORS[0] in table:
            table["above best peer"] = table[PRIORS[0]] - table[others].min(axis=1)
        harness.show(f"{suite}: {metric.replace('_', ' ')}", table)
    ours = results[results.method.isin(PRIORS)].groupby("method", sort=False)
    if len(ours):
        health = ours[["healthy", "rerun"]].sum().assign(fits=ours.size())
        harness.show(f"{suite}: health", health.assign(centres=ours.centres.mean()), 0)
        sparse = ours[["vectors", "sparse_loss"]].mean().rename(index="{}, sparsified".format)
        theirs = results[results.method == "fastrvm"]
        sparse.loc["fastrvm"] = [theirs.vectors.mean(), theirs.log_loss.mean()]
        harness.show(f"{suite}: sparsity", sparse.rename(columns={"sparse_loss": "log-loss"}))


def main() -> None:
    methods = [*PRIORS, *peers.PEERS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    for folder in options.folders:
        files = sorted(folder.glob("*.csv")) or parser.error(f"{folder} has no CSV file")
        jobs = (
            {"file": str(file), "seed": seed, "method": method}
            for method in options.methods
            for file in files
            for seed in protocol.SEEDS
        )
        report(harness.run("quality", measure, jobs, options.workers))


if __name__ == "__main__":
    main()
