"""The fitted model. It holds the parts, checks arguments, and delegates."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from . import _limits
from ._arguments import between, one_of, whole
from ._arrays import Array
from ._basis.basis import Basis
from ._design.design import Design, Labelled
from ._engines.posterior import Diagnostics, Posterior
from ._errors import RVMValueError, warn
from ._evaluation import decisions, parameters, sparsity
from ._evaluation.importance import importance_table
from ._evaluation.intervals import central
from ._evaluation.loo import LeftOut, leave_one_out
from ._evaluation.tables import tabulate
from ._evaluation.thresholds import threshold_table
from ._families import Bernoulli
from ._features import Rows
from ._files import as_path, replacing
from ._importance import FEWEST_DRAWS
from ._prediction import Predictor, Reducer, Scores
from ._report.blocks import Block, Facts
from ._report.evaluation import Evaluation
from ._report.loo import Loo
from ._report.overview import overview, priors_in_force, sparse_fact
from ._report.summary import Summary
from ._report.text import Printable
from .priors import Prior

#: The summary adds the balanced rule when a class has less than this share of rows.
_IMBALANCED = 0.4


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
    def classes(self) -> tuple[Any, ...]:
        """The response's labels: sorted, or in a categorical's own order."""
        return self._design.response.classes

    @property
    def event(self) -> Any:
        """The positive class."""
        return self._design.response.event

    @property
    def diagnostics(self) -> Diagnostics:
        """The health of the run."""
        return self._posterior.diagnostics

    @property
    def relevance_vectors(self) -> pd.DataFrame:
        """The training rows behind the kernel columns, most relevant first.

        After the user's own columns come `parameter`, the name of the row's weight;
        `coefficient`, the mean multiplier of its kernel function; and `relevance`, the
        sd of its column's contribution to the logit over the training rows.
        """
        return parameters.relevance_table(self._basis, self._posterior.draws, self._design)

    def predict(self, data: pd.DataFrame, decision: Any = "most_probable") -> pd.Series:
        """A class for each row of `data`, missing where the row is incomplete.

        `decision` is "most_probable"; "balanced", which cuts at the event's share in
        training; a threshold on the event's probability; a table of costs, with true
        classes as its index and decisions as its columns; or "posterior_mean", the
        paper's sign of the logit at the weights' posterior mean.
        """
        rule = self._rule(decision)
        codes = self._by_row(data, lambda f: rule.decide(Scores.of(f)))
        return self._design.response.decode(codes, data.index)

    def predict_proba(self, data: pd.DataFrame) -> pd.DataFrame:
        """Each class's probability, averaged over the posterior; a column a class."""
        event = self._by_row(data, lambda f: Scores.of(f).probability)
        both = np.column_stack([1 - event, event])[:, self._design.response.positions]
        return pd.DataFrame(both, data.index, self._design.response.index)

    def predict_interval(self, data: pd.DataFrame, prob: float = 0.9) -> pd.DataFrame:
        """The `mean` of the event's probability, with a central credible interval.

        `lower` and `upper` bound the probability, not a new row's class.
        """
        prob = between("prob", prob, 0, 1)

        def summarise(f: Array) -> Array:
            p = Bernoulli.inverse_link(f)
            return np.column_stack([p.mean(axis=1), *central(p, prob, axis=1)])

        table = self._by_row(data, summarise, 3)
        return pd.DataFrame(table, data.index, ["mean", "lower", "upper"])

    def predict_draws(self, data: pd.DataFrame, scale: str = "response") -> Array:
        """Draws of the event's probability, or with scale="link" of its logit.

        The array is (chain, draw, row), and NaN where a row is incomplete.
        """
        link = one_of("scale", scale, ("response", "link")) == "link"
        transform = np.asarray if link else Bernoulli.inverse_link
        by_row = self._by_row(data, transform, len(self._model.w))
        return by_row.T.reshape(*self._posterior.draws.w.shape[:2], len(by_row))

    def evaluate(
        self,
        data: pd.DataFrame | None = None,
        decision: Any = "most_probable",
        *,
        prob: float = 0.9,
        weights: str | ArrayLike | None = None,
    ) -> Evaluation:
        """The confusion matrix and metrics, each with an interval of probability `prob`.

        With no data they are leave-one-out estimates on the training rows. `weights`
        are case weights for `data`: a column's name or an array.
        """
        rule, prob = self._rule(decision), between("prob", prob, 0, 1)
        rows, scores = self._scored(data, weights)
        response = self._design.response
        return Evaluation(
            **vars(tabulate(rows, scores, rule, response.index, response.positions, prob)),
            decision=rule.name,
            threshold=rule.threshold,
            prob=prob,
            rows=len(rows),
            leave_one_out=data is None,
            caveat=self._loo.caveat if data is None else "",
        )

    def thresholds(
        self,
        data: pd.DataFrame | None = None,
        *,
        costs: Any = None,
        at: ArrayLike | None = None,
        weights: str | ArrayLike | None = None,
    ) -> pd.DataFrame:
        """What each threshold gives; with no data, by leave-one-out.

        A row for each threshold in `at`, or for every one that changes a decision: the
        rows `flagged` as the event; its `recall`, `specificity`, `precision` and `f1`;
        and the mean `cost` a row. `costs` is as for `predict`; by default an error costs 1.
        """
        labels = self._design.response.by_code
        matrix = 1 - np.eye(2) if costs is None else decisions.cost_matrix(costs, labels)
        cuts = None if at is None else np.array([*map(decisions.threshold, np.ravel(at))])
        rows, scores = self._scored(data, weights)
        return threshold_table(rows, scores.probability, matrix, cuts)

    def importance(
        self,
        data: pd.DataFrame | None = None,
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
        the base rate. Its only other term is the intercept.
        """
        size = None if size is None else whole("size", size, 1, _limits.CENTRES)
        projection = sparsity.Projection(self._fitted, self._design.rows)
        step = sparsity.step_of_size(projection, size)
        return replace(
            self,
            _basis=projection.basis(step),
            _posterior=self._posterior.projected(projection.draws(step)),
            _projected=(self._fitted, step),
        )

    def sparsity_path(
        self, data: pd.DataFrame | None = None, *, most: int = 50
    ) -> pd.DataFrame:
        """The loss at each size that `sparsify` could take, from 0 up to `most`.

        `kl` is the divergence from the full model, a row; `explained` the share of its
        information that is kept; `log_loss` is on `data` or, optimistically, on the
        training rows; and `rows` holds the vectors' index labels.
        """
        most, rows = (whole("most", most, 1, _limits.CENTRES), self._labelled(data, None).rows)
        projection = sparsity.Projection(self._fitted, self._design.rows)
        return sparsity.path_table(projection, most, rows, self._design.frame.index)

    def summary(self, prob: float = 0.9) -> Summary:
        """The posterior table, leading relevance vectors and leave-one-out metrics."""
        prob = between("prob", prob, 0, 1)
        share = self._design.rows.prevalence
        scored = len(self._model.w) >= FEWEST_DRAWS
        imbalanced = scored and min(share, 1 - share) < _IMBALANCED
        log_odds = np.log(share / (1 - share))
        return Summary(
            parameters.parameter_table(self._posterior, prob),
            parameters.kernel_table(self._basis, self._design.encoder.layout),
            self.relevance_vectors,
            self.evaluate(prob=prob) if scored else None,
            self.evaluate(decision="balanced", prob=prob) if imbalanced else None,
            prob,
            (
                self._overview(("Engine", f"{self._posterior.method}; seed {self.seed}")),
                priors_in_force(
                    self.prior, self._fitted.basis, log_odds, bool(self._projected)
                ),
            ),
        )

    def draws(self) -> pd.DataFrame:
        """A row a draw: `chain`, `draw`, then each parameter under the paper's name."""
        return parameters.draws_table(self._posterior.draws)

    def trace(self) -> pd.DataFrame:
        """The evidence engine's weights and precisions, a row an `iteration`."""
        if self._posterior.path is None:
            raise RVMValueError(
                "Only a fit by engine='evidence' has a trace of iterations. A sampler's "
                "trace is its draws()."
            )
        table = parameters.draws_table(self._posterior.path)
        return table.drop(columns="chain").rename(columns={"draw": "iteration"})

    def to_csv(self, path: str | PathLike[str]) -> None:
        """Write `draws()` at full precision."""
        with replacing(as_path(path)) as scratch:
            self.draws().to_csv(scratch, index=False)

    def to_cmdstan_csv(self, folder: str | PathLike[str]) -> list[Path]:
        """Write CmdStan's own output into `folder`; return its CSV files, one a chain."""
        if not self._posterior.files:
            raise RVMValueError(
                "Only a fit by engine='nuts', before sparsify(), has CmdStan's files. "
                "Use to_csv() instead."
            )
        paths = {as_path(folder) / name: text for name, text in self._posterior.files.items()}
        for path, content in paths.items():
            with replacing(path, make_folder=True) as scratch:
                scratch.write_bytes(content)
        return [path for path in paths if path.suffix == ".csv"]

    def _blocks(self) -> Iterator[Block]:
        yield self._overview()

    def _overview(self, *more: tuple[str, str]) -> Facts:
        facts = overview(self._design, self._basis, self.prior, self._posterior)
        sparse = [sparse_fact(*self._projected)] if self._projected else []
        return Facts(facts.title, [*facts.items, *sparse, *more])

    @property
    def _model(self) -> Predictor:
        return Predictor(self._basis, self._posterior.draws.pooled_w)

    @property
    def _fitted(self) -> Predictor:
        return self._projected[0] if self._projected else self._model

    @cached_property
    def _left_out(self) -> LeftOut:
        return leave_one_out(self._model, self._fitted, self._design.rows)

    @property
    def _loo(self) -> Loo:
        return Loo._of(self._left_out, self._design.rows.weight, self._design.frame.index)

    def _labelled(self, data: pd.DataFrame | None, weights: Any) -> Labelled:
        if data is not None:
            return self._design.labelled(data, weights)
        if weights is not None:
            raise RVMValueError("With no data, the fit's own weights are used; pass none.")
        return self._design.training

    def _scored(self, data: pd.DataFrame | None, weights: Any) -> tuple[Rows, Scores]:
        rows = self._labelled(data, weights).rows
        return rows, self._left_out.scores if data is None else self._model.scores(rows.x)

    def _rule(self, decision: Any) -> decisions.Rule:
        response, rows = self._design.response, self._design.rows
        return decisions.rule_for(decision, response.by_code, rows.prevalence)

    def _by_row(self, data: Any, reduce: Reducer, *shape: int) -> Array:
        return self._model.by_row(self._design.encoder, data, reduce, *shape)
