"""Simulated tables with a known truth, made by crossing a response's shape, dress and
structure.

Two indices of the features, f and g, have mean 0 and an sd near 1. A shape draws a response
from them. A dress changes its units, a structure is how the table and the formula are written,
and a quirk is something about the features.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd
from scipy.interpolate import RectBivariateSpline
from scipy.special import expit

NEW_ROWS = 1_000


@dataclass(frozen=True)
class Shape:
    #: From a generator, f and g to the response.
    draw: Callable
    #: The values on which it piles up.
    piles: tuple[float, ...] = ()
    #: What one training value is changed to by mistake, given the largest.
    slip: Callable | None = None


def noise(rng, f, sd):
    return rng.normal(0, sd, f.shape)


def chance(rng, f, p):
    return rng.random(f.shape) < p


def reading(rng, f, g):
    return 50 + 8 * f + noise(rng, f, 5)


def price(rng, f, g):
    return np.exp(5 + 0.5 * f + noise(rng, f, 0.4))


def spending(rng, f, g):
    return chance(rng, f, expit(g - 0.5)) * np.exp(4 + 0.5 * f + noise(rng, f, 0.7))


def visits(rng, f, g):
    return rng.poisson(np.exp(1.2 + 0.5 * f) * rng.gamma(1.5, 1 / 1.5, f.shape))


def hours(rng, f, g):
    return np.round(38 + 5 * f + noise(rng, f, 7))


SHAPES = {
    "reading": Shape(reading),
    "reading whose spread grows": Shape(
        lambda rng, f, g: 20 + 3 * f + np.exp(0.5 * g) * noise(rng, f, 2)
    ),
    "return with heavy tails": Shape(lambda rng, f, g: 0.5 * f + rng.standard_t(3, f.shape)),
    "delay": Shape(lambda rng, f, g: 30 + 5 * f + rng.exponential(10, f.shape)),
    "two kinds of part": Shape(
        lambda rng, f, g: 10 + f + 5 * chance(rng, f, 0.3) + noise(rng, f, 0.7)
    ),
    "price": Shape(price),
    "income": Shape(lambda rng, f, g: np.exp(10 + 0.4 * f + noise(rng, f, 1.0))),
    "rainfall": Shape(lambda rng, f, g: np.exp(2 + 0.5 * f) * rng.gamma(0.8, 1, f.shape)),
    "claims, some large": Shape(
        lambda rng, f, g: price(rng, f, g) * np.where(chance(rng, f, 0.06), 12, 1)
    ),
    "losses with a Pareto tail": Shape(
        lambda rng, f, g: np.exp(3 + 0.4 * f) * (1 + rng.pareto(2.5, f.shape))
    ),
    "share": Shape(lambda rng, f, g: rng.beta(9 * expit(1 + 0.8 * f), 9 * expit(-1 - 0.8 * f))),
    "calls": Shape(lambda rng, f, g: rng.poisson(np.exp(1.5 + 0.5 * f))),
    "visits": Shape(visits),
    "visits, of those who come": Shape(
        lambda rng, f, g: chance(rng, f, expit(0.3 + g)) * visits(rng, f + 1, g), (0,)
    ),
    "rounded reading": Shape(lambda rng, f, g: np.round(20 + 3 * f + noise(rng, f, 1.0))),
    "spending": Shape(spending, (0,)),
    "rare claims": Shape(
        lambda rng, f, g: chance(rng, f, expit(0.7 * g - 2)) * price(rng, f, g), (0,)
    ),
    "overtime": Shape(lambda rng, f, g: np.maximum(2 + 4 * f + noise(rng, f, 4), 0), (0,)),
    "marks out of 100": Shape(
        lambda rng, f, g: np.clip(65 + 25 * f + noise(rng, f, 18), 0, 100).round(), (100,)
    ),
    "top-coded wage": Shape(lambda rng, f, g: np.minimum(price(rng, f, g), 250), (250,)),
    "detection limit": Shape(
        lambda rng, f, g: np.where((y := np.exp(0.8 * f + noise(rng, f, 0.7))) < 0.6, 0.3, y),
        (0.3,),
    ),
    "list price or a discount": Shape(
        lambda rng, f, g: 99.5 - chance(rng, f, expit(g)) * price(rng, f, g) / 10, (99.5,)
    ),
    "hours, often 40": Shape(
        lambda rng, f, g: np.where(chance(rng, f, expit(g - 0.3)), 40, hours(rng, f, g)), (40,)
    ),
    "hours, often 20 or 40": Shape(
        lambda rng, f, g: np.select(
            [chance(rng, f, expit(-f - 2)), chance(rng, f, 0.35)], [20, 40], hours(rng, f, g)
        ),
        (20, 40),
    ),
    "change score": Shape(
        lambda rng, f, g: chance(rng, f, 0.35) * np.round(2 + 2 * f + noise(rng, f, 4)), (0,)
    ),
    "spending with a refund": Shape(spending, (0,), lambda largest: -5.0),
    "reading with a slip": Shape(reading, slip=lambda largest: 10 * largest),
    "price with a slip": Shape(price, slip=lambda largest: 100 * largest),
}
#: Each is the factor and then the constant, in sds of the response.
DRESSES = {"as it is": (1, 0), "negated": (-1, 0), "rescaled": (0.0037, 0), "shifted": (1, 7.3)}
STRUCTURES = ("plain", "linear term", "plain", "whole weights", "plain", "copies", "plain")
SIZES = (300, 500, 800)
#: What else may be true of the features, in the order in which the cases take them.
QUIRKS = ("gaps", "ids", "sorted rows", "gaps by site", "group-level columns")


@dataclass(frozen=True)
class Case:
    shape: str
    dress: str
    structure: str
    rows: int
    seed: int
    quirk: str = "no quirk"

    def __str__(self):
        return f"{self.shape}; {self.dress}; {self.structure}; {self.rows} rows; {self.quirk}"


def cases(repeats=2, first_seed=0):
    """Every shape in every dress, with the structures and the sizes taken in turn."""
    crossed = product(range(repeats), SHAPES, DRESSES)
    return [
        Case(shape, dress, STRUCTURES[(k + turn) % 7], SIZES[k % 3], first_seed + k)
        for k, (turn, shape, dress) in enumerate(crossed)
    ]


def cases_with_quirks(first_seed=1_000):
    """Every shape in every dress once more, with each quirk of the features in turn."""
    return [
        replace(case, quirk=QUIRKS[k % len(QUIRKS)])
        for k, case in enumerate(cases(1, first_seed))
    ]


def cases_with_slips(first_seed=2_000):
    """Every shape in two dresses, with a training value of 100 times the largest."""
    made = enumerate(cases(1, first_seed))
    return [replace(case, quirk="a slip") for k, case in made if k % 8 in (0, 2, 5, 7)]


@dataclass(frozen=True)
class Tables:
    """What to fit, and what to judge the fit by."""

    formula: str
    training: pd.DataFrame
    weights: str | None
    #: The distinct training rows with no slip, each with the weight that it was given.
    clean: pd.DataFrame
    new: pd.DataFrame
    #: The mean of each new row, and the values on which the response piles up.
    truth: np.ndarray
    piles: list[float]


def features(rng, rows):
    """Two numbers that matter, a treatment, a category and an idle column; and f and g."""
    table = pd.DataFrame(
        {
            "x0": rng.normal(size=rows),
            "x1": rng.uniform(0, 10, rows),
            "idle": rng.gamma(3, size=rows),
            "treated": rng.integers(0, 2, rows),
            "site": rng.choice(list("abc"), rows, p=[0.5, 0.3, 0.2]),
        }
    )
    at_b = (table.site == "b") - 0.3
    f = 0.7 * table.x0 + 0.7 * np.sin(table.x1 / 1.6) + 0.6 * (table.treated - 0.5) + 0.6 * at_b
    return table, f.to_numpy(), ((table.x1 - 5) / 3.5 + 0.5 * table.x0).to_numpy()


def with_clinics(rng, table, f, quirk):
    """Rows from 40 clinics that differ, told by a label or by two columns of their own."""
    clinic = rng.integers(0, 40, len(table))
    if quirk == "ids":
        table = table.assign(clinic_id=[f"C{k}" for k in clinic])
    else:
        table = table.assign(beds=rng.gamma(5, 40, 40)[clinic], age=rng.random(40)[clinic])
    return table, 0.85 * f + rng.normal(0, 0.45, 40)[clinic]


def with_gaps(rng, table, quirk):
    """Values that are missing completely at random, or more often at one site."""
    if quirk == "gaps":
        return table.assign(
            **{n: table[n].mask(chance(rng, table[n], 0.1)) for n in ("x1", "site")}
        )
    return table.assign(
        x0=table.x0.mask(chance(rng, table.x0, 0.05 + 0.3 * (table.site == "b")))
    )


@functools.cache
def true_mean(shape):
    """The mean response as a function of f and g, by simulation on a grid."""
    f, g, draws = np.linspace(-4.5, 4.5, 19), np.linspace(-4, 4, 9), np.ones(40_000)
    draw = SHAPES[shape].draw
    means = [
        [draw(np.random.default_rng(0), a * draws, b * draws).mean() for b in g] for a in f
    ]
    return RectBivariateSpline(f, g, means).ev


def tables(case):
    rng, shape = np.random.default_rng([case.seed, 31]), SHAPES[case.shape]
    table, f, g = features(rng, case.rows + NEW_ROWS)
    if case.quirk in ("ids", "group-level columns"):
        table, f = with_clinics(rng, table, f, case.quirk)
    y = shape.draw(rng, f, g).astype(float)
    factor, sds = DRESSES[case.dress]
    constant = sds * y.std()
    table["y"] = constant + factor * y
    clean, new = table[: case.rows].assign(weight=1), table[case.rows :]
    if case.quirk.startswith("gaps"):
        clean = with_gaps(rng, clean, case.quirk)
    elif case.quirk == "sorted rows":
        clean = clean.sort_values("y", ignore_index=True)
    if case.structure in ("whole weights", "copies"):
        clean["weight"] = rng.integers(1, 5, case.rows)
    training = clean.copy()
    if shape.slip or case.quirk == "a slip":
        slip = shape.slip(y.max()) if shape.slip else 100 * y.max()
        training.loc[0, "y"], clean = constant + factor * slip, clean[1:]
    if case.structure == "copies":
        training = training.loc[training.index.repeat(training.weight)]
    treated = "linear(treated)" if case.structure == "linear term" else "treated"
    return Tables(
        f"y ~ . + {treated}",
        training if case.structure == "whole weights" else training.drop(columns="weight"),
        "weight" if case.structure == "whole weights" else None,
        clean,
        new,
        constant + factor * true_mean(case.shape)(f[case.rows :], g[case.rows :]),
        [constant + factor * pile for pile in shape.piles],
    )


#: Each panel's series, from a generator, their number and the steps.
PANELS = {
    "walks": lambda rng, size, t: np.cumsum(rng.normal(size=(size, len(t))), axis=1),
    "lines": lambda rng, size, t: 0.3 * rng.normal(size=(size, 1)) * t,
    "curves": lambda rng, size, t: (
        8 * np.sin(rng.uniform(2, 6, (size, 1)) * t / 80 + rng.uniform(0, 6, (size, 1)))
    ),
}
#: The days on which each series peaks.
CYCLES = {
    "weekend": lambda dates: dates.day_of_week >= 5,
    "pay day": lambda dates: dates.day == 25,
    "month's end": lambda dates: dates.is_month_end,
    "short season": lambda dates: (dates.month == 2) & (dates.day < 13),
}


def panel(kind, seed):
    """80 weeks of several series, and the next 16. On odd seeds the weeks are dates."""
    rng, size, t = np.random.default_rng([seed, 33]), (4, 8, 20)[seed % 3], np.arange(96)
    means = PANELS[kind](rng, size, t) + rng.normal(100, 10, (size, 1))
    weeks = pd.date_range("2020", periods=96, freq="W") if seed % 2 else t
    table = pd.DataFrame({"week": np.tile(weeks, size), "shop": np.repeat(np.arange(size), 96)})
    table = table.assign(shop="S" + table.shop.astype(str), y=rng.normal(means.ravel()))
    return table[table.index % 96 < 80], table[table.index % 96 >= 80]


def cycle(kind, seed):
    """Two years of days, whose peaks are 30 high, and the next 100 days."""
    rng, dates = np.random.default_rng([seed, 57]), pd.date_range("2021", periods=830)
    table = pd.DataFrame({"date": dates, "is_peak": CYCLES[kind](dates)})
    table["truth"] = 100 + 0.01 * table.index + 30 * table.is_peak
    table["y"] = rng.normal(table.truth, 4)
    return table[:730], table[730:]
