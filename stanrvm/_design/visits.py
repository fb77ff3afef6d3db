"""Fitting rows that are repeated visits as such.

Each subject gets an intercept, so that the kernel gains nothing by learning subjects by heart,
and validation keeps a subject whole. Where an intercept cannot serve, a subject's rows are
weighted down to what they tell together. Only the formula's own columns may change the model,
and only one with a kernel: any other subjects shape the folds alone.
"""

from dataclasses import replace

import numpy as np

from .._formula.expression import Expression
from .._formula.formula import Formula
from .._model.layout import GroupTerm, Role
from .._support import limits
from .._support.arrays import Array
from .._support.errors import RVMValueError
from . import subject_search
from .columns import Table, spelt
from .design import Design, Labelled
from .encoder import Encoder
from .grouping import Grouping
from .reading import Reading
from .subject_search import Found
from .subjects import Subjects, Traits

#: A class that hardly ever changes within a subject would need intercepts without limit.
_MOST_CORRELATION_OF_CLASSES = 0.8


def with_subjects(
    design: Design, formula: Formula, whole: Table, column: str | None, *, is_papers: bool
) -> Design:
    """The design, with its subjects if it has any. `column` is known to label them.

    The paper's own basis and sampler take neither intercepts nor weights.
    """
    rows, family, encoder = design.rows, design.family, design.encoder
    at, response = design.training.positions, family.observed(rows.y)[:, None]
    assert at is not None
    if family.outputs > 1:
        response = response == np.arange(family.outputs)
    unused = [n for n in whole.positions if n not in design.training.table.positions]
    # A formula with '- id' asks for a model of new subjects.
    is_ruled_out = any(map(subject_search.is_named_like_subjects, {*unused} & {*formula.named}))
    if column:
        found: Found | None = Found.of_column(column, whole.column(column).iloc[at])
    else:
        found = subject_search.in_features(rows, response, encoder.layout, encoder.terms)
    if not (is_modelled := bool(column or (found and Role.KERNEL in encoder.layout.role))):
        others = {n: whole.column(n).iloc[at] for n in unused if len(whole.positions[n]) == 1}
        found = subject_search.in_other_columns(others, response) or found
    if found is None:
        return design
    codes, term = found.codes, "" if is_ruled_out and not column else found.term
    subjects = Subjects(int(codes.max()) + 1, found.mark, is_modelled=is_modelled, term=term)
    correlation = subject_search.intraclass_correlation(codes, response)
    is_fixed = correlation > (_MOST_CORRELATION_OF_CLASSES if family.has_classes else 1 - 1e-9)
    table = design.training.table
    if is_papers or not is_modelled:
        pass
    elif is_fixed or family.outputs > 1 or subjects.count > limits.GROUPS:
        subjects = replace(subjects, correlation=correlation)
    else:
        intercepts = (GroupTerm(Subjects.name, 0, None),)
        encoder = replace(encoder, layout=replace(encoder.layout, groups=intercepts))
        if column:
            table = Table.of(whole.take(at, [*table.positions, column]).frame.copy())
            encoder, codes = _by_label(encoder, table, column)
            subjects = replace(subjects, label=column)
        elif not is_ruled_out:
            traits = Traits.learn(rows.x, np.array(found.traits), codes)
            subjects = replace(subjects, traits=traits)
    return replace(
        design,
        encoder=replace(encoder, subjects=subjects),
        training=Labelled(table, replace(rows, groups=codes[:, None]), at),
    )


def _by_label(encoder: Encoder, table: Table, column: str) -> tuple[Encoder, Array]:
    """The encoder that reads this column as its grouping, and the training rows' codes.

    A row with no label is a subject by itself.
    """
    variable = Expression.of_column(column)
    labels = Reading.of(table, {column: "label"}, {}).labels(variable, encoder.state)
    grouping = Grouping.learn((variable,), [labels[table.complete([column])]])
    codes = grouping.codes([labels])
    codes[codes < 0] = len(grouping.levels) + np.arange((codes < 0).sum())
    return replace(
        encoder, kinds={**encoder.kinds, column: "label"}, groupings=(grouping,)
    ), codes


def check_may_be_handed_on(encoder: Encoder, formula: str, action: str) -> None:
    """Refuse to make a file that would identify subjects, which the formula never asked for."""
    subjects, formula = encoder.subjects, formula.strip()
    if subjects is None or not subjects.are_recognised:
        return
    for_new = "control={'subjects': False}, which takes the rows as independent"
    if subjects.label:
        for_new = f"{formula} - {spelt(subjects.label)}"
    raise RVMValueError(
        f"This fit knows its {subjects.count:,} subjects again, going by {subjects.mark}. So "
        f"{action} would have to put what identifies each into the file. Fit again with one of "
        f"these.\n- For a file that knows them: {formula} + {subjects.term}\n"
        f"- For one that does not: {for_new}"
    )
