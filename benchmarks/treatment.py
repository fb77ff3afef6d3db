"""A treatment's coefficient in linear(), beside a kernel that adjusts for its confounders.

python -m benchmarks.treatment
"""

import numpy as np
import pandas as pd

from stanrvm import rvm

from . import harness

_EFFECT, _TABLES = 0.5, 100
_CASES = (("curves", "gaussian"), ("curves", "bernoulli"), ("lines", "gaussian"))
_FITS: dict[str, dict[str, str]] = {
    "default": {},
    "evidence": {"engine": "evidence"},
    "GLM": {},
}


def _confounded(kind: str, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.Series]:
    """Features with a treatment, and what the features add to it and to the outcome."""
    if kind == "lines":
        data = pd.DataFrame(rng.normal(size=(150, 25))).add_prefix("x")
        confounding = data.sum(axis=1) / 5
        return data.assign(treated=confounding + rng.normal(0, 0.4, 150)), confounding
    data = pd.DataFrame(rng.normal(size=(400, 4)), columns=[*"abcd"])
    confounding = np.sin(2 * data.a) + (data.b**2 - 1) / 2 + data.a * data.c / 2
    return data.assign(treated=rng.logistic(size=400) < confounding), confounding


def measure(confounders: str, family: str, fit: str, seed: int) -> harness.Record:
    rng = np.random.default_rng(seed)
    data, confounding = _confounded(confounders, rng)
    f = confounding + _EFFECT * data.treated
    y = f + rng.normal(size=len(f)) if family == "gaussian" else rng.logistic(size=len(f)) < f
    formula = "y ~ linear(.)" if fit == "GLM" else "y ~ linear(treated) + ."
    found = (
        rvm(formula, data.assign(y=y), seed=seed, **_FITS[fit]).coefficients().loc["treated"]
    )
    return {
        "bias": found["mean"] - _EFFECT,
        "sd": found.sd,
        "covered": float(found.lower < _EFFECT < found.upper),
    }


def main() -> None:
    jobs = (
        {"confounders": confounders, "family": family, "fit": fit, "seed": seed}
        for confounders, family in _CASES
        for fit in _FITS
        for seed in range(_TABLES)
    )
    results = harness.run("treatment", measure, jobs, workers=2).drop(columns="seed")
    harness.show(
        "Treatment", results.groupby(["confounders", "family", "fit"], sort=False).mean()
    )


if __name__ == "__main__":
    main()
