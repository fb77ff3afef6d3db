"""Small data sets and shorthands that the tests share."""

import inspect
import os
import subprocess
import sys
import warnings
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from stanrvm import rvm
from stanrvm._api.fit import model_of
from stanrvm._design.columns import Table
from stanrvm._engines.settings import Settings
from stanrvm._families.auxiliary import Auxiliary
from stanrvm._families.bernoulli import Bernoulli
from stanrvm._fitting.model_choice import choose_model
from stanrvm._fitting.spec import Spec
from stanrvm._model.groups import Groups
from stanrvm._model.layout import FeatureLayout
from stanrvm._model.problem import Problem
from stanrvm._model.rows import Rows
from stanrvm._model.training_set import TrainingSet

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


def responses(rows=90, seed=0):
    """Claims with more responses: `kind`, of three classes; a `cost`; a count of `calls`."""
    frame, rng = claims(rows, seed), np.random.default_rng([seed, 1])
    west = 1.0 * (frame.region == "west")
    utility = np.c_[np.ones(rows), 2 * frame.x1, 2 * west - frame.x1] + rng.gumbel(
        size=(rows, 3)
    )
    cost = 50 + 10 * np.sin(2 * frame.x1) + 5 * west + rng.normal(0, 2, rows)
    calls = rng.poisson(np.exp(1.5 + np.sin(2 * frame.x1) + 0.3 * west))
    kind = np.array(["low", "high", "mid"])[utility.argmax(1)]
    return frame.assign(kind=kind, cost=cost, calls=calls)


#: Each family's response, and every family with every engine that fits it.
RESPONSE = {"bernoulli": "y", "categorical": "kind", "one_vs_all": "kind"}
RESPONSE |= {"gaussian": "cost", "student_t": "cost", "poisson": "calls"}
CASES = [(family, engine) for engine in ("evidence", "nuts") for family in RESPONSE]
CASES += [("bernoulli", "gibbs"), ("one_vs_all", "gibbs")]


def with_studies(cases, slowest):
    """Parameters, of which the `slowest` are studies, so that `make test` stays short."""
    return [
        pytest.param(case, marks=pytest.mark.study) if case in slowest else case
        for case in cases
    ]


def covering(first, second):
    """Every pair. Those of a covering set, in which each value comes once at least, are tests;
    the rest are studies."""
    first, second = list(first), list(second)
    covered = {(k % len(first), k % len(second)) for k in range(max(len(first), len(second)))}
    return [
        pytest.param(a, b, marks=pytest.mark.slow if (i, j) in covered else pytest.mark.study)
        for i, a in enumerate(first)
        for j, b in enumerate(second)
    ]


COVERING_CASES = [
    *covering(RESPONSE, ["evidence", "nuts"]),
    pytest.param("bernoulli", "gibbs", marks=pytest.mark.slow),
    pytest.param("one_vs_all", "gibbs", marks=pytest.mark.study),
]


def quick(family, engine, data=None, features="x1 + x2 + region", **options):
    """A fit that is too short to be healthy, for tests of everything but the sampler."""
    short = {"chains": 2, "draws": 150, "warmup": 60, "basis": 8, "seed": 1, "progress": False}
    short |= {"control": {"step_up": False}} if engine == "nuts" else {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The run is unhealthy")
        return rvm(
            f"{RESPONSE[family]} ~ {features}",
            responses() if data is None else data,
            family=family,
            engine=engine,
            **short | options,
        )


def expected(fit, data):
    """The probabilities, or the mean response, as an array."""
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Predicting far|Some levels were not in|Most of the mean life"
        )
        return np.array(fit.predict_proba(data) if fit.classes else fit.predict(data))


def spec_of(formula, data, **options):
    given = inspect.signature(rvm).bind(formula, data, **options)
    given.apply_defaults()
    return Spec.checked(formula, **given.kwargs)


def encode(formula, data, **options):
    """The design that `rvm` would make."""
    return spec_of(formula, data, **options).encode(data, options.get("weights"))


def replay(frozen, data):
    return frozen.encoder.encode(Table.of(data)).x


def settings(*, chains=4, warmup=None, draws=None, seed=1, **control):
    return Settings.checked(chains, warmup, draws, seed, False, control)


def problem_of(phi, y, count, family, *, intercept=True, offset=None):
    """With an `intercept`, the first column has the fixed prior that training would give it."""
    offset = np.zeros(len(y)) if offset is None else offset
    mean = family.intercept(y, offset, count) if intercept else np.empty(0)
    return Problem(phi, y, offset, count, family, mean, np.full(len(mean), 5.0))


def plain_layout(width):
    names, no = tuple(f"x{j}" for j in range(width)), np.zeros(width, bool)
    return FeatureLayout(names, names, np.arange(width), no, no, np.zeros(width, int))


def training_set(x, y, family, count=None):
    rows = Rows.of(x, y, np.ones(len(y)) if count is None else count)
    return TrainingSet(rows, plain_layout(x.shape[1]), family, np.arange(len(y)))


def chosen(formula, data, kernel=None, size="auto"):
    """The training rows, and the basis that `rvm` would choose for them."""
    spec = spec_of(formula, data, kernel=kernel or "auto", basis=size)
    design = spec.encode(data, None)
    return design.rows, choose_model(spec, design).selected


def groups_of(*terms):
    """Each term is its rows' codes, from 0, and what their effects are multiplied by."""
    codes, values = (np.column_stack(each) for each in zip(*terms, strict=True))
    starts = np.r_[0, np.cumsum(codes.max(axis=0) + 1)]
    sds = tuple(Auxiliary(f"sd({t})", 1, 1, 0.5) for t in range(len(terms)))
    return Groups(codes + starts[:-1], values * 1.0, starts, sds)


def tiny(*, intercept, family=None, offset=False, groups=False):
    """Eight rows and four columns; two rows count more or less than once."""
    rng, family = np.random.default_rng(3), family or Bernoulli()
    x = rng.normal(size=8)
    phi = np.column_stack([np.ones(8), np.exp(-0.5 * (x[:, None] - x[:3]) ** 2)])
    y = np.array([1.0, 0, 0, 1, 0, 0, 0, 1])
    count = np.array([1.0, 1, 1, 3, 1, 0.5, 1, 1])
    if family.outputs > 1:
        phi, y = phi[:, :2], np.array([1.0, 0, 2, 1, 0, 0, 2, 1])
    elif family.is_ordered:
        y = np.array([1.0, 0, 3, 1, 0, 2, 2, 3])
    elif family.call:
        y = np.column_stack([np.arange(1.0, 9), y])
    elif not family.has_classes:
        y = np.sin(x) + rng.normal(0, 0.5, 8)
        y = np.round(2 * y**2) if family.is_discrete else y
        y = next(own for own in (y, np.exp(y), expit(y)) if family.is_in_support(own).all())
    offsets = np.linspace(-1, 1.5, 8) if offset else None
    problem = problem_of(phi, y, count, family, intercept=intercept, offset=offsets)
    if groups:  # Crossed intercepts, and a slope.
        first, second = np.arange(8) % 3, np.arange(8) // 4
        terms = (second, np.ones(8)), (first, np.ones(8)), (first, x)
        problem = replace(problem, groups=groups_of(*terms))
    return problem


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


def fitted_probability(fit):
    """Of the event on the training rows, from the weights alone, as the likelihood has it."""
    phi, w = (
        model_of(fit).predictor.basis(model_of(fit).design.rows),
        fit.draws().filter(like="w[").to_numpy(),
    )
    return expit(phi @ w.T).mean(axis=1)


def normal_features(rng, rows, columns):
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")


def logistic_rows(rng, rows, base=-2.0):
    """y is 0 or 1, with the logit base + 2 x0 + x1."""
    table = normal_features(rng, rows, 2)
    return table.assign(y=1 * (rng.logistic(size=rows) < base + 2 * table.x0 + table.x1))


def detail(table):
    """A surface with more detail than a few hundred smooth columns can hold."""
    rng = np.random.default_rng(4)
    peaks, heights = rng.uniform(0, 1, (500, 2)), rng.normal(size=500)
    distances = np.hypot(*(table[["x1", "x2"]].to_numpy()[:, None] - peaks).transpose(2, 0, 1))
    return np.exp(-distances / 0.03) @ heights + 2 * table.x1


def detailed(rows, seed=0):
    rng = np.random.default_rng([seed, 4])
    table = pd.DataFrame(rng.uniform(0, 1, (rows, 2)), columns=["x1", "x2"])
    return table.assign(y=detail(table) + rng.normal(0, 0.2, rows))


#: For `visits`: each family's response.
VISITED = {"bernoulli": "sick", "gaussian": "score", "poisson": "count"}
VISITED |= {"negative_binomial": "count", "gamma": "amount", "ordinal": "grade"}
VISITED |= {"binomial": "cbind(k, n - k)", "weibull": "Surv(time, event)"}
VISITED |= {"flexible": "Surv(time, event)"}


def visits(rows=240, clinics=20, seed=0, sd=0.5, curve=1.0):
    """A response of every kind, from f = curve sin(2 x1) + 0.5 treated + a clinic's effect."""
    rng, frame = np.random.default_rng([seed, 2]), claims(rows, seed).drop(columns="y")
    frame["arm"] = rng.choice(["control", "treated"], rows)
    frame["clinic"], frame["n"] = rng.integers(clinics, size=rows), rng.integers(1, 12, rows)
    f = curve * np.sin(2 * frame.x1) + 0.5 * (frame.arm == "treated")
    f += sd * rng.normal(size=clinics)[frame.clinic]
    life, watch = 100 * np.exp(f) * rng.weibull(2, rows), rng.exponential(300, rows)
    return frame.assign(
        sick=1 * (rng.logistic(size=rows) < f - 1),
        score=100 + 10 * f + rng.normal(0, 4, rows),
        count=rng.poisson(np.exp(1 + f) * rng.gamma(4, 1 / 4, rows)),
        amount=50 * np.exp(f) * rng.gamma(5, 1 / 5, rows),
        grade=np.digitize(f + rng.logistic(size=rows), [-1, 0.5, 2]),
        k=rng.binomial(frame.n, expit(f)),
        time=np.minimum(life, watch),
        event=1 * (life <= watch),
    )


def visited(family, terms, data=None, **options):
    options = {"engine": "evidence", "seed": 1, "progress": False} | options
    data = visits() if data is None else data
    return rvm(f"{VISITED[family]} ~ {terms}", data, family=family, **options)


def skewed(rows=250, seed=0):
    """Numeric responses that no Gaussian fits, all rising with x0. x1 spreads some of them."""
    rng = np.random.default_rng([seed, 3])
    table = normal_features(rng, rows, 2)
    mean, share, spread = (
        np.exp(1 + 0.7 * table.x0),
        expit(1 + table.x0),
        np.exp(0.5 * table.x1),
    )
    shares = rng.beta(8 * share + 1e-9, 8 * (1 - share) + 1e-9).clip(1e-6, 1 - 1e-6)
    life, watch = mean * rng.weibull(2 / spread), rng.exponential(12, rows)
    edge = table.x0 + rng.logistic(size=rows)
    return table.assign(
        price=mean * np.exp(0.5 * spread * rng.normal(size=rows)),
        calls=rng.negative_binomial(2, 2 / (2 + 2 * mean)),
        claim=(rng.logistic(size=rows) < table.x0) * mean * np.exp(0.6 * rng.normal(size=rows)),
        share=shares,
        rate=np.where(edge < -2, 0, np.where(edge > 2, 1, shares)),
        time=np.minimum(life, watch),
        event=1 * (life <= watch),
    )


#: For `distribution`: each case's response and family.
DISTRIBUTIONS = {name: (name, "auto") for name in ("price", "calls", "claim", "share", "rate")}
DISTRIBUTIONS |= {
    "lognormal": ("price", "lognormal"),
    "weibull": ("Surv(time, event)", "weibull"),
}
DISTRIBUTIONS |= {"flexible": ("Surv(time, event)", "flexible")}
DISTRIBUTIONS |= {"lognormal-lifetimes": ("Surv(time, event)", "lognormal")}


def distribution(name, **options):
    response, family = DISTRIBUTIONS[name]
    options = {"engine": "ep", "draws": 250, "seed": 1} | options
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The run is unhealthy")
        return rvm(f"{response} ~ x0 + x1", skewed(), family=family, **options)


def trial(rows=400, seed=0):
    """A treatment adds 1 for women and 2 for men, whose noise is twice as large."""
    rng = np.random.default_rng(seed)
    table = normal_features(rng, rows, 1).assign(
        sex=rng.choice(["f", "m"], rows), treated=rng.integers(0, 2, rows)
    )
    size = 1 + (table.sex == "m")
    return table.assign(y=table.x0 + table.treated * size + size * rng.normal(0, 0.5, rows))


def shrunk_effects(fit, *arguments, **options):
    """Effects from the fit's own posterior, which must be the changes in its predictions."""
    with mock.patch("stanrvm._explain.effects.unpruned", return_value=None):
        return fit.effects(*arguments, **options)
