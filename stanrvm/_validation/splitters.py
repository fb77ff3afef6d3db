"""The splits that a scikit-learn splitter makes, checked and grouped into repeats."""

from typing import Any

import numpy as np

from .._design.design import Design
from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._support.wording import quoted
from .folds import Splits


def splits_by(splitter: Any, design: Design, groups: Array | None) -> list[Splits]:
    """Run a splitter. A new repeat starts where a row is scored again."""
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
