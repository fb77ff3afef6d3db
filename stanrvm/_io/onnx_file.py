"""Writing a predictor, with every draw, as an ONNX file."""

import json
from pathlib import Path

import numpy as np

from .._design.response import Classes
from .._onnx.encoder import GraphEncoder
from .._onnx.graph import Graph
from .._predictive.graph import prediction
from .._predictive.predictor import Predictor
from .._support.errors import RVMValueError
from .._support.files import replacing

_OUTPUT = "prediction"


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
    rows = GraphEncoder(graph, encoder).encoded()
    mean = prediction(predictor, rows)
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
