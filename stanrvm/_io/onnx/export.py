"""The predictor in ONNX, with every draw. Linear predictors are (row, draw, output)."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..._basis.kernel_block import KernelBlock
from ..._design.response import Classes
from ..._families.family import Family
from ..._model.group_block import GroupBlock
from ..._prediction.imputation import MATCHED_DRAWS, MATCHED_LINKS, NEWTON_STEPS
from ..._prediction.predictor import Predictor
from ..._support.errors import RVMValueError
from ..._support.files import replacing
from .basis import block_columns, continuation_columns, residual_columns, uncertainty_columns
from .graph import Graph, Tensor
from .means import prediction
from .terms import Encoded, Terms

_OUTPUT = "prediction"
#: ONNX has no matrix inverse, so a softmax's means are matched by proportional fitting.
_FITTING_STEPS = 40


def write_onnx(predictor: Predictor, path: Path) -> None:
    encoder, response, family = predictor.encoder, predictor.response, predictor.family
    if _OUTPUT in encoder.kinds or "" in encoder.kinds:
        raise RVMValueError(
            f"In ONNX a column cannot be named {_OUTPUT!r}, as the output is, or be nameless. "
            "Rename it, and fit again."
        )
    if not encoder.kinds:
        raise RVMValueError("An ONNX model needs an input, and this fit reads no column.")
    if family.link == "identity":  # The mean is then linear in the draws.
        predictor = predictor.at_posterior_mean()
    graph = Graph(list(encoder.kinds))
    rows = Terms(graph, encoder).encoded()
    eta = _whole_link(predictor, rows)
    logits = [_whole_link(each, rows) for each in predictor.hurdles]
    mean = prediction(predictor, rows, eta, logits)
    if isinstance(response, Classes):
        mean = graph.joined([1 - mean, mean]) if _has_one_mean(predictor) else mean
        mean = mean.take(response.codes)
    notes = {"classes": json.dumps(list(map(str, response.classes)))}
    notes |= {f"time zone of {n}": c.zone for n, c in encoder.calendars.items() if c.zone}
    width = max(len(response.classes), 1)
    content = graph.serialised(rows.is_refused.where(np.nan, mean), _OUTPUT, width, notes)
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def _has_one_mean(predictor: Predictor) -> bool:
    return predictor.family.outputs == 1 and not predictor.family.is_ordered


def _whole_link(predictor: Predictor, rows: Encoded) -> Tensor:
    eta, encoder = _link(predictor, rows), predictor.encoder
    if predictor.imputations and (encoder.fills is not None or not encoder.refuse_new_levels):
        eta = _widened(predictor, rows, eta)
    return eta if predictor.shift is None else eta + predictor.shift


def _link(predictor: Predictor, rows: Encoded) -> Tensor:
    """With several sets of features for each row, and one draw, they take the draws' place."""
    x, table, beyond = rows.x, predictor.weights, predictor.continuation
    if beyond and len(beyond.times):
        limits = np.outer([-np.inf, np.inf], np.ones(len(predictor.encoder.layout.names)))
        limits[:, beyond.times] = beyond.earliest, beyond.latest
        x = x.clip(*limits)
    parts = [block_columns(b, x, rows.unknown) for b in predictor.basis.blocks if b.size]
    if predictor.residual:
        parts.append(residual_columns(predictor.residual, x))
    if predictor.kernel_draws:
        parts.append(uncertainty_columns(predictor.kernel_draws.uncertainty, x))
    if beyond:
        parts.append(continuation_columns(beyond, rows.x))
        table = np.vstack([table, beyond.weights])
    phi = x.graph.joined(parts)
    eta = phi @ table.reshape(len(table), -1) + rows.offset
    if line := predictor.straightening:
        own = np.arange(predictor.basis.span(KernelBlock.name).start, len(table))
        excess = (phi.take(own) @ table[own, :, 0] - line.limit).apply("Max", 0)
        growth = 1 + line.rate * excess
        bent = line.level * (growth.apply("Pow", line.power) - 1)
        eta += (bent if line.power else growth.apply("Log")) - excess
    if (block := GroupBlock.of(predictor.basis)) and (draws := predictor.group_draws):
        for k, (term, codes) in enumerate(zip(block.terms, block.codes, strict=True)):
            new = draws.of_new_groups(k, np.zeros(1, int))
            effects = np.vstack([draws.known[block.starts[k] :][: len(codes)], new])
            at = rows.groups[term.factor].position_in(codes.tolist()).reshaped(0, 1)
            value = 1 if term.column is None else x.take(term.column) - block.origin[k]
            eta += at.looked_up(effects) * value
    return eta.reshaped(0, *table.shape[1:]) if table.shape[1] > 1 else eta


def _widened(predictor: Predictor, rows: Encoded, eta: Tensor) -> Tensor:
    """As `Imputations.widened`. A row that lacks nothing is not changed."""
    donors, family = predictor.imputations, predictor.family.main
    one = replace(predictor.at_posterior_mean(), straightening=None)
    assert donors
    imputed = rows.unknown.take(donors.term).where(donors.x, rows.x)
    moves = _link(one, replace(rows, x=imputed)) - _link(one, rows)
    is_new = (rows.unknown * ~donors.is_learnt).sum()
    shift, draws = is_new.where(moves.mean(1), 0), np.arange(len(predictor.w))
    moves = moves.take(draws % len(donors.x), 1)
    wider = eta + moves - moves.mean(1) + shift
    if family.link not in MATCHED_LINKS:
        return wider
    before, after = (each.take(draws[:MATCHED_DRAWS], 1) for each in (eta, wider))
    return wider + is_new.where(0, _mean_matching_shift(family, before, after))


def _mean_matching_shift(family: Family, before: Tensor, after: Tensor) -> Tensor:
    shift = 0 * before.mean(1)
    if family.is_ordered or family.has_censoring:
        return before.mean(1) - after.mean(1)
    if family.outputs > 1 and not family.has_independent_outputs:
        target = before.apply("Softmax").mean(1) + 1e-300
        for _ in range(_FITTING_STEPS):
            shift += (target / ((after + shift).apply("Softmax").mean(1) + 1e-300)).apply("Log")
        return shift
    is_log = family.link == "log"
    inverse: Any = Tensor.bounded_exp if is_log else Tensor.expit
    target = inverse(before).mean(1)
    for _ in range(NEWTON_STEPS):
        mean = inverse(after + shift)
        slope = (mean if is_log else mean * (1 - mean)).mean(1) + 1e-300
        shift += ((target - mean.mean(1)) / slope).clip(-1, 1)
    return shift
