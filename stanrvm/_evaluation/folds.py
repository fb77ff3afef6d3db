"""Cutting rows into folds, and pooling the scores of the rows that each left out."""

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


def _originals(design: Design) -> tuple[Array, Array]:
    """The rows that copy no earlier one; and for each row, itself or the one that it copies."""
    units = design.units
    earliest = np.unique(units.of_row, return_index=True)[1][units.of_row]
    original = np.where(units.count[units.of_row] > 1, np.arange(len(earliest)), earliest)
    return np.unique(original), original


def pooled_tables(
    design: Design,
    repeats: list[Array],
    results: list[tuple[Scores, bool]],
    decision: Any,
    prob: float,
) -> dict[str, Any]:
    """A `CrossValidation`'s tables, from each repeat's folds and each fit's result."""
    response, rows, unit = design.response, design.population, cross_validated_weight(design)
    waiting, pooled, folds, predictions = iter(results), [], {}, {}
    for repeat, fold in enumerate(repeats, 1):
        each = []
        for number in range(fold.max() + 1):
            scores, healthy = next(waiting)
            overall = tabulate(
                response, Scored(rows.take(fold == number), scores, unit), decision, prob
            ).overall
            folds[repeat, number + 1] = {
                "rows": len(scores.mean),
                "healthy": healthy,
            } | overall.to_dict()
            each.append(scores)
        scores = Scores.joined(each).take(np.argsort(np.argsort(fold, kind="stable")))
        whole = clustered(design, Scored(rows, scores, unit), is_validated=True)
        pooled.append(vars(tabulate(response, whole, decision, prob)))
        predictions[repeat] = _predictions(design, fold, scores, decision)
    averaged = (
        ("confusion", "per_class", "overall", "overall_intervals") if len(pooled) > 1 else ()
    )
    return pooled[0] | {
        **{name: sum(tables[name] for tables in pooled) / len(pooled) for name in averaged},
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
