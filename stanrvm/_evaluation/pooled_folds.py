"""The tables of `cross_validate`: the scores of the rows that each fold left out, pooled."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from .._design.design import Design
from .._design.response import Classes
from .._predictive.scores import Scores
from .._support.arrays import Array
from .._validation.folds import Splits
from .constant import constant_metrics
from .scoring import Scored, clustered, cross_validated_weight, rule_of, tabulate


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
        by_fold, fold = [], np.full(len(rows), -1)
        for number, (_, test) in enumerate(splits):
            (scores, healthy), fold[test] = next(waiting), number
            held_out = Scored(rows.take(test), scores, unit)
            overall = tabulate(response, held_out, decision_on(test), prob).overall
            folds[repeat, number + 1] = {"rows": len(test), "healthy": healthy, **overall}
            by_fold.append(scores)
        scores = Scores.joined(by_fold).take(np.argsort(np.concatenate([t for _, t in splits])))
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
