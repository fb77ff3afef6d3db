"""Long tables: loss, time, coverage and size, beside default CatBoost.

    python -m benchmarks.long_tables FOLDER

FOLDER holds CSV files whose response is `y`. The loss is the log-loss or the RMSE. Each table
is measured in a process of its own, so that the peak memory is that of its fit.
"""

import argparse
import resource
import tempfile
import warnings
from pathlib import Path

import pandas as pd

from stanrvm import RVMWarning

from . import harness, peers, protocol
from .speed import timed, timed_fit

_MOST_SECONDS = 900
#: Exact quantiles are slow, so coverage is measured on this many test rows.
_COVERED_ROWS = 2_500


def _measure(file: str) -> harness.Record:
    warnings.simplefilter("ignore", RVMWarning)  # Test rows have new levels.
    train, test = protocol.split(pd.read_csv(file), 0)
    is_numeric = protocol.is_numeric(train)
    fit, seconds = timed_fit(train, 0)
    record = {
        "GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
        "seconds": seconds,
    }
    with tempfile.TemporaryDirectory() as folder:
        fit.save(path := Path(folder, "fit.rvm"))
        record["saved MB"] = path.stat().st_size / 1e6
    if is_numeric:
        sample = test.sample(_COVERED_ROWS, random_state=0)
        band = fit.predict_interval(sample)
        record["covered"] = float(sample.y.between(band.lower, band.upper).mean())
    record["summary, in fits"] = timed(fit.summary)[1] / seconds
    predict, their_seconds = timed(peers.catboost, train)
    ours = fit.predict(test) if is_numeric else fit.predict_proba(test)["positive"]
    loss, theirs = (
        protocol.score(test, prediction)["rmse" if is_numeric else "log_loss"]
        for prediction in (ours, predict(test))
    )
    ratios = {"loss / CatBoost's": loss / theirs, "time / CatBoost's": seconds / their_seconds}
    return {"rows": len(train)} | ratios | record | {"healthy": fit.diagnostics.ok}


def measure(file: str) -> harness.Record:
    return harness.within(_MOST_SECONDS, _measure, file) or {"healthy": False}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    files = sorted(parser.parse_args().folder.glob("*.csv*"))
    results = harness.run("long", measure, ({"file": str(file)} for file in files))
    table = results.drop(columns="file").set_axis([file.name.split(".")[0] for file in files])
    harness.show("Long tables", pd.concat([table, table.agg(["mean", "median"])]))


if __name__ == "__main__":
    main()
