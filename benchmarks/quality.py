"""Test scores, health and sparsity, beside the peers.

    python -m benchmarks.quality FOLDER [FOLDER ...] [--methods hierarchical forest]

Each folder is a suite of CSV files with a response `y`: 'positive' and 'negative', or numbers.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from stanrvm import Fit, rvm

from . import harness, peers, protocol

OURS = {"hierarchical": {}, "generic": {"prior": "generic"}, "ep": {"engine": "ep"}}
METHODS = (*OURS, "CatBoost", *peers.CLASSIFIERS)
#: On more rows it may take minutes.
_MOST_ROWS_FOR_FASTRVM = 750


def measure(file: str, seed: int, method: str) -> harness.Record:
    train, test = protocol.split(pd.read_csv(file), seed)
    if method in OURS:
        return _ours(train, test, seed, method)
    if method == "CatBoost":
        return protocol.score(test, peers.catboost(train, threads=1)(test))
    x, y, new = peers.matrices(train, test)
    if protocol.is_numeric(train):
        return protocol.score(test, peers.REGRESSORS[method](x, y).predict(new))
    model = peers.CLASSIFIERS[method](x, y)
    vectors = len(model.relevance_) if method == "fastrvm" else None
    # fastrvm cannot predict when it keeps no vector.
    p = np.full(len(new), y.mean()) if vectors == 0 else model.predict_proba(new)[:, 1]
    return {**protocol.score(test, p), "vectors": vectors}


def fitted(train: pd.DataFrame, seed: int, **options: str) -> Fit:
    return rvm("y ~ .", train, seed=seed, progress=False, **options)


def score(fit: Fit, test: pd.DataFrame) -> dict[str, float]:
    is_numeric = protocol.is_numeric(test)
    return protocol.score(
        test, fit.predict(test) if is_numeric else fit.predict_proba(test)["positive"]
    )


def _ours(train: pd.DataFrame, test: pd.DataFrame, seed: int, method: str) -> harness.Record:
    fit = fitted(train, seed, **OURS[method])
    record = {
        **score(fit, test),
        "healthy": fit.diagnostics.ok,
        "rerun": bool(fit.diagnostics.earlier),
        "earlier": fit.diagnostics.earlier,
        "centres": len(fit.centres),
        "subjects": "Subjects:" in str(fit),
    }
    if protocol.is_numeric(train):
        return record
    sparse = fit.sparsify()
    vectors = sparse.relevance_vectors
    record["opposed"] = int(((vectors.coefficient > 0) != (vectors.y == fit.event)).sum())
    if len(train) <= _MOST_ROWS_FOR_FASTRVM and train.notna().all(axis=None):
        theirs = peers.CLASSIFIERS["fastrvm"](*peers.matrices(train, test)[:2])
        alike = fit.sparsify(max(len(theirs.relevance_), 1))
        record["loss_at_fastrvms_size"] = score(alike, test)["log_loss"]
    return record | {"vectors": len(vectors), "sparse_loss": score(sparse, test)["log_loss"]}


def report(results: pd.DataFrame) -> None:
    """The tables of one suite."""
    suite = Path(results.file.iloc[0]).parent.name
    results = results.assign(set=[Path(file).stem for file in results.file])
    for metric in results.columns.intersection(["log_loss", "average_precision", "rmse"]):
        table = results.pivot_table(metric, "set", "method", sort=False)
        others = table.columns.difference(list(OURS))
        best = table[others].min(axis=1)
        if metric == "rmse" and len(others):
            table = table.div(best, axis=0).assign(**{"best peer's RMSE": best})
        table.loc["mean"] = table[table.columns.intersection(METHODS)].mean()
        if metric == "log_loss" and len(others) and "hierarchical" in table:
            table["over best peer"] = table["hierarchical"] / table[others].min(axis=1)
        harness.show(f"{suite}: {metric.replace('_', ' ')}", table)
    ours = results[results.method.isin(OURS)].groupby("method", sort=False)
    if len(ours):
        health = ours[["healthy", "rerun"]].sum().assign(fits=ours.size())
        harness.show(f"{suite}: health", health.assign(centres=ours.centres.mean()), 0)
    if len(ours) and "sparse_loss" in results:
        columns = ["log_loss", "sparse_loss", "loss_at_fastrvms_size", "opposed"]
        sparse = ours[list(results.columns.intersection(columns))].mean()
        harness.show(f"{suite}: sparsity", sparse.assign(vectors=ours.vectors.median()), 4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    for folder in options.folders:
        files = sorted(folder.glob("*.csv")) or parser.error(f"{folder} has no CSV file")
        methods = options.methods
        if protocol.is_numeric(pd.read_csv(files[0])):
            methods = [m for m in methods if m in (*OURS, "CatBoost", *peers.REGRESSORS)]
        jobs = (
            {"file": str(file), "seed": seed, "method": method}
            for method in methods
            for file in files
            for seed in protocol.seeds(folder)
        )
        report(harness.run("quality", measure, jobs, options.workers))


if __name__ == "__main__":
    main()
