"""Write R's estimates for the families' tests, with the simulated table that they are from.

    python -m tools.r_families

It needs Rscript, with the packages gamlss, betareg, pscl and survival.
"""

import io
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

TARGET = Path(__file__).parents[1] / "tests" / "families" / "r_families.json"

#: Each `keep` names a case, and gives stanrvm's names for some of R's estimates.
SCRIPT = """
suppressMessages({library(gamlss); library(betareg); library(pscl); library(survival)})
d <- read.csv(commandArgs(TRUE)[1])
keep <- function(case, names, fit, at, times = 1) write.table(
  data.frame(case, names, times * fit[at, 1], abs(times) * fit[at, 2]),
  sep = ",", row.names = FALSE, col.names = FALSE)
by_gamlss <- function(...) {
  fit <- do.call("gamlss", list(..., data = quote(d), trace = FALSE))
  invisible(capture.output(table <- summary(fit, save = TRUE)$coef.table))
  table
}
mean <- c("Intercept", "x")
keep("gaussian", c(mean, "log_sigma[z]"), by_gamlss(size ~ x, ~z), c(1, 2, 4))
keep("student_t", c(mean, "log_sigma[z]"), by_gamlss(heavy ~ x, ~z, family = "TF"), c(1, 2, 4))
keep("lognormal", c(mean, "log_sigma[z]"), by_gamlss(price ~ x, ~z, family = "LOGNO"), c(1, 2,
4)) keep("gamma", c(mean, "log_cv[z]"), by_gamlss(amount ~ x, ~z, family = "GA"), c(1, 2, 4))
keep("negative_binomial", c(mean, "log_dispersion[z]"), by_gamlss(count ~ x, ~z, family =
"NBI"),
     c(1, 2, 4), c(1, 1, 0.5))
keep("beta", c(mean, "log_dispersion[z]"),
     do.call(rbind, summary(betareg(share ~ x | z, d))$coefficients), c(1, 2, 4), c(1, 1, -0.5))
keep("transformed", mean, summary(lm(sqrt(area) ~ x, d))$coefficients, 1:2)
keep("hurdle", c(mean, "hurdle_Intercept", "hurdle_x"),
     by_gamlss(claim ~ x, ~1, ~x, family = "ZAGA"), c(1, 2, 4, 5), c(1, 1, -1, -1))
keep("hurdle of counts", c("hurdle_Intercept", "hurdle_x"),
     summary(hurdle(visits ~ x, d, dist = "negbin"))$coefficients$zero, 1:2)
keep("lognormal lifetimes", mean,
     summary(survreg(Surv(time, event) ~ x, d, dist = "lognormal"))$table, 1:2)
keep("weibull", mean, summary(survreg(Surv(time, event) ~ x + strata(g), d))$table, 1:2)
"""


def table(rows: int = 300) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, rows))
    ratio, mean, clears = np.exp(0.4 * z), np.exp(1 + 0.5 * x), rng.logistic(size=rows) < 1 + x
    share, phi, shape = expit(0.5 * x - 1), (0.25 * ratio) ** -2, (0.4 * ratio) ** -2
    life, watch = mean * np.exp(0.6 * ratio * rng.normal(size=rows)), rng.exponential(8, rows)
    columns = {
        "x": x,
        "z": z,
        "g": 1 * (z > 0),
        "size": 2 * x + ratio * rng.normal(size=rows),
        "heavy": 2 * x + ratio * rng.standard_t(4, rows),
        "price": mean * np.exp(0.5 * ratio * rng.normal(size=rows)),
        "amount": mean * rng.gamma(shape, 1 / shape),
        "count": rng.poisson(4 * mean * rng.gamma(shape, 1 / shape)),
        "share": rng.beta(share * phi, (1 - share) * phi).clip(1e-4, 1 - 1e-4),
        "area": (6 + 1.5 * x + 0.3 * rng.normal(size=rows)) ** 2,
        "claim": clears * mean * rng.gamma(1.5, 1 / 1.5, rows),
        "visits": clears * (1 + rng.negative_binomial(2, 2 / (2 + mean))),
        "time": np.minimum(life, watch),
        "event": 1 * (life <= watch),
    }
    return pd.DataFrame(columns).round(4)


if __name__ == "__main__":
    data = table()
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(path := Path(folder, "table.csv"), index=False)
        (script := Path(folder, "fit.R")).write_text(SCRIPT, "utf-8")
        printed = subprocess.run(["Rscript", script, path], check=True, stdout=subprocess.PIPE)
    found = pd.read_csv(io.BytesIO(printed.stdout), names=["case", "name", "estimate", "se"])
    content = {"estimates": found.round(5).to_dict("list"), "table": data.to_dict("list")}
    TARGET.write_text(json.dumps(content) + "\n", "utf-8")
