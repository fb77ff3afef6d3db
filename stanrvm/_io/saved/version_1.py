"""The upgrade from format 1 to format 5, on plain values.

Format 1 left some of a fit to the code that read it: the intercept's prior, the Nystrom
residual and the levels of a new observation. They are worked out here as that code did. None
of this may follow a change to how fits are made. What format 1 lacked altogether, such as group
terms and sampling designs, is filled in as empty.
"""

import ast
from typing import Any

import numpy as np

from ..._formula.expression import Expression
from ..._formula.syntax import Parser, tokenize
from ..._support.arrays import Array, row_chunks, squared_distances, weighted_quantiles
from . import expressions
from .schema import BLOCK, Document
from .values import TAGS


def retagged(node: Any) -> Any:
    """Format 1's JSON in the later formats' notation. Each object had one key: its tag."""
    if isinstance(node, list):
        return [retagged(item) for item in node]
    if not isinstance(node, dict):
        return node
    ((tag, content),) = node.items()
    if tag in TAGS:
        return {f"${tag}": retagged(content)}
    if tag in ("column", "expression"):
        return {"$tuple": [tag, content]}
    return {"kind": tag} | {name: retagged(item) for name, item in content.items()}


def upgraded(fit: Document) -> Document:
    design, posterior = fit["design"], fit["posterior"]
    encoder, rows = _encoder(design["encoder"]), design["training"]["rows"]
    size = len(rows["y"])
    rows |= {
        "offset": np.zeros(size),
        "groups": np.empty((size, 0), np.intp),
        "unknown": np.zeros((size, len(encoder["layout"]["terms"])), bool),
    }
    response = _response(design["response"], rows)
    family, draws = response["family"], posterior["draws"]
    w = draws["w"].reshape(-1, draws["w"].shape[2])
    aux = {"sigma": np.full(len(w), family["noise"])} if family["noise"] else {}
    aux |= {n: draws["scalars"][n].ravel() for n in ("sigma", "nu") if n in draws["scalars"]}
    predictor = reference = _predictor(fit["basis"], w, aux, family, rows)
    projected = None
    if fit["projected"]:
        full, step = fit["projected"]
        reference = _predictor(full["basis"], full["w"], full["noise"], family, rows)
        projected = {
            "reference": reference,
            "kl": step["kl"],
            "explained": step["explained"],
            "size": len(fit["basis"]["centres"]),
        }
    # A sparse fit of the raw basis has the raw basis's intercept.
    predictor["basis"]["blocks"][0] = reference["basis"]["blocks"][0]
    shared = {"encoder": encoder, "response": response}
    return {
        "spec": None,
        "predictor": shared | predictor | {"residual": _residual(reference, rows)},
        "training": {
            "formula": design["formula"],
            "frame": design["training"]["table"]["frame"],
            "rows": rows,
            "digest": None,
            "dropped": design["dropped"],
            "how_read": {},
            "sampling": None,
        },
        "posterior": _posterior(posterior),
        "prior": fit["prior"],
        "seed": fit["seed"],
        "projected": projected,
        "validation": None,
    }


def _posterior(posterior: Document) -> Document:
    no_groups = {"b": np.empty(0)}
    trace = posterior["path"]
    return posterior | {
        "draws": posterior["draws"] | no_groups,
        "trace": trace and trace | {"draws": trace["draws"] | no_groups},
        "stan": posterior["program"],
    }


class _Parser(Parser):
    """Format 1 held a term as text. Then %%, %/% and %in% bound as * does."""

    def operator(self, symbol: str) -> tuple[int, type]:
        precedence, kind = super().operator(symbol)
        return super().operator("*")[0] if symbol.startswith("%") else precedence, kind

    def normalised(self, call: ast.Call) -> ast.Call:
        return call


def _expression(stored: tuple[str, str]) -> Document:
    tag, label = stored
    if tag == "column":
        return expressions.write(Expression.of_column(label))
    tokens = tokenize(label)
    # Any name, even T or pi, was a column's.
    tree = _Parser(tokens, label, {token.text for token in tokens}).tree()
    return expressions.write(Expression(label, tree))


def _encoder(encoder: Document) -> Document:
    variables = list(dict.fromkeys(variable for term in encoder["terms"] for variable in term))
    width = len(encoder["layout"]["names"])
    plain = {"pooled": np.zeros(width, bool), "role": np.zeros(width, np.intp), "groups": []}
    return encoder | {
        "variables": list(map(_expression, variables)),
        "levels": [encoder["levels"].get(variable) for variable in variables],
        "terms": [list(map(variables.index, term)) for term in encoder["terms"]],
        "layout": encoder["layout"] | plain,
        "offsets": [],
        "calendars": {},
        "fills": None,
        "groupings": [],
    }


def _response(response: Document, rows: Document) -> Document:
    old, classes = response["family"], len(response.get("labels", ()))
    family = {
        "name": old["kind"],
        "classes": classes,
        "noise": old.get("sigma"),
        "anchor": None,
    }
    totals = (
        np.bincount(rows["y"].astype(np.intp), rows["weight"], classes) if classes else None
    )
    return response | {
        "expression": _expression(response["expression"]),
        "family": family,
        "totals": totals,
    }


def _predictor(
    basis: Document, w: Array, aux: Document, family: Document, rows: Document
) -> Document:
    is_raw = basis["mixing"] is None
    normal = None if is_raw else _intercept_prior(family, rows["y"], rows["weight"])
    return {
        "basis": {"blocks": [{"kind": "intercept", "normal": normal}, _kernel_block(basis)]},
        "w": w,
        "aux": aux,
        "levels": (np.random.default_rng(0).permutation(len(w)) + 0.5) / len(w),
        "b": np.empty((len(w), 0)),
        **dict.fromkeys(("residual", "shift", "kernel_draws", "donors")),
    }


def _kernel_block(basis: Document) -> Document:
    kernel = basis["kernel"]
    kernel = kernel | {"kind": {"composite": "default", "given": "user"}[kernel["kind"]]}
    if kernel["kind"] == "default":
        in_curves = np.zeros(len(kernel["scales"]) - len(kernel["relevance"]))
        kernel |= {
            "relevance": np.r_[kernel["relevance"], in_curves],
            "derived": [curve | {"kind": "bumps"} for curve in kernel["curves"]],
        }
    unbounded = np.full(len(basis["scaling"]["columns"]), np.inf)
    scaling = basis["scaling"] | {"low": -unbounded, "high": unbounded, "pooling": None}
    return basis | {"kind": "kernel", "kernel": kernel, "scaling": scaling}


def _intercept_prior(family: Document, y: Array, weight: Array) -> Document:
    share, name = weight / weight.sum(), family["name"]
    if family["classes"]:
        rates = np.maximum(np.bincount(y.astype(np.intp), share, family["classes"]), 1e-9)
        logits = np.log(rates / np.maximum(1 - rates, 1e-9))
        centred = np.log(rates) - np.log(rates).mean()
        mean = {"bernoulli": logits[1:], "one_vs_all": logits, "categorical": centred}[name]
        return {"mean": mean, "sd": np.full(len(mean), 5.0)}
    is_robust = name == "student_t"
    origin = weighted_quantiles(y, share, 0.5) if is_robust else share @ y
    distances = np.abs(y - origin)
    unit = weighted_quantiles(distances, share, 0.68) if is_robust else 0
    return {
        "mean": np.array([origin]),
        "sd": np.array([5 * (unit or np.sqrt(share @ distances**2))]),
    }


def _residual(reference: Document, rows: Document) -> Document | None:
    stored, w = reference["basis"]["blocks"][1], reference["w"]
    if np.ndim(stored["mixing"]) < 2:
        return None
    block = BLOCK.read(stored)
    kernel, centres = block.kernel, block.centres
    among = kernel(centres, centres)
    values, axes = np.linalg.eigh(among)
    if max(-values[0], np.abs(among - among.T).max()) >= 1e-8 * values[-1]:
        return None
    kept = values > 1e-12 * values[-1]
    axes, roots = axes[:, kept], np.sqrt(values[kept])
    by_output = w.reshape(len(w), 1 + len(centres), -1).transpose(0, 2, 1)[..., 1:]
    amplitude = np.sqrt(((by_output @ block.mixing @ (axes * roots)) ** 2).mean(axis=(0, 2)))
    normal = np.random.RandomState(0).standard_normal((32, len(w), len(amplitude)))
    squares = squared_distances(centres, centres)
    np.fill_diagonal(squares, np.inf)
    spacing = np.sqrt(np.median(squares.min(axis=1))) or 1
    absorbed = 0.0
    for at in row_chunks(len(rows["x"]), sum(centres.shape)):
        z = block.embed(rows["x"][at])
        spanned = ((kernel(z, centres) @ (axes / roots)) ** 2).sum(axis=1)
        absorbed += rows["weight"][at] @ np.maximum(kernel.diagonal(z) - spanned, 0)
    return {
        "block": stored,
        "root": axes / roots,
        "frequencies": np.random.RandomState(1).standard_normal((centres.shape[1], 16))
        * 3
        / spacing,
        "weights": (normal - normal.mean(axis=1, keepdims=True)) * amplitude,
        "absorbed": float(absorbed / rows["weight"].sum()),
    }
