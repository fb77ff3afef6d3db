"""The long account of a fit."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from .._evaluation import coefficients, loo, model_checks, parameters, scoring, validation
from .._explain.effects import leading_effects
from .._explain.leading_vectors import leading_table
from .._explain.relevance_vectors import relevance_table
from .._explain.sample import leading_columns
from .._support.wording import counted, quoted
from .._training.model import FittedModel
from . import overview
from .evaluation import Evaluation, decisions, evaluation, later_evaluation, performance
from .printable import Printable
from .sections import Facts, Grid, Section, cell, number, percent, with_interval

#: The rows and columns that are printed, to keep a summary near a page. The object has the
#: rest.
_EFFECTS, _VECTORS, _COLUMNS = 6, 3, 3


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
        effects: As `Fit.effects()` for the leading columns and levels, largest first.
        leading_vectors: The few relevance vectors whose similarities best reproduce the fit.
            After the user's columns come the direction of each one's `pull`, and the share
            of the linear predictor's variance that is `explained` with those above it.
    """

    parameters: pd.DataFrame
    kernel: pd.DataFrame
    relevance_vectors: pd.DataFrame
    evaluation: Evaluation | None
    balanced: Evaluation | None
    prob: float
    #: The first section and the last.
    _facts: tuple[Facts, Facts] = field(repr=False)
    #: What a prediction is of, in words; and the columns that matter most.
    _mean: str = field(repr=False)
    _columns: list[str] = field(repr=False)
    #: The weights of noise terms that the fit picked, which mean little one by one.
    _learnt_noise: tuple[str, ...] = field(repr=False)
    coefficients: pd.DataFrame | None
    group_effects: pd.DataFrame | None
    effects: pd.DataFrame
    leading_vectors: pd.DataFrame
    later: Evaluation | None

    def _sections(self, *, shows_rows: bool = True) -> Iterator[Section]:
        yield self._facts[0]
        if self.evaluation:
            yield performance(self.evaluation, self.later)
        if len(self.effects):
            yield self._effects()
        yield self._posterior()
        if self.evaluation:
            yield from decisions([e for e in (self.evaluation, self.balanced) if e])
        if shows_rows and len(self.leading_vectors):
            yield self._vectors()
        yield self._facts[1]

    def _effects(self) -> Grid:
        shown = self.effects.iloc[:_EFFECTS]
        names, figures = shown.iloc[:, :-3], shown.iloc[:, -3:].to_numpy()
        if "class" in names:
            names = names.assign(**{"class": [f"class {quoted(c)}" for c in names["class"]]})
        rows = [
            [*map(str, own), with_interval(*each)]
            for own, each in zip(names.to_numpy(), figures, strict=True)
        ]
        title = "Leading effects" if len(shown) < len(self.effects) else "Effects"
        title += f": average change in {self._mean}, with {percent(self.prob)} intervals"
        return Grid(title, [], rows, naming=names.shape[1])

    def _posterior(self) -> Grid:
        hidden = set(() if self.group_effects is None else self.group_effects.index)
        names = self.parameters.index
        hidden.update(self._learnt_noise)
        scalars = [n for n in names if not n.startswith(("w[", "alpha[")) and n not in hidden]
        intercepts = [n for n in names if n.startswith("w[0") and self.coefficients is None]
        shown = self.parameters.loc[[*scalars, *intercepts]]
        tail = (1 - self.prob) / 2
        header = ["", "mean", "sd", percent(tail), percent(1 - tail)]
        header += ["R-hat", "bulk ESS", "tail ESS"]
        rows = [
            [str(name), *map(number, row.iloc[:5]), *(number(n, 0) for n in row.iloc[5:])]
            for name, row in shown.iterrows()
        ]
        if shown.rhat.isna().all():
            header, rows = header[:5], [row[:5] for row in rows]
        title = "Posterior"
        if intercepts:
            title += "; w[0,k] is class k's" if len(intercepts) > 1 else "; w[0] is the"
            title += " intercept"
        if others := len(names) - len(shown):
            title += f"; summary.parameters has {counted(others, 'other')}"
        return Grid(title, [header], rows)

    def _vectors(self) -> Grid:
        table = self.leading_vectors.iloc[:_VECTORS]
        names = list(map(str, table.columns[:-3]))
        features = [names.index(name) for name in self._columns if name in names][:_COLUMNS]
        shown, share = table.iloc[:, [-3, *features, -2]], table.to_numpy()[-1, -1]
        return Grid(
            f"Leading relevance vectors, of {len(self.relevance_vectors):,}: these give "
            f"{share:.0%} of the fit's variation",
            [["row", *map(str, shown.columns)]],
            [list(map(cell, row)) for row in shown.itertuples(name=None)],
        )


def summary(model: FittedModel, prob: float) -> Summary:
    first, last = overview.model_and_data(model), overview.priors_in_force(model)
    is_scored = bool(validation.validation(model)) or loo.has_enough_draws(model)
    is_imbalanced = is_scored and scoring.is_imbalanced(model.design.response)
    notes = [("Note", advice)] if (advice := model_checks.family_advice(model)) else []
    run = overview.run(model)
    if not model.posterior.diagnostics.ok:  # That must not wait for the last line.
        notes, run = [*notes, *run], []
    run.append(("Engine", f"{model.posterior.method}; seed {model.seed}"))

    effects, encoder = leading_effects(model, None, prob), model.design.encoder
    by_effect = dict.fromkeys([*map(str, effects.get("term", ())), *leading_columns(model)])
    in_kernel = encoder.kernel_columns

    def table_of(draws: Any) -> pd.DataFrame:
        return parameters.posterior_table(draws(model), prob)

    return Summary(
        table_of(coefficients.every_parameter),
        parameters.kernel_table(model),
        relevance_table(model),
        evaluation(model, None, "most_probable", prob) if is_scored else None,
        evaluation(model, None, "balanced", prob) if is_imbalanced else None,
        prob,
        (
            Facts(first.title, [*first.items, *notes]),
            Facts(f"{last.title}, and the run", [*last.items, *run]),
        ),
        overview.mean_in_words(model),
        [name for name in by_effect if name in in_kernel],
        () if coefficients.has_noise_formula(model) else model.predictor.noise_names,
        table_of(coefficients.coefficients) if coefficients.has_coefficients(model) else None,
        parameters.group_table(model, prob) if encoder.layout.groups else None,
        effects,
        leading_table(model),
        later_evaluation(model, prob),
    )
