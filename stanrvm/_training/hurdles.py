"""Each hurdle of a family as a fit of its own, of whether a row clears it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._design.design import Design, Labelled
from .._design.response import Numbers, Response
from .._families import registry
from .._families.family import Family
from .._model.rows import Rows


def hurdle_rows(family: Family, rows: Rows) -> list[Rows]:
    """For each hurdle, the rows that face it, with a response of 1 where they clear it."""
    return [
        replace(rows, y=clears.astype(float)).take(facing)
        for facing, clears in family.hurdles(rows.y)
    ]


def clearing(response: Response) -> Numbers:
    """The response of any of its hurdles."""
    return Numbers(response.expression, response.state, registry.CLEARING)


def hurdle_designs(design: Design) -> Iterator[Design]:
    family, rows, response = design.family, design.rows, clearing(design.response)
    for (facing, _), own in zip(family.hurdles(rows.y), hurdle_rows(family, rows), strict=True):
        training = Labelled(design.take(np.flatnonzero(facing)).training.table, own)
        yield replace(design, response=response, training=training, sampling=None)
