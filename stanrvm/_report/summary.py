"""The long account of a fit."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .._design.response import Numbers
from .._evaluation import coefficients, lifetimes, model_checks, parameters, scoring
from .._explain.effects import leading_effects
from .._explain.horizon import for_effects, has_long_lives
from .._explain.interactions import clear_interactions
from .._explain.leading_vectors import ADDED, leading_table
from .._explain.relevance_vectors import ADDED_TO_VECTORS, model_of_vectors, relevance_vectors
from .._fitting.model import FittedModel
from .._support.parallel import meanwhile
from .._support.wording import counted, quoted
from .._validation import loo, validation
from . import overview
from .confusion import confusion_sections
from .evaluation import Evaluation, evaluation, later_evaluation, performance
from .printable import Printable
from .sections import (
    Facts,
    Grid,
    Section,
    cell,
    number,
    percent,
    telling_apart,
    with_interval,
    without_blank_columns,
)

#: As many as keep a summary to a page. The object has the rest.
_EFFECTS = 5
_LONG_LIVES = (
    "many mean lifetimes lie mostly past the last event, where the curve is only assumed. So "
    "the effects below are on the risk by a time; at_time(t) gives them for any other"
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
        later: With a date among the features, the same for the last fifth of the rows, by a
            fit of the earlier ones; otherwise None.
        balanced: The same for the balanced rule, on imbalanced data; otherwise None.
        prob: The intervals' probability.
        coefficients: As `Fit.coefficients()`, if there are linear or group terms.
        group_effects: As `Fit.group_effects()`, if there are group terms.
        effects: As `Fit.effects()` for the leading columns and levels, largest first. Where
            mean lifetimes lie mostly past the last event, they are those of `Fit.at_time()`.
        leading_vectors: The first five of `relevance_vectors`, with the direction of each
            one's `pull`; for a number, the `amount` by which the mean prediction of the
            rows that are nearest to it exceeds that of all the rows; its most `telling`
            columns; and the share of the linear predictor's variance that is `explained` with
            those above it.
        interactions: The rows of `Fit.interactions()` that are clear: their intervals lie above
            0.5% of the variance.
        survival: For lifetimes, the cross-validated `predicted` survival of each third of the
            rows by risk, at the events' deciles, beside Kaplan-Meier's, `observed`. Otherwise
            None.
    """

    parameters: pd.DataFrame
    kernel: pd.DataFrame
    relevance_vectors: pd.DataFrame
    evaluation: Evaluation | None
    balanced: Evaluation | None
    prob: float
    _facts: Facts = field(repr=False)
    #: In words: the priors, what a prediction is of, and how much of the fit the vectors give.
    _priors: str = field(repr=False)
    _mean: str = field(repr=False)
    _reproduced: str = field(repr=False)
    #: The weights of noise terms that the fit picked, which mean little one by one.
    _learnt_noise: tuple[str, ...] = field(repr=False)
    coefficients: pd.DataFrame | None
    group_effects: pd.DataFrame | None
    effects: pd.DataFrame
    leading_vectors: pd.DataFrame
    later: Evaluation | None
    interactions: pd.DataFrame
    survival: pd.DataFrame | None

    def _sections(self, *, shows_rows: bool = True) -> Iterator[Section]:
        yield self._facts
        if self.evaluation:
            yield performance(self.evaluation, self.later)
        if self.evaluation and not self.evaluation.confusion.empty:
            rules = [
                evaluation for evaluation in (self.evaluation, self.balanced) if evaluation
            ]
            yield from confusion_sections(rules, with_totals=True)
        if self.survival is not None:
            yield _survival(self.survival)
        if len(self.effects):
            yield self._effects()
        if len(self.interactions):
            yield self._interactions()
        if shows_rows and len(self.leading_vectors):
            yield self._vectors()
        yield self._posterior()

    def _effects(self) -> Grid:
        """The summary's table of effects.

        Among many classes, each contrast has only the class that it moves most. No column takes
        more than two rows from the others.
        """
        distinct = self.effects[~self.effects.iloc[:, :2].astype(str).duplicated()]
        is_surplus = distinct.groupby(distinct["term"].map(str)).cumcount().to_numpy() >= 2
        shown = distinct.iloc[np.sort(np.argsort(is_surplus, kind="stable")[:_EFFECTS])]
        names, figures = shown.iloc[:, :-3], shown.iloc[:, -3:].to_numpy()
        if "class" in names:
            names = names.assign(**{"class": [f"class {quoted(c)}" for c in names["class"]]})
        rows = [
            [*map(str, labels), with_interval(*numbers)]
            for labels, numbers in zip(names.to_numpy(), figures, strict=True)
        ]
        title = "Leading effects" if len(shown) < len(self.effects) else "Effects"
        title += f": average change in {self._mean}, with {percent(self.prob)} intervals"
        return Grid(title, [], rows, naming=names.shape[1])

    def _interactions(self) -> Grid:
        rows = [
            [f"{first} and {second}", with_interval(*shares)]
            for first, second, *shares in self.interactions.iloc[:_EFFECTS].to_numpy()
        ]
        title = (
            "Clear interactions: the share of the linear predictor's variance that needs both"
        )
        return Grid(title, [], rows)

    def _posterior(self) -> Grid:
        hidden = set(() if self.group_effects is None else self.group_effects.index)
        names = self.parameters.index
        hidden.update(self._learnt_noise, (n for n in names if n.startswith("baseline_slope[")))
        scalars = [n for n in names if not n.startswith(("w[", "alpha[")) and n not in hidden]
        intercepts = [n for n in names if n == "w[0]" and self.coefficients is None]
        shown = self.parameters.loc[
            [*scalars, *intercepts] or [n for n in names if "w[0" in n][:3]
        ]
        tail = (1 - self.prob) / 2
        header = ["", "mean", "sd", percent(tail), percent(1 - tail)]
        header += ["R-hat", "bulk ESS", "tail ESS"]
        rows = [
            [
                str(name),
                *_estimate(*row.iloc[:4]),
                number(row.iloc[4]),
                *(number(n, 0) for n in row.iloc[5:]),
            ]
            for name, row in shown.iterrows()
        ]
        if shown.rhat.isna().all():
            header, rows = header[:5], [row[:5] for row in rows]
        title = "Posterior; w[0] is the intercept" if intercepts else "Posterior"
        if others := len(names) - len(shown):
            title += f"; summary.parameters has {counted(others, 'other')}"
        return Grid(title, [header], rows, [self._priors])

    def _vectors(self) -> Grid:
        table = self.leading_vectors
        response = table.iloc[:, -1 - ADDED_TO_VECTORS - len(ADDED)]
        nearest = table.iloc[:, -1 - len(ADDED)]
        pulls, amounts, telling, _ = (table.iloc[:, j] for j in range(-len(ADDED), 0))
        pulls_home = [
            pull == f"to {quoted(y)}" for pull, y in zip(pulls, response, strict=True)
        ]
        rows = [
            [
                cell(table.index[i]),
                cell(response.iloc[i]),
                counted(int(nearest.iloc[i]), "row"),
                ""
                if all(pulls_home)
                else pulls.iloc[i]
                + ("" if pd.isna(by) else f" {cell(abs(float(f'{by:.3g}')))}"),
                ", ".join(f"{name} = {cell(table[name].iloc[i])}" for name in telling.iloc[i]),
            ]
            for i, by in enumerate(amounts)
        ]
        count = len(self.relevance_vectors)
        title = f"Relevance vectors: {count:,}{self._reproduced}"
        title += f". The first {len(table)}:" if count > len(table) else ""
        header = [["row", str(response.name), "nearest to", "pull", "what sets it apart"]]
        notes = [
            f"A pull is how far {self._mean} in its nearest rows is from that in all the rows."
        ]
        notes = notes if amounts.notna().any() else []
        return without_blank_columns(Grid(title, header, rows, notes, naming=5))


def _estimate(mean: float, sd: float, lower: float, upper: float) -> list[str]:
    form = telling_apart(lower, upper)
    return [f"{mean:{form}}", number(sd), f"{lower:{form}}", f"{upper:{form}}"]


def _survival(table: pd.DataFrame) -> Grid:
    times = table.index.unique("time")
    times = times[np.unique(np.round(np.array([0.125, 0.5, 1]) * (len(times) - 1)).astype(int))]
    rows = [
        [str(group), *("{} ({})".format(*map(number, table.loc[group, t])) for t in times)]
        for group in table.index.unique("group")
    ]
    title = "Survival of each third of the rows, held out: predicted (Kaplan-Meier)"
    return Grid(title, [["", *(f"past {cell(t)}" for t in times)]], rows)


def _survival_table(model: FittedModel) -> pd.DataFrame | None:
    if not isinstance(response := model.design.response, Numbers) or not len(response.horizons):
        return None
    data = scoring.scored(model, None)
    return lifetimes.survival_table(data.rows, data.scores, response.horizons)


def _reproduced(model: FittedModel) -> str:
    sparse = model_of_vectors(model).projected
    return f", with {sparse.explained:.1%} of the full fit's information" if sparse else ""


def summary(model: FittedModel, prob: float) -> Summary:
    facts, priors = overview.overview(model), overview.priors_in_force(model.origin)
    with meanwhile(lambda: model_of_vectors(model)):  # The last folds leave a core idle.
        is_validated = bool(validation.validation(model))
    is_scored = is_validated or loo.has_enough_draws(model)
    is_imbalanced = is_scored and scoring.is_imbalanced(model.design.response)
    origin = model.origin
    notes = [("Note", advice)] if (advice := model_checks.family_advice(model)) else []
    notes += [("Note", _LONG_LIVES)] * has_long_lives(model)
    shown = for_effects(model)
    method = model.posterior.method
    is_said = ("Run", method) in facts.items
    notes.append(
        ("Seed", str(model.seed)) if is_said else ("Engine", f"{method}; seed {model.seed}")
    )
    encoder = model.design.encoder

    def table_of(draws: Any) -> pd.DataFrame:
        return parameters.posterior_table(draws(origin), prob)

    return Summary(
        table_of(coefficients.every_parameter),
        parameters.kernel_table(model),
        relevance_vectors(model).table,
        evaluation(model, None, "most_probable", prob) if is_scored else None,
        evaluation(model, None, "balanced", prob) if is_imbalanced else None,
        prob,
        Facts(facts.title, [*facts.items, *notes]),
        f"{priors.title}: "
        + "; ".join(f"{name} ~ {text}" for name, text in priors.items)
        + ".",
        overview.mean_in_words(shown),
        _reproduced(model),
        () if coefficients.has_noise_formula(origin) else origin.predictor.noise_names,
        table_of(coefficients.coefficients) if coefficients.has_coefficients(origin) else None,
        parameters.group_table(origin, prob) if encoder.layout.groups else None,
        leading_effects(shown, None, prob),
        leading_table(shown),
        later_evaluation(model, prob),
        clear_interactions(origin, prob),
        _survival_table(model) if is_scored else None,
    )
