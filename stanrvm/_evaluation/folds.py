"""Cutting rows into folds, and pooling the scores of the rows that each left out."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from .._design.design import Design
from .._design.response import Classes
from .._prediction.scores import Scores
from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._support.extras import require
from .._support.wording import quoted
from .._training.folds import by_groups
from .constant import constant_metrics
from .scoring import Scored, clustered, cross_validated_weight, rule_of, tabulate


def assign_folds(
    design: Design, groups: Array | None, folds: int, rng: np.random.Generator
) -> Array:
    """Each row's fold, stratified by class. Neither a group nor a row's copies are split."""
    strata, (first, original) = design.strata, _originals(design)
    if (units := len(first) if groups is None else len(set(groups))) < folds:
        raise RVMValueError(f"{folds} folds need as many rows, or groups; there are {units}.")
    fold = np.empty(len(strata), int)
    if groups is None and (factor := design.outer_factor) is not None:
        fold = by_groups(design.rows.groups[:, factor], strata, design.rows.weight, folds, rng)
    elif groups is None:  # Dealt out in turn, class by class.
        order = np.lexsort((rng.random(len(first)), strata[first]))
        fold[first[order]] = np.arange(len(first)) % folds
        fold = fold[original]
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


#: For each fold of a repeat, the positions of the rows to fit and of those to score.
Splits = list[tuple[Array, Array]]


def splits_of(fold: Array) -> Splits:
    held = fold == np.arange(fold.max() + 1)[:, None]
    return [(np.flatnonzero(~own), np.flatnonzero(own)) for own in held]


def splits_by(splitter: Any, design: Design, groups: Array | None) -> list[Splits]:
    """A scikit-learn splitter's. A new repeat starts where a row is scored again."""
    if groups is None and (factor := design.outer_factor) is not None:
        takes_groups = "Group" in type(splitter).__name__
        groups = design.rows.groups[:, factor] if takes_groups else None
    strata, repeats = design.strata, list[Splits]()
    try:
        pairs = list(splitter.split(design.frame, strata, groups))
    except ValueError as error:
        raise RVMValueError(
            f"{type(splitter).__name__} cannot split the rows: {error}"
        ) from None
    is_scored = np.ones(len(strata), bool)
    for number, (train, test) in enumerate(pairs, 1):
        if not len(train) or not len(test) or np.intersect1d(train, test).size:
            raise RVMValueError(f"Split {number} must fit some rows and score others.")
        for code in np.setdiff1d(np.arange(len(design.response.classes)), strata[train]):
            raise RVMValueError(
                f"Split {number} has no row of class {quoted(design.response.by_code[code])} "
                "to fit. Use fewer splits, or a smaller test_size."
            )
        if is_scored[test].any():
            repeats.append([])
            is_scored[:] = False
        repeats[-1].append((np.asarray(train), np.unique(test)))
        is_scored[test] = True
    if not repeats:
        raise RVMValueError(f"{type(splitter).__name__} made no split.")
    return repeats


def _originals(design: Design) -> tuple[Array, Array]:
    """The rows that copy no earlier one; and for each row, itself or the one that it copies."""
    units = design.units
    earliest = np.unique(units.of_row, return_index=True)[1][units.of_row]
    original = np.where(units.count[units.of_row] > 1, np.arange(len(earliest)), earliest)
    return np.unique(original), original


def pooled_tables(
    design: Design,
    repeats: list[Splits],
    results: list[tuple[Scores, bool]],
    decision_on: Callable[[Array], Any],
    prob: float,
) -> dict[str, Any]:
    """A `CrossValidation`'s tables, from each repeat's folds and each fit's result.

    `decision_on` gives the user's decision for the rows at some positions.
    """
    response, rows, unit = design.response, design.population, cross_validated_weight(design)
    waiting, pooled, folds, predictions = iter(results), [], {}, {}
    for repeat, splits in enumerate(repeats, 1):
        each, fold = [], np.full(len(rows), -1)
        for number, (_, test) in enumerate(splits):
            (scores, healthy), fold[test] = next(waiting), number
            own = Scored(rows.take(test), scores, unit)
            overall = tabulate(response, own, decision_on(test), prob).overall
            folds[repeat, number + 1] = {"rows": len(test), "healthy": healthy, **overall}
            each.append(scores)
        scores = Scores.joined(each).take(np.argsort(np.concatenate([t for _, t in splits])))
        at = np.flatnonzero(fold >= 0)
        whole = clustered(design, Scored(rows.take(at), scores, unit), is_validated=True)
        pooled.append(vars(tabulate(response, whole, decision_on(at), prob)))
        predictions[repeat] = _predictions(design.take(at), fold[at], scores, decision_on(at))
    averaged = (
        ("confusion", "per_class", "overall", "overall_intervals") if len(pooled) > 1 else ()
    )
    return pooled[0] | {
        **{name: sum(tables[name] for tables in pooled) / len(pooled) for name in averaged},
        "rows": sum(len(test) for _, test in repeats[0]),
        "constant": constant_metrics(response, whole.rows).filter(pooled[0]["overall"].index),
        "repeats": pd.DataFrame(
            [t["overall"] for t in pooled], pd.Index(predictions, name="repeat")
        ),
        "folds": pd.DataFrame.from_dict(folds, orient="index").rename_axis(["repeat", "fold"]),
        "predictions": pd.concat(predictions, names=["repeat"]),
    }


def _predictions(design: Design, fold: Array, scores: Scores, decision: Any) -> pd.DataFrame:
    response, index, predicted, probabilities = (
        design.response,
        design.frame.index,
        scores.mean,
        {},
    )
    if (rule := rule_of(response, decision)) and isinstance(response, Classes):
        predicted = rule.decide(scores.link if rule.on_link else scores.mean)
        p = scores.mean if scores.mean.ndim > 1 else np.c_[1 - scores.mean, scores.mean]
        probabilities = dict(zip(response.probability_names, p.T[response.codes], strict=True))
    columns = {
        "fold": fold + 1,
        "observed": response.decode(design.family.observed(design.rows.y), index).array,
        "predicted": response.decode(predicted, index).array,
    }
    return pd.DataFrame(columns | probabilities, index)
