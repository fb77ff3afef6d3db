"""Giving an encoder its model of the features, which needs to know how columns are related."""

from dataclasses import replace

import numpy as np

from .._formula.formula import Formula
from .._model.rows import Inputs
from .._support.arrays import Array
from .encoder import Encoder
from .feature_model import FeatureModel


def with_feature_model(
    encoder: Encoder, formula: Formula, inputs: Inputs, weight: Array
) -> tuple[Encoder, Inputs]:
    """Learn from the training rows' inputs, and fill those."""
    if not encoder.terms or (encoder.fills is None and not encoder.levels):
        return encoder, inputs
    sources, flags = _sources(encoder), _added_flags(encoder, formula)
    model = FeatureModel.learn(inputs, weight, encoder.layout, sources, flags)
    filled = model.filled(inputs) if inputs.unknown.any() else inputs
    return replace(encoder, feature_model=model), filled


def _sources(encoder: Encoder) -> Array:
    """The columns whose product each is, as `FeatureModel.sources`.

    A term is made from the terms that have its variables alone, if there are such. So a product
    agrees with its parts, and a group's slope with the feature.
    """
    term_of, width = encoder.layout.term, len(encoder.layout.term)
    sources = np.full((max(map(len, encoder.terms)), width), width)
    sources[0] = np.arange(width)
    alone = {t[0]: k for k, t in reversed(list(enumerate(encoder.terms))) if len(t) == 1}
    for k, term in enumerate(encoder.terms):
        if all(variable in alone for variable in term):
            parts = (np.flatnonzero(term_of == alone[variable]) for variable in term)
            products = np.reshape(np.meshgrid(*parts, indexing="ij"), (len(term), -1))
            sources[: len(term), term_of == k] = products
    return sources


def _added_flags(encoder: Encoder, formula: Formula) -> Array:
    """For each term, the column is.na(x) that was added for it, and not written; else -1."""
    written = set(formula.variables)
    flags = {
        term[0].flagged: int(np.searchsorted(encoder.layout.term, k))
        for k, term in enumerate(encoder.terms)
        if term[0] not in written
    }
    needs = ([name for variable in term for name in variable.needed] for term in encoder.terms)
    return np.array([next((flags[n] for n in names if n in flags), -1) for names in needs])
