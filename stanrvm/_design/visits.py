"""Fitting rows that are repeated visits as such.

Each subject gets an intercept, so that the kernel gains nothing by learning subjects by heart,
and validation keeps a subject whole. Where an intercept cannot serve, a subject's rows are
weighted down to what they tell together.
"""

from dataclasses import replace

import numpy as np

from .._model.layout import GroupTerm
from .._support import limits
from . import subjects
from .columns import Table
from .design import Design, Labelled
from .subjects import Subjects

#: A class that hardly ever changes within a subject would need intercepts without limit.
_MOST_CORRELATION_OF_CLASSES = 0.8


def with_subjects(
    design: Design, whole: Table, column: str | None, *, is_papers: bool
) -> Design:
    """The design, with its subjects if it has any. `column` is known to name them.

    The paper's own basis and sampler take neither intercepts nor weights.
    """
    rows, family, encoder = design.rows, design.family, design.encoder
    at, response = design.training.positions, family.observed(rows.y)[:, None]
    assert at is not None
    if family.outputs > 1:
        response = response == np.arange(family.outputs)
    if column:
        found = repr(column), subjects.label_codes(whole.column(column).iloc[at])
    else:
        outside = (n for n, at in whole.positions.items() if len(at) == 1)
        used = design.training.table.positions
        others = {name: whole.column(name).iloc[at] for name in outside if name not in used}
        if not (
            marked := subjects.found_subjects(
                rows, response, encoder.layout, encoder.terms, others
            )
        ):
            return design
        found = marked
    mark, codes = found
    found_subjects, layout = Subjects(int(codes.max()) + 1, mark), encoder.layout
    correlation = subjects.intraclass_correlation(codes, response)
    is_fixed = correlation > (_MOST_CORRELATION_OF_CLASSES if family.has_classes else 1 - 1e-9)
    is_weighted = is_fixed or family.outputs > 1 or found_subjects.count > limits.GROUPS
    if is_weighted and not is_papers:
        found_subjects = replace(found_subjects, correlation=correlation)
    elif not is_papers:
        layout = replace(layout, groups=(GroupTerm(Subjects.name, 0, None),))
    return replace(
        design,
        encoder=replace(encoder, layout=layout, subjects=found_subjects),
        training=Labelled(design.training.table, replace(rows, groups=codes[:, None]), at),
    )
