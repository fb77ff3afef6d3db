"""Have R evaluate seeded expressions and formulas, and keep its answers for the tests.

    python -m tools.r_cases

It needs Rscript and R's jsonlite, in a UTF-8 locale. The tests need neither.
"""

import json
import random
import subprocess
import tempfile
from pathlib import Path

KEPT = Path(__file__).parents[1] / "tests" / "design" / "r_cases.json"
DATA = {
    "a": [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15],
    "b": [3, -1, 0, 2, -4, 5, 1, 2, -2, 7, 0, 3],
    "x": [0.15, -1.25, 2.5, 0.35, 3.75, -0.45, 1.005, 2.675, -3.5, 0.5, 4.1, 1.9],
    "m": [1.5, None, 3, 0.5, None, -2, 4, 1, 2.5, 6, None, 0],
    "g": [*"uvwuvwuuvwvu"],
    "f": [each == "1" for each in "101100101101"],
    "k": ["Treated", "control", "placebo"] * 4,
}
IDIOMS = """
floor(log(a * 0 + 1000, 10)); log(a, base = 2); log(a, 3); round(x, 1); round(x, digits = 2)
round(a * 25, -1); round(x); a * b %% 2; a * b %/% 2; -a %% 3; 2 * a %in% c(2, 3); a %in% 1:3
a %in% -1:2 * 2; a %in% seq(2, 10, by = 4); !a %in% c(1, 5:7); a == !b; a^-b^2; a > 5L; a * pi
ifelse(is.na(m), mean(m, na.rm = TRUE), m); ifelse(is.na(m), median(m, na.rm = T), m)
ifelse(a == 3, NA, a); ifelse(b < 0, NA, g); ifelse(b == 0, NA, b) > 1; is.na(m) | m > 2
!is.na(m) & m > 2; is.na(ifelse(a > 9, NA, a)); ifelse(x > quantile(x, 0.9), NA, x)
ifelse(a > 6, NA, T) & b > 0; ifelse(a > 6, NA, F) | b > 0; !ifelse(a > 6, NA, b); m * 2
m - mean(m, na.rm = TRUE); as.numeric(g == "u"); as.integer(x); as.numeric(a); a / var(a)
pmin(a, Inf); cut(a, 3); cut(x, 4, labels = FALSE); cut(a, c(0, 5, 10)); cut(x, -4:5)
cut(a, c(1, 5, 15), include.lowest = TRUE); cut(a, c(1, 5, 15), right = FALSE); cut(m, 2)
cut(a, c(1, 5, 15), right = F, include.lowest = T); cut(x, c(-Inf, 0, Inf)); cut(a * 1000, 3)
cut(a, breaks = c(0, 4, Inf), labels = c("low", "high")); cut(a, c(0, 5.001, 5.002, 20))
cut(a, quantile(a, 0:4 / 4), include.lowest = TRUE); ns(x, 3); ns(a, df = 4); ns(x)
ns(x, knots = c(0, 2)); ns(a, 3, Boundary.knots = c(2, 10)); bs(x, df = 5); bs(a, 4, c(4, 8))
bs(x, knots = quantile(x, c(0.3, 0.6)), degree = 2); poly(x, 3); poly(a, 2, raw = TRUE)
scale(x); ifelse(a > 5, m, 0); m %in% c(1, 3); m > 2 | a > 3; m > 2 & a > 3; round(x, 1.7)
pmax(m, 0, na.rm = TRUE); ifelse(m > 1, a, b)
"""
#: Inside linear(), each must have the columns of R's model matrix.
MATRICES = ["f/x", "f * x", "f:x", "x + f:x", "I(a > 5):x", "f:g", "k", "k * x", "k/x"]
SCRIPT = """
library(splines)
icuSetCollate(locale = "en_US")
cases <- jsonlite::fromJSON(commandArgs(TRUE)[1])
data <- as.data.frame(cases$data)
value <- function(text) tryCatch({
  v <- suppressWarnings(eval(parse(text = text), data))
  if (is.factor(v) || is.character(v)) as.character(v) else unname(unclass(v + 0)[drop = TRUE])
}, error = function(e) "error")
labels <- function(text) I(attr(terms(as.formula(paste("y ~", text))), "term.labels"))
columns <- function(text) unname(model.matrix(as.formula(paste("~", text)), data)[, ])
cat(jsonlite::toJSON(list(
  matrices = sapply(cases$matrices, columns, simplify = FALSE),
  R = R.version.string,
  expressions = sapply(cases$expressions, value, simplify = FALSE),
  formulas = sapply(cases$formulas, labels, simplify = FALSE)
), digits = 12, na = "string", auto_unbox = TRUE))
"""


def expression(rng: random.Random, depth: int) -> str:
    """With few brackets, so that precedence decides."""
    if not depth:
        return rng.choice(["a", "b", "x", "a", "b", "2", "3", "0.5", "T", "(g == 'u')"])
    left, right, kind = (
        expression(rng, depth - 1),
        expression(rng, rng.randrange(depth)),
        rng.random(),
    )
    if kind < 0.6:
        operators = [
            "+",
            "-",
            "*",
            "/",
            "*",
            "%%",
            "%/%",
            "%%",
            "%/%",
            "&",
            "|",
            ">",
            "<=",
            "==",
        ]
        return f"{left} {rng.choice(operators)} {right}"
    if kind < 0.8:
        forms = ["-{}", "!{}", "({})", "{}^2", "{} %in% 1:3", "{} %in% c(0, 2)", "{} - mean(a)"]
        return rng.choice(forms).format(left)
    names = ["abs", "floor", "ceiling", "sign", "tanh", "round", "trunc", "as.numeric", "cos"]
    forms = [*(f"{name}({{}})" for name in names), "pmax({}, {})", "ifelse(b > 0, {}, {})"]
    return rng.choice([*forms, "round({}, 1)", "log(abs({}) + 1, 10)"]).format(left, right)


def terms(rng: random.Random, depth: int) -> str:
    if not depth:
        return rng.choice(["a", "b", "x", "m", "g", "log(a)"])
    left, right = terms(rng, depth - 1), terms(rng, rng.randrange(depth))
    if rng.random() < 0.3:
        return rng.choice(["({})", "({})", "({})^2", "({})^3"]).format(left)
    return f"{left} {rng.choice(['+', '+', '+', ':', '*', '/', '%in%', '-'])} {right}"


def is_kept(values: object) -> bool:
    """R gave a finite number or a label for each row, or NA where the term asks for it."""
    is_whole = isinstance(values, list) and len(values) == len(DATA["a"])
    return is_whole and not {"NaN", "Inf", "-Inf"} & set(map(str, values))


def main() -> None:
    rng, idioms = (
        random.Random(0),
        [t.strip() for t in IDIOMS.strip().replace("\n", ";").split(";")],
    )
    made = [expression(rng, rng.randint(2, 4)) for _ in range(700)]
    formulas = list(dict.fromkeys(terms(rng, rng.randint(2, 4)) for _ in range(300)))
    cases = {"data": DATA, "expressions": [*dict.fromkeys(idioms + made)], "formulas": formulas}
    cases["matrices"] = MATRICES
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "cases.json").write_text(json.dumps(cases))
        Path(folder, "run.R").write_text(SCRIPT)
        found = json.loads(
            subprocess.check_output(["Rscript", "run.R", "cases.json"], cwd=folder)
        )
    found["expressions"] = {
        text: values
        for text, values in found["expressions"].items()
        if text in idioms or (is_kept(values) and "NA" not in values)
    }
    text = json.dumps({"data": DATA} | found, separators=(",", ":"))
    KEPT.write_text(text.replace('],"', '],\n"') + "\n")


if __name__ == "__main__":
    main()
