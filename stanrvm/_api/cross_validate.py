"""Cross-validation."""

import inspect
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._design.columns import Table
from .._design.design import Design
from .._design.noise import is_array
from .._design.response import Classes, Numbers, surely_numeric
from .._design.weights import case_weights
from .._evaluation.pooled_folds import pooled_tables
from .._evaluation.scoring import rule_of, scored
from .._fitting.spec import Spec
from .._formula.expression import State
from .._formula.formula import parse
from .._io.tables.frames import Data, as_frame
from .._predictive.decisions import on_rows
from .._predictive.scores import Scores
from .._report.cross_validation import CrossValidation
from .._support.arguments import between, whole
from .._support.arrays import Array
from .._support.errors import RVMTypeError, RVMValueError, warn
from .._support.parallel import mapped
from .._support.wording import counted, quoted
from .._validation.folds import Folds, Splits
from .._validation.splitters import splits_by
from .fit import model_of
from .fitting import WEIGHTS
from .rvm import rvm


@dataclass(frozen=True)
class _Job:
    formula: str
    train: pd.DataFrame
    test: pd.DataFrame
    options: dict[str, Any]
    #: The classes in the order of the whole data's codes.
    labels: tuple[Any, ...]
    #: What the whole data settled about a numeric response.
    state: State


def cross_validate(
    formula: str,
    data: Data,
    *,
    folds: Any = 5,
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
        folds: How many parts the rows are cut into, or a scikit-learn splitter. With the rows
            in time order, `TimeSeriesSplit` scores each period by a fit of those before it.
        repeats: How many times, each with a new shuffle.
        groups: A column's name, or a label for each row. A group is never split, and
            `.` in the formula leaves that column out. By default a group term's are kept whole.
        decision: As for `Fit.predict`.
        prob: The intervals' probability.
        seed: Fixes the folds and the fits, wherever they run.
        n_jobs: As in joblib: -1 uses every core.
        **options: For `rvm`.
    """
    is_splitter = hasattr(folds, "get_n_splits")
    folds = folds if is_splitter else whole("folds", folds, 2)
    if (repeats := whole("repeats", repeats, 1, 10_000)) > 1 and is_splitter:
        raise RVMValueError("A splitter makes its own repeats. Leave repeats= out.")
    prob = between("prob", prob, 0, 1)
    seed = secrets.randbelow(2**31) if seed is None else whole("seed", seed, 0, 2**32 - 1)
    options = _with_defaults({"progress": False} | options)
    given = Table.of(as_frame(data))
    frame, labels = _grouped(formula, given.frame, groups)
    design = Spec.checked(formula, **options).encode(
        frame, options["weights"], options["sampling_weights"]
    )
    argument = "weights" if options["sampling_weights"] is None else "sampling_weights"
    weight = case_weights(weights := options[argument], Table.of(frame))
    used, names = np.zeros(len(frame), bool), design.response.expression.columns
    used[design.training.positions] = True
    if isinstance(weights, str) and weights not in [*names, *design.encoder.kinds]:
        frame = frame.iloc[:, [j for j, name in enumerate(frame) if str(name) != weights]]

    def decision_on(positions: Array) -> Any:
        return on_rows(decision, given, np.flatnonzero(used)[positions])

    rule_of(design.response, decision_on(np.arange(used.sum())))  # Refuses a bad one early.
    rng = np.random.default_rng(seed)
    labels = None if labels is None else labels[used]
    if is_splitter:
        parts, kind = splits_by(folds, design, labels), f"{type(folds).__name__}'s"
    else:
        parts = [_splits(design, labels, folds, rng) for _ in range(repeats)]
        kind = f"{folds}-fold"
    by_row = {argument: weight[used]}
    if is_array(options["noise"]):
        by_row["noise"] = np.asarray(options["noise"])[used]
    jobs = _jobs(design, frame[used], parts, options | by_row, rng)
    results = list(mapped(_score_fold, jobs, n_jobs))
    if unhealthy := sum(not healthy for _, healthy in results):
        warn(f"{unhealthy} of {counted(len(results), 'fit')} were unhealthy: see .folds.")
    tables = pooled_tables(design, parts, results, decision_on, prob)
    method = f"{kind} cross-validation, making the whole fit again in each fold."
    if not is_splitter and (groups is not None or design.encoder.group_names):
        method += " Groups are kept whole."
    return CrossValidation(
        **tables,
        prob=prob,
        leave_one_out=False,
        caveat="",
        method=method,
        _event=design.response.event_position,
    )


def _splits(
    design: Design, groups: Array | None, size: int, rng: np.random.Generator
) -> Splits:
    """Cut one repeat's folds, and refuse them if they cannot all be fitted."""
    folds = Folds.of_whole_rows(design, size, rng, groups)
    if (found := len(np.unique(folds.fold))) < size:
        raise RVMValueError(f"{size} folds need as many rows, or groups; there are {found}.")
    for code, label in enumerate(design.response.by_code):
        if len(np.unique(folds.fold[design.strata[folds.position] == code])) < 2:
            raise RVMValueError(
                f"All the rows of class {quoted(label)} are in one fold, so the fit for "
                "that fold cannot learn it. Merge it with another class, or leave it out."
            )
    return folds.splits()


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


def _jobs(
    design: Design,
    frame: pd.DataFrame,
    parts: list[Splits],
    options: dict[str, Any],
    rng: np.random.Generator,
) -> Iterator[_Job]:
    labels = design.response.by_code
    # What the whole data settled must not vary from fold to fold.
    fixed = {"family": design.family.name, "event": design.response.event}
    by_row = [name for name in (*WEIGHTS, "noise") if is_array(options[name])]
    for splits in parts:
        for train, test in splits:
            of_fold = {name: options[name][train] for name in by_row}
            if isinstance(design.response, Numbers) and design.response.is_chosen:
                of_fold["family"] = surely_numeric(options["family"], design.rows.y[train])
            of_fold["seed"] = int(rng.integers(2**31))
            yield _Job(
                design.formula,
                frame.iloc[train],
                frame.iloc[test],
                options | fixed | of_fold,
                labels,
                design.response.state,
            )


def _score_fold(job: _Job) -> tuple[Scores, bool]:
    model = model_of(rvm(job.formula, job.train, **job.options))
    if (response := model.design.response).family.call:
        model.design.response.state.update(job.state)
    scores = scored(model, job.test).scores
    if isinstance(response, Classes) and len(job.labels) > 2:
        order = [response.code_of(label) for label in job.labels]
        link = scores.link[:, order] if response.family.outputs > 1 else scores.link
        scores = replace(scores, mean=scores.mean[:, order], link=link)
    return scores, model.posterior.diagnostics.ok
