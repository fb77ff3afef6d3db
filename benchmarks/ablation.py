"""What each part of the default model buys: the scores with that part switched off.

    python -m benchmarks.ablation DATA

The posterior comes from expectation propagation, so that no Monte Carlo error hides a small
difference.
"""

import argparse
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from stanrvm import Fit
from stanrvm._fitting import basis_choice, train
from stanrvm._kernel import additive, default_learning, interactions, latent, scales, scaling
from stanrvm._kernel.default_learning import DefaultLearner
from stanrvm._kernel.learning import learn_kernel
from stanrvm._predictive.terms.residual import NystromResidual
from tests.examples import spec_of

from . import coverage, harness, protocol

#: For each part, an object, and what takes the place of one of its attributes.
SWITCHES = {
    "learnt scales": (scales.Damping, "shortened", lambda _, step, before: 0 * step),
    "adaptive damping": (scales, "_LEAST_DAMPING", 0.5),
    "learnt spread": (
        basis_choice,
        "learn_kernel",
        lambda data, given, _, earlier: learn_kernel(data, given, 0.5, earlier),
    ),
    "lower centre for a wide spread": (scales, "_LOWERING", 0.0),
    "spline terms": (additive.AdditiveTerms, "_add_splines", lambda *_: []),
    "steps": (default_learning, "add_steps", lambda *_: None),
    "principal components": (additive, "collinear_columns", lambda *_: np.arange(0)),
    "interaction part": (interactions, "_LOG_AMPLITUDE_MEAN", -15.0),
    "a width for each term and level": (interactions, "_OWN_SD", 1e-6),
    "asinh of long tails": (scaling, "_LONG_TAIL", np.inf),
    "rows weighted by curvature": (latent, "by_curvature", lambda h, count: h.mean() * count),
    "explicit columns": (DefaultLearner, "explicit_columns", lambda *_, **__: {}),
    "kernel uncertainty": (DefaultLearner, "uncertainty", lambda _: None),
    "Nystrom residual": (NystromResidual, "of", lambda *_: None),
}
#: These leave the posterior mean all but as it is, so only their coverage is measured.
_OF_INTERVALS = ("kernel uncertainty", "Nystrom residual")
_SUITES, _SPLITS = ("field", "keel", "varied", "amounts"), 2
_SMALL_TABLES, _SMALL_ROWS = 20, 50


def _fitted(rows: pd.DataFrame, part: str) -> Fit:
    family = "gaussian" if protocol.is_numeric(rows) else "auto"
    spec = spec_of("y ~ .", rows, family=family)
    with mock.patch.object(*SWITCHES.get(part, (train, "train", train.train))):
        return Fit(train.retrain(spec, spec.encode(rows)))


def measure(file: str, seed: int, part: str) -> harness.Record:
    """With no file, it is the coverage on a small simulated table."""
    if not file:
        data = coverage.simulated("friedman1", "gaussian", _SMALL_ROWS, seed)
        ends = _fitted(data[:_SMALL_ROWS], part).predict_interval(test := data[_SMALL_ROWS:])
        return {"score": test.y.between(ends.lower, ends.upper).mean()}
    rows, test = protocol.split(pd.read_csv(file), seed)
    fit = _fitted(rows, part)
    if protocol.is_numeric(test):
        return {"score": protocol.score(test, fit.predict(test))["rmse"]}
    return {"score": protocol.score(test, fit.predict_proba(test)["positive"])["log_loss"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    files = [str(file) for suite in _SUITES for file in sorted(folder.glob(f"{suite}/*.csv"))]
    jobs = [
        {"file": file, "seed": seed, "part": part}
        for part in ("none", *SWITCHES)
        for file in ([""] if part in _OF_INTERVALS else ["", *files])
        for seed in range(_SPLITS if file else _SMALL_TABLES)
    ]
    results = harness.run("ablation", measure, jobs, workers=2)
    scores = results.pivot_table("score", "part", "file", sort=False)
    ratios = scores[files] / scores.loc["none", files]
    suites = [Path(file).parent.name for file in files]
    table = ratios.T.groupby(suites, sort=False).mean().T
    worst = ratios.dropna()
    table["most on one set"] = worst.max(axis=1)
    table["that set"] = worst.idxmax(axis=1).map(lambda file: Path(file).stem)
    harness.show("Without each part", table.assign(coverage=scores[""]))


if __name__ == "__main__":
    main()
