"""Additive terms that are finer than a spline, each added only if the evidence asks for it.

A number may get a random walk, and an effect for each of its values. With a category it may get
a line, a spline and a random walk for each level, which is what a panel of series needs. A walk
and a spline together are Harvey's local linear trend, so a time needs no model of its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from .._support.arrays import Array, nearest_positions
from .._support.disclosure import off_single_rows
from .additive import AdditiveTerms
from .derived import ByLevel, OfOneColumn, PiecewiseLinear, Spline
from .latent import LatentPosterior
from .steps import best_step

#: The knots of one curve. More gained nothing on the long tables.
_KNOTS = 64
#: A spline can take any shape on fewer distinct values.
_FEWEST_VALUES = 8
#: Learning costs the square of the columns. So many may go to one term, and to all of them.
_COLUMNS_EACH, _COLUMNS = 400, 800
#: The strongest numbers, after any dates, and the strongest categories that are tried together.
_CROSSED_NUMBERS, _CROSSED_CATEGORIES = 3, 3
#: A term's evidence is worked out only if the residuals, summed between its knots, have a
#: chi-square this many sds above its mean, and more than chance gives the largest of so many
#: features. Most tables then pay next to nothing for the search.
_LEAST_EXCESS, _LEAST_EXCESS_BY_LEVEL = 1.0, 3.0
#: A term is added if its Bayes factor is this many times the number of features searched.
_BAYES_FACTOR = 3.0
#: The log evidence that a term must also gain for each column past so many, to be worth its
#: time. A panel's terms gain far more, and the interaction part can fit what is weaker.
_PRICE, _FREE_COLUMNS = 0.25, 100
#: A term's sd on the scale of the link is one of these, each as likely as the others.
_SDS = np.geomspace(0.01, 3, 12)


@dataclass(frozen=True)
class _Candidate:
    name: str
    part: OfOneColumn


def add_fine_terms(
    additive: AdditiveTerms, outputs: list[LatentPosterior], *, with_bumps: bool
) -> bool:
    """Add each number's best new term, if it has the evidence. Returns whether any had."""
    room, has_added = _COLUMNS // len(outputs) - additive.fine_columns, False
    found = [
        (*_evidence(candidate.part(additive.b), outputs), candidate)
        for candidate in _candidates(additive, outputs, with_bumps)
        if candidate.name not in additive.fine_terms and candidate.part.size <= room
    ]
    served, cost = set[int](), np.log(_BAYES_FACTOR * max(len(additive.may_step), 1))
    for log_factor, sd, candidate in sorted(found, key=lambda entry: -entry[0]):
        part = candidate.part
        price = cost + _PRICE * max(part.size - _FREE_COLUMNS, 0)
        if log_factor <= price or part.column in served or part.size > room:
            continue
        # A threshold is better left to a step, which the interaction part sees too.
        values = additive.b[:, part.column]
        if log_factor > price + max(
            best_step(part.column, values, additive.share, outputs)[0], 0
        ):
            additive.add_fine_term(candidate.name, part, sd)
            served.add(part.column)
            room, has_added = room - part.size, True
    return has_added


def _candidates(
    additive: AdditiveTerms, outputs: list[LatentPosterior], with_bumps: bool
) -> Iterator[_Candidate]:
    effects, share = additive.main_effects(), additive.share
    categories = sorted(
        (item for item in additive.categories.items() if len(item[1]) > 1),
        key=lambda item: -effects[item[1][0]],
    )[:_CROSSED_CATEGORIES]
    least = max(np.sqrt(2 * np.log(len(additive.may_step) or 1)), _LEAST_EXCESS)
    ranked = sorted(additive.may_step, key=lambda j: (j not in additive.trends, -effects[j]))
    for rank, j in enumerate(ranked):
        values, name = additive.b[:, j], additive.continuous[j]
        if len(distinct := np.unique(values)) < _FEWEST_VALUES:
            continue
        knots = _knots(distinct, values, _KNOTS)
        if _excess(nearest_positions(knots, values), outputs) > least:
            yield _Candidate(f"walk({name})", PiecewiseLinear.walk(j, knots, values, share))
        knots = _knots(distinct, values, _KNOTS, is_even=True)
        if with_bumps and _excess(nearest_positions(knots, values), outputs) > least:
            yield _Candidate(f"bump({name})", PiecewiseLinear.bumps(j, knots, values, share))
        for category, levels in categories if rank < _CROSSED_NUMBERS else ():
            each = min(_COLUMNS_EACH // len(levels), _KNOTS, len(values) // len(levels))
            knots = _knots(distinct, values, max(each, 2))
            level = additive.b[:, levels].argmax(axis=1)
            coarse = _knots(distinct, values, max(each // 4, 3))
            cells = nearest_positions(coarse, values) * len(levels) + level
            if _excess(cells, outputs) > _LEAST_EXCESS_BY_LEVEL:
                curves = {
                    "line": None,
                    "curve": Spline.learn(j, values, share, max(each, 1)),
                    "walk": PiecewiseLinear.walk(j, knots, values, share),
                }
                for kind, curve in curves.items():
                    yield _Candidate(f"{kind}({name} | {category})", ByLevel(j, levels, curve))


def _knots(distinct: Array, values: Array, most: int, *, is_even: bool = False) -> Array:
    """Some of the distinct values: evenly spread, or else closer together towards the ends,
    where forecasts start."""
    if len(distinct) > most:
        places = np.linspace(0, 1, most)
        places = places if is_even else (1 - np.cos(np.pi * places)) / 2
        distinct = distinct[np.unique(np.round(places * (len(distinct) - 1)).astype(np.intp))]
    return np.unique(off_single_rows(distinct, values))


def _excess(cells: Array, outputs: list[LatentPosterior]) -> float:
    """How far the chi-square of the cells' total scores lies above its mean, in its own sds."""
    excess = variance = 0.0
    for output in outputs:
        score = np.bincount(cells, output.residual)
        # Each row's own square stands for its variance, so only products of two rows count.
        squares = np.bincount(cells, output.residual**2)
        weight = 1 / (np.bincount(cells, output.weight) + 1)
        excess += float(weight @ (score**2 - squares))
        variance += float(2 * weight**2 @ (squares**2 - np.bincount(cells, output.residual**4)))
    return excess / np.sqrt(max(variance, 1e-300))


def _evidence(columns: Array, outputs: list[LatentPosterior]) -> tuple[float, float]:
    """The log Bayes factor for adding some columns, and the likeliest sd of their weights."""
    log_factors, variances = np.zeros(len(_SDS)), _SDS[:, None] ** 2
    for output in outputs:
        information, axes = np.linalg.eigh(columns.T @ output.solve(columns))
        ratio = variances * np.maximum(information, 0)
        gain = variances * (output.residual @ columns @ axes) ** 2 / (1 + ratio)
        log_factors += (gain - np.log1p(ratio)).sum(axis=1) / 2
    return special.logsumexp(log_factors) - np.log(len(_SDS)), _SDS[log_factors.argmax()]
