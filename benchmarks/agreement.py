"""NUTS against Gibbs on the same posteriors, in units of Monte Carlo error.

python -m benchmarks.agreement
"""

import numpy as np
import pandas as pd

from stanrvm import RBF, Fit, Generic, Hierarchical, datasets, rvm
from stanrvm._api.fit import model_of
from tests import reference

from . import harness

RAW = {"basis": "raw", "kernel": RBF(3)}
RUNS = ({"engine": "nuts", "draws": 4000}, {"engine": "gibbs", "chains": 10})
CASES = {
    "generic, published": RAW | {"prior": Generic.published()},
    "hierarchical, published": RAW | {"prior": Hierarchical.published()},
    "generic, scaled": {"prior": "generic"},
    "hierarchical, scaled": {"prior": "hierarchical"},
}


def measure(case: str) -> harness.Record:
    """The published priors on the paper's simulation; the defaults on haberman."""
    data = (
        datasets.simulate(6, 30, seed=0) if "published" in case else datasets.load("haberman")
    )
    fits = [rvm("y ~ .", data, seed=1, **run, **CASES[case]) for run in RUNS]
    first, second = (_means(fit) for fit in fits)
    z = (first[0] - second[0]) / np.hypot(first[1], second[1])
    gap = fits[0].predict_proba(data) - fits[1].predict_proba(data)
    return {
        "means compared": len(z),
        "rms z": float(np.sqrt(np.mean(z**2))),
        "largest z": float(np.abs(z).max()),
        "largest gap in probability": float(gap.abs().to_numpy().max()),
        "both healthy": all(fit.diagnostics.ok for fit in fits),
    }


def _means(fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    model = model_of(fit)
    problem = model.predictor.basis.problem(model.design.rows, model.design.family)
    return reference.chain_means(problem, model.posterior.draws)


if __name__ == "__main__":
    results: pd.DataFrame = harness.run("agreement", measure, ({"case": c} for c in CASES))
    harness.show("Agreement", results.set_index("case"))
