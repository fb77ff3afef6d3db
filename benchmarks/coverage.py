"""How often 90% predictive intervals hold a new observation, on simulated data.

python -m benchmarks.coverage
"""

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1

from stanrvm import Fit, rvm

from . import harness

_TEST, _REPEATS = 2_000, 20


def simulated(problem: str, family: str, rows: int, seed: int) -> pd.DataFrame:
    """The noise is of the family's own kind; Student-t has 3 degrees of freedom."""
    rng, size = np.random.default_rng(seed), rows + _TEST
    noise = rng.normal(size=size) if family == "gaussian" else rng.standard_t(3, size)
    if problem == "sinc":
        x = rng.uniform(-10, 10, size)
        return pd.DataFrame({"x": x, "y": np.sinc(x / np.pi) + 0.1 * noise})
    x, mean = make_friedman1(size, random_state=seed)
    return pd.DataFrame(x).add_prefix("x").assign(y=mean + noise)


def measure(problem: str, family: str, rows: int, engine: str, seed: int) -> harness.Record:
    data = simulated(problem, family, rows, seed)
    fit = rvm("y ~ .", data[:rows], family=family, engine=engine, seed=seed, progress=False)
    test = data[rows:]

    def covered(each: Fit) -> float:
        ends = each.predict_interval(test)
        return test.y.between(ends.lower, ends.upper).mean()

    return {
        "full": covered(fit),
        "sparsified": covered(fit.sparsify()),
        "ok": fit.diagnostics.ok,
    }


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_axis([f"{engine}, {fit}" for fit, engine in table.columns], axis=1)


if __name__ == "__main__":
    jobs = (
        {"problem": problem, "family": family, "rows": rows, "engine": engine, "seed": seed}
        for rows in (200, 50)
        for problem in ("sinc", "friedman1")
        for family in ("gaussian", "student_t")
        for engine in ("nuts", "evidence")
        for seed in range(_REPEATS)
    )
    results = harness.run("coverage", measure, jobs, workers=2)
    groups = results.groupby(["rows", "problem", "family", "engine"])[["full", "sparsified"]]
    cells = groups.agg(lambda shares: f"{shares.mean():.3f} ({shares.sem():.3f})")
    harness.show("Coverage (standard error)", cells.unstack().pipe(_flat))
    print(f"\n{results.ok.sum()} of {len(results)} fits were healthy.")
