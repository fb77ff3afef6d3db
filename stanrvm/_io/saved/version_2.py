"""The upgrade from format 2 to format 3, on plain values.

Format 2 had no sampling designs, no limits on wild values and no validation.
"""

import numpy as np

from .schema import Document


def upgraded(fit: Document) -> Document:
    spec, sparse = fit["spec"], fit["projected"]
    predictor = _predictor(fit["predictor"])
    if sparse:
        size = len(predictor["basis"]["blocks"][-1]["centres"])
        sparse = sparse | {"reference": _predictor(sparse["reference"]), "size": size}
    return fit | {
        "spec": spec and spec | {"sampling_weights": None, "prevalence": None},
        "predictor": predictor,
        "training": fit["training"] | {"sampling": None},
        "projected": sparse,
        "validation": None,
    }


def upgraded_block(block: Document) -> Document:
    if block["kind"] != "kernel":
        return block
    unbounded = np.full(len(block["scaling"]["columns"]), np.inf)
    return block | {"scaling": block["scaling"] | {"low": -unbounded, "high": unbounded}}


def _predictor(predictor: Document) -> Document:
    residual = predictor["residual"]
    return predictor | {
        "basis": {"blocks": list(map(upgraded_block, predictor["basis"]["blocks"]))},
        "residual": residual and residual | {"block": upgraded_block(residual["block"])},
        "shift": None,
    }
