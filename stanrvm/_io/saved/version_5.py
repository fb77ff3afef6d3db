"""The upgrade from format 5 to format 6, on plain values."""

import ast
from typing import Any

import numpy as np

from ..._cmdstan import csv_files
from ..._design.noise import CONSTANT
from ..._formula.interpreter import Interpreter
from ..._support.arrays import Array
from ..._support.wording import counted
from . import expressions
from .schema import Document

#: An expression as expressions.py stores it: what the node is, then its parts.
Tree = list[Any]


def upgraded(fit: Document) -> Document:
    predictor = fit["predictor"]
    shared = {name: _with_one_round(predictor[name]) for name in ("encoder", "response")}
    fit = fit | {"predictor": predictor | shared, "posterior": _noting_sampled_scales(fit)}
    return _with_independent_groups(_with_nothing_chosen(_with_draws_once(fit)))


def _with_draws_once(fit: Document) -> Document:
    """Format 5 held CmdStan's files whole, beside the draws."""
    files, chains = dict(fit["posterior"]["files"]), dict[str, list[Array]]()
    for name in [name for name in files if name.endswith(".csv")]:
        chains.setdefault(name.rpartition("/")[0], []).append(csv_files.statistics(files[name]))
        files[name] = csv_files.without_draws(files[name])
    statistics = {folder: np.array(by_chain) for folder, by_chain in chains.items()}
    return fit | {"posterior": fit["posterior"] | {"files": files, "statistics": statistics}}


def _with_independent_groups(node: Any) -> Any:
    """Format 5 had no correlated group terms, wherever a layout or a block lists them."""
    if isinstance(node, list):
        return list(map(_with_independent_groups, node))
    if not isinstance(node, dict):
        return node
    if node.keys() == {"name", "factor", "column"}:
        return node | {"is_joined": False}
    new = {key: _with_independent_groups(value) for key, value in node.items()}
    is_block = "typical_sd" in node and "codes" in node
    return new | {"origin": np.zeros(len(node["codes"]))} if is_block else new


def _with_nothing_chosen(fit: Document) -> Document:
    """Fill in the fields that format 6 added.

    In format 5 no family was chosen from the values, no noise varied, and no subjects were
    sought.
    """
    plain: Document = {
        "noise": None,
        "hurdles": [],
        "straightening": None,
        "continuation": None,
        "tempering": None,
    }
    predictor, training, spec = fit["predictor"] | plain, fit["training"], fit["spec"]
    predictor["encoder"] = predictor["encoder"] | {"known_sds": None, "subjects": None}
    if (response := predictor["response"])["kind"] == "numbers":
        bounds = {"low": -np.inf, "high": np.inf, "margin": 0.0}
        predictor["response"] = response | {"is_chosen": False, "bounds": bounds}
        if spec:
            noise = spec["response"]["noise"] or CONSTANT
            asked = spec["response"] | {"family": response["family"]["name"], "noise": noise}
            spec = spec | {"response": asked}
    if spec:
        spec = spec | {"settings": spec["settings"] | {"subjects": False}}
    if rows := training["rows"]:
        training = training | {"rows": rows | {"noise_offset": np.zeros(len(rows["y"]))}}
    if digest := training["digest"]:
        training = training | {
            "digest": digest | {"centres": digest["vectors"], "vectors": None}
        }
    if sparse := fit["projected"]:
        sparse = sparse | {"reference": sparse["reference"] | plain}
    if found := fit["validation"]:
        crps = np.full(len(found["scores"]["log_density"]), np.nan)
        found = found | {"scores": found["scores"] | {"crps": crps}}
    changed = {"predictor": predictor, "training": training, "spec": spec}
    return fit | changed | {"projected": sparse, "validation": found}


def _noting_sampled_scales(fit: Document) -> Document:
    """Format 5 gave some linear terms a wider prior. The printed method now says so."""
    posterior, sparse = fit["posterior"], fit["projected"]
    blocks = (sparse["reference"] if sparse else fit["predictor"])["basis"]["blocks"]
    if not (sampled := sum(block.get("sampled", 0) for block in blocks)):
        return posterior
    note = f"; for {counted(sampled, 'linear term')}, log alpha's own sd is 8 times as large"
    return posterior | {"method": posterior["method"] + note}


def _with_one_round(part: Document) -> Document:
    """An encoder or a response, with every round() as R's.

    Format 5 called that base::round, and its round was NumPy's. What a call learnt in training
    is stored under the call's text, so those keys change too.
    """
    keys: dict[str, str] = {}

    def rewritten(node: Any) -> Any:
        if isinstance(node, dict):
            return {name: rewritten(value) for name, value in node.items()}
        if not isinstance(node, list):
            return node
        new = list(map(rewritten, node))
        match new:
            case ["call", ["function", "base::round"], arguments, named]:
                return ["call", ["function", "round"], arguments, named]
            case ["call", ["function", "round"], [x, *digits], named]:
                return _as_numpy_rounds(x, [*digits, *(value for _, value in named)], part)
            case ["call", list(), list(), list()]:
                keys[ast.unparse(_parsed(node))] = ast.unparse(_parsed(new))
        return new

    holders = part.keys() & {"variables", "offsets", "groupings", "expression"}
    trees = {name: rewritten(part[name]) for name in holders}
    state = {keys.get(key, key): value for key, value in part["state"].items()}
    return part | trees | {"state": state}


def _as_numpy_rounds(x: Tree, digits: list[Tree], part: Document) -> Tree:
    """NumPy scales x by a power of 10, and rounds that to a whole number just as R does."""
    places = int(Interpreter({}, part["state"]).value(_parsed(digits[0]))) if digits else 0
    power = ["constant", 10.0 ** min(abs(places), 300)]
    there, back = ("*", "/") if places >= 0 else ("/", "*")
    return [back, ["call", ["function", "round"], [[there, x, power]], []], power]


def _parsed(tree: Tree) -> ast.expr:
    return expressions.read({"label": "", "tree": tree}).tree
