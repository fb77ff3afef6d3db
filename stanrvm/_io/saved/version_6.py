"""The upgrade from format 6 to format 7, on plain values.

Format 6 gave a predictor a field for each correction, and nested its hurdles' predictors in it.
Format 7 has a list of parts, each with a list of terms.
"""

import numpy as np
from scipy import special

from .schema import Document


def upgraded(fit: Document) -> Document:
    predictor, sparse = fit["predictor"], fit["projected"]
    shared = {"encoder": _encoder(predictor["encoder"]), "response": predictor["response"]}
    if "bounds" in (response := shared["response"]):
        shared["response"] = response | {"bounds": response["bounds"] | {"is_rounded": False}}
    return fit | {
        "training": fit["training"] | {"slips": []},
        "scale": None,
        "for_selection": None,
        "predictor": shared | _parts(predictor),
        "projected": sparse
        and sparse | {"reference": _parts(sparse["reference"]), "relevance": None},
    }


def _encoder(old: Document) -> Document:
    """Format 6 filled a missing value with a constant, and knew no subject again."""
    unknown = {"is_modelled": True, "label": None, "traits": None, "term": ""}
    return old | {
        "feature_model": None,
        "subjects": old["subjects"] and old["subjects"] | unknown,
    }


def _parts(predictor: Document) -> Document:
    return {"parts": [_part(part) for part in (predictor, *predictor["hurdles"])]}


def _part(old: Document) -> Document:
    basis = old["basis"] | {"kind": "basis"}
    groups, drawn = _groups(old), old["kernel_draws"]
    terms = {
        "basis": {"basis": basis, "w": old["w"]},
        "residual": old["residual"],
        "hyperparameters": drawn
        and drawn | {"uncertainty": drawn["uncertainty"] | {"kind": "uncertainty"}},
        "continuation": _continuation(old["continuation"], old["tempering"]),
        "tempering": old["tempering"],
        "straightening": old["straightening"]
        and old["straightening"] | {"sign": 1.0, "ranges": None},
        "groups": groups,
        "imputations": old["donors"],
        "population": None if old["shift"] is None else {"shift": old["shift"]},
    }
    moved = groups["parameters"] if groups else {}
    return {
        "terms": [term | {"kind": kind} for kind, term in terms.items() if term],
        "aux": {name: values for name, values in old["aux"].items() if name not in moved},
        "levels": old["levels"],
        "noise": old["noise"],
    }


def _continuation(old: Document | None, tempering: Document | None) -> Document | None:
    """Format 6 held these weights already tempered.

    Tempering now acts on all the linear terms.
    """
    if old is None:
        return None
    weights = old["weights"]
    if tempering:
        mean = weights.mean(axis=1, keepdims=True)
        weights = (mean + (weights - mean) / tempering["spread"]) / tempering["scale"]
    scaling, every_row = old["scaling"] | {"kind": "scaling"}, np.full(len(weights), -1)
    return old | {"weights": weights, "scaling": scaling, "level": every_row}


def _groups(old: Document) -> Document | None:
    """Format 6 left a new group's draws to the code that read it.

    They are made as it made them.
    """
    block = next((block for block in old["basis"]["blocks"] if block["kind"] == "groups"), None)
    if block is None:
        return None
    rng, draws = np.random.default_rng(2), len(old["w"])
    quantiles = special.ndtri((np.arange(draws) + 0.5) / draws)
    return {
        "block": block,
        "b": old["b"],
        "has_stable_point": False,
        "parameters": {n: v for n, v in old["aux"].items() if n.startswith(("sd(", "cor("))},
        "normal": np.array([rng.permutation(quantiles) for _ in block["terms"]]),
    }
