"""What the best constant prediction of some rows would score on them."""

import numpy as np
import pandas as pd

from .._design.response import Numbers, Response
from .._model.rows import Rows
from .._support.arrays import Array
from . import lifetimes


def constant_metrics(response: Response, rows: Rows) -> pd.Series:
    family, share = response.family, rows.weight / rows.weight.sum()
    if family.has_classes:
        p = np.bincount(rows.y.astype(np.intp), share, len(response.classes))
        below = np.cumsum(p)[:-1]
        found = _of_shares(p) | {"average_precision": p[1] if len(p) == 2 else 1 / len(p)}
        return pd.Series(found | {"ranked_probability_score": (below * (1 - below)).mean()})
    if family.has_trials:
        trials, p = share * rows.y.sum(axis=1), share @ rows.y / (share @ rows.y).sum()
        squared = np.average((family.observed(rows.y) - p[0]) ** 2, weights=trials)
        return pd.Series(_of_shares(p) | {"rmse": np.sqrt(squared)})
    if family.has_censoring and isinstance(response, Numbers):
        at = response.horizons
        lasting = lifetimes.kaplan_meier(rows.y[:, 0], rows.y[:, 1] > 0, rows.weight, at)
        terms = lifetimes.brier_terms(rows, np.tile(lasting, (len(rows), 1)), at)
        return pd.Series({"concordance": 0.5, "brier": share @ terms})
    error = rows.y - share @ rows.y
    order = np.argsort(error)
    # Half the mean distance between two rows: the CRPS of their own distribution.
    crps = (share * error)[order] @ (2 * np.cumsum(share[order]) - share[order] - 1)
    errors = {"rmse": np.sqrt(share @ error**2), "mae": share @ np.abs(error)}
    return pd.Series(errors | {"r2": 0, "crps": crps})


def _of_shares(p: Array) -> dict[str, float]:
    brier = p[0] * p[1] if len(p) == 2 else 1 - p @ p
    return {"roc_auc": 0.5, "log_loss": -p @ np.log(np.maximum(p, 1e-300)), "brier": brier}
