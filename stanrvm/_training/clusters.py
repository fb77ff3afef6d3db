"""Telling that rows are repeated visits of the same subjects, when no group term says so."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from .._design.design import Design
from .._support.arrays import Array

#: Fewer repeated values are a category's levels. The other two bound the search's time.
_FEWEST_SUBJECTS, _MOST_COLUMNS, _MOST_ROWS = 15, 30, 20_000
#: The mean number of distinct rows of features that a subject must have.
_FEWEST_VISITS = 1.8
#: The p-value below which responses are more alike within subjects than between them.
_LEVEL = 1e-4
#: Columns whose ranks are as correlated as this may be one quantity, written twice.
_SAME_QUANTITY = 0.95
_SUBJECT = re.compile(r"(?i:(^|[\W_])(id|subject|patient|person|customer)$)|[a-z]I[dD]$")


def repeated_subjects(design: Design, data: pd.DataFrame) -> tuple[list[str], int] | None:
    """Columns that mark the subjects, and how many there are.

    The mark is two numeric features whose values repeat together, which measurements would not
    do by chance; or a column outside the formula that is named like an identifier.
    """
    layout, rows = design.encoder.layout, design.rows
    if layout.groups or len(rows) > _MOST_ROWS:
        return None
    first = replace(rows, y=np.zeros(len(rows))).merged(layout)[1]
    response = design.family.observed(rows.y)
    for name in data.columns if len(data) == len(rows) else ():
        if str(name) not in design.frame and _SUBJECT.search(str(name)):
            codes = pd.factorize(data[[name]].iloc[:, 0].astype(str))[0]
            if _are_repeated(codes, codes[first]) and _are_alike(codes, response):
                return [str(name)], int(codes.max()) + 1
    numeric = np.flatnonzero(~layout.indicator & ~layout.pooled).tolist()
    ranks = ((j, np.unique(rows.x[:, j], return_inverse=True)[1]) for j in numeric)
    repeating = [(j, codes) for j, codes in ranks if _are_repeated(codes, codes[first])]
    for (j, one), (k, other) in combinations(repeating[:_MOST_COLUMNS], 2):
        both = np.unique(one * len(rows) + other, return_inverse=True)[1]
        if (
            both.max() <= 1.25 * min(one.max(), other.max())
            and not _share_a_column(design, j, k)
            and abs(np.corrcoef(one, other)[0, 1]) < _SAME_QUANTITY
            and _are_alike(both, response)
        ):
            return [layout.names[j], layout.names[k]], int(both.max()) + 1
    return None


def _share_a_column(design: Design, *features: int) -> bool:
    terms = (design.encoder.terms[design.encoder.layout.term[j]] for j in features)
    return bool(set.intersection(*({c for v in term for c in v.columns} for term in terms)))


def _are_repeated(codes: Array, of_distinct_rows: Array) -> bool:
    return _FEWEST_SUBJECTS <= codes.max() + 1 <= len(of_distinct_rows) / _FEWEST_VISITS


def _are_alike(codes: Array, response: Array) -> bool:
    """By a one-way analysis of variance of the response's ranks."""
    values, sizes = pd.Series(response).rank().to_numpy(), np.bincount(codes)
    means = (np.bincount(codes, values) / sizes)[codes]
    between, within = float(np.var(means)), float(np.var(values - means))
    dof = len(values) - len(sizes), len(sizes) - 1
    share = within / max(within + between, 1e-300)
    return bool(special.betainc(dof[0] / 2, dof[1] / 2, share) < _LEVEL)
