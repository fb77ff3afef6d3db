"""The upgrade from format 3 to format 4, on plain values.

Format 3 had no dates, kept gaps or pooled levels. Its default kernel had only curves of RBF
bumps, no columns outside the kernel's block, and no uncertainty of its own.
"""

import numpy as np

from .schema import Document


def upgraded(fit: Document) -> Document:
    sparse, training, encoder = fit["projected"], fit["training"], fit["predictor"]["encoder"]
    layout = encoder["layout"] | {"pooled": np.zeros(len(encoder["layout"]["names"]), bool)}
    encoder = encoder | {"layout": layout, "calendars": {}, "fills": None}
    unknown = np.zeros((len(training["rows"]["y"]), len(layout["terms"])), bool)
    return fit | {
        "predictor": _predictor(fit["predictor"]) | {"encoder": encoder},
        "training": training | {"rows": training["rows"] | {"unknown": unknown}},
        "projected": sparse and sparse | {"reference": _predictor(sparse["reference"])},
    }


def upgraded_block(block: Document) -> Document:
    if block["kind"] != "kernel":
        return block
    kernel = block["kernel"]
    if kernel["kind"] == "default":
        in_curves = np.zeros(len(kernel["scales"]) - len(kernel["relevance"]))
        kernel = kernel | {
            "relevance": np.r_[kernel["relevance"], in_curves],
            "derived": [curve | {"kind": "bumps"} for curve in kernel["curves"]],
        }
    return block | {"kernel": kernel, "scaling": block["scaling"] | {"pooling": None}}


def _predictor(predictor: Document) -> Document:
    residual = predictor["residual"]
    return predictor | {
        "basis": {"blocks": list(map(upgraded_block, predictor["basis"]["blocks"]))},
        "residual": residual and residual | {"block": upgraded_block(residual["block"])},
        "kernel_draws": None,
        "donors": None,
    }
