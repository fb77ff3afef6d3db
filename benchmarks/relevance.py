"""What each prior makes of a table where few features matter, and of one where all do.

python -m benchmarks.relevance [--tables 3]
"""

import argparse

import numpy as np
import pandas as pd

from stanrvm._api.fit import model_of
from stanrvm._evaluation.parameters import kernel_table

from . import harness, protocol, quality

_FEATURES, _TRAINING, _NEW = 200, 400, 2_000
_REAL = ["x0", "x1", "x2"]


def simulated(response: str, matter: str, seed: int) -> pd.DataFrame:
    """Either way the signal's sd is about 2.3."""
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.normal(size=(_TRAINING + _NEW, _FEATURES))).add_prefix("x")
    if matter == "3":
        f = 2 * np.sin(1.5 * x.x0) + x.x1**2 + x.x2 - 1
    else:
        f = x @ rng.normal(0, 2.3 / np.sqrt(_FEATURES), _FEATURES)
    if response == "numbers":
        return x.assign(y=f + 0.3 * rng.normal(size=len(f)))
    return x.assign(y=np.where(rng.logistic(size=len(f)) < f - 1, "positive", "negative"))


def measure(response: str, matter: str, fit: str, seed: int) -> harness.Record:
    data = simulated(response, matter, seed)
    data = data[[*_REAL, "y"]] if fit == "given the 3" else data
    fitted = quality.fitted(
        data[:_TRAINING], seed, prior=fit if fit == "generic" else "hierarchical"
    )
    scores = quality.score(fitted, data[_TRAINING:])
    strongest = kernel_table(model_of(fitted)).index[:3]
    return {
        "loss": scores["rmse" if protocol.is_numeric(data) else "log_loss"],
        "ranked first": float(set(strongest) == set(_REAL)) if matter == "3" else np.nan,
        "healthy": float(fitted.diagnostics.ok),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=3)
    jobs = [
        {"response": response, "matter": matter, "fit": fit, "seed": seed}
        for seed in range(parser.parse_args().tables)
        for response in ("numbers", "two classes")
        for matter in ("3", "all")
        for fit in ("hierarchical", "generic", "given the 3")[: 2 + (matter == "3")]
    ]
    results = harness.run("relevance", measure, jobs, workers=2).drop(columns="seed")
    harness.show("Relevance", results.groupby(["response", "matter", "fit"], sort=False).mean())


if __name__ == "__main__":
    main()
