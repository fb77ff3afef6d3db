"""The fitted model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from . import _prediction
from ._arguments import between, one_of
from ._arrays import Array
from ._basis.basis import Basis
from ._design.design import Design
from ._engines.posterior import Diagnostics, Posterior
from ._errors import RVMValueError, warn
from ._evaluation import parameters
from ._evaluation.decisions import Rule, rule_for
from ._evaluation.intervals import central
from ._evaluation.loo import LeftOut, leave_one_out
from ._evaluation.tables import tabulate
from ._families import Bernoulli
from ._files import as_path, replacing
from ._importance import FEWEST_DRAWS
from ._report.blocks import Block, Facts
from ._report.evaluation import Evaluation
from ._report.loo import Loo
from ._report.overview import overview, priors_in_force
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
        prior: The prior in force, with every scale filled in.
        seed: The seed that was used, whether given or drawn.
    """

    _design: Design
    _basis: Basis
    _posterior: Posterior
    prior: Prior
    seed: int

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
        return parameters.relevance_table(self._basis, self._w, self._design)

    def predict(self, data: pd.DataFrame, decision: Any = "most_probable") -> pd.Series:
        """A class for each row of `data`, missing where the row is incomplete.

        `decision` is "most_probable"; "balanced", which cuts at the event's share in
        training; a threshold on the event's probability; a table of costs, with true
        classes as its index and decisions as its columns; or "posterior_mean", the
        paper's sign of the logit at the weights' posterior mean.
        """
        rule = self._rule(decision)
        codes = self._map(data, lambda f: rule.decide(_prediction.Scores.of(f)), ())
        return self._design.response.decode(codes, data.index)

    def predict_proba(self, data: pd.DataFrame) -> pd.DataFrame:
        """Each class's probability, averaged over the posterior; a column a class."""
        event = self._map(data, lambda f: _prediction.Scores.of(f).probability, ())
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

        table = self._map(data, summarise, (3,))
        return pd.DataFrame(table, data.index, ["mean", "lower", "upper"])

    def predict_draws(self, data: pd.DataFrame, scale: str = "response") -> Array:
        """Draws of the event's probability, or with scale="link" of its logit.

        The array is (chain, draw, row), and NaN where a row is incomplete.
        """
        link = one_of("scale", scale, ("response", "link")) == "link"
        transform = np.asarray if link else Bernoulli.inverse_link
        by_row = self._map(data, transform, (len(self._w),))
        return by_row.T.reshape(*self._posterior.draws.w.shape[:2], len(by_row))

    def evaluate(
        self,
        data: pd.DataFrame | None = None,
        decision: Any = "most_probable",
        *,
        prob: float = 0.9,
        weights: Any = None,
    ) -> Evaluation:
        """The confusion matrix and metrics, each with an interval of probability `prob`.

        With no data they are leave-one-out estimates on the training rows. `weights`
        are case weights for `data`: a column's name or an array.
        """
        rule, prob = self._rule(decision), between("prob", prob, 0, 1)
        if data is None:
            if weights is not None:
                raise RVMValueError(
                    "Leave-one-out uses the fit's own weights; pass none."
                )
            rows, scores = self._design.rows, self._left_out.scores
        else:
            rows = self._design.labelled_rows(data, weights)
            scores = _prediction.scores(self._basis, self._w, rows.x)
        response = self._design.response
        return Evaluation(
            **vars(
                tabulate(rows, scores, rule, response.index, response.positions, prob)
            ),
            decision=rule.name,
            threshold=rule.threshold,
            prob=prob,
            rows=len(rows),
            leave_one_out=data is None,
            caveat=self._left_out.caveat(rows.weight) if data is None else "",
        )

    def loo(self) -> Loo:
        """PSIS leave-one-out, with each row's Pareto k."""
        design = self._design
        result = Loo._of(self._left_out, design.rows.weight, design.frame.index)
        if result.caveat:
            warn(result.caveat)
        return result

    def summary(self, prob: float = 0.9) -> Summary:
        """The posterior table, leading relevance vectors and leave-one-out metrics."""
        prob = between("prob", prob, 0, 1)
        share = self._design.rows.prevalence
        scored = len(self._w) >= FEWEST_DRAWS
        imbalanced = scored and min(share, 1 - share) < _IMBALANCED
        heading = overview(self._design, self._basis, self.prior, self._posterior)
        sampler = ("Engine", f"{self._posterior.method}, seed {self.seed}")
        return Summary(
            parameters.parameter_table(self._posterior, prob),
            parameters.kernel_table(self._basis, self._design.encoder.layout),
            self.relevance_vectors,
            self.evaluate(prob=prob) if scored else None,
            self.evaluate(decision="balanced", prob=prob) if imbalanced else None,
            prob,
            (
                Facts(heading.title, [*heading.items, sampler]),
                priors_in_force(self.prior, self._basis, np.log(share / (1 - share))),
            ),
        )

    def draws(self) -> pd.DataFrame:
        """A row a draw: `chain`, `draw`, then each parameter under the paper's name."""
        return parameters.draws_table(self._posterior.draws)

    def to_csv(self, path: str | PathLike[str]) -> None:
        """Write `draws()` at full precision."""
        with replacing(as_path(path)) as scratch:
            self.draws().to_csv(scratch, index=False)

    def to_cmdstan_csv(self, folder: str | PathLike[str]) -> list[Path]:
        """Write CmdStan's own output into `folder`; return its CSV files, one a chain."""
        if not self._posterior.files:
            raise RVMValueError(
                "Only a fit by engine='nuts' has CmdStan's files. Use to_csv() instead."
            )
        paths = {
            as_path(folder) / name: text for name, text in self._posterior.files.items()
        }
        for path, content in paths.items():
            with replacing(path, make_folder=True) as scratch:
                scratch.write_bytes(content)
        return [path for path in paths if path.suffix == ".csv"]

    def _blocks(self) -> Iterator[Block]:
        yield overview(self._design, self._basis, self.prior, self._posterior)

    @property
    def _w(self) -> Array:
        return self._posterior.draws.pooled_w

    @cached_property
    def _left_out(self) -> LeftOut:
        return leave_one_out(self._basis, self._w, self._design.rows)

    def _rule(self, decision: Any) -> Rule:
        response, rows = self._design.response, self._design.rows
        return rule_for(decision, response.by_code, rows.prevalence)

    def _map(
        self, data: Any, reduce: _prediction.Reducer, shape: tuple[int, ...]
    ) -> Array:
        return _prediction.by_row(
            self._design.encoder, self._basis, self._w, data, reduce, shape
        )
