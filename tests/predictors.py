"""Small fits that between them have every kind of term, each made once."""

import functools

import numpy as np
import pandas as pd

from stanrvm import rvm
from stanrvm._api.fit import model_of
from stanrvm._design.columns import Table
from tests.examples import claims, detailed, skewed, visits

EP = {"engine": "ep", "seed": 1, "draws": 50}


def _wide():
    rng, y = np.random.default_rng(1), np.arange(45) % 3
    x = 0.6 * rng.normal(size=(3, 100))[y] + rng.normal(size=(45, 100))
    return pd.DataFrame(x).add_prefix("x").assign(y=[f"class {k}" for k in y])


def _panel():
    """A random walk for each of three regions."""
    rng = np.random.default_rng(0)
    y = np.cumsum(rng.normal(size=(3, 50)), axis=1).ravel() + rng.normal(0, 0.3, 150)
    region = np.repeat(["east", "south", "west"], 50)
    return pd.DataFrame({"x1": np.tile(np.arange(50) / 12, 3), "region": region, "y": y})


#: Each fit's formula, table and options.
CALLS = {
    "counts": (
        "count ~ x1 + x2 + region + (1 | clinic)",
        visits(120, clinics=8),
        {"family": "negative_binomial"},
    ),
    "rare": ("y ~ x1 + x2", claims(), {"prevalence": 0.02}),
    "wide": ("y ~ .", _wide(), {}),
    "piled": ("rate ~ x0 + x1", skewed(), {}),
    "panel": ("y ~ x1 + region", _panel(), {}),
    "pruned": ("y ~ x1 + region", _panel(), {"engine": "evidence"}),
    "detailed": ("y ~ x1 + x2", detailed(3_100), {"family": "gaussian", "noise": "constant"}),
}


@functools.cache
def fitted(name):
    formula, table, options = CALLS[name]
    return rvm(formula, table, **EP | options)


def predictor_of(name):
    return model_of(fitted(name)).predictor


def inputs_of(predictor, table):
    return predictor.encoder.encode(Table.of(table))


def awkward_rows(name):
    """Ordinary rows, then some beyond the data, with a missing value, and in a new group."""
    table = CALLS[name][1].head(12).reset_index(drop=True)
    table.loc[4:5, "x1"] = table.x1.max() + 2.5, table.x1.min() - 2.5
    table.loc[6:7, "x1"] = np.nan
    if "clinic" in table:
        table.loc[8:9, "clinic"] = 98, 99
    return table
