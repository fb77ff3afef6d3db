"""Coefficients beside those of gamlss, betareg, pscl and survreg. tools/r_families.py has
R's."""

import json
from pathlib import Path

import pandas as pd
import pytest

from stanrvm import rvm

KEPT = json.loads(Path(__file__).with_name("r_families.json").read_text("utf-8"))
TABLE, ESTIMATES = pd.DataFrame(KEPT["table"]), pd.DataFrame(KEPT["estimates"])
#: The response, the family and the noise of each of R's fits.
CASES = {
    "gaussian": ("size", "gaussian", "~ z"),
    "student_t": ("heavy", "student_t", "~ z"),
    "lognormal": ("price", "lognormal", "sigma ~ z"),
    "gamma": ("amount", "gamma", "~ z"),
    "negative_binomial": ("count", "negative_binomial", "~ z"),
    "beta": ("share", "beta", "~ z"),
    "transformed": ("area", "transformed", None),
    "hurdle": ("claim", "hurdle", None),
    "hurdle of counts": ("visits", "hurdle", None),
    "lognormal lifetimes": ("Surv(time, event)", "lognormal", None),
    "weibull": ("Surv(time, event)", "weibull", "~ factor(g)"),
}


@pytest.mark.parametrize("engine", ["nuts", "ep"])
@pytest.mark.parametrize("case", CASES)
def test_the_posterior_is_centred_on_rs_estimate_with_its_standard_error(case, engine):
    response, family, noise = CASES[case]
    options = {"family": family, "noise": noise, "engine": engine, "draws": 400, "seed": 1}
    fit = rvm(f"{response} ~ linear(x)", TABLE, **options)
    theirs = ESTIMATES[ESTIMATES.case == case].set_index("name")
    ours = fit.coefficients().loc[theirs.index]
    assert len(ours) >= 2
    assert ((ours["mean"] - theirs.estimate).abs() < 0.35 * theirs.se).all()
    assert (ours.sd / theirs.se).between(0.8, 1.2).all()
