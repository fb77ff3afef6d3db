"""Metrics for one decision rule, and their display beside another's."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from .._evaluation import scoring
from .._evaluation.by_group import metrics_by_group
from .._evaluation.constant import constant_metrics
from .._evaluation.regression import THIRDS
from .._fitting.model import FittedModel
from .._support.wording import counted
from .._validation import later, validation
from .confusion import OF_DECISIONS, confusion_sections
from .printable import Printable
from .sections import (
    Grid,
    Section,
    cell,
    metric,
    percent,
    with_interval,
    without_blank_columns,
)

ON_NEW_ROWS = "The fit's predictions of the rows that were given."
_CENSORED = "Rows that were censored earlier are left out, and the rest weighted for them."

_OF_PROBABILITIES = {
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "log_loss": "log-loss",
    "brier": "Brier score",
    "ranked_probability_score": "ranked probability score",
    "calibration_slope": "calibration slope",
    "calibration_intercept": "calibration intercept",
}
_OF_NUMBERS = {
    "concordance": "concordance",
    **_OF_PROBABILITIES,
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R squared",
    "crps": "CRPS",
    "log_predictive_density": "log predictive density",
}
#: The first few of these that a response has are printed for each subgroup.
_OF_SUBGROUPS = (
    "roc_auc",
    "concordance",
    "rmse",
    "r2",
    "brier",
    "calibration_intercept",
    "log_loss",
    "coverage",
)
_MOST_OF_SUBGROUPS = 3
_OF_THIRDS = ("- where predicted low", "- in the middle third", "- where predicted high")


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Printable):
    """How well a fit predicts some rows. A metric that is undefined is NaN.

    Attributes:
        confusion: True classes (rows) against predicted ones (columns). Like
            `per_class`, it is empty for a regression.
        per_class: A row a class: support, recall, specificity, precision and f1, each
            metric with `_lower` and `_upper` columns. Many classes add each one's
            calibration_slope and calibration_intercept.
        overall: accuracy, balanced_accuracy, g_mean, mcc, roc_auc, average_precision,
            log_loss and brier; for two classes also calibration_slope and
            calibration_intercept, and for many macro_recall, macro_precision and macro_f1.
            Many classes' roc_auc and average_precision are macro averages, and their brier is
            summed over the classes.
            For a regression: rmse, mae, r2, crps, log_predictive_density (a row), and
            the coverage of predictive intervals of probability `prob`; coverage_low,
            coverage_middle and coverage_high are that in each third of the predictions. Grades
            add ranked_probability_score. Lifetimes have concordance and brier, and trials have
            roc_auc, log_loss, brier and rmse, each with log_predictive_density and coverage.
        overall_intervals: `lower` and `upper` for each of those.
        decision: The rule's name.
        threshold: The probability at which the rule predicts the event; otherwise NaN.
        prob: The intervals' probability.
        rows: How many rows were scored.
        leave_one_out: Whether those are the training rows, each left out of the fit that
            scored it.
        caveat: A warning, if the fit could not be validated; otherwise empty.
        method: How the figures were obtained, in a sentence.
        constant: Those of `overall` that the best constant prediction of these rows has.
        by_group: With `by=`, a row a subgroup: its `rows`, and each of `overall` with
            `_lower` and `_upper` columns. Otherwise None.
    """

    confusion: pd.DataFrame
    per_class: pd.DataFrame
    overall: pd.Series
    overall_intervals: pd.DataFrame
    decision: str
    threshold: float
    prob: float
    rows: int
    leave_one_out: bool
    caveat: str
    method: str = field(default=ON_NEW_ROWS, kw_only=True)
    constant: pd.Series = field(default_factory=pd.Series, kw_only=True)
    by_group: pd.DataFrame | None = field(default=None, kw_only=True)
    #: The position of the event among two classes.
    _event: int = field(default=0, kw_only=True)

    def _sections(self) -> Iterator[Section]:
        yield performance(self)
        if not self.confusion.empty:
            yield from confusion_sections([self])
            yield self._decisions()
        if self.by_group is not None:
            yield self._subgroups(self.by_group)

    def _subgroups(self, table: pd.DataFrame) -> Grid:
        names = [name for name in _OF_SUBGROUPS if name in table][:_MOST_OF_SUBGROUPS]
        rows = [
            [
                ", ".join(map(cell, key if isinstance(key, tuple) else [key])),
                f"{row['rows']:,.0f}",
                *(with_interval(row[n], row[f"{n}_lower"], row[f"{n}_upper"]) for n in names),
            ]
            for key, row in table.iterrows()
        ]
        header = [
            ", ".join(map(str, table.index.names)),
            "rows",
            *(_OF_NUMBERS.get(n, n) for n in names),
        ]
        return Grid(f"Each subgroup, with {percent(self.prob)} intervals", [header], rows)

    def _decisions(self) -> Grid:
        rows = [[t, self._overall(n)] for n, t in OF_DECISIONS.items() if n in self.overall]
        return Grid(f"All the decisions, with {percent(self.prob)} intervals", [], rows)

    def _overall(self, name: str) -> str:
        return with_interval(self.overall[name], *self.overall_intervals.loc[name])

    def _source(self) -> str:
        if self.leave_one_out:
            return f"the {self.rows:,} training rows, each held out"
        return counted(self.rows, "row")

    def _note(self) -> str:
        return (
            f"By {self.method} {self.caveat}".strip()
            if self.leave_one_out
            else self.method.removeprefix(ON_NEW_ROWS).strip()
        )


def evaluation(
    model: FittedModel,
    frame: pd.DataFrame | None,
    decision: Any,
    prob: float,
    weights: Any = None,
    by: Any = None,
) -> Evaluation:
    response = model.design.response
    scoring.check_decision(response, decision)
    by_group = (
        None if by is None else metrics_by_group(model, frame, decision, prob, weights, by)
    )
    found, decision = scoring.scored_for(decision, model, frame, weights)
    tables = scoring.tabulate(response, found, decision, prob)
    method = validation.method(model) if frame is None else ON_NEW_ROWS
    method += f" {_CENSORED}" if model.lifetimes else ""
    return Evaluation(
        **vars(tables),
        prob=prob,
        rows=len(model.design.rows if frame is None else found.rows),
        leave_one_out=frame is None,
        caveat=validation.caveat(model) if frame is None else "",
        method=method,
        constant=constant_metrics(response, found.rows).filter(tables.overall.index),
        by_group=by_group,
        _event=response.event_position,
    )


def later_evaluation(model: FittedModel, prob: float) -> Evaluation | None:
    response = model.design.response
    if (held_out := later.later_rows(model)) is None:
        return None
    found = scoring.Scored(*held_out, model.design.observation_weight)
    found = scoring.clustered(model.design, found, is_validated=False)
    return Evaluation(
        **vars(scoring.tabulate(response, found, "most_probable", prob)),
        prob=prob,
        rows=len(found.rows),
        leave_one_out=True,
        caveat="",
        method=later.METHOD,
        constant=constant_metrics(response, found.rows),
        _event=response.event_position,
    )


def performance(same_period: Evaluation, of_later: Evaluation | None = None) -> Grid:
    """The metrics that need no decision, beside those of later rows or else a constant's."""
    titles = _OF_NUMBERS | {"coverage": f"coverage of {percent(same_period.prob)} intervals"}
    titles |= dict(zip(THIRDS, _OF_THIRDS, strict=True))

    def beside(name: str) -> str:
        if of_later:
            return of_later._overall(name)
        return metric(same_period.constant[name]) if name in same_period.constant else ""

    rows = [
        [titles[n], same_period._overall(n), beside(n)]
        for n in titles
        if n in same_period.overall
    ]
    title = f"Predictions: {same_period._source()}, with {percent(same_period.prob)} intervals"
    if of_later:
        note = f"{same_period._note()} The later rows are {of_later.method}"
        return Grid(title, [["", "same period", "later rows"]], rows, [note])
    header = [["", "this fit", "a constant"]]
    return without_blank_columns(Grid(title, header, rows, [same_period._note()]))
