"""The long account of a fit."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from .._support.wording import counted
from .evaluation import Evaluation, side_by_side
from .printable import Printable
from .sections import Facts, Grid, Section, number, percent

_LEADING = 5
_COLUMNS_SHOWN = 4
_OF_SCALES = (
    " The rest are prior sds, {}: of the term's line and curve alone, and (strength) with its "
    "interactions added."
)


@dataclass(frozen=True, repr=False, eq=False)
class Summary(Printable):
    """A fit's tables. Printing shows their leading rows.

    Attributes:
        parameters: A row a parameter: mean, sd, lower, upper, rhat, ess_bulk, ess_tail.
        kernel: What the default kernel learnt about each term: its overall
            `strength`, its `width`, and the prior sd of its `line` and `curve`.
            For `RBF(per_feature=True)`, its `width` alone. Otherwise empty.
        relevance_vectors: As `Fit.relevance_vectors`.
        evaluation: `Fit.evaluate()`, of the most probable class if any. None if the fit
            cannot be validated, and has too few draws for leave-one-out.
        balanced: The same for the balanced rule, on imbalanced data; otherwise None.
        prob: The intervals' probability.
    """

    parameters: pd.DataFrame
    kernel: pd.DataFrame
    relevance_vectors: pd.DataFrame
    evaluation: Evaluation | None
    balanced: Evaluation | None
    prob: float
    _facts: tuple[Facts, ...] = field(repr=False)
    #: The linear predictor's units, in words.
    _units: str = field(repr=False)
    coefficients: pd.DataFrame | None = None
    group_effects: pd.DataFrame | None = None

    def _sections(self) -> Iterator[Section]:
        yield from self._facts
        yield self._posterior()
        if len(self.kernel):
            yield self._kernel()
        if len(self.relevance_vectors):
            yield self._vectors()
        if self.evaluation:
            yield from side_by_side([e for e in (self.evaluation, self.balanced) if e])

    def _posterior(self) -> Grid:
        hidden = set(() if self.group_effects is None else self.group_effects.index)
        scalars = [
            n
            for n in self.parameters.index
            if not n.startswith(("w[", "alpha[")) and n not in hidden
        ]
        intercepts = [n for n in self.parameters.index if n.startswith("w[0")]
        leading = self.relevance_vectors.iloc[:_LEADING, -3]
        shown = self.parameters.loc[[*scalars, *intercepts, *leading]]
        tail = (1 - self.prob) / 2
        header = ["", "mean", "sd", percent(tail), percent(1 - tail)]
        header += ["R-hat", "bulk ESS", "tail ESS"]
        rows = [
            [str(name), *map(number, row.iloc[:5]), *(number(n, 0) for n in row.iloc[5:])]
            for name, row in shown.iterrows()
        ]
        if shown.rhat.isna().all():
            header, rows = header[:5], [row[:5] for row in rows]
        others = counted(len(self.parameters) - len(shown), "other parameter")
        note = "w[0] is the intercept."
        if len(intercepts) > 1:
            note = "w[0,k] is class k's intercept."
        if len(shown) < len(self.parameters):
            note += f" summary.parameters has the {others}."
        return Grid("Posterior", [header], rows, note)

    def _kernel(self) -> Grid:
        shown = self.kernel.iloc[:_LEADING]
        scales = _OF_SCALES.format(self._units) if "line" in shown else ""
        return Grid(
            f"Kernel: the strongest {len(shown)} of {counted(len(self.kernel), 'term')}",
            [["", *shown.columns]],
            [[str(name), *(number(v, 2) for v in row)] for name, row in shown.iterrows()],
            "width is in sds of the feature." + scales,
        )

    def _vectors(self) -> Grid:
        table = self.relevance_vectors.iloc[:_LEADING]
        features = table.shape[1] - 4
        shown = table.iloc[:, [-3, -1, -4, *range(min(features, _COLUMNS_SHOWN))]]
        note = ""
        if features > _COLUMNS_SHOWN or len(self.relevance_vectors) > _LEADING:
            note = "fit.relevance_vectors has every vector and column."
        return Grid(
            f"Leading relevance vectors, of {len(self.relevance_vectors):,}",
            [["row", *map(str, shown.columns)]],
            [list(map(_value, row)) for row in shown.itertuples(name=None)],
            note,
        )


def _value(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
