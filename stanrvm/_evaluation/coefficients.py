"""The parameters that a user reports, under the user's own names and in the user's units."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .._design.columns import level_text
from .._design.response import Classes
from .._families.ordinal import cutpoints
from .._fitting.model import FittedModel
from .._model.convergence import convergence
from .._model.group_block import GroupBlock, group_parameter_names
from .._model.layout import Role
from .._model.linear_block import LinearBlock
from .._predictive.predictor import Predictor
from .._support.arrays import Array
from .._support.wording import unused_name

_INTERCEPT = "Intercept"


@dataclass(frozen=True)
class NamedDraws:
    names: list[str]
    #: (chain, draw, parameter); and R-hat, bulk ESS and tail ESS as three rows.
    values: Array
    convergence: Array

    def take(self, positions: Array | list[int]) -> "NamedDraws":
        names = [self.names[j] for j in positions]
        return NamedDraws(names, self.values[..., positions], self.convergence[:, positions])


def has_coefficients(model: FittedModel) -> bool:
    """Whether the model has any beyond the intercept."""
    return (
        model.design.encoder.layout.has_terms_outside_kernel or model.design.family.is_ordered
    )


def has_noise_formula(model: FittedModel) -> bool:
    return Role.NOISE in model.design.encoder.layout.role


def every_parameter(model: FittedModel) -> NamedDraws:
    """Any coefficients, the paper's parameters, then any group effects.

    A linear term's weight, which is for a standardised column, gives way to its coefficient.
    """
    posterior, names = model.posterior, [*model.parameter_names, *effect_names(model)]
    raw = NamedDraws(names, posterior.draws.stacked(), posterior.convergence)
    if not has_coefficients(model):
        return raw
    if LinearBlock.of(basis := model.predictor.basis):
        span = basis.span(LinearBlock.name, model.design.family.outputs)
        weights = np.arange(span.start, span.stop) + len(names) - _after_scalars(model)
        raw = raw.take(np.delete(np.arange(len(names)), weights))
    reported = _measured(model, regression_coefficients(model))
    values = np.concatenate([reported.values, raw.values], axis=2)
    return NamedDraws(
        reported.names + raw.names, values, np.c_[reported.convergence, raw.convergence]
    )


def _after_scalars(model: FittedModel) -> int:
    draws = model.posterior.draws
    return draws.w.shape[2] + draws.alpha.shape[2] + draws.b.shape[2]


def coefficients(model: FittedModel) -> NamedDraws:
    """The intercept or the cutpoints, linear terms, groups' sds, and the family's own."""
    family, scalars = model.design.family, model.posterior.draws.scalars
    names = group_parameter_names(model.predictor.basis)
    names += [] if family.is_ordered else [parameter.name for parameter in family.inferred]
    drawn = {name: scalars[name] for name in names}
    if has_noise_formula(model):
        drawn |= {name: scalars[name] for name in model.predictor.noise_names}
    return _measured(model, regression_coefficients(model) | drawn | family.derived(scalars))


def group_effects(model: FittedModel) -> NamedDraws:
    b, table = model.posterior.draws.b, model.posterior.convergence
    return NamedDraws(effect_names(model), b, table[:, table.shape[1] - b.shape[2] :])


def effect_labels(model: FittedModel) -> dict[str, list[str]]:
    """For each group term's name, the labels of its groups."""
    block, found = GroupBlock.of(model.predictor.basis), {}
    for term, codes in zip(block.terms, block.codes, strict=True) if block else ():
        if model.design.encoder.subjects:  # No export is to gain their labels unasked.
            found[term.name] = [f"#{code + 1}" for code in codes]
        else:
            labels = model.design.encoder.groupings[term.factor].labels
            found[term.name] = [labels[code] for code in codes]
    return found


def effect_names(model: FittedModel) -> list[str]:
    return [
        f"{name}[{label}]" for name, labels in effect_labels(model).items() for label in labels
    ]


def regression_coefficients(model: FittedModel) -> dict[str, Array]:
    """The draws of the regression coefficients by name, as (chain, draw).

    The intercept has linear columns at 0, the kernel's centred.
    """
    family, found = model.design.family, dict[str, Array]()
    if not family.is_ordered:
        for prefix, part in model.predictor.parts.items():
            intercept, slopes = _in_users_units(model, part)
            found |= {prefix + n: v for n, v in ({_INTERCEPT: intercept} | slopes).items()}
        return _contrasted(model, found)
    intercept, slopes = _in_users_units(model, model.predictor)
    cuts = cutpoints(family, model.predictor.aux).reshape(*intercept.shape[:2], -1) - intercept
    pairs = pairwise(map(level_text, model.design.response.classes))
    named = {f"{low}|{high}": cuts[..., [k]] for k, (low, high) in enumerate(pairs)}
    return _contrasted(model, slopes | named)


def _in_users_units(model: FittedModel, predictor: Predictor) -> tuple[Array, dict[str, Array]]:
    """The intercept and each linear column's slope, as (chain, draw, output)."""
    family, draws = model.design.family, model.posterior.draws
    w = predictor.w.reshape(*draws.w.shape[:2], -1, family.outputs)
    intercept, slopes = w[:, :, 0] + predictor.population_shift, {}
    if block := LinearBlock.of(predictor.basis):
        by_column = w[:, :, predictor.basis.span(block.name)] / block.unit[:, None]
        intercept = intercept - block.mean @ by_column
        slopes = dict(zip(block.names, np.moveaxis(by_column, 2, 0), strict=True))
    taken = {
        "chain",
        "draw",
        _INTERCEPT,
        *model.parameter_names,
        *family.derived(draws.scalars),
    }
    return intercept, {_unique(name, taken): v for name, v in slopes.items()}


def _contrasted(model: FittedModel, found: dict[str, Array]) -> dict[str, Array]:
    return {
        name + end: v @ c for name, v in found.items() for end, c in _contrasts(model).items()
    }


def _contrasts(model: FittedModel) -> dict[str, Array]:
    """The contrasts of the outputs that are reported.

    Only differences between a softmax's outputs mean anything: they are from the first.
    """
    response, eye = model.design.response, np.eye(model.design.family.outputs)
    if len(eye) == 1 or not isinstance(response, Classes):
        return {"": eye[0]}
    names, (first, *others) = response.names, response.codes
    if response.family.has_independent_outputs:
        return {f" ({names[k]} vs rest)": eye[k] for k in response.codes}
    return {f" ({names[k]} vs {names[first]})": eye[k] - eye[first] for k in others}


def _unique(name: str, taken: set[str]) -> str:
    taken.add(name := unused_name(name, taken))
    return name


def _measured(model: FittedModel, draws: dict[str, Array]) -> NamedDraws:
    values = np.stack(list(draws.values()), axis=2)
    if model.posterior.diagnostics.settled is None:
        return NamedDraws(list(draws), values, convergence(values))
    return NamedDraws(list(draws), values, np.full((3, len(draws)), np.nan))
