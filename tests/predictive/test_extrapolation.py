import numpy as np
import pandas as pd
import pytest

from stanrvm import RVMWarning, rvm
from tests.examples import responses

FAST = {"seed": 1, "draws": 250}


def walk(seed, size=230):
    rng = np.random.default_rng(seed)
    y = np.cumsum(rng.normal(size=size)) + rng.normal(size=size)
    return pd.DataFrame({"day": pd.date_range("2021", periods=size), "y": y})


def test_a_warning_names_a_row_of_a_multiindex_as_it_is_typed():
    fit = rvm("y ~ day", walk(0, 40), engine="ep", **FAST)
    far = pd.DataFrame({"day": [pd.Timestamp("2040")], "a": 1, "b": 2}).set_index(["a", "b"])
    with pytest.warns(RVMWarning, match=r"at index \(1, 2\)"):
        fit.predict(far)


def test_every_family_warns_far_outside_its_training_range(each_fit):
    far = responses(3).assign(x1=[0, 9999, 0], x2=3)
    calls = [each_fit.predict, each_fit.predict_interval, each_fit.predict_draws]
    for call in calls + [each_fit.predict_proba] * bool(each_fit.classes):
        with pytest.warns(RVMWarning, match=r"far from the training data \(1 row.*'x1'"):
            call(far)
