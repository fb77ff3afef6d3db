"""Linear terms, group terms and the families beyond classes and plain numbers.

python -m benchmarks.structured DATA [--parts published kernel treatment amounts groups]
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import optimize, special
from statsmodels.tools.numdiff import approx_hess

from stanrvm import compare, rvm

from . import harness, protocol

#: For each set: the response, the features, any other terms, and the family.
SETS = {
    "cbpp": ("cbind(incidence, size - incidence)", "period", "(1 | herd)", "auto"),
    "contraception": ("use", "livch + age + urban", "(1 | district)", "auto"),
    "epil": ("y", "trt + lbase + lage + period", "(1 | subject)", "poisson"),
    "housing": ("Sat", "Infl + Type + Cont", "", "ordinal"),
    "insurance": ("Claims", "District + Group + Age", "offset(log(Holders))", "poisson"),
    "lung": ("Surv(time, status)", "age + sex + ph.ecog + ph.karno + wt.loss", "", "auto"),
    "roaches": ("y", "roach1 + treatment + senior", "offset(log(exposure2))", "negative_binomial"),  # noqa: E501
    "sleepstudy": ("Reaction", "Days", "(Days || Subject)", "auto"),
    "toenail": ("outcome", "treatment + time", "(1 | patientID)", "auto"),
    "veteran": ("Surv(time, status)", "trt + celltype + karno + diagtime + age + prior", "", "auto"),  # noqa: E501
    "wine": ("rating", "temp + contact", "(1 | judge)", "ordinal"),
}  # fmt: skip
_LEVELS = {
    "cbpp": {"period": [1, 2, 3, 4]},
    "insurance": {"District": [1, 2, 3, 4]},
    "housing": {
        **dict.fromkeys(("Sat", "Infl"), ("Low", "Medium", "High")),
        "Type": ["Tower", "Apartment", "Atrium", "Terrace"],
        "Cont": ["Low", "High"],
    },
}
#: R's estimates and standard errors, from glmer, polr, clm and lmer.
_PRINTED = {
    "cbpp": {"Intercept": (-1.3983, 0.2312), "period[2]": (-0.9919, 0.3032), "period[3]": (-1.1282, 0.3228), "period[4]": (-1.5797, 0.4220)},  # noqa: E501
    "housing": {"Infl[Medium]": (0.566, 0.1047), "Infl[High]": (1.289, 0.1272), "Type[Apartment]": (-0.572, 0.1192), "Type[Atrium]": (-0.366, 0.1552), "Type[Terrace]": (-1.091, 0.1515), "Cont[High]": (0.360, 0.0955)},  # noqa: E501
    "wine": {"temp[warm]": (2.5031, 0.5287), "contact[yes]": (1.5278, 0.4766)},
    "sleepstudy": {"Intercept": (251.405, 6.825), "Days": (10.467, 1.546)},
}  # fmt: skip
_FAMILIES = ("binomial", "negative_binomial", "gamma", "ordinal", "weibull")
_TREATMENT_CASES = (("curves", "gaussian"), ("curves", "bernoulli"), ("lines", "gaussian"))
_TREATMENT_FITS: dict[str, dict[str, str]] = {
    "hierarchical": {},
    "generic": {"prior": "generic"},
    "evidence": {"engine": "evidence"},
    "GLM": {},
}


def table(folder: str, name: str) -> pd.DataFrame:
    data = pd.read_csv(Path(folder, "structured", f"{name}.csv"))
    levels = _LEVELS.get(name, {})
    return data.assign(**{c: pd.Categorical(data[c], order) for c, order in levels.items()})


def _maximised(log_likelihood, start: dict[str, float]) -> dict[str, tuple[float, float]]:
    """Estimates and standard errors."""
    best = optimize.minimize(
        lambda p: -log_likelihood(p), list(start.values()), method="SLSQP", tol=1e-10
    ).x
    errors = np.sqrt(np.diag(np.linalg.inv(-approx_hess(best, log_likelihood))))
    return dict(zip(start, zip(best, errors, strict=True), strict=True))


def _by_likelihood(
    name: str, data: pd.DataFrame, near: pd.Series
) -> dict[str, tuple[float, float]]:
    """A maximum-likelihood fit that shares no code with the package. It starts `near`."""
    if name == "insurance":
        family, offset = sm.families.Poisson(), np.log(data.Holders)
        glm = smf.glm(
            "Claims ~ District + Group + Age", data, family=family, offset=offset
        ).fit()
        return {n.replace("[T.", "["): (glm.params[n], glm.bse[n]) for n in glm.params.index}

    def lung(p):
        time, status, ecog, sex = (
            data[["time", "status", "ph.ecog", "sex"]].dropna().T.to_numpy()
        )
        z = (np.log(time) - p[0] - p[1] * ecog - p[2] * sex) / p[3]
        return ((status - 1) * (z - np.log(p[3])) - np.exp(z)).sum()

    def grades(p):
        features = SETS[name][1].split(" + ")
        x = pd.get_dummies(data[features], drop_first=True).to_numpy(float)
        y = pd.Categorical(data[SETS[name][0]]).codes
        cuts, eta = np.r_[-np.inf, p[x.shape[1] :], np.inf], x @ p[: x.shape[1]]
        return np.log(special.expit(cuts[y + 1] - eta) - special.expit(cuts[y] - eta)).sum()

    def cbpp(p):
        nodes, weights = np.polynomial.hermite_e.hermegauss(60)
        eta = (p[0] + np.r_[0, p[1:4]][data.period.cat.codes])[:, None] + p[4] * nodes
        k, n = data.incidence.to_numpy()[:, None], data["size"].to_numpy()[:, None]
        herds = pd.DataFrame(k * eta + n * special.log_expit(-eta)).groupby(data.herd).sum()
        return special.logsumexp(herds, axis=1, b=weights).sum()

    def sleepstudy(p):
        days = np.arange(10)
        errors = data.Reaction.to_numpy().reshape(-1, 10) - p[0] - p[1] * days
        covariance = p[2] ** 2 + p[3] ** 2 * np.outer(days, days) + p[4] ** 2 * np.eye(10)
        squares = (errors @ np.linalg.inv(covariance) * errors).sum()
        return -(squares + len(errors) * np.linalg.slogdet(covariance)[1]) / 2

    own = {"lung": lung, "cbpp": cbpp, "sleepstudy": sleepstudy}.get(name, grades)
    return _maximised(own, near.to_dict())


def published(folder: str, name: str) -> harness.Record:
    response, features, others, family = SETS[name]
    features = "ph.ecog + sex" if name == "lung" else features
    others = "" if name == "wine" else others
    formula = " + ".join(filter(None, [f"{response} ~ linear({features})", others]))
    fit = rvm(formula, data := table(folder, name), family=family, seed=1, progress=False)
    ours = fit.coefficients()
    known = _by_likelihood(name, data, ours["mean"]) | _PRINTED.get(name, {})
    estimate, error = np.array([known[each] for each in ours.index]).T
    gaps, ratios = np.abs(ours["mean"] - estimate) / error, ours.sd / error
    return {
        "largest gap, in errors": gaps.max(),
        "for": gaps.idxmax(),
        "least sd / error": ratios.min(),
        "most": ratios.max(),
        "healthy": fit.diagnostics.ok,
    }


def simulated(family: str, f: np.ndarray, rng: np.random.Generator) -> tuple[str, dict]:
    """A formula's left side and its columns, for a linear predictor f."""
    size = len(f)
    if family == "binomial":
        return "cbind(y, 8 - y)", {"y": rng.binomial(8, special.expit(f))}
    if family == "weibull":
        life, watch = np.exp(f) * rng.weibull(2, size), rng.exponential(3, size)
        return "Surv(y, event)", {"y": np.minimum(life, watch), "event": life <= watch}
    draws = {
        "negative_binomial": lambda: rng.poisson(np.exp(1 + f) * rng.gamma(4, 1 / 4, size)),
        "gamma": lambda: np.exp(f) * rng.gamma(4, 1 / 4, size),
        "ordinal": lambda: np.digitize(f + rng.logistic(0, 0.3, size), [-1, 0, 1]),
        "gaussian": lambda: f + rng.normal(size=size),
        "bernoulli": lambda: rng.logistic(size=size) < f,
    }
    return "y", {"y": draws[family]()}


def kernel(folder: str, name: str) -> harness.Record:
    if name in SETS:
        (response, features, others, family), data = SETS[name], table(folder, name)
    else:
        rng, features, others, family = np.random.default_rng(0), "a + b + c", "", name
        data = pd.DataFrame(rng.normal(size=(400, 3)), columns=[*"abc"])
        response, columns = simulated(name, np.sin(2 * data.a) + data.b * data.c / 2, rng)
        data = data.assign(**columns)
    fits = {
        kind: rvm(
            " + ".join(filter(None, [f"{response} ~ {terms}", others])),
            data,
            family=family,
            seed=1,
            progress=False,
        )
        for kind, terms in (("kernel", features), ("GLM", f"linear({features})"))
    }
    ranking = compare(fits)
    return {
        "GLM": ranking.elpd["GLM"],
        "kernel less GLM": ranking.elpd["kernel"] - ranking.elpd["GLM"],
        "se": ranking.se_diff.max(),
        "healthy": all(fit.diagnostics.ok for fit in fits.values()),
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


def treatment(confounders: str, family: str, fit: str, seed: int) -> harness.Record:
    """The treatment adds 0.5."""
    rng = np.random.default_rng(seed)
    data, confounding = _confounded(confounders, rng)
    _, columns = simulated(family, confounding + 0.5 * data.treated, rng)
    formula = "y ~ linear(.)" if fit == "GLM" else "y ~ linear(treated) + ."
    fitted = rvm(formula, data.assign(**columns), seed=seed, **_TREATMENT_FITS[fit])
    found = fitted.coefficients().loc["treated"]
    return {
        "bias": found["mean"] - 0.5,
        "sd": found.sd,
        "covered": float(found.lower < 0.5 < found.upper),
    }


def amounts(folder: str, name: str, seed: int) -> harness.Record:
    train, test = protocol.split(pd.read_csv(Path(folder, "amounts", f"{name}.csv")), seed)
    options = {"progress": False}
    fit = rvm("y ~ .", train, family="gamma", seed=seed, **options)
    ends = fit.predict_interval(test)
    thirds = pd.qcut(ends["mean"].rank(method="first"), 3, ["lowest", "middle", "highest"])
    covered = test.y.between(ends.lower, ends.upper).groupby(thirds, observed=True).mean()
    return covered.to_dict() | {
        "least bound": ends.lower.min(),
        "healthy": float(fit.diagnostics.ok),
    }


def _many_groups(family: str, groups: int) -> harness.Record:
    rng, group = np.random.default_rng(0), np.arange(groups).repeat(10)
    data = pd.DataFrame(rng.normal(size=(len(group), 3)), columns=[*"abc"]).assign(g=group)
    f = np.sin(data.a) + data.b / 2 + rng.normal(size=groups)[group] - 1
    start = time.perf_counter()
    fit = rvm("y ~ . + (1 | g)", data.assign(**simulated(family, f, rng)[1]), seed=1)
    peaks = (
        resource.getrusage(who).ru_maxrss
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return {
        "seconds": time.perf_counter() - start,
        "GB": max(peaks) / 1e6,
        "sd": fit.coefficients()["mean"]["sd(g)"],
        "reruns": len(fit.diagnostics.earlier),
        "healthy": fit.diagnostics.ok,
    }


def groups(family: str, groups: int) -> harness.Record:
    """In a new process, so that its peak memory is its own."""
    return harness.within(3_600, _many_groups, family, groups)


def main() -> None:
    parts = ("published", "kernel", "treatment", "amounts", "groups")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    given = {"folder": options.data}
    jobs = {
        "published": [given | {"name": n} for n in (*_PRINTED, "insurance", "lung")],
        "kernel": [given | {"name": n} for n in (*SETS, *_FAMILIES)],
        "treatment": [
            {"confounders": confounders, "family": family, "fit": fit, "seed": seed}
            for confounders, family in _TREATMENT_CASES
            for fit in _TREATMENT_FITS
            for seed in range(100)
        ],
        "amounts": [
            given | {"name": name, "seed": seed}
            for name in ("airbnb_price", "sacramento_price", "injury_claims")
            for seed in range(2)
        ],
        "groups": [
            {"family": f, "groups": n} for f in ("gaussian", "bernoulli") for n in (500, 5_000)
        ],
    }
    for part in options.parts:
        workers = 1 if part == "groups" else 2
        results = harness.run(f"structured-{part}", globals()[part], jobs[part], workers)
        keys = [key for key in jobs[part][0] if key not in ("folder", "seed")]
        results = results.drop(columns=["folder", "seed"], errors="ignore")
        has_seeds = "seed" in jobs[part][0]
        shown = (
            results.groupby(keys, sort=False).mean() if has_seeds else results.set_index(keys)
        )
        harness.show(part.capitalize(), shown)


if __name__ == "__main__":
    main()
