"""How a data set is split and scored. Its `y` is 'positive' or 'negative', or numbers."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import average_precision_score, log_loss, root_mean_squared_error

SEEDS = range(4)
_CLIP = 1e-4


def seeds(folder: Path) -> range:
    """The suites of larger tables are split twice."""
    return range(2) if folder.name in ("field", "amounts") else SEEDS


def is_numeric(data: pd.DataFrame) -> bool:
    return data.y.dtype.kind in "fi"


def split(data: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Half of each class, rounded up, trains; the rest tests. Numbers are one class."""
    rng = np.random.default_rng(seed)
    trains = np.zeros(len(data), dtype=bool)
    labels = np.zeros(len(data)) if is_numeric(data) else data.y.to_numpy()
    for label in sorted(set(labels)):
        positions = rng.permutation(np.flatnonzero(labels == label))
        trains[positions[: (len(positions) + 1) // 2]] = True
    return data[trains], data[~trains]


def score(test: pd.DataFrame, prediction: ArrayLike) -> dict[str, float]:
    """RMSE; or log-loss and average precision, of the event's clipped probabilities."""
    if is_numeric(test):
        return {"rmse": float(root_mean_squared_error(test.y, prediction))}
    positive, p = test.y == "positive", np.clip(prediction, _CLIP, 1 - _CLIP)
    return {
        "log_loss": float(log_loss(positive, p)),
        "average_precision": float(average_precision_score(positive, p)),
    }
