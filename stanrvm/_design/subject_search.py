"""Telling that rows are repeated visits of the same subjects, when no group term says so."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from .._formula.formula import Formula, Term, columns_of, variables_of
from .._model.layout import FeatureLayout, Role
from .._model.rows import Rows
from .._support.arrays import Array, are_whole, row_chunks, squared_distances
from .._support.wording import listed
from .columns import Table, spelt
from .subjects import subject_means

#: Fewer repeated values are a category's levels. The other two bound the time of a search
#: among the features.
_FEWEST_SUBJECTS, _MOST_COLUMNS, _MOST_ROWS = 15, 30, 20_000
#: The mean number of distinct rows of features that a subject must have.
_FEWEST_VISITS = 1.8
#: The p-value below which responses are more alike within subjects than between them.
_LEVEL = 1e-4
#: Two columns repeat together if their pairs of values are at most this many times either's
#: own.
_TOGETHER = 1.25
#: Columns whose ranks are as correlated as this may be one quantity, written twice.
_SAME_QUANTITY = 0.95
#: Von Neumann's ratio is 2 for values in a random order, and near 0 along a smooth curve.
_UNORDERED = 1.2
#: Near copies are this many times nearer each other than any other row is. Among independent
#: rows of three measurements, one row in 27 has such a neighbour.
_GAP, _FEWEST_MEASUREMENTS = 3.0, 3
#: The share of such pairs that sets the distance within which any two rows are near copies.
_MOST_PAIRS = 0.9
#: The most visits that a set of near copies may have, and the rows on which they are first
#: sought.
_MOST_VISITS, _PROBED_ROWS = 30, 100
_WORDS = "subject|subj|patient|person|participant|customer"
_SUBJECT = re.compile(rf"(?i:(^|[\W_])(id|{_WORDS})$)|[a-z]I[dD]$")
#: The names among those that no quantity would have: 'patient_id', but not 'income_per_person'.
_ONLY_A_LABEL = re.compile(rf"(?i:(^|[\W_])id$|^({_WORDS})$)|[a-z]I[dD]$")


@dataclass(frozen=True)
class Found:
    """What marks the subjects, in words, and each row's, as a code from 0."""

    mark: str
    codes: Array
    #: The group term that would say so in a formula.
    term: str = "(1 | id)"
    #: The feature columns by which a new row's subject can be told, if any.
    traits: tuple[int, ...] = ()

    @classmethod
    def of_column(cls, name: str, column: pd.Series) -> "Found":
        return cls(repr(name), label_codes(column), f"(1 | {spelt(name)})")


def is_named_like_subjects(name: str) -> bool:
    return bool(_SUBJECT.search(name))


def without_subject_column(formula: Formula, table: Table) -> tuple[Formula, str | None]:
    """Take from the kernel a column that labels subjects and that '.' took in; return both."""
    if not (has_response := table.complete(formula.response.columns)).all():
        table = table.take(has_response, table.positions)
    for term in formula.terms if len(formula.terms + formula.linear) > 1 else ():
        name = term[0].label
        is_alone = sum(name in columns_of(term) for term in formula.terms) == 1
        is_alone &= name not in columns_of(variables_of(formula.noise))
        if name in formula.implied and is_alone and _labels_subjects(name, formula, table):
            return replace(formula, terms=tuple(t for t in formula.terms if t != term)), name
    return formula, None


def _labels_subjects(name: str, formula: Formula, table: Table) -> bool:
    """Whether a column is no more than a label for subjects.

    Text is, if it is named so. A number stays a feature if the response follows its order. The
    less its name suggests a label, the more its values must.
    """
    column, is_named = table.column(name), is_named_like_subjects(name)
    is_number = column.dtype.kind in "iuf"
    if not is_named and column.dtype.kind not in "iu":
        return False
    if not _are_repeated(codes := label_codes(column), len(column)):
        return False
    if not is_number or not are_whole(table.present(name).to_numpy(float)):
        return not is_number
    response = label_codes(table.column(formula.response.columns[0]))
    if _ONLY_A_LABEL.search(name):
        # Subjects may have been numbered by their outcome. Their features then still show them.
        others = (table.column(n) for n in formula.input_columns[:_MOST_COLUMNS] if n != name)
        return (
            not (_are_alike(codes, response) and _is_ordered(codes, response))
            or intraclass_correlation(codes, response[:, None]) > 1 - 1e-9
            or any(_shows_subjects(codes, label_codes(other)) for other in others)
        )
    count = codes.max() + 1
    numbers_them = column.max() - column.min() == count - 1 and count**2 >= len(codes)
    return bool(is_named or numbers_them) and _shows_subjects(codes, response)


def _shows_subjects(codes: Array, values: Array) -> bool:
    return _are_alike(codes, values) and not _is_ordered(codes, values)


def _are_alike(codes: Array, values: Array) -> bool:
    """Whether values are more alike within subjects than between them."""
    return _analysis_of_variance(codes, values.reshape(len(codes), -1))[0] < _LEVEL


def _is_ordered(codes: Array, values: Array) -> bool:
    """Whether the subjects' means follow the order of their codes."""
    means = subject_means(codes, values[:, None])[:, 0]
    return bool(np.mean(np.diff(means) ** 2) <= _UNORDERED * means.var())


def label_codes(column: pd.Series) -> Array:
    """Code each row's subject from 0, in the labels' order.

    A row with no label is a subject by itself.
    """
    is_missing = column.isna().to_numpy()
    codes = pd.factorize(
        column if column.dtype.kind in "biuf" else column.astype(str), sort=True
    )[0]
    codes = np.where(is_missing, len(column) + np.arange(len(column)), codes)
    return np.unique(codes, return_inverse=True)[1]


def in_other_columns(others: dict[str, pd.Series], response: Array) -> Found | None:
    """Subjects whose responses are alike, by a column that is named like their label."""
    named = (Found.of_column(n, c) for n, c in others.items() if is_named_like_subjects(n))
    repeated = (found for found in named if _are_repeated(found.codes, len(response)))
    return next((found for found in repeated if _are_alike(found.codes, response)), None)


def in_features(
    rows: Rows, response: Array, layout: FeatureLayout, terms: tuple[Term, ...]
) -> Found | None:
    """Subjects whose responses are alike, by their features. `response` is (row, part)."""
    candidates = _candidates(rows, layout, terms)
    return next((found for found in candidates if _are_alike(found.codes, response)), None)


def _candidates(rows: Rows, layout: FeatureLayout, terms: tuple[Term, ...]) -> Iterator[Found]:
    """Two features whose values repeat together, which measurements would not do by chance; or
    rows that are near copies."""
    if len(rows) > _MOST_ROWS:
        return
    patterns = replace(rows, y=np.zeros(len(rows))).distinct_ids(layout)
    is_known = ~rows.unknown[:, layout.term].any(axis=0)
    numeric = np.flatnonzero(
        ~layout.indicator & ~layout.pooled & (layout.role != Role.NOISE) & is_known
    )
    ranks = {j: np.unique(rows.x[:, j], return_inverse=True)[1] for j in numeric.tolist()}
    repeating = [j for j, codes in ranks.items() if _are_repeated(codes, patterns.max() + 1)]
    for j, k in combinations(repeating[:_MOST_COLUMNS], 2):
        both = np.unique(ranks[j] * len(rows) + ranks[k], return_inverse=True)[1]
        is_one_quantity = abs(np.corrcoef(ranks[j], ranks[k])[0, 1]) >= _SAME_QUANTITY
        is_one_column = {*columns_of(terms[layout.term[j]])} & {
            *columns_of(terms[layout.term[k]])
        }
        is_together = both.max() <= _TOGETHER * min(ranks[j].max(), ranks[k].max())
        if is_together and not (is_one_quantity or is_one_column):
            names = columns_of((*terms[layout.term[j]], *terms[layout.term[k]]))
            mark = listed([layout.names[j], layout.names[k]])
            yield Found(mark, both, f"(1 | {':'.join(map(spelt, names))})", (j, k))
    measured = [j for j, codes in ranks.items() if codes.max() > _MOST_VISITS]
    if len(measured) >= _FEWEST_MEASUREMENTS and patterns.max() + 1 > _MOST_VISITS:
        first = np.unique(patterns, return_index=True)[1]
        near = _near_copies(
            np.column_stack([ranks[j][first] / ranks[j].max() for j in measured])
        )
        if near is not None and _are_repeated(near, len(first)):
            yield Found("rows that are near copies", near[patterns], traits=tuple(measured))


def _near_copies(points: Array) -> Array | None:
    """Each point's cluster, if most have a few neighbours that are far nearer than the rest.

    Where two clusters lie close together, neither shows that gap. So points are also linked
    if they are as near as most of the pairs that do show it.
    """

    def neighbours(chunk: Array) -> tuple[Array, Array, Array]:
        """The nearest points in order, their squared distances, and which lie before a gap."""
        squares = squared_distances(points[chunk], points)
        squares[np.arange(len(chunk)), chunk] = np.inf
        nearest = np.argpartition(squares, _MOST_VISITS - 1, axis=1)[:, :_MOST_VISITS]
        near = np.take_along_axis(squares, nearest, 1)
        order = np.argsort(near, axis=1)
        nearest, near = (np.take_along_axis(values, order, 1) for values in (nearest, near))
        is_gap = near[:, 1:] > _GAP**2 * near[:, :-1]
        return nearest[:, :-1], near[:, :-1], np.cumsum(is_gap[:, ::-1], axis=1)[:, ::-1] > 0

    probed = np.arange(0, len(points), 1 + len(points) // _PROBED_ROWS)
    if 2 * neighbours(probed)[2].any(axis=1).sum() < len(probed):
        return None
    chunks = (np.arange(len(points))[at] for at in row_chunks(len(points), len(points)))
    nearest, near, is_linked = map(np.vstack, zip(*map(neighbours, chunks), strict=True))
    row, place = np.nonzero(is_linked | (near <= np.quantile(near[is_linked], _MOST_PAIRS)))
    graph = sparse.coo_array(
        (np.ones(len(row)), (row, nearest[row, place])), (len(points),) * 2
    )
    return connected_components(graph, directed=False)[1]


def _are_repeated(codes: Array, distinct_rows: int) -> bool:
    return bool(_FEWEST_SUBJECTS <= codes.max(initial=0) + 1 <= distinct_rows / _FEWEST_VISITS)


def intraclass_correlation(codes: Array, response: Array) -> float:
    return _analysis_of_variance(codes, response)[1]


def _analysis_of_variance(codes: Array, response: Array) -> tuple[float, float]:
    """The p-value and the intraclass correlation, from the ranks of each part of a response."""
    values, sizes = pd.DataFrame(response).rank().to_numpy(), np.bincount(codes)
    means = subject_means(codes, values)[codes]
    between, within = means.var(axis=0).sum(), (values - means).var(axis=0).sum()
    dof = max(len(values) - len(sizes), 1), len(sizes) - 1
    share = within / max(within + between, 1e-300)
    correlation = max(1 - share * (len(values) - 1) / dof[0], 0)
    return float(special.betainc(dof[0] / 2, dof[1] / 2, share)), float(correlation)
