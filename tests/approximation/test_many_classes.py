"""The factorised posterior of a softmax, and tempering."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from stanrvm import rvm
from stanrvm._approximation.draws import propagated_draws
from stanrvm._approximation.factorised_softmax import factorised
from stanrvm._families.categorical import Categorical
from tests.examples import problem_of


def test_the_factorised_posterior_predicts_as_the_joint_one_does():
    rng = np.random.default_rng(0)
    phi = np.c_[np.ones(300), rng.normal(size=(300, 5))]
    y = (phi @ rng.normal(0, 0.6, (6, 4)) + rng.gumbel(size=(300, 4))).argmax(axis=1)
    problem = problem_of(phi, y.astype(float), np.ones(300), Categorical(4))
    joint = propagated_draws(problem, 2.0, 2)[0].w[0].mean(axis=0).reshape(6, 4)
    found = softmax(factorised(problem, 2.0).fitted, axis=1)
    np.testing.assert_allclose(found, softmax(phi @ joint, axis=1), atol=0.02)


@pytest.mark.slow
def test_the_plain_call_does_not_sample_a_wide_table_of_separable_classes():
    rng, y = np.random.default_rng(1), np.arange(100) % 6
    x = 0.35 * rng.normal(size=(6, 300))[y] + rng.normal(size=(100, 300))
    table = pd.DataFrame(x).add_prefix("x").assign(y=[f"class {k}" for k in y])
    assert "since NUTS would take many times as long" in str(
        rvm("y ~ .", table, seed=1, draws=50)
    )


def test_a_sampled_fit_saves_each_draw_once_and_rounded(tmp_path):
    rng, y = np.random.default_rng(1), np.arange(120) % 5
    table = pd.DataFrame({"x": y + rng.normal(size=120), "y": [f"class {k}" for k in y]})
    fit = rvm("y ~ x", table, seed=1)
    fit.save(path := tmp_path / "fit.rvm")
    with zipfile.ZipFile(path) as archive:
        stored = json.loads(archive.read("manifest.json"))["fit"]
    (_, blob), (_, same) = (
        w["$rounded"]
        for w in (
            stored["posterior"]["draws"]["w"],
            stored["predictor"]["parts"][0]["terms"][0]["w"],
        )
    )
    assert blob == same
