"""The upgrade from format 4 to format 5, on plain values.

Format 4 had no linear or group terms, no grades and no lifetimes, and always held the
training rows.
"""

import numpy as np

from .schema import Document


def upgraded(fit: Document) -> Document:
    predictor, sparse, posterior = fit["predictor"], fit["projected"], fit["posterior"]
    encoder, response, found = predictor["encoder"], predictor["response"], fit["validation"]
    role = np.zeros(len(encoder["layout"]["names"]), np.intp)
    layout = encoder["layout"] | {"role": role, "groups": []}
    shared = {
        "encoder": encoder | {"layout": layout, "groupings": []},
        "response": response | {"family": response["family"] | {"anchor": None}},
    }
    if trace := posterior["trace"]:
        trace = trace | {"draws": _draws(trace["draws"])}
    if found:
        survival = np.empty((len(found["scores"]["mean"]), 0))
        found = found | {"scores": found["scores"] | {"survival": survival}}
    return fit | {
        "predictor": _predictor(predictor) | shared,
        "projected": sparse and sparse | {"reference": _predictor(sparse["reference"])},
        "posterior": posterior | {"draws": _draws(posterior["draws"]), "trace": trace},
        "training": fit["training"] | {"digest": None, "how_read": {}},
        "validation": found,
    }


def _predictor(predictor: Document) -> Document:
    return predictor | {"b": np.empty((len(predictor["w"]), 0))}


def _draws(draws: Document) -> Document:
    return draws | {"b": np.empty(0)}
