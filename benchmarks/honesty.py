"""Cross-validated metrics beside those on new rows.

    python -m benchmarks.honesty [FOLDER ...] [--tables 8] [--engines nuts evidence]

With no folder it runs a simulated grid. A folder holds CSV files whose response is `y`.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

from stanrvm import Fit, rvm

from . import harness, protocol, quality

#: Response, rows, features, and the training rows of the rarest class.
GRID = [
    ("two classes", 100, 5, 10),
    ("two classes", 100, 200, 30),
    ("two classes", 200, 40, 20),
    ("two classes", 1_000, 10, 100),
    ("three classes", 200, 10, 20),
    ("numbers", 100, 5, 0),
    ("numbers", 100, 200, 0),
    ("numbers", 300, 40, 0),
]
_NEW_ROWS = 5_000
_METRICS = ("roc_auc", "log_loss", "rmse")


def simulate(
    response: str, rows: int, features: int, events: int, signal: bool, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Training and new rows. A signal is a line, a curve and an interaction."""
    rng = np.random.default_rng([seed, rows, features])
    x = rng.normal(size=(rows + _NEW_ROWS, features))
    f = signal * (1.5 * x[:, 0] + np.sin(2 * x[:, 1]) + 0.5 * x[:, 0] * x[:, 2])
    if response == "numbers":
        y = f + rng.normal(size=len(f))
    else:
        eta = np.column_stack([0 * f, f, signal * x[:, 2]][: 2 + (response == "three classes")])
        for _ in range(30):
            eta[:, 1] += np.log(events / rows / softmax(eta, axis=1)[:, 1].mean())
        y = np.array(["common", "event", "third"])[(eta + rng.gumbel(size=eta.shape)).argmax(1)]
    table = pd.DataFrame(x).add_prefix("x").assign(y=y)
    is_event = (table.y == "event").to_numpy()
    train = np.r_[np.flatnonzero(is_event)[:events], np.flatnonzero(~is_event)[: rows - events]]
    return table.iloc[train], table.drop(train)


def _beside(fit: Fit, new: pd.DataFrame) -> harness.Record:
    own, true = fit.evaluate(), fit.evaluate(new).overall
    record = {}
    for name in own.overall.index.intersection(_METRICS):
        lower, upper = own.overall_intervals.loc[name]
        record |= {f"own {name}": own.overall[name], f"new {name}": true[name]}
        record[f"covered {name}"] = float(lower <= true[name] <= upper)
    return record


def simulated(engine: str, **cell: int) -> harness.Record:
    train, new = simulate(**cell)
    fit = rvm("y ~ .", train, engine=engine, seed=cell["seed"], progress=False)
    return {"full": _beside(fit, new), "sparsified": _beside(fit.sparsify(), new)}


def real(file: str, engine: str, seed: int) -> harness.Record:
    train, test = protocol.split(pd.read_csv(file).dropna(subset="y"), seed)
    return {"full": _beside(quality.fitted(train, seed, engine=engine), test)}


def _table(results: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Mean figures by `keys`, where `fit` tells a full fit from a sparsified one."""
    long = pd.concat(
        pd.DataFrame(results[kind].tolist()).join(results).assign(fit=kind)
        for kind in results.columns.intersection(["full", "sparsified"])
    )
    side = [f"{of} {name}" for name in _METRICS for of in ("own", "new")]
    covered = long.filter(like="covered").mean(axis=1)
    columns = [*(name for name in side if name in long), "covered"]
    return long.assign(covered=covered).groupby(keys, sort=False)[columns].mean()


def _extremes(cells: pd.DataFrame) -> pd.DataFrame:
    """Own AUC less the new rows', and own loss over theirs, by engine and kind of fit."""
    own, new = (cells[f"{of} log_loss"].fillna(cells[f"{of} rmse"]) for of in ("own", "new"))
    gaps = pd.DataFrame({"AUC": cells["own roc_auc"] - cells["new roc_auc"], "loss": own / new})
    table = gaps.groupby(["engine", "fit"], sort=False).agg(["min", "mean", "max"])
    table.columns = [", ".join(pair) for pair in table.columns]
    return table.assign(covered=cells.covered.groupby(["engine", "fit"]).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--tables", type=int, default=8, help="for each cell of the grid")
    parser.add_argument("--splits", type=int, default=2, help="of each file")
    parser.add_argument("--engines", nargs="+", default=["nuts", "evidence"])
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    for folder in options.folders:
        files = sorted(folder.glob("*.csv*")) or parser.error(f"{folder} has no CSV file")
        jobs = [
            {"file": str(file), "engine": engine, "seed": seed}
            for seed in range(options.splits)
            for engine in options.engines
            for file in files
        ]
        results = harness.run("honesty", real, jobs, options.workers)
        results["set"] = [Path(file).name.partition(".")[0] for file in results.file]
        harness.show(folder.name, _table(results, ["engine", "set"]))
    if not options.folders:
        names = ["response", "rows", "features", "events", "signal"]
        jobs = [
            dict(zip(names, (*cell, signal), strict=True)) | {"engine": engine, "seed": seed}
            for seed in range(options.tables)
            for engine in options.engines
            for cell in GRID
            for signal in (False, True)
        ]
        cells = _table(
            harness.run("honesty", simulated, jobs, options.workers), ["engine", "fit", *names]
        )
        harness.show("Simulated", cells)
        harness.show("Over the cells", _extremes(cells))


if __name__ == "__main__":
    main()
