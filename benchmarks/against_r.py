"""Models with no kernel, beside R's estimates and those of maximum likelihood.

python -m benchmarks.against_r DATA/structured
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import optimize, special
from statsmodels.tools.numdiff import approx_hess

from stanrvm import rvm

from . import harness

#: For each set: the response, the features, any other terms, and the family.
SETS = {
    "cbpp": ("cbind(incidence, size - incidence)", "period", "(1 | herd)", "auto"),
    "housing": ("Sat", "Infl + Type + Cont", "", "ordinal"),
    "wine": ("rating", "temp + contact", "", "ordinal"),
    "sleepstudy": ("Reaction", "Days", "(Days | Subject)", "auto"),
    "insurance": ("Claims", "District + Group + Age", "offset(log(Holders))", "poisson"),
    "lung": ("Surv(time, status)", "ph.ecog + sex", "", "auto"),
}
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
#: lmer prints no standard error for these, so theirs are those of maximum likelihood.
_LMER = {
    "sd(Subject)": 24.741,
    "sd(Days | Subject)": 5.922,
    "cor(Intercept, Days | Subject)": 0.066,
    "sigma": 25.592,
}


def table(folder: str, name: str) -> pd.DataFrame:
    data = pd.read_csv(Path(folder, f"{name}.csv"))
    levels = _LEVELS.get(name, {})
    return data.assign(
        **{c: pd.Categorical(data[c], order, ordered=c == "Sat") for c, order in levels.items()}
    )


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
        covariance = p[2] ** 2 + p[3] ** 2 * np.outer(days, days) + p[5] ** 2 * np.eye(10)
        covariance += p[2] * p[3] * p[4] * np.add.outer(days, days)
        squares = (errors @ np.linalg.inv(covariance) * errors).sum()
        return -(squares + len(errors) * np.linalg.slogdet(covariance)[1]) / 2

    own = {"lung": lung, "cbpp": cbpp, "sleepstudy": sleepstudy}.get(name, grades)
    return _maximised(own, near.to_dict())


def measure(folder: str, name: str) -> harness.Record:
    response, features, others, family = SETS[name]
    formula = " + ".join(filter(None, [f"{response} ~ linear({features})", others]))
    data = table(folder, name)
    fit = rvm(formula, data, family=family, missing="drop", seed=1, progress=False)
    ours = fit.coefficients()
    known = _by_likelihood(name, data, ours["mean"]) | _PRINTED.get(name, {})
    if name == "sleepstudy":
        known |= {each: (value, known[each][1]) for each, value in _LMER.items()}
    estimate, error = np.array([known[each] for each in ours.index]).T
    gaps, ratios = np.abs(ours["mean"] - estimate) / error, ours.sd / error
    return {
        "largest gap, in standard errors": gaps.max(),
        "for": gaps.idxmax(),
        "least sd / standard error": ratios.min(),
        "most": ratios.max(),
        "healthy": fit.diagnostics.ok,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    jobs = [{"folder": parser.parse_args().folder, "name": name} for name in SETS]
    results = harness.run("against_r", measure, jobs, workers=2)
    harness.show("Against R", results.drop(columns="folder").set_index("name"))


if __name__ == "__main__":
    main()
