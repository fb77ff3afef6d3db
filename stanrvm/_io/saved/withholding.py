"""A model less its training rows, with what it needs of them worked out beforehand."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..._design import noise
from ..._design.design import Withheld
from ..._design.visits import check_may_be_handed_on
from ..._explain.relevance_vectors import (
    ADDED_TO_CENTRES,
    ADDED_TO_VECTORS,
    centres_table,
    relevance,
    relevance_vectors,
)
from ..._explain.shapley import background_of
from ..._fitting.digest import Digest, Overview, RelevanceVectors
from ..._fitting.model import FittedModel
from ..._report.overview import overview
from ..._support.errors import RVMValueError
from ..tables.frames import Labels, labels_of
from ..tables.options import Known


def known_of(model: FittedModel) -> Known:
    encoder = model.design.encoder
    needed = [name for name in encoder.kinds if name != encoder.subject_column]
    return Known(_text_labels(model), needed, model.how_read)


def _text_labels(model: FittedModel) -> Labels:
    """The levels of the training columns that hold text."""
    if model.digest:
        return {name: frozenset(values) for name, values in model.digest.labels.items()}
    return labels_of(model.design.frame)


def without_rows(model: FittedModel) -> FittedModel:
    if not model.design.has_rows:
        return model
    if model.spec is None:
        raise RVMValueError(
            "A fit from a file of format 1 has training values among its own numbers. Fit it "
            "again, and save that with training_rows=False."
        )
    check_may_be_handed_on(model.design.encoder, model.design.formula, "training_rows=False")
    sparse, facts = model.projected, overview(model)
    digest = Digest(
        overview=Overview(facts.title, list(facts.items)),
        extrapolation=model.task.extrapolation,
        background=background_of(model),
        centres=_features_only(model, centres_table(model), ADDED_TO_CENTRES),
        relevance=relevance(model),
        vectors=_vectors(model),
        labels=_modelled_labels(model),
        array_of_weights=model.array_of_weights,
    )
    spec, predictor = model.spec, model.predictor.with_terms(lambda term: term.anonymised())
    if noise.is_array(spec.response.noise):  # It has a value for each row.
        spec = replace(spec, response=replace(spec.response, noise=np.empty(0)))
    return replace(
        model,
        spec=spec,
        predictor=predictor,
        design=replace(model.design, training=Withheld(), slips=()),
        posterior=replace(model.posterior, files={}, statistics={}, stan=None),
        projected=sparse and replace(sparse, reference=predictor, full=None),
        source=None,
        for_selection=None,
        digest=digest,
    )


def _vectors(model: FittedModel) -> RelevanceVectors:
    vectors = relevance_vectors(model)
    block = replace(vectors.block, positions=np.arange(vectors.block.size))
    return replace(
        vectors, table=_features_only(model, vectors.table, ADDED_TO_VECTORS), block=block
    )


def _features_only(model: FittedModel, table: pd.DataFrame, added: int) -> pd.DataFrame:
    """Keep only what the kernel reads of each row: no label, response or group.

    Nor does a categorical column keep values that only other rows have.
    """
    read = model.design.encoder.kernel_columns
    is_kept = [str(name) in read for name in table.columns[: len(model.design.frame.columns)]]
    kept = [*np.flatnonzero(is_kept), *range(-added, 0)]
    table = table.iloc[:, kept].reset_index(drop=True)
    for name, column in table.select_dtypes("category").items():
        table[name] = column.cat.remove_unused_categories()
    return table


def _modelled_labels(model: FittedModel) -> dict[str, list[str]]:
    """The labels of text columns that the model names anyway."""
    encoder = model.design.encoder
    groups = (level for grouping in encoder.groupings for level in grouping.levels)
    levels = (*encoder.levels.values(), model.design.response.classes, *groups)
    known = {value for of_column in levels for value in of_column}
    return {name: sorted(values & known) for name, values in _text_labels(model).items()}
