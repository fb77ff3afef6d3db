"""Whatever is passed in, the result is a fit or an RVMError."""

import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from stanrvm import RBF, RVMError, rvm
from stanrvm._support import limits
from tests.examples import encode, expected, quick, responses

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::stanrvm.RVMWarning")]

ODD = [
    np.nan,
    None,
    np.inf,
    1e200,
    -1e-300,
    "?",
    "a",
    "",
    True,
    Decimal(1),
    pd.NA,
    (1,),
    [1],
    1j,
    10**400,
]
WORDS = """x1 x2 region cost y . + - * : / ^ ( ) ( ) ~ 1 0 2 1e9 I log poly bs factor mean scale
c ifelse , > == %in% & ! 'east' `x1` = df offset""".split()  # noqa: SIM905


def column(rng, rows):
    kinds = [
        lambda: rng.normal(size=rows) * 10.0 ** rng.integers(-20, 20),
        lambda: rng.standard_cauchy(rows) ** 3,
        lambda: rng.integers(rng.integers(1, 5), size=rows),
        lambda: rng.choice([*"abc"], rows),
        lambda: pd.Categorical(rng.integers(3, size=rows), range(4)),
        lambda: pd.array(rng.random(rows) < 0.5, "boolean"),
        lambda: rng.normal(size=rows).astype("float32"),
        lambda: pd.date_range("2026", periods=rows),
    ]
    values = pd.Series(kinds[rng.choice(8, p=np.array([6, 2, 3, 3, 2, 2, 1, 1]) / 20)]())
    if rows and rng.random() < 0.2:
        values = values.astype(object)
        values.array[rng.integers(rows)] = ODD[rng.integers(len(ODD))]
    return values


def frame(rng):
    rows = rng.choice([0, 1, 2, 3, 8, 25, 25])
    return pd.DataFrame({name: column(rng, rows) for name in "yab"})


@pytest.mark.parametrize(
    "seed", [1, *(pytest.param(s, marks=pytest.mark.study) for s in (0, 2))]
)
@pytest.mark.usefixtures("few_folds")
def test_arbitrary_frames(seed):
    rng, fits = np.random.default_rng(seed), 0
    for turn in range(60):
        data = frame(rng)
        family = rng.choice(["auto", "auto", "student_t", "one_vs_all"])
        options = {
            "engine": "evidence" if turn % 10 else "nuts",
            "chains": 1,
            "draws": 30,
            "warmup": 20,
        }
        try:
            fit = rvm("y ~ .", data, family=str(family), seed=1, **options)
            assert np.isfinite(expected(fit, data.dropna())).all()
            assert str(fit.summary())
            fits += 1
            fit.evaluate(frame(rng))
        except RVMError:
            continue
    assert fits > 8


def test_arbitrary_formulas():
    rng, data, frozen = np.random.default_rng(0), responses(30), 0
    for _ in range(3500):
        text = " ".join(rng.choice(WORDS, rng.integers(1, 6)))
        wrapped = rng.choice(
            [
                "y ~ {}",
                "y ~ x1 + I({})",
                "y ~ poly({})",
                "{} ~ x1",
                "y ~ bs(x1, {})",
                "cost ~ x1 + offset({})",
            ]
        )
        try:
            rows = encode(wrapped.format(text), data).rows
        except RVMError:
            continue
        assert np.isfinite(np.c_[rows.x, rows.offset, rows.y]).all(), wrapped.format(text)
        frozen += 1
    assert frozen > 50


@pytest.mark.parametrize(
    ("limit", "options", "message"),
    [
        ("ROWS", {}, "90 rows; the limit is 2"),
        ("DATA_CELLS", {}, "450 cells; the limit is 2"),
        ("CLASSES", {}, "the limit is 2 classes"),
        ("LEVELS", {"features": "x1:region"}, "3 levels.*the limit is 2"),
        ("WEIGHTS", {}, "24 weights over 3 classes"),
        ("BASIS_CELLS", {}, "720 cells"),
        ("RAW_ROWS", {"basis": "raw"}, "each of the 90 rows"),
    ],
)
def test_past_a_limit_a_call_is_refused(limit, options, message, monkeypatch):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(RVMError, match=message):
        quick("categorical", "nuts", **options)


def test_a_very_long_chain_of_operations_is_refused():
    with pytest.raises(RVMError, match="chains over 100 operations"):
        encode("y ~ I(" + " + ".join(["x1"] * 900) + ")", responses())


@pytest.mark.parametrize("family", ["categorical", "gaussian"])
def test_prediction_never_holds_every_row_by_every_draw(family):
    fit = quick(family, "evidence", kernel=RBF(1), draws=1000)
    new = responses(12_000)
    tracemalloc.start()
    fit.predict_interval(new)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 80e6 < 8 * len(new) * 2000
