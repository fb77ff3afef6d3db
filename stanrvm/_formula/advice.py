"""Our way to say what R users write, where a formula cannot read it."""

from .._support.wording import listed, nearest
from . import functions

_FUNCTIONS = {
    "s te ti t2 lo rcs pspline gp": "Write the column by itself: the kernel learns its shape, "
    "and its interactions.",
    "offset linear": "It must be a term of its own, and not inside another.",
    "cbind Surv": "It can only be the whole response, to the left of '~'.",
    "relevel reorder": "Write factor(g, levels = c(...)), with the reference first.",
    "as.character as.ordered": "Write factor(x), or ordered(x).",
    "as.logical": "Write a comparison, such as I(x != 0).",
    "interaction paste paste0": "Write a product of terms, such as a:b.",
    "strata cluster frailty Error": "Write a group term, such as (1 | g).",
    "weights": "Pass weights= to rvm().",
    "lag diff cumsum rank sort rev ave": "It depends on other rows, so it cannot be frozen. "
    "Compute it as a column of the data.",
}
_SYMBOLS = {
    "&&": "Write & for &&.",
    "||": "Write | for ||.",
    "$": "Name a column by itself, as x and not df$x.",
    "[": "Choose the rows before the fit, and name whole columns.",
}
_BACKTICKS = "Put backticks round a column name that has spaces or symbols."


def for_function(name: str, source: str) -> str:
    for names, remedy in _FUNCTIONS.items():
        if name in names.split():
            return f"The formula cannot call {name}() in {source!r}. {remedy}"
    known = sorted(functions.NAMES, key=str.lower)
    return (
        f"The formula calls {name}() in {source!r}, which cannot be frozen and replayed on new "
        f"rows.{nearest(name, known)}\nCompute it as a column of the data, or use one of "
        f"{listed(known, 60)}."
    )


def for_syntax(text: str) -> str:
    return " ".join(
        [*(remedy for mark, remedy in _SYMBOLS.items() if mark in text), _BACKTICKS]
    )
