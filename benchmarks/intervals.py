"""Whether intervals and cross-validated metrics hold where they are hardest to get right.

    python -m benchmarks.intervals [--parts effects walks ...] [--engines auto]

Every table is simulated.
"""

import argparse
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from stanrvm import Fit, rvm
from stanrvm._api.fit import model_of
from stanrvm._explain.interactions import clear_interactions

from . import harness

#: For the effects: each family's formula, and its mean given the linear predictor.
_FAMILIES = {
    "gaussian": ("y ~ .", np.asarray),
    "bernoulli": ("y ~ .", expit),
    "negative_binomial": ("y ~ .", lambda f: np.exp(1 + f / 2)),
    "gamma": ("y ~ .", lambda f: np.exp(f / 2)),
    "hurdle": ("y ~ .", lambda f: expit(f) * np.exp(f / 4)),
    "binomial": ("cbind(y, 3 - y) ~ .", expit),
}
_CURVES = {
    "cubic": lambda x: 0.5 - 0.3 * x - 0.5 * x**3,
    "exponential": lambda x: np.exp(1.5 * x),
    "root": np.sqrt,
    "wave": lambda x: np.sin(7 * x),
    "line": lambda x: x,
    "logistic": lambda x: expit(8 * (x - 0.8)),
    "parabola": lambda x: 2 * (x - 0.4) ** 2,
    "decay": lambda x: np.exp(-3 * x),
}
_PAST, _AHEAD = 200, 30


def _fit(formula: str, data: pd.DataFrame, engine: str, seed: int, **options: Any) -> Fit:
    if engine == "sparsified":
        return rvm(formula, data, engine="ep", seed=seed, progress=False, **options).sparsify()
    return rvm(formula, data, engine=engine, seed=seed, progress=False, **options)


def features(rng: np.random.Generator, rows: int, columns: int) -> pd.DataFrame:
    """Numbers with a correlation of 0.3, and a category g."""
    shared, own = rng.normal(size=(rows, 1)), rng.normal(size=(rows, columns))
    table = pd.DataFrame(np.sqrt(0.3) * shared + np.sqrt(0.7) * own).add_prefix("x")
    return table.assign(g=rng.choice(["a", "b"], rows, p=[0.6, 0.4]))


def truth(d: pd.DataFrame) -> pd.Series:
    return np.sin(1.5 * d.x0) + 0.4 * d.x1**2 + 0.5 * d.x2 * (1 + d.x0) + 0.6 * (d.g == "b") - 1


def effects(family: str, engine: str, seed: int) -> harness.Record:
    """Whether each default effect's 90% interval holds the truth. x3 and x4 do nothing."""
    rng, (formula, mean) = np.random.default_rng(seed), _FAMILIES[family]
    data = features(rng, 400, 5)
    f, m = truth(data), mean(truth(data))
    y = {
        "gaussian": lambda: f + rng.normal(size=400),
        "bernoulli": lambda: rng.binomial(1, m),
        "negative_binomial": lambda: rng.negative_binomial(3, 3 / (3 + m)),
        "gamma": lambda: rng.gamma(3, m / 3),
        "hurdle": lambda: rng.binomial(1, expit(f)) * rng.gamma(3, np.exp(f / 4) / 3),
        "binomial": lambda: rng.binomial(3, m),
    }[family]()
    table, found = _fit(formula, data.assign(y=y), engine, seed, family=family).effects(), {}
    for name, lower, upper in zip(table.term, table.lower, table.upper, strict=True):
        values = ("a", "b") if name == "g" else data[name].quantile([0.25, 0.75])
        before, after = (mean(truth(data.assign(**{name: v}))).mean() for v in values)
        found[name] = bool(lower <= after - before <= upper)
    return found


def _interval_score(y: Any, lower: Any, upper: Any) -> float:
    """Gneiting and Raftery's, for a 90% interval."""
    return float(np.mean(upper - lower + 20 * np.maximum(np.maximum(lower - y, y - upper), 0)))


def walks(time: str, engine: str, seed: int) -> harness.Record:
    """A random walk with steps of sd 1, under noise of sd 0.3, 1 or 3."""
    from statsmodels.tsa.statespace.structural import UnobservedComponents

    rng, size = np.random.default_rng(seed), _PAST + _AHEAD
    y = np.cumsum(rng.normal(size=size)) + (0.3, 1, 3)[seed % 3] * rng.normal(size=size)
    steps = pd.date_range("2021", periods=size) if time == "dates" else np.arange(size)
    table, new = pd.DataFrame({"t": steps, "y": y}), y[_PAST:]
    band = _fit("y ~ t", table[:_PAST], engine, seed).predict_interval(table[_PAST:])
    level = UnobservedComponents(y[:_PAST], "local level").fit(disp=False)
    theirs = level.get_forecast(_AHEAD).conf_int(0.1).T
    return {
        "covered": float(table.y[_PAST:].between(band.lower, band.upper).mean()),
        "score": _interval_score(new, band.lower, band.upper),
        "local level's": _interval_score(new, *theirs),
    }


def curves(curve: str, engine: str, seed: int) -> harness.Record:
    """150 rows from 0 to 1, and then the next half of that range."""
    rng = np.random.default_rng(seed)
    x = np.r_[rng.uniform(0, 1, 150), rng.uniform(1, 1.5, 200)]
    table = pd.DataFrame({"x": x, "y": _CURVES[curve](x)})
    table["y"] += (0.02, 0.1)[seed % 2] * rng.normal(size=len(x))
    band = _fit("y ~ x", table[:150], engine, seed).predict_interval(table[150:])
    return {"covered": float(table.y[150:].between(band.lower, band.upper).mean())}


def panels(series: str, engine: str, seed: int) -> harness.Record:
    """4, 8 or 20 series of 80 weeks under noise of sd 1, and then their next 16 weeks."""
    rng, count, weeks = np.random.default_rng(seed), (4, 8, 20)[seed % 3], np.arange(96)
    one_each = (count, 1)
    paths = {
        "walks": lambda: rng.normal(size=(count, len(weeks))).cumsum(axis=1),
        "lines": lambda: 0.3 * rng.normal(size=one_each) * weeks,
        "curves": lambda: (
            8 * np.sin(weeks / 80 * rng.uniform(2, 6, one_each) + rng.uniform(0, 6, one_each))
        ),
    }[series]()
    mean, week = (paths + rng.normal(100, 10, one_each)).ravel(), np.tile(weeks, count)
    times = pd.date_range("2020", periods=len(weeks), freq="W")[week] if seed % 2 else week
    names = np.repeat([f"s{k}" for k in range(count)], len(weeks))
    table = pd.DataFrame({"t": times, "s": names, "y": rng.normal(mean)})
    later = table[week >= 80]
    band = _fit("y ~ t + s", table[week < 80], engine, seed).predict_interval(later)
    return {"covered": float(later.y.between(band.lower, band.upper).mean())}


def interactions(family: str, engine: str, seed: int) -> harness.Record:
    """Whether the summary reports an interaction on an additive table, where there is none."""
    rng = np.random.default_rng(seed)
    data = features(rng, 400, 5)
    f = np.sin(1.5 * data.x0) + 0.4 * data.x1**2 + 0.5 * data.x2 + 0.6 * (data.g == "b") - 1
    y = rng.normal(f) if family == "gaussian" else rng.binomial(1, expit(f))
    fit = _fit("y ~ .", data.assign(y=y), engine, seed)
    return {"reported": not clear_interactions(model_of(fit), 0.9).empty}


def subjects(clue: str, engine: str, seed: int) -> harness.Record:
    """80 subjects with 5 visits each. On even seeds a subject's class never changes."""
    rng, who = np.random.default_rng(seed), np.arange(1_080).repeat(5)
    people = pd.DataFrame(rng.normal(size=(1_080, 5))).add_prefix("x")
    risk, luck = people.x0 - 1, rng.logistic(size=1_080)
    if seed % 2:
        y = rng.logistic(size=len(who)) < (risk + 1.5 * rng.normal(size=1_080)).to_numpy()[who]
    else:
        y = (luck < risk).to_numpy()[who]
    table = people.iloc[who].reset_index(drop=True)
    varying = ["x0", "x1", "x2"] if clue == "constant features" else list(table)
    table[varying] += 0.05 * rng.normal(size=(len(table), len(varying)))
    table = table.assign(y=1 * y, **({"subject": who} if clue == "a column" else {}))
    fit = _fit("y ~ .", table[:400], engine, seed)
    own, new = (fit.evaluate(each).overall for each in (None, table[400:]))
    found = {"own AUC": own.roc_auc, "new AUC": new.roc_auc, "healthy": fit.diagnostics.ok}
    return found | {"own log-loss": own.log_loss, "new log-loss": new.log_loss}


#: Each part's measure, what it varies, and the tables for each value of that.
_PARTS = {
    "effects": (effects, "family", list(_FAMILIES), 100),
    "walks": (walks, "time", ["dates", "numbers"], 100),
    "curves": (curves, "curve", list(_CURVES), 14),
    "panels": (panels, "series", ["walks", "lines", "curves"], 12),
    "interactions": (interactions, "family", ["gaussian", "bernoulli"], 50),
    "subjects": (subjects, "clue", ["a column", "constant features", "near copies"], 34),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=_PARTS, default=list(_PARTS))
    parser.add_argument("--engines", nargs="+", default=["auto"], help="or sparsified")
    parser.add_argument("--only", nargs="+", help="some of the families, curves and so on")
    parser.add_argument("--tables", type=int)
    given = parser.parse_args()
    for part in given.parts:
        work, key, values, tables = _PARTS[part]
        jobs = (
            {key: value, "engine": engine, "seed": seed}
            for seed in range(given.tables or tables)
            for engine in given.engines
            for value in values
            if value in (given.only or values)
        )
        results = harness.run(f"intervals-{part}", work, jobs, 2).drop(columns="seed")
        overall = results.assign(**{key: "all"})
        harness.show(
            part, pd.concat([results, overall]).groupby(["engine", key], sort=False).mean()
        )


if __name__ == "__main__":
    main()
