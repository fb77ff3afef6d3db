"""How a data set is split and scored. Its response is `y`: 'positive' or 'negative'."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import average_precision_score, log_loss

SEEDS = range(4)
_CLIP = 1e-4


def split(data: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Half of each class, rounded up, trains; the rest tests."""
    rng = np.random.default_rng(seed)
    trains = np.zeros(len(data), dtype=bool)
    for label in sorted(data.y.unique()):
        positions = rng.permutation(np.flatnonzero(data.y == label))
        trains[positions[: (len(positions) + 1) // 2]] = True
    return data[trains], data[~trains]


def score(test: pd.DataFrame, probability: ArrayLike) -> dict[str, float]:
    """Log-loss and average precision of the positive class's clipped probabilities."""
    positive, p = test.y == "positive", np.clip(probability, _CLIP, 1 - _CLIP)
    return {
        "log_loss": float(log_loss(positive, p)),
        "average_precision": float(average_precision_score(positive, p)),
    }
