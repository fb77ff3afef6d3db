"""Many classes: test log-loss, health, time and the size of a saved fit, beside the peers.

    python -m benchmarks.classes FOLDER

FOLDER holds CSV files whose response is `y`. A simulated wide table is added to them.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from . import harness, peers, protocol
from .speed import timed, timed_fit

METHODS = ("stanrvm", "CatBoost", "forest", "ridge")
_WIDE, _CLIP = "wide (simulated)", 1e-4


def halves(file: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The wide table has 7 classes, 100 training rows and 500 columns that each tell a
    little."""
    if file != _WIDE:
        return protocol.split(pd.read_csv(file), 0)
    rng, y = np.random.default_rng(0), np.arange(800) % 7
    x = 0.25 * rng.normal(size=(7, 500))[y] + rng.normal(size=(800, 500))
    table = pd.DataFrame(x).add_prefix("x").assign(y=[f"class {k}" for k in y])
    return table[:100], table[100:]


def measure(file: str, method: str) -> harness.Record:
    (train, test), record = halves(file), {}
    if method == "stanrvm":
        fit, seconds = timed_fit(train)
        p = fit.predict_proba(test)
        with tempfile.TemporaryDirectory() as folder:
            fit.save(path := Path(folder, "fit.rvm"))
            record["saved MB"] = path.stat().st_size / 1e6
        record |= {"healthy": fit.diagnostics.ok, "NUTS": fit.diagnostics.settled is None}
    elif method == "CatBoost":
        predict, seconds = timed(peers.catboost_classes, train)
        p = predict(test)
    else:
        x, _, new = peers.matrices(train, test)
        model, seconds = timed(peers.CLASSIFIERS[method], x, train.y.to_numpy(str))
        p = pd.DataFrame(model.predict_proba(new), columns=model.classes_)
    own = p.to_numpy()[np.arange(len(test)), p.columns.get_indexer(test.y)]
    return record | {"log_loss": float(-np.log(own.clip(_CLIP)).mean()), "seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    files = [*map(str, sorted(parser.parse_args().folder.glob("*.csv"))), _WIDE]
    jobs = ({"file": file, "method": method} for file in files for method in METHODS)
    results = harness.run("classes", measure, jobs)
    results["set"] = [Path(file).stem for file in results.file]
    harness.show("Log-loss", results.pivot_table("log_loss", "set", "method", sort=False))
    seconds = results.pivot_table("seconds", "set", "method", sort=False)[list(METHODS[:2])]
    ours = results[results.method == METHODS[0]].set_index("set")
    harness.show("Seconds", seconds.join(ours[["NUTS", "healthy", "saved MB"]]), 1)


if __name__ == "__main__":
    main()
