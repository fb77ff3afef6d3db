import functools

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from stanrvm import RVMError, rvm
from tests.examples import (
    expected,
    normal_features,
)

VALID = [
    "2022-03-13T06:59:59Z",
    "2022-03-13T07:00:00Z",
    "2022-03-01 11:00",
    "2020-02-29",
    "2022-07-01T11:00+05:30",
]
VALID += [
    "2022-07-01 11:00:30.5 -0330",
    "2022-07-01T11:00 +09",
    "2041-11-03T05:30Z",
    "1969-12-31 23:00-01:00",
    "",
]
INVALID = [
    "2021-02-30",
    "2021-02-29",
    "2021-04-00",
    "2021-01-01T24:00",
    "2021-01-01 10:61",
    "1/2/2021",
]


@functools.cache
def timed(zone):
    rng = np.random.default_rng(0)
    when = pd.Series(
        pd.Timestamp("2021", tz=zone) + pd.to_timedelta(rng.integers(0, 800 * 24, 200), "h")
    )
    y = 2 * np.sin(when.dt.hour / 4) + when.dt.day / 10 + rng.normal(0, 0.3, 200)
    return rvm("y ~ t", {"t": when, "y": y}, engine="ep", draws=25, seed=1)


def exported(fit, path, **feed):
    fit.to_onnx(path / "fit.onnx")
    return onnxruntime.InferenceSession(path / "fit.onnx").run(None, feed)[0]


@pytest.mark.parametrize("zone", ["America/New_York", "UTC", None])
def test_onnx_reads_a_date_as_the_fit_does_and_gives_nan_where_that_refuses(zone, tmp_path):
    fit = timed(zone)
    found = exported(fit, tmp_path, t=np.array(VALID + INVALID, object)[:, None])[:, 0]
    wanted = expected(fit, {"t": [text or None for text in VALID]})
    np.testing.assert_allclose(found, [*wanted, *[np.nan] * len(INVALID)], atol=1e-5)
    for text in INVALID:
        with pytest.raises(RVMError, match="is not one in the form"):
            fit.predict({"t": text})


def test_no_rows_give_no_predictions(tmp_path):
    assert exported(timed(None), tmp_path, t=np.empty((0, 1), object)).shape == (0, 1)


def test_many_classes_with_an_informative_gap_keep_the_probabilities_that_were_learnt(tmp_path):
    rng = np.random.default_rng(0)
    table = normal_features(rng, 300, 2)
    utility = np.c_[3 * table.x0, -3 * table.x0, table.x1, 0 * table.x1] + rng.gumbel(
        size=(300, 4)
    )
    table["y"] = np.array(list("pqrs"))[utility.argmax(axis=1)]
    table["x0"] = table.x0.mask(rng.random(300) < np.where(table.y == "s", 0.8, 0.1))
    fit, gaps = rvm("y ~ .", table, engine="ep", draws=50, seed=1), table[table.x0.isna()]
    p = fit.predict_proba(gaps)
    np.testing.assert_allclose(
        p.mean(), gaps.y.value_counts(normalize=True).sort_index(), atol=0.05
    )
    found = exported(fit, tmp_path, **{name: gaps[[name]].to_numpy() for name in ("x0", "x1")})
    np.testing.assert_allclose(found, p, atol=1e-6)
