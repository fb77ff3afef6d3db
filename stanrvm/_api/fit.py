"""Fit: the public face of a fitted model. It checks arguments, and delegates."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from numpy.typing import ArrayLike

from .._design.columns import Table
from .._design.visits import check_may_be_handed_on
from .._evaluation import checked_loo, coefficients, parameters, scoring
from .._evaluation.thresholds import checked_target, just_reaching, thresholds
from .._explain import sparsity
from .._explain.effects import Comparisons
from .._explain.importance import importance_table
from .._explain.interactions import interaction_table
from .._explain.reasons import explanation
from .._explain.relevance_vectors import centres_table, relevance_vectors
from .._fitting.model import FittedModel, at_time
from .._io import stan_files
from .._io.arviz import to_arviz
from .._io.onnx_file import write_onnx
from .._io.saved import store
from .._io.saved.withholding import known_of, without_rows
from .._io.tables.frames import Data, as_frame
from .._io.tables.writer import write_table
from .._model.diagnostics import Diagnostics
from .._report import html
from .._report.evaluation import Evaluation, evaluation
from .._report.loo import Loo
from .._report.overview import overview
from .._report.plots.overview import overview as draw_overview
from .._report.plots.overview import report_picture
from .._report.printable import Printable
from .._report.sections import Section
from .._report.summary import Summary, summary
from .._sparsity.sparsify import sparsified
from .._support import limits
from .._support.arguments import between, flag, nonnegative, numbers, probabilities, whole
from .._support.arrays import Array
from .._support.errors import RVMTypeError, warn
from .._support.files import as_path, replacing
from .._validation import validation
from ..priors import Prior
from .fitting import updated

if TYPE_CHECKING:
    from .._report.plots.canvas import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Printable):
    """A fitted relevance vector machine, as `rvm` returns it.

    It is immutable and self-contained: it needs no files and no CmdStan. A pickle of it
    holds what `save` writes, so it too opens in every later release.
    """

    _fitted_model: FittedModel

    @property
    def prior(self) -> Prior | None:
        """The prior in force, with every scale filled in. None for the evidence engine,
        which estimates the precisions and puts no prior on them."""
        return self._fitted_model.prior

    @property
    def seed(self) -> int:
        """The seed that was used, whether given or drawn."""
        return self._fitted_model.seed

    @property
    def formula(self) -> str:
        """The formula as it was written."""
        return self._fitted_model.design.formula

    @property
    def family(self) -> str:
        """The family's name, such as 'bernoulli'."""
        return self._fitted_model.design.family.name

    @property
    def classes(self) -> tuple[Any, ...]:
        """The response's labels, sorted or in a categorical's own order; none in regression."""
        return self._fitted_model.design.response.classes

    @property
    def event(self) -> Any:
        """The positive class of two; otherwise None."""
        return self._fitted_model.design.response.event

    @property
    def diagnostics(self) -> Diagnostics:
        """The health of the run."""
        return self._fitted_model.posterior.diagnostics

    @property
    def relevance_vectors(self) -> pd.DataFrame:
        """The few training rows that reproduce the fit, most relevant first.

        They are the vectors that `sparsify()` keeps, and each pulls towards its own class. The
        evidence engine and the raw basis have those of their own algorithms.

        They depend on the data alone, and on no seed. Of rows that would serve equally, the
        typical one is taken.

        After the user's own columns come `parameter`, its weight's name in the sparse fit;
        `coefficient`, the mean multiplier of its kernel function; and `relevance`, the sd of
        its column's contribution to the linear predictor over the training rows. With many
        classes, the first two are for the row's own class. The last column is `nearest`, the
        number of training rows that are nearer to it than to any other vector.
        """
        return relevance_vectors(self._fitted_model).table

    @property
    def centres(self) -> pd.DataFrame:
        """The training rows behind all the kernel's columns, as in `relevance_vectors`.

        With many classes, `parameter` and `coefficient` are of the largest weight.
        """
        return centres_table(self._fitted_model.origin)

    def predict(
        self, data: Data, decision: Any = "most_probable", *, new_levels: str | None = None
    ) -> pd.Series:
        """A class, or the mean response, for each row. For a lifetime, that mean's median.

        Under missing="drop" or "error", it is missing where the row is incomplete.

        `decision` is "most_probable"; "balanced", which divides each class's probability
        by its share in training; a threshold on the event's probability; a table of costs,
        with true classes as its index and decisions as its columns; or "posterior_mean",
        the paper's rule, by the logits at the weights' posterior mean. A cost that varies by
        row is a column's name, or an array.

        In every predict method, `new_levels` is as for `rvm`, and by default is the fit's.
        """
        return self._fitted_model.task_with(new_levels).predict(
            table_for(self, data, new_levels), decision
        )

    def predict_proba(self, data: Data, *, new_levels: str | None = None) -> pd.DataFrame:
        """Each class's probability, averaged over the posterior; a column a class."""
        classifier = self._fitted_model.classifier_for("predict_proba", new_levels)
        return classifier.probabilities(table_for(self, data, new_levels))

    def predict_interval(
        self,
        data: Data,
        prob: float = 0.9,
        *,
        of: str | None = None,
        new_levels: str | None = None,
    ) -> pd.DataFrame:
        """The `mean`, with a central interval from `lower` to `upper`.

        A regression's interval is for a new "observation" or, with of="mean", for the mean.
        A classifier's is for the event's probability; with many classes, each of the three
        has a column a class.
        """
        return self._fitted_model.task_with(new_levels).interval(
            table_for(self, data, new_levels), between("prob", prob, 0, 1), of
        )

    def predict_draws(
        self, data: Data, scale: str = "response", *, new_levels: str | None = None
    ) -> Array:
        """Draws of the probabilities or the mean response, as (chain, draw, row).

        Many classes add a last axis. scale="link" gives the linear predictor, and
        "observation" a regression's new responses. Incomplete rows are NaN.
        """
        by_row = self._fitted_model.task_with(new_levels).draws(
            table_for(self, data, new_levels), scale
        )
        chains_by_draws = self._fitted_model.posterior.draws.w.shape[:2]
        return by_row.swapaxes(0, 1).reshape(*chains_by_draws, len(by_row), *by_row.shape[2:])

    def predict_quantiles(
        self, data: Data, probs: ArrayLike, *, new_levels: str | None = None
    ) -> pd.DataFrame:
        """Quantiles of a new numeric observation, a column for each probability."""
        regressor = self._fitted_model.observations_for("predict_quantiles()", new_levels)
        return regressor.quantiles(
            table_for(self, data, new_levels), probabilities("probs", probs)
        )

    def predict_cdf(
        self, data: Data, values: ArrayLike, *, new_levels: str | None = None
    ) -> pd.DataFrame:
        """The probability that a new numeric observation is at most each value, a column
        each."""
        regressor = self._fitted_model.observations_for("predict_cdf()", new_levels)
        return regressor.cdf(table_for(self, data, new_levels), numbers("values", values))

    def predict_survival(
        self, data: Data, times: ArrayLike, *, new_levels: str | None = None
    ) -> pd.DataFrame:
        """For lifetimes: the probability of surviving beyond each time, a column for each."""
        regressor = self._fitted_model.lifetimes_for("predict_survival()", new_levels)
        return regressor.survival(
            table_for(self, data, new_levels), nonnegative("times", times)
        )

    def at_time(self, t: float) -> "Fit":
        """For lifetimes: the classifier of whether the event has happened by time `t`.

        Its classes are False and True. It predicts, evaluates, explains, plots and exports to
        ONNX as any classifier does. Its metrics allow for censoring: a row that was censored
        before `t` is left out, and the others are weighted to stand in for it. `t` must lie
        within the follow-up. `update`, `save`, `sparsify`, `loo` and the draws belong to the
        lifetime fit.
        """
        return Fit(at_time(self._fitted_model, between("t", t, 0)))

    def evaluate(
        self,
        data: Data | None = None,
        decision: Any = "most_probable",
        *,
        prob: float = 0.9,
        weights: str | ArrayLike | None = None,
        by: Any = None,
    ) -> Evaluation:
        """Metrics, and any confusion matrix, each with an interval of probability `prob`.

        With no data they are what to expect on new rows, by a cross-validation that repeats
        every choice that the fit made from the data. It is run once, when first needed, and
        saved with the fit. `weights` are case weights for `data`: a column's name or an array.
        With `by`, a column's name or several, the result also has `by_group`: the overall
        metrics in each subgroup, with their intervals.
        """
        prob, frame = between("prob", prob, 0, 1), frame_for(self, data)
        return evaluation(self._fitted_model, frame, decision, prob, weights, by)

    def thresholds(
        self,
        data: Data | None = None,
        *,
        event: Any = None,
        costs: Any = None,
        at: ArrayLike | None = None,
        weights: str | ArrayLike | None = None,
        recall: float | None = None,
        precision: float | None = None,
    ) -> pd.DataFrame:
        """What each threshold gives; with no data, cross-validated.

        A row for each threshold in `at`, or for every one that changes a decision: the
        rows `flagged` as the event; its `recall`, `specificity`, `precision` and `f1`;
        the mean `cost` per row; and the `net_benefit` per row. `costs` is as for `predict`;
        by default an error costs 1.
        With many classes, `event` names the one to take against the rest.

        With a target for `recall` or `precision`, the one row that just reaches it.
        """
        target = checked_target(at, recall=recall, precision=precision)
        response = self._fitted_model.classes_for("thresholds")
        found, costs = scoring.scored_for(
            costs, self._fitted_model, frame_for(self, data), weights
        )
        if data is None and (caveat := validation.caveat(self._fitted_model)):
            warn(caveat)
        table = thresholds(response, found.rows, found.scores, event, costs, at)
        return just_reaching(table, *target) if target else table

    def importance(
        self,
        data: Data | None = None,
        *,
        prob: float = 0.9,
        weights: str | ArrayLike | None = None,
    ) -> pd.DataFrame:
        """The rise in log-loss when each column is shuffled; with no data, cross-validated.

        A row a column, most important first: `importance`, `lower` and `upper`. It tells
        what this fit relies on. Columns that repeat each other share the credit.
        """
        prob = between("prob", prob, 0, 1)
        return importance_table(self._fitted_model, frame_for(self, data), weights, prob)

    def loo(self) -> Loo:
        """PSIS leave-one-out, with each row's Pareto k.

        It holds the kernel and the centres fixed. Where that would flatter the fit, it gives
        the figures of cross-validation, says so, and has NaN for each Pareto k.
        """
        return Loo(**checked_loo.figures(self._itself("loo()")))

    def sparsify(self, size: int | None = None) -> "Fit":
        """A new fit on `size` relevance vectors, with every draw projected onto them.

        With no size they are `relevance_vectors`: the fewest that add under 2% to a
        classifier's log-loss on the training rows, or under 5% to a regression's noise
        variance. The intercept, and any linear or group terms, stay. Each vector pulls towards
        its own class. The sizes are nested: a larger one keeps the vectors of a smaller.
        """
        size = None if size is None else whole("size", size, 1, limits.CENTRES)
        sparse = sparsified(self._itself("sparsify()"), size)
        return self if sparse is self._fitted_model else Fit(sparse)

    def sparsity_path(self, data: Data | None = None, *, most: int = 50) -> pd.DataFrame:
        """The loss at each size that `sparsify` could take, from 0 up to `most`.

        `kl` is the mean KL divergence per row from the full model; `explained` the share of its
        information that is kept; `log_loss`, or a regression's `rmse`, is on `data`
        or, with none, cross-validated; and `rows` holds the vectors' index labels.
        """
        most = whole("most", most, 1, limits.CENTRES)
        return sparsity.path_table(self._itself("sparsity_path()"), frame_for(self, data), most)

    def summary(self, prob: float = 0.9) -> Summary:
        """Cross-validated metrics, effects, the posterior and leading relevance vectors."""
        return summary(self._fitted_model, between("prob", prob, 0, 1))

    def effects(
        self,
        data: Data | None = None,
        *,
        terms: Any = None,
        by: Any = None,
        scale: str = "difference",
        prob: float = 0.9,
        differences: bool = False,
    ) -> pd.DataFrame:
        """How the mean prediction over the rows changes as each column is set to two values.

        A row a comparison: `term`, `contrast`, `estimate`, `lower` and `upper`; with many
        classes, a row for each `class` too. Columns that the data tie together move together,
        and the contrast says so; each also has a row in which it moves alone. An estimate and
        its interval are those of the model in which the column is not shrunk.

        Args:
            data: The rows to average over; by default the training rows.
            terms: Names of columns, or a dict such as {"age": (50, 60)}. By default a number
                goes from its lower quartile to its upper, each a value that the rows hold.
                A level is set against the first, if their order was declared, or else the
                commonest. A date has a row for its trend and for each cycle.
            by: A column's name, or several, for the effects within each subgroup.
            scale: "difference", "ratio" or "odds_ratio", of the two means.
            prob: The intervals' probability.
            differences: With `by`, each later subgroup's effect less the first's; on a scale of
                ratios, over the first's.
        """
        comparisons = Comparisons.of(self._fitted_model, table_if_any(self, data))
        return comparisons.effects(
            terms,
            by,
            scale,
            between("prob", prob, 0, 1),
            differences=flag("differences", differences),
        )

    def interactions(self, data: Data | None = None, *, prob: float = 0.9) -> pd.DataFrame:
        """Pairs of the leading columns, by how much they act together, strongest first.

        A row a pair: `first` and `second`; the share of the linear predictor's variance that
        needs both, as `estimate`, `lower` and `upper`. The columns' values are combined at
        random among the rows of `data`, by default the training rows.
        """
        table, prob = table_if_any(self, data), between("prob", prob, 0, 1)
        return interaction_table(self._fitted_model.origin, table, prob)

    def effect_curve(
        self, term: Any, data: Data | None = None, *, prob: float = 0.9
    ) -> pd.DataFrame:
        """The mean prediction at each `value` of a column: `estimate`, `lower` and `upper`."""
        comparisons = Comparisons.of(self._fitted_model, table_if_any(self, data))
        comparisons.warn_of_ties(term)
        return comparisons.curve(term, between("prob", prob, 0, 1))

    def explain(
        self, data: Data, *, by: str = "column", new_levels: str | None = None
    ) -> pd.DataFrame:
        """Each row's prediction, as a `baseline` and each column's share.

        The shares are Shapley values, and add up exactly. With by="vector" they are the
        relevance vectors' terms, which are large where the row is like that vector, and
        `other terms` has the rest. With many classes, the table's columns are (class, part).
        For classes, lifetimes and trials, and under family="poisson", "negative_binomial" or
        "gamma", they are of the posterior mean linear predictor.
        """
        return explanation(
            self._fitted_model, table_for(self, data, new_levels), by, new_levels
        )

    def update(
        self, data: Data | None = None, formula: str | None = None, **changes: Any
    ) -> "Fit":
        """The same call of `rvm`, with these changed. A sparse fit is sparsified again.

        As in R, formula=". ~ . + x" adds a term to the old formula. A fit that was loaded from
        a file has only the columns that it used, so pass `data` with a new term.
        """
        return Fit(updated(self._itself("update()"), data, formula, changes))

    def coefficients(self, prob: float = 0.9) -> pd.DataFrame:
        """The intercept, linear() terms, groups' sds and the family's own parameters.

        Each has its `mean`, `sd`, interval from `lower` to `upper`, and diagnostics, in the
        user's units. Grades have cutpoints in place of an intercept, as in R's polr. Under
        family="flexible" a coefficient is a log hazard ratio. Under the evidence engine,
        linear() and group terms are those of the model without pruning.
        """
        model, prob = self._itself("coefficients()"), between("prob", prob, 0, 1)
        return parameters.posterior_table(coefficients.coefficients(model), prob)

    def group_effects(self, prob: float = 0.9) -> pd.DataFrame:
        """Each group's departure from the rest, with its interval, by names such as
        `herd[3]`."""
        self._itself("group_effects()").require_groups("group_effects()")
        return parameters.group_table(self._fitted_model, between("prob", prob, 0, 1))

    def draws(self) -> pd.DataFrame:
        """A row a draw: `chain`, `draw`, any coefficients, the paper's symbols, any groups.

        The symbols are `mu`, `rho`, `tau`, the family's parameters, `w[s]` and `alpha[s]`, in
        the response's units. `w[0]` is the intercept, and many classes have `w[s,class]`. After
        the centres come the features' own columns, such as `w[line(age)]`.
        """
        draws = coefficients.every_parameter(self._itself("draws()"))
        return parameters.draws_table(draws.names, draws.values)

    def trace(self) -> pd.DataFrame:
        """The evidence engine's `log_evidence`, `size` and parameters, by `iteration`."""
        return parameters.trace_table(self._itself("trace()"))

    def to_csv(self, path: str | PathLike[str]) -> None:
        """Write `draws()` at full precision."""
        write_table(self.draws(), path)

    def save(self, path: str | PathLike[str], training_rows: bool = True) -> None:
        """Write one versioned file, whole or not at all, for `stanrvm.load` to open.

        It holds the training rows' columns that the formula uses, and no pickle. With
        training_rows=False it holds only the features of its centres, with no label or
        response: it predicts and explains, and needs data for anything else.
        """
        model, is_whole = self._itself("save()"), flag("training_rows", training_rows)
        store.save(model if is_whole else without_rows(model), as_path(path))

    def to_onnx(self, path: str | PathLike[str]) -> None:
        """Write an ONNX model that predicts as this fit does, and needs nothing of stanrvm.

        It has an input for each column, of shape (rows, 1): doubles, with NaN for a missing
        value, or strings, with "" for a missing value. Integer labels that are too long for a
        double are strings. A date is ISO 8601 text, read as `predict` reads it, and a duration
        is days. A row that `predict` would refuse gets NaN. Its output `prediction` has the
        probabilities in the order of `classes`, or the mean.
        """
        design = self._fitted_model.design
        check_may_be_handed_on(design.encoder, design.formula, "to_onnx()")
        write_onnx(self._fitted_model.predictor, as_path(path))

    def to_cmdstan_csv(self, folder: str | PathLike[str]) -> list[Path]:
        """Write the draws into `folder` as CmdStan does; return the CSV files, one a chain.

        They have the Stan program's names: indices start from 1, with each column's classes
        adjacent, and a numeric response is standardised. One versus all has a folder for each
        class.
        """
        return stan_files.write_output(self._itself("to_cmdstan_csv()"), as_path(folder))

    def stan_code(self) -> str:
        """The Stan program that was sampled, as one file."""
        return stan_files.stan_input(self._itself("stan_code()")).code

    def stan_data(self, event: Any = None) -> dict[str, Any]:
        """The data that the program was given; for one versus all, in `event`'s run.

        A numeric response is standardised there, and a large fit may have only a subsample.
        """
        return stan_files.stan_data(self._itself("stan_data()"), event)

    def to_arviz(self, *, log_likelihood: bool = True) -> Any:
        """An InferenceData for ArviZ 0.x, or a DataTree for 1.x.

        Its groups are `posterior`, `observed_data`, `log_likelihood` and, from NUTS,
        `sample_stats`. The log likelihood includes the case weights, and takes 8 bytes for each
        row and draw. After subsampling, the statistics are the chain's own, and do not pair
        with the resampled draws.
        """
        return to_arviz(self._itself("to_arviz()"), log_likelihood)

    def plot(self, data: Data | None = None) -> "Figure":
        """Six of `stanrvm.plots` that suit this fit; with no data, cross-validated."""
        return draw_overview(self._fitted_model, frame_for(self, data))

    def to_html(self, path: str | PathLike[str], *, rows: bool = False) -> None:
        """Write the summary and its plots as one page that needs no other file.

        It shows no training row, unless `rows` asks for the relevance vectors, one row's
        reasons and the plots that have a point for each row.
        """
        target, rows, report = as_path(path), flag("rows", rows), self.summary()
        picture = report_picture(
            self._fitted_model, has_effects=not report.effects.empty, shows_rows=rows
        )
        page = html.page(self.formula, list(report._sections(shows_rows=rows)), picture)
        with replacing(target) as scratch:
            scratch.write_text(page, "utf-8")

    def _itself(self, purpose: str) -> FittedModel:
        return self._fitted_model.itself_for(purpose)

    def _sections(self) -> Iterator[Section]:
        yield overview(self._fitted_model)

    def __getstate__(self) -> dict[str, Any]:
        return store.pickled(self._itself("A pickle"))

    def __setstate__(self, state: dict[str, Any]) -> None:
        object.__setattr__(self, "_fitted_model", store.unpickled(state))


# A pickle names the class by this path, which will never move.
Fit.__module__ = "stanrvm"


def model_of(fit: Fit) -> FittedModel:
    """What a fit wraps. This is the only way in for the functions that take a Fit."""
    if not isinstance(fit, Fit):
        raise RVMTypeError(f"Expected a fit, as rvm() returns, not {type(fit).__name__}.")
    return fit._fitted_model


def table_for(fit: Fit, data: Data, new_levels: str | None = None) -> Table:
    """The user's data. In a file, a column that was text in training stays text."""
    model = model_of(fit)
    table = Table.of(as_frame(data, partial(known_of, model)))
    model.task_with(new_levels).predictor.encoder.warn_of_new_levels(table)
    return model.design.encoder.with_subject_column(table)


def table_if_any(fit: Fit, data: Data | None) -> Table | None:
    return None if data is None else table_for(fit, data)


def frame_for(fit: Fit, data: Data | None) -> pd.DataFrame | None:
    return None if data is None else table_for(fit, data).frame
