"""Write the saved fits that the tests keep for the current version of the file format.

    python -m tools.keep_format

Each has what it predicts beside it. A file that is already there is never rewritten.
"""

import json
import pickle
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from stanrvm import RBF, Fit, Hierarchical, kernels, load, rvm
from stanrvm._io.saved.archive import VERSION
from tests.examples import (
    CASES,
    DISTRIBUTIONS,
    VISITED,
    distribution,
    normal_features,
    quick,
    responses,
    visited,
    visits,
)
from tests.kept import FOLDER, cosine, outputs
from tests.predictors import CALLS


def validated(fit: Fit) -> Fit:
    fit.evaluate()
    return fit


def grouped(family: str) -> Fit:
    terms = "x1 + linear(arm) + (x2 || clinic)"
    short = {"chains": 2, "draws": 50, "warmup": 60, "basis": 5, "control": {"step_up": False}}
    return visited(family, terms, visits(60, clinics=6), engine="nuts", **short)


def fits() -> dict[str, Callable[[], Fit]]:
    """Every family under every engine, and every option that changes what a file holds."""
    few = partial(quick, data=responses(50), basis=5, draws=50)
    kernel = 2 * RBF(1) * kernels.Linear() + kernels.Matern(1, 2.5) + kernels.Polynomial(2)
    kernel += kernels.Sigmoid() + kernels.Exponential(1) + kernels.LinearSpline()
    terms = (
        "poly(x1, 2) + bs(x2, df=4) + cr(x1, df=3) + scale(x2):region + I(x1 - mean(x1) > 0)"
    )
    paper = {"basis": "raw", "kernel": RBF(2), "data": responses(20)}
    weighted = responses(50).assign(
        x1=lambda d: d.x1.mask(d.index < 3), n=np.arange(50) % 4 / 2
    )
    narrow = {"kernel": RBF(0.5), "basis": 12, "data": responses(12)}
    survey = responses(50).assign(n=1 + np.arange(50) % 4)
    outliers = responses(50).assign(x1=lambda d: d.x1.mask(d.index < 2, -9999))
    rng = np.random.default_rng(0)
    incomplete = responses(60).assign(
        x1=lambda d: d.x1.mask(d.index % 7 == 0), region=lambda d: d.region.mask(d.index < 5)
    )
    stepped = responses(120).assign(cost=lambda d: 30 * (d.x1 > 0.3) + rng.normal(size=120))
    shop = np.arange(1_240) % 620
    shops = responses(1_240).assign(x2=shop / 8, cost=lambda d: d.cost + 9 * np.sin(shop))
    dated = responses(60).assign(day=pd.date_range("2020", periods=60, freq="400h", tz="CET"))
    plain, shaped = partial(rvm, engine="ep", draws=25, seed=1), normal_features(rng, 300, 2)
    shaped["hours"] = np.round(38 + 4 * shaped.x0 + rng.normal(0, 7, 300)).mask(
        shaped.index < 99, 40
    )
    shaped["loss"] = -np.exp(shaped.x0 / 2 + rng.normal(0, 0.3, 300) + 2 * (shaped.index < 20))
    who, patients = np.arange(80) % 20, pd.DataFrame({"x1": rng.normal(size=80)})
    patients["score"] = patients.x1 + rng.normal(0, 2, 20)[who] + rng.normal(0, 0.5, 80)
    days = pd.date_range("2019", periods=600, tz="UTC")
    paydays = pd.DataFrame({"day": days, "cost": rng.normal(40 + 9 * (days.day == 1))})
    return {
        "upgraded": partial(load, FOLDER / "5-gaussian-nuts.rvm"),
        "upgraded-from-6": partial(load, FOLDER / "6-missing-kept.rvm"),
        "upgraded-groups": partial(load, FOLDER / "6-poisson-groups.rvm"),
        "upgraded-from-1": partial(load, FOLDER / "1-gaussian-nuts.rvm"),
        **{f"{name}-groups": partial(grouped, name) for name in VISITED},
        **{name: partial(distribution, name, draws=25) for name in DISTRIBUTIONS},
        "hurdle-sparse-without-rows": lambda: distribution("rate", draws=25).sparsify(2),
        "tempered": partial(plain, *CALLS["wide"][:2]),
        "panel": partial(plain, *CALLS["panel"][:2]),
        "local-kernel": partial(plain, *CALLS["detailed"][:2], draws=5),
        "cycles": partial(plain, "cost ~ day", paydays),
        "flexible-evidence": partial(visited, "flexible", "x1 + linear(arm)", draws=25),
        "inner-mass": partial(plain, "hours ~ x0 + x1", shaped),
        "reflected-shape": partial(plain, "loss ~ x0 + x1", shaped),
        "subjects-by-label": partial(plain, "score ~ .", patients.assign(patient=who)),
        "subjects-by-traits": partial(
            plain,
            "score ~ .",
            patients.assign(x0=rng.normal(size=20)[who], x2=rng.random(20)[who]),
        ),
        "noise-formula": partial(few, "gaussian", "nuts", noise="~ x1 + region"),
        "noise-column": partial(few, "gaussian", "nuts", features="x1", noise="x2"),
        "linear-only": lambda: validated(visited("gaussian", "linear(x1 + region)", draws=50)),
        "lifetimes-validated": lambda: validated(grouped("weibull").sparsify(2)),
        "without-rows": lambda: few("bernoulli", "nuts", data=incomplete, missing="keep"),
        "sparse-without-rows": lambda: grouped("ordinal").sparsify(2),
        "missing-kept": lambda: validated(
            few("gaussian", "nuts", data=incomplete, missing="keep")
        ),
        "steps": partial(
            few, "gaussian", "nuts", data=stepped, features='x1 + factor(region == "west")'
        ),
        "pooled-levels": partial(
            few,
            "gaussian",
            "nuts",
            data=shops,
            features="x1 + factor(x2)",
            new_levels="neutral",
        ),
        "dates": partial(few, "bernoulli", "nuts", data=dated, features="x1 + day"),
        "prevalence": lambda: validated(few("bernoulli", "nuts", prevalence=0.02)),
        "survey-sparse": lambda: validated(
            few("categorical", "nuts", data=survey, sampling_weights="n").sparsify()
        ),
        "outliers": lambda: validated(few("gaussian", "nuts", data=outliers)),
        **{"-".join(case): partial(few, *case) for case in CASES},
        "bernoulli-sparse": lambda: few("bernoulli", "nuts").sparsify(2),
        "categorical-sparse": lambda: few("categorical", "nuts").sparsify(2),
        "gaussian-sparse": lambda: few("gaussian", "nuts", **narrow).sparsify(3),
        "evidence-sparse": lambda: few("gaussian", "evidence").sparsify(1),
        "narrow-kernel": partial(few, "gaussian", "nuts", **narrow),
        "every-kernel": partial(few, "gaussian", "nuts", features=terms, kernel=kernel),
        "own-function": partial(few, "bernoulli", "nuts", kernel=RBF(1) + cosine),
        "learnt-widths": partial(few, "bernoulli", "nuts", kernel=RBF(per_feature=True)),
        "raw-nuts": partial(few, "bernoulli", "nuts", prior=Hierarchical.published(), **paper),
        "raw-evidence": partial(few, "gaussian", "evidence", **paper),
        "known-noise": partial(few, "student_t", "nuts", noise=2, prior="generic"),
        "known-noise-sparse": lambda: few("gaussian", "nuts", noise=2).sparsify(2),
        "weights-and-missing": partial(
            few,
            "bernoulli",
            "nuts",
            data=weighted,
            weights="n",
            event="ok",
            new_levels="neutral",
        ),
        "offset": partial(few, "gaussian", "nuts", features="x1 + region + offset(2 * x2)"),
        "exposure": partial(few, "poisson", "nuts", features="x1 + region + offset(log(x2))"),
        "subsampled": partial(quick, "bernoulli", "nuts", responses(1_600), "x1", basis=2),
    }


if __name__ == "__main__":
    for name, make in fits().items():
        path = FOLDER / f"{VERSION}-{name}.rvm"
        if not path.exists():
            fit = make()
            fit.save(path, training_rows=(is_whole := not name.endswith("without-rows")))
            fit = fit if is_whole else load(path)
            path.with_suffix(".json").write_text(json.dumps(outputs(fit)) + "\n", "utf-8")
            if name == "gaussian-nuts":
                path.with_suffix(".pickle").write_bytes(pickle.dumps(fit, protocol=5))
