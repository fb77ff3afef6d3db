"""The saved fits of each format version, and the outputs that are kept beside them."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from stanrvm._api.fit import model_of
from stanrvm._design.columns import Table
from stanrvm._validation.validation import outcome
from tests.examples import expected

FOLDER = Path(__file__).parent / "io" / "saved" / "versions"
ROWS = pd.read_csv(FOLDER / "rows.csv")
ROWS["day"] = pd.date_range("2020-06-01", periods=len(ROWS), freq="500h", tz="UTC")
ROWS["x0"] = ROWS.x2 / 2 - 1
ROWS["clinic"] = 3 * np.arange(len(ROWS))
ROWS["arm"] = np.resize(["control", "treated"], len(ROWS))
ROWS = ROWS.join(pd.DataFrame({f"x{j}": np.cos(j * ROWS.x2) for j in range(3, 100)}))


def cosine(a, b):
    """The user's own kernel, in the file that has one."""
    return np.cos(a[:, :1] - b[:, :1].T)


def outputs(fit):
    """What a fit gives for `ROWS`, and says of itself, as lists of numbers and of names."""
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Predicting far|Some levels were not in|Most of the mean life"
        )
        numbers = {
            "mean": expected(fit, ROWS),
            "interval": fit.predict_interval(ROWS),
            "interval of the mean": fit.predict_interval(ROWS, 0.5, of="mean"),
            "first draws of the link": fit.predict_draws(ROWS, "link")[:, :2],
            "mean draw": fit.draws().replace(np.inf, -1).mean(),
            "coefficients": fit.centres.coefficient,
        }
        if (model := model_of(fit)).design.family.has_censoring:
            # The kept figure is the mean life's posterior mean.
            mean = model.predictor.by_row(Table.of(ROWS), lambda given: given.mean.mean(axis=1))
            numbers["mean"] = numbers["interval"]["mean"] = mean
            numbers["interval of the mean"]["mean"] = mean
        if outcome(model_of(fit)).validation:
            overall = fit.evaluate().overall.dropna()
            is_later = overall.index.str.startswith(("calibration", "coverage_"))
            numbers["saved validation"] = overall[~is_later]
        if not model_of(fit).design.has_rows:
            numbers["explanation"] = fit.explain(ROWS)
        names = {
            "predicted": fit.predict(ROWS).tolist() if fit.classes else [],
            "parameters": list(fit.draws()),
            "vectors": fit.centres.index.tolist(),
            "fit": [fit.formula, fit.family, list(fit.classes), fit.event, fit.seed],
        }
    return {"numbers": {k: np.asarray(v).tolist() for k, v in numbers.items()}, "names": names}
