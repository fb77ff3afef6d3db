"""Cross-validation."""

import inspect
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ._api import checked_design, rvm
from ._arguments import between, whole
from ._arrays import Array
from ._design.columns import Table
from ._design.design import Design
from ._design.formula import parse
from ._design.response import Classes
from ._design.weights import case_weights
from ._errors import RVMTypeError, RVMValueError, warn
from ._evaluation import decisions, regression
from ._evaluation.parameters import probability_names
from ._evaluation.tables import tabulate
from ._extras import require
from ._parallel import mapped
from ._prediction import Scores
from ._reading.frames import Data, as_frame
from ._report.validation import CrossValidation
from ._wording import counted, quoted


@dataclass(frozen=True)
class _Job:
    formula: str
    train: pd.DataFrame
    test: pd.DataFrame
    options: dict[str, Any]
    #: The classes in the order of the whole data's codes.
    labels: tuple[Any, ...]


def cross_validate(
    formula: str,
    data: Data,
    *,
    folds: int = 5,
    repeats: int = 1,
    groups: Any = None,
    decision: Any = "most_probable",
    prob: float = 0.9,
    seed: int | None = None,
    n_jobs: int | None = None,
    **options: Any,
) -> CrossValidation:
    """Refit on each fold, the choice of kernel included, and score the rows left out.

    Folds are stratified by class. They run through joblib, so inside
    `joblib.parallel_config(backend="dask")` they run on that cluster.

    Args:
        formula: As for `rvm`.
        data: As for `rvm`.
        folds: How many parts the rows are cut into.
        repeats: How many times, each with a new shuffle.
        groups: A column's name, or a label for each row. A group is never split, and
            `.` in the formula leaves that column out.
        decision: As for `Fit.predict`.
        prob: The intervals' probability.
        seed: Fixes the folds and the fits, wherever they run.
        n_jobs: As in joblib: -1 uses every core.
        **options: For `rvm`. By default a level that a fold's training rows lack is neutral.
    """
    folds, repeats = whole("folds", folds, 2), whole("repeats", repeats, 1, 10_000)
    prob = between("prob", prob, 0, 1)
    seed = secrets.randbelow(2**31) if seed is None else whole("seed", seed, 0, 2**32 - 1)
    options = _with_defaults({"new_levels": "neutral", "progress": False} | options)
    frame, labels = _grouped(formula, as_frame(data), groups)
    design = checked_design(formula, frame, options)
    table = Table.of(frame)
    names = [*design.encoder.kinds, *design.response.expression.columns]
    used = table.complete(names) & (case_weights(options["weights"], table) > 0)
    if isinstance(weights := options["weights"], str) and weights not in names:
        frame = frame.iloc[:, [j for j, name in enumerate(frame) if str(name) != weights]]
    scorer = _Scorer(design, decision, prob)
    rng = np.random.default_rng(seed)
    parts = [
        _folds(design, None if labels is None else labels[used], folds, rng)
        for _ in range(repeats)
    ]
    jobs = _jobs(design, frame[used], parts, options, rng)
    results = list(mapped(_score_fold, jobs, n_jobs))
    if unhealthy := sum(not healthy for _, healthy in results):
        warn(f"{unhealthy} of {counted(len(results), 'fit')} were unhealthy: see .folds.")
    return scorer.result(parts, results)


def _with_defaults(options: dict[str, Any]) -> dict[str, Any]:
    try:
        bound = inspect.signature(rvm).bind("", None, **options)
    except TypeError as error:
        raise RVMTypeError(f"cross_validate() {error}.") from None
    bound.apply_defaults()
    return dict(bound.kwargs)


def _grouped(
    formula: str, frame: pd.DataFrame, groups: Any
) -> tuple[pd.DataFrame, Array | None]:
    """The frame, less a column of groups that only '.' would use; each row's group."""
    if groups is None:
        return frame, None
    if isinstance(name := groups, str):
        table = Table.of(frame)
        groups = table.column(name)
        if name not in parse(formula, list(table.positions)).named:
            frame = frame.drop(columns=groups.name)
    aligned = not isinstance(groups, pd.Series) or groups.index.equals(frame.index)
    if np.shape(groups) != (len(frame),) or not aligned or pd.isna(groups).any():
        raise RVMValueError(
            f"groups must be a column's name or have a label for each of the {len(frame):,} "
            "rows, in their order, with none missing."
        )
    return frame, pd.factorize(pd.Series(groups))[0]


def _folds(design: Design, groups: Array | None, folds: int, rng: np.random.Generator) -> Array:
    """Each row's fold."""
    strata = design.family.strata(design.rows.y)
    if (units := len(strata) if groups is None else len(set(groups))) < folds:
        raise RVMValueError(f"{folds} folds need as many rows, or groups; there are {units}.")
    fold = np.empty(len(strata), int)
    if groups is None:  # Dealt out in turn, class by class.
        fold[np.lexsort((rng.random(len(fold)), strata))] = np.arange(len(fold)) % folds
    else:
        # A class with fewer rows than folds cannot be spread evenly, and is not asked to.
        even = np.where(
            np.bincount(strata)[strata] < folds, np.bincount(strata).argmax(), strata
        )
        splitters = require("sklearn.model_selection", "Cross-validating by groups")
        cutter = splitters.StratifiedGroupKFold(folds)
        shuffled = rng.permutation(groups.max() + 1)[groups]
        for number, (_, test) in enumerate(cutter.split(even, even, shuffled)):
            fold[test] = number
    if isinstance(design.response, Classes):
        for code, label in enumerate(design.response.by_code):
            if len(set(fold[strata == code])) < 2:
                raise RVMValueError(
                    f"All the rows of class {quoted(label)} are in one fold, so the fit for "
                    "that fold cannot learn it. Merge it with another class, or leave it out."
                )
    return np.unique(fold, return_inverse=True)[1]


def _jobs(
    design: Design,
    frame: pd.DataFrame,
    parts: list[Array],
    options: dict[str, Any],
    rng: np.random.Generator,
) -> Iterator[_Job]:
    labels = design.response.by_code if isinstance(design.response, Classes) else ()
    # What the whole data settled must not vary from fold to fold.
    fixed = {"family": design.family.name, "event": labels[1] if len(labels) == 2 else None}
    for fold in parts:
        for held in fold == np.arange(fold.max() + 1)[:, None]:
            own = {"weights": design.rows.weight[~held], "seed": int(rng.integers(2**31))}
            yield _Job(design.formula, frame[~held], frame[held], options | fixed | own, labels)


def _score_fold(job: _Job) -> tuple[Scores, bool]:
    fit = rvm(job.formula, job.train, **job.options)
    scores, response = fit._scored(job.test, None)[1], fit._design.response
    if isinstance(response, Classes) and len(job.labels) > 2:
        order = [response.code_of(label) for label in job.labels]
        scores = replace(scores, mean=scores.mean[:, order], link=scores.link[:, order])
    return scores, fit.diagnostics.ok


class _Scorer:
    def __init__(self, design: Design, decision: Any, prob: float) -> None:
        self.design, self.prob, self.rule = design, prob, None
        if isinstance(response := design.response, Classes):
            totals = design.rows.totals(len(response.classes))
            self.rule = decisions.rule_for(decision, response.by_code, totals)
        elif not decisions.is_default(decision):
            raise RVMValueError("decision= is for classes, and this response is numeric.")

    def _tables(self, at: Array | slice, scores: Scores) -> dict[str, Any]:
        rows, response = self.design.rows.take(at), self.design.response
        if self.rule and isinstance(response, Classes):
            return vars(
                tabulate(rows, scores, self.rule, response.index, response.codes, self.prob)
            )
        return vars(regression.tabulate(rows, scores, self.prob))

    def _predictions(self, fold: Array, scores: Scores) -> pd.DataFrame:
        design, said, more = self.design, scores.mean, {}
        if self.rule and isinstance(design.response, Classes):
            said = self.rule.decide(scores.link if self.rule.on_link else scores.mean)
            p = scores.mean if scores.mean.ndim > 1 else np.c_[1 - scores.mean, scores.mean]
            names = probability_names(design.response)
            more = dict(zip(names, p.T[design.response.codes], strict=True))
        index = design.frame.index
        observed, predicted = (
            design.response.decode(v, index).array for v in (design.rows.y, said)
        )
        columns = {"fold": fold + 1, "observed": observed, "predicted": predicted}
        return pd.DataFrame(columns | more, index)

    def result(self, parts: list[Array], results: list[tuple[Scores, bool]]) -> CrossValidation:
        waiting, pooled, folds, predictions = iter(results), [], {}, {}
        for repeat, fold in enumerate(parts, 1):
            each = []
            for number in range(fold.max() + 1):
                scores, healthy = next(waiting)
                overall = self._tables(fold == number, scores)["overall"].to_dict()
                folds[repeat, number + 1] = {
                    "rows": len(scores.mean),
                    "healthy": healthy,
                } | overall
                each.append(scores)
            back = np.argsort(np.argsort(fold, kind="stable"))
            scores = Scores(*(values[back] for values in vars(Scores.joined(each)).values()))
            pooled.append(self._tables(slice(None), scores))
            predictions[repeat] = self._predictions(fold, scores)
        means = {name: sum(t[name] for t in pooled) / len(pooled) for name in pooled[0]}
        return CrossValidation(
            **(means if len(pooled) > 1 else pooled[0]),
            decision=self.rule.name if self.rule else "",
            threshold=self.rule.threshold if self.rule else np.nan,
            prob=self.prob,
            rows=len(self.design.rows),
            leave_one_out=False,
            caveat="",
            repeats=pd.DataFrame(
                [t["overall"] for t in pooled], pd.Index(predictions, name="repeat")
            ),
            folds=pd.DataFrame.from_dict(folds, orient="index").rename_axis(["repeat", "fold"]),
            predictions=pd.concat(predictions, names=["repeat"]),
        )
