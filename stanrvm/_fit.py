"""The fitted model. It holds the parts, checks arguments, and delegates."""

import copy
import io
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from . import _limits
from ._arguments import between, whole
from ._arrays import Array
from ._arviz import to_arviz
from ._basis.basis import Basis
from ._design.columns import Table
from ._design.design import Design, Labelled
from ._design.response import Classes
from ._engines.posterior import Diagnostics, Posterior, Program
from ._errors import RVMValueError, warn
from ._evaluation import parameters, sparsity
from ._evaluation.importance import importance_table
from ._evaluation.loo import LeftOut, leave_one_out
from ._features import Rows
from ._files import as_path, replacing
from ._importance import FEWEST_DRAWS
from ._plotting.overview import overview as draw_overview
from ._prediction import Predictor, Scores
from ._reading.frames import Data, as_frame
from ._report import html
from ._report.blocks import Block, Facts
from ._report.evaluation import Evaluation
from ._report.loo import Loo
from ._report.overview import overview, priors_in_force, sparse_fact
from ._report.printable import Printable
from ._report.summary import Summary
from ._sharing import ONE_BLAS_THREAD
from ._storage import saved
from ._tasks.classifier import Classifier
from ._tasks.regressor import Regressor
from ._writing import write_table
from .priors import Prior

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Printable):
    """A fitted relevance vector machine, as `rvm` returns it.

    It is immutable and self-contained: it needs no files and no CmdStan.

    Attributes:
        prior: The prior in force, with every scale filled in. None for the evidence
            engine, which estimates the precisions and puts no prior on them.
        seed: The seed that was used, whether given or drawn.
    """

    _design: Design
    _basis: Basis
    _posterior: Posterior
    prior: Prior | None
    seed: int
    #: For a sparsified fit: the model that was sampled, and how close this one is.
    _projected: tuple[Predictor, sparsity.Step] | None = None

    @property
    def formula(self) -> str:
        """The formula as it was written."""
        return self._design.formula

    @property
    def family(self) -> str:
        """The family's name, such as 'bernoulli'."""
        return self._design.family.name

    @property
    def classes(self) -> tuple[Any, ...]:
        """The response's labels, sorted or in a categorical's own order; none in regression."""
        response = self._design.response
        return response.classes if isinstance(response, Classes) else ()

    @property
    def event(self) -> Any:
        """The positive class of two; otherwise None."""
        response = self._design.response
        return (
            response.by_code[1]
            if isinstance(response, Classes) and len(response.labels) == 2
            else None
        )

    @property
    def diagnostics(self) -> Diagnostics:
        """The health of the run."""
        return self._posterior.diagnostics

    @property
    def relevance_vectors(self) -> pd.DataFrame:
        """The training rows behind the kernel columns, most relevant first.

        After the user's own columns come `parameter`, the name of the row's weight;
        `coefficient`, the mean multiplier of its kernel function; and `relevance`, the
        sd of its column's contribution to the linear predictor over the training rows.
        With many classes, the first two are for the class whose weight is largest.
        """
        return parameters.relevance_table(self._basis, self._posterior.draws, self._design)

    def predict(self, data: Data, decision: Any = "most_probable") -> pd.Series:
        """A class, or the mean response, for each row; missing where it is incomplete.

        `decision` is "most_probable"; "balanced", which divides each class's probability
        by its share in training; a threshold on the event's probability; a table of costs,
        with true classes as its index and decisions as its columns; or "posterior_mean",
        the paper's rule, by the logits at the weights' posterior mean.
        """
        return self._task.predict(self._table(data), decision)

    def predict_proba(self, data: Data) -> pd.DataFrame:
        """Each class's probability, averaged over the posterior; a column a class."""
        return self._task.classifier("predict_proba").probabilities(self._table(data))

    def predict_interval(
        self, data: Data, prob: float = 0.9, *, of: str | None = None
    ) -> pd.DataFrame:
        """The `mean`, with a central interval from `lower` to `upper`.

        A regression's interval is for a new "observation" or, with of="mean", for the mean.
        A classifier's is for the event's probability; with many classes, each of the three
        has a column a class.
        """
        return self._task.interval(self._table(data), between("prob", prob, 0, 1), of)

    def predict_draws(self, data: Data, scale: str = "response") -> Array:
        """Draws of the probabilities or the mean response, as (chain, draw, row).

        Many classes add a last axis. scale="link" gives the linear predictor, and
        "observation" a regression's new responses. Incomplete rows are NaN.
        """
        by_row = self._task.draws(self._table(data), scale)
        shape = (*self._posterior.draws.w.shape[:2], len(by_row), *by_row.shape[2:])
        return by_row.swapaxes(0, 1).reshape(shape)

    def evaluate(
        self,
        data: Data | None = None,
        decision: Any = "most_probable",
        *,
        prob: float = 0.9,
        weights: str | ArrayLike | None = None,
    ) -> Evaluation:
        """Metrics, and any confusion matrix, each with an interval of probability `prob`.

        With no data they are leave-one-out estimates on the training rows. `weights`
        are case weights for `data`: a column's name or an array.
        """
        prob, (rows, scores) = between("prob", prob, 0, 1), self._scored(data, weights)
        return Evaluation(
            **self._task.metrics(rows, scores, decision, prob),
            prob=prob,
            rows=len(rows),
            leave_one_out=data is None,
            caveat=self._loo.caveat if data is None else "",
        )

    def thresholds(
        self,
        data: Data | None = None,
        *,
        event: Any = None,
        costs: Any = None,
        at: ArrayLike | None = None,
        weights: str | ArrayLike | None = None,
    ) -> pd.DataFrame:
        """What each threshold gives; with no data, by leave-one-out.

        A row for each threshold in `at`, or for every one that changes a decision: the
        rows `flagged` as the event; its `recall`, `specificity`, `precision` and `f1`;
        and the mean `cost` a row. `costs` is as for `predict`; by default an error costs 1.
        With many classes, `event` names the one to take against the rest.
        """
        task = self._task.classifier("thresholds")
        return task.thresholds(*self._scored(data, weights), event, costs, at)

    def importance(
        self,
        data: Data | None = None,
        *,
        prob: float = 0.9,
        weights: str | ArrayLike | None = None,
    ) -> pd.DataFrame:
        """The rise in log-loss when each column is shuffled; with no data, by leave-one-out.

        A row a column, most important first: `importance`, `lower` and `upper`. It tells
        what this fit relies on. Columns that repeat each other share the credit.
        """
        prob = between("prob", prob, 0, 1)
        labelled, fitted = (
            self._labelled(data, weights),
            self._fitted if data is None else None,
        )
        return importance_table(self._design.encoder, self._model, labelled, fitted, prob)

    def loo(self) -> Loo:
        """PSIS leave-one-out, with each row's Pareto k."""
        result = self._loo
        if result.caveat:
            warn(result.caveat)
        return result

    def sparsify(self, size: int | None = None) -> "Fit":
        """A new fit on `size` relevance vectors, with every draw projected onto them.

        With no size it takes the fewest that keep 95% of what the full model knows beyond
        a constant, or that add under 2% to a classifier's log-loss. They add at most 5% to a
        regression's noise variance. Its only other term is the intercept.
        """
        size = None if size is None else whole("size", size, 1, _limits.CENTRES)
        with ONE_BLAS_THREAD:
            projection = sparsity.Projection(self._fitted, self._design.rows)
            # The evidence engine's own vectors lose nothing.
            own = len(self.relevance_vectors) if self._posterior.path and not size else None
            if not (step := sparsity.step_of_size(projection, size, own)):
                return self
            model = projection.model(step)
        return replace(
            self,
            _basis=model.basis,
            _posterior=self._posterior.projected(model.w, model.noise),
            _projected=(self._fitted, step),
        )

    def sparsity_path(self, data: Data | None = None, *, most: int = 50) -> pd.DataFrame:
        """The loss at each size that `sparsify` could take, from 0 up to `most`.

        `kl` is the divergence from the full model, a row; `explained` the share of its
        information that is kept; `log_loss`, or a regression's `rmse`, is on `data` or,
        optimistically, on the training rows; and `rows` holds the vectors' index labels.
        """
        most, rows = (whole("most", most, 1, _limits.CENTRES), self._labelled(data, None).rows)
        with ONE_BLAS_THREAD:
            projection = sparsity.Projection(self._fitted, self._design.rows)
            return sparsity.path_table(projection, most, rows, self._design.frame.index)

    def summary(self, prob: float = 0.9) -> Summary:
        """The posterior table, leading relevance vectors and leave-one-out metrics."""
        prob = between("prob", prob, 0, 1)
        design, scored = self._design, len(self._own.w) >= FEWEST_DRAWS
        imbalanced = scored and self._task.is_imbalanced
        return Summary(
            parameters.parameter_table(self._posterior, design.response, prob),
            parameters.kernel_table(self._basis, design.encoder.layout),
            self.relevance_vectors,
            self.evaluate(prob=prob) if scored else None,
            self.evaluate(decision="balanced", prob=prob) if imbalanced else None,
            prob,
            (
                self._overview(("Engine", f"{self._posterior.method}; seed {self.seed}")),
                priors_in_force(self.prior, self._fitted.basis, design, bool(self._projected)),
            ),
        )

    def draws(self) -> pd.DataFrame:
        """A row a draw: `chain`, `draw`, then each parameter under the paper's name."""
        return parameters.draws_table(self._posterior.draws, self._design.response)

    def trace(self) -> pd.DataFrame:
        """The evidence engine's `log_evidence`, `size` and parameters, by `iteration`."""
        if self._posterior.path is None:
            raise RVMValueError(
                "Only a fit by engine='evidence' has a trace of iterations. A sampler's "
                "trace is its draws()."
            )
        return parameters.trace_table(self._posterior.path, self._design.response)

    def to_csv(self, path: str | PathLike[str]) -> None:
        """Write `draws()` at full precision."""
        write_table(self.draws(), path)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one versioned file, whole or not at all, for `stanrvm.load` to open.

        It holds the training rows' columns that the formula uses, and no pickle.
        """
        saved.save(as_path(path), self.__getstate__(), self._design, self._own)

    def to_cmdstan_csv(self, folder: str | PathLike[str]) -> list[Path]:
        """Write CmdStan's own output into `folder`; return its CSV files, one a chain."""
        self.stan_code()  # Refuses a fit that has none.
        paths = {as_path(folder) / name: text for name, text in self._posterior.files.items()}
        for path, content in paths.items():
            with replacing(path, make_folder=True) as scratch:
                scratch.write_bytes(content)
        return [path for path in paths if path.suffix == ".csv"]

    def stan_code(self) -> str:
        """The Stan program that was sampled, as one file."""
        return self._program.code

    def stan_data(self, event: Any = None) -> dict[str, Any]:
        """The data that the program was given; for one versus all, in `event`'s run.

        A numeric response is standardised there, and a thinned fit has only its sample.
        """
        runs, response = self._program.data, self._design.response
        if (event is None) != (len(runs) == 1):
            raise RVMValueError(
                "One versus all has a run for each class, and event= must name one. For any "
                "other family, leave it out."
            )
        run = response.code_of(event) if len(runs) > 1 and isinstance(response, Classes) else 0
        return copy.deepcopy(dict(runs[run]))

    def to_arviz(self, *, log_likelihood: bool = True) -> Any:
        """An InferenceData for ArviZ 0.x, or a DataTree for 1.x.

        Its groups are `posterior`, `observed_data`, `log_likelihood` and, from NUTS,
        `sample_stats`. The log likelihood takes 8 bytes for each row and draw.
        """
        return to_arviz(self._design, self._posterior, self._own, log_likelihood)

    def plot(self, data: Data | None = None) -> "Figure":
        """Six of `stanrvm.plots` that suit this fit; with no data, scored by leave-one-out."""
        return draw_overview(self, data)

    def to_html(self, path: str | PathLike[str]) -> None:
        """Write the summary and `plot()` as one page that needs no other file."""
        target, picture = as_path(path), io.BytesIO()
        draw_overview(self, managed=False).savefig(picture, format="png", dpi=100)
        page = html.page(self.formula, list(self.summary()._blocks()), picture.getvalue())
        with replacing(target) as scratch:
            scratch.write_text(page, "utf-8")

    @property
    def _program(self) -> Program:
        if self._posterior.program is None:
            raise RVMValueError(
                "Only a fit by engine='nuts', before sparsify(), has a Stan program and its "
                "files. to_csv() writes any fit's draws."
            )
        return self._posterior.program

    def _blocks(self) -> Iterator[Block]:
        yield self._overview()

    def _overview(self, *more: tuple[str, str]) -> Facts:
        facts = overview(self._design, self._basis, self.prior, self._posterior)
        sparse = [sparse_fact(*self._projected)] if self._projected else []
        return Facts(facts.title, [*facts.items, *sparse, *more])

    @cached_property
    def _own(self) -> Predictor:
        """The weights on their columns and nothing more, as the likelihood has them."""
        draws, family = self._posterior.draws, self._design.family
        noise = draws.noise
        if known := getattr(family, "sigma", None):
            noise = {"sigma": np.full(len(draws.pooled_w), known)} | noise
        return Predictor(self._basis, family, draws.pooled_w, noise)

    @property
    def _fitted(self) -> Predictor:
        return self._projected[0] if self._projected else self._own

    @cached_property
    def _model(self) -> Predictor:
        return self._own.for_new_rows(self._fitted, self._design.rows)

    @cached_property
    def _left_out(self) -> LeftOut:
        return leave_one_out(self._own, self._fitted, self._design.rows)

    @property
    def _loo(self) -> Loo:
        return Loo._of(self._left_out, self._design.rows.weight, self._design.frame.index)

    @cached_property
    def _task(self) -> Classifier | Regressor:
        design = self._design
        if isinstance(design.response, Classes):
            return Classifier(design, design.response, self._model)
        return Regressor(design, self._model)

    def _table(self, data: Data) -> Table:
        return Table.of(as_frame(data, self._design.frame))

    def _labelled(self, data: Data | None, weights: Any) -> Labelled:
        if data is not None:
            return self._design.labelled(self._table(data).frame, weights)
        if weights is not None:
            raise RVMValueError("With no data, the fit's own weights are used; pass none.")
        return self._design.training

    def _scored(self, data: Data | None, weights: Any) -> tuple[Rows, Scores]:
        rows = self._labelled(data, weights).rows
        return rows, self._left_out.scores if data is None else self._model.scores(rows)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
