"""Tipping's (2000) results, beside a tuned SVM, fastrvm and stanrvm's two engines.

    python -m benchmarks.tipping FOLDER [--problems sinc pima] [--methods evidence]

FOLDER holds Boston, Ripley's synthetic and Pima splits, and USPS. Every setting is chosen
on training rows alone.
"""

import argparse
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter
from sklearn import datasets
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import SVC, SVR

from stanrvm import RBF, rvm
from stanrvm.kernels import LinearSpline

from . import harness

#: The measure; then the published error and vectors of the SVM, and of the RVM.
PUBLISHED = {
    "sinc": ("largest error", (None, 39), (None, 9)),
    "friedman1": ("mean squared error", (2.92, 116.6), (2.80, 59.4)),
    "friedman2": ("mean squared error", (4140, 110.3), (3505, 6.9)),
    "friedman3": ("mean squared error", (0.0202, 106.5), (0.0164, 11.5)),
    "boston": ("mean squared error", (8.04, 142.8), (7.46, 39.0)),
    "ripley": ("errors of 1,000", (None, None), (None, None)),
    "pima": ("errors of 332", (67, 109), (65, 4)),
    "usps": ("% errors", (4.4, 2540), (5.1, 316)),
    "usps-smoothed": ("% errors", (None, None), (None, None)),
}
METHODS = ("SVM", "fastrvm", "evidence", "evidence, RBF", "nuts")
REPEATS = 5
_FRIEDMAN_NOISE = {"friedman1": 1.0, "friedman2": 125.0, "friedman3": 0.1}
_SINC_NOISE = 0.01
#: The blur's sd in pixels, and the RBF's width as a share of the digits' spread. Each pair had
#: the most evidence of those tried, which had blurs up to 1.75 and widths from 0.4 to 1.5.
_DIGITS = {"usps": (0.0, 0.784), "usps-smoothed": (1.25, 0.55)}
#: Any method is stopped after this long on USPS.
_MOST_SECONDS = 600


@dataclass(frozen=True)
class Problem:
    x: np.ndarray
    y: np.ndarray
    new: np.ndarray
    truth: np.ndarray
    #: What stanrvm is told beyond its defaults.
    options: dict[str, Any] = field(default_factory=dict)
    #: Pixels share a unit, so on digits every method gets this one RBF width.
    width: float | None = None

    @property
    def numeric(self) -> bool:
        return self.y.dtype.kind == "f"


def _halves(folder: Path, *files: str) -> Problem:
    train, test = (pd.read_csv(folder / file) for file in files)
    parts = [
        (t.iloc[:, :-1].to_numpy(float), pd.factorize(t.iloc[:, -1], True)[0])
        for t in (train, test)
    ]
    return Problem(*parts[0], *parts[1])


def problem(folder: Path, name: str, repeat: int) -> Problem:
    if name == "sinc":
        x, new = (np.linspace(-10, 10, size)[:, None] for size in (100, 1_000))
        options = {"kernel": LinearSpline(), "noise": _SINC_NOISE}
        return Problem(x, np.sinc(x[:, 0] / np.pi), new, np.sinc(new[:, 0] / np.pi), options)
    if name in _FRIEDMAN_NOISE:
        make = getattr(datasets, f"make_{name}")
        train = make(240, noise=_FRIEDMAN_NOISE[name], random_state=repeat)
        return Problem(*train, *make(1_000, random_state=100 + repeat))
    if name == "boston":
        table = pd.read_csv(folder / "boston.csv").to_numpy(float)
        train, test = (
            table[at]
            for at in [*KFold(REPEATS, shuffle=True, random_state=0).split(table)][repeat]
        )
        return Problem(train[:, :-1], train[:, -1], test[:, :-1], test[:, -1])
    if name in _DIGITS:
        return _digits(folder, *_DIGITS[name])
    stem = {"ripley": "synth", "pima": "pima"}[name]
    return _halves(folder, f"{stem}_tr.csv", f"{stem}_te.csv")


def _digits(folder: Path, blur: float, share: float) -> Problem:
    task = _halves(folder, "usps_train.csv.gz", "usps_test.csv.gz")
    x, new = (_smoothed(pixels, blur) if blur else pixels for pixels in (task.x, task.new))
    width = share * np.sqrt(x.var(axis=0).sum() / 2)
    options = {"family": "one_vs_all", "kernel": RBF(width / x.std(axis=0))}
    return replace(task, x=x, new=new, options=options, width=width)


def _smoothed(pixels: np.ndarray, blur: float) -> np.ndarray:
    """Each digit's ink, blurred and scaled to unit length. Blank paper is -1 in the files."""
    ink = gaussian_filter((pixels + 1).reshape(-1, 16, 16), (0, blur, blur), mode="constant")
    return normalize(ink.reshape(pixels.shape))


def _ours(task: Problem, method: str) -> tuple[np.ndarray, int]:
    train, new = (pd.DataFrame(x).add_prefix("x") for x in (task.x, task.new))
    options = {"kernel": RBF()} if method.endswith("RBF") else task.options
    engine = method.partition(",")[0]
    if engine == "evidence" and "noise" in options:  # Precise data make a flat ridge.
        options = options | {"control": {"tolerance": 1e-6}}
    fit = rvm("y ~ .", train.assign(y=task.y), engine=engine, seed=1, progress=False, **options)
    fit = fit.sparsify() if engine == "nuts" else fit
    if not fit.diagnostics.ok:
        print(f"An unhealthy fit: {', '.join(fit.diagnostics.problems)}")
    return fit.predict(new).to_numpy(), len(fit.relevance_vectors)


def _digits_peer(task: Problem, method: str) -> tuple[np.ndarray, int]:
    from fastrvm import RVC

    gamma = 0.5 / task.width**2
    if method == "SVM":
        search = GridSearchCV(SVC(gamma=gamma), {"C": [1, 10, 100]}, cv=3).fit(task.x, task.y)
        return search.predict(task.new), len(search.best_estimator_.support_)
    each = OneVsRestClassifier(RVC(gamma=gamma, fit_intercept=True)).fit(task.x, task.y)
    used = np.concatenate([one.relevance_ for one in each.estimators_])
    return each.predict(task.new), len(set(used))


def _peer(task: Problem, name: str, method: str) -> tuple[np.ndarray, int]:
    from fastrvm import RVC, RVR

    if name == "sinc":
        kernel = LinearSpline()
        model = SVR(kernel="precomputed", epsilon=_SINC_NOISE, C=100)
        model.fit(kernel(task.x + 10, task.x + 10), task.y)  # Definite only above 0.
        return model.predict(kernel(task.new + 10, task.x + 10)), len(model.support_)
    scaler = StandardScaler().fit(task.x)
    mean, sd = (task.y.mean(), task.y.std()) if task.numeric else (0, 1)
    grid: dict[str, Any] = {"gamma": np.array([0.03, 0.1, 0.3, 1, 3]) / task.x.shape[1]}
    if method == "SVM":
        grid |= {"C": [0.1, 1, 10, 100]} | (
            {"epsilon": [0.03, 0.1, 0.3]} if task.numeric else {}
        )
        model = SVR() if task.numeric else SVC()
    else:
        model = (RVR if task.numeric else RVC)(fit_intercept=True)
    y = (task.y - mean) / sd if task.numeric else task.y
    search = GridSearchCV(model, grid, cv=KFold(shuffle=True, random_state=0))
    best = search.fit(scaler.transform(task.x), y).best_estimator_
    vectors = best.support_ if method == "SVM" else best.relevance_
    return mean + sd * best.predict(scaler.transform(task.new)), len(vectors)


def measure(folder: str, name: str, method: str, repeat: int) -> harness.Record:
    task, start = problem(Path(folder), name, repeat), time.perf_counter()
    ours = method not in METHODS[:2]
    if name in _DIGITS:
        result = harness.within(_MOST_SECONDS, _ours if ours else _digits_peer, task, method)
    else:
        result = _ours(task, method) if ours else _peer(task, name, method)
    seconds = time.perf_counter() - start
    if result is None:
        return {"error": np.nan, "vectors": np.nan, "seconds": seconds}
    gaps, vectors = np.abs(result[0] - task.truth), result[1]
    if task.numeric:
        error = gaps.max() if name == "sinc" else np.mean(gaps**2)
    else:
        error = 100 * np.mean(gaps > 0) if name in _DIGITS else np.sum(gaps > 0)
    return {"error": float(error), "vectors": vectors, "seconds": seconds}


def applies(name: str, method: str) -> bool:
    """sinc and USPS have a kernel of their own, and fastrvm has no spline.

    The digits are too many to sample, and the smoothed ones leave out fastrvm too.
    """
    if name == "usps-smoothed":
        return method in ("SVM", "evidence")
    if (name, method) == ("usps", "nuts"):
        return False
    fixed_kernel = name in ("sinc", "usps") and method.endswith("RBF")
    return not fixed_kernel and (name, method) != ("sinc", "fastrvm")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--problems", nargs="+", choices=PUBLISHED, default=list(PUBLISHED))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    options = parser.parse_args()
    jobs = (
        {"folder": options.folder, "name": name, "method": method, "repeat": repeat}
        for name in options.problems
        for method in options.methods
        for repeat in range(REPEATS if PUBLISHED[name][0].startswith("mean") else 1)
        if applies(name, method)
    )
    results = harness.run("tipping", measure, jobs)
    means = results.groupby(["name", "method"])[["error", "vectors", "seconds"]].mean()
    table = {}
    for name in options.problems:
        unit, *published = PUBLISHED[name]
        cells = dict(zip(("published SVM", "published RVM"), published, strict=True))
        cells |= {m: means.loc[name, m] for m in options.methods if (name, m) in means.index}
        table[f"{name}, {unit}"] = {method: _cell(*values) for method, values in cells.items()}
    columns = ["published SVM", "published RVM", *options.methods]
    shown = pd.DataFrame(table).T.reindex(columns=columns).fillna("").rename_axis("problem")
    harness.show("Error / vectors / seconds", shown)


def _cell(error: float | None, vectors: float | None, seconds: float | None = None) -> str:
    if vectors is None:
        return ""
    if np.isnan(vectors):
        return f"stopped at {seconds:.0f} s"
    shown = "-" if error is None else f"{error:.0f}" if error >= 1000 else f"{error:.3g}"
    return f"{shown} / {vectors:g}" + ("" if seconds is None else f" / {seconds:.1f}")


if __name__ == "__main__":
    main()
