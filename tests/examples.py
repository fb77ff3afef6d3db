"""Small data sets and shorthands that the tests share."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from stanrvm._design import design
from stanrvm._design.columns import Table
from stanrvm._engines.settings import Settings
from stanrvm._model import Likelihood

ROOT = Path(__file__).parents[1]


def true_probability(frame):
    return expit(-2 + 1.8 * frame.x1 + 1.0 * (frame.region == "west"))


def claims(rows=90, seed=0):
    """'fraud' is the rare class. x1 and region matter; x2 does not."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x1": rng.normal(size=rows),
            "x2": rng.gamma(3, size=rows),
            "region": rng.choice(["east", "south", "west"], rows),
        }
    )
    is_fraud = rng.random(rows) < true_probability(frame)
    return frame.assign(y=np.where(is_fraud, "fraud", "ok"))


def encode(formula, data, **options):
    defaults = {"event": None, "weights": None, "missing": "drop", "new_levels": "error"}
    return design.encode(formula, data, **defaults | options)


def replay(frozen, data):
    return frozen.encoder.encode(Table.of(data))


def settings(*, chains=4, warmup=None, draws=None, seed=1, **control):
    return Settings.checked(chains, warmup, draws, seed, False, control)


def tiny(*, intercept):
    """Eight rows and four columns; two rows count more or less than once."""
    rng = np.random.default_rng(3)
    x = rng.normal(size=8)
    phi = np.column_stack([np.ones(8), np.exp(-0.5 * (x[:, None] - x[:3]) ** 2)])
    y = np.array([1.0, 0, 0, 1, 0, 0, 0, 1])
    count = np.array([1.0, 1, 1, 3, 1, 0.5, 1, 1])
    make = Likelihood.with_intercept if intercept else Likelihood.all_shrunk
    return make(phi, y, count)


def run_python(code, *, cwd=ROOT, path=ROOT, **env):
    """Run code in a new interpreter that must succeed."""
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": str(path)} | env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done
