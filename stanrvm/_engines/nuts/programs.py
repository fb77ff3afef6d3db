"""Assembling the Stan programs from stan/.

Each prior has a compact program for each family, which compiles quickly and is all that most
fits need. The parts of stan/ that are marked <groups> are in it only if the fit has groups.
Each prior also has a complete one, with every family and the parts of stan/ that are
marked <complete>: the rarer geometries, and threads within a chain. Given the same data, the
two give the same draws.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..._cmdstan.build import Program
from ..._families import registry
from ..._families.family import Family
from ...priors import Generic, Prior

_PACKAGE = Path(__file__).parents[2]
#: Inside the package when installed from a wheel, beside it in a checkout.
SOURCES = _PACKAGE / "_stan" if (_PACKAGE / "_stan").is_dir() else _PACKAGE.parent / "stan"
PRIORS = ("hierarchical", "generic")

_INCLUDE = re.compile(r"^( *)#include (\S+)\n", re.MULTILINE)
_COMPLETE_ONLY, _GROUPS_ONLY = (
    re.compile(rf"^ *// <{mark}>\n(.*?) *// </{mark}>\n", re.MULTILINE | re.DOTALL)
    for mark in ("complete", "groups")
)


def name_of(prior: Prior) -> str:
    return "generic" if isinstance(prior, Generic) else "hierarchical"


def families() -> list[Family]:
    """Those with a Stan file. One whose outputs are independent is sampled as its parts."""
    return [family for family in registry.examples() if not family.has_independent_outputs]


def family_number(family: Family) -> int:
    return 1 + [each.name for each in families()].index(family.name)


def compact(prior: str, family: Family, *, has_groups: bool = False) -> Program:
    code = _COMPLETE_ONLY.sub("", _assembled(prior, [family]))
    code = _GROUPS_ONLY.sub(r"\1" if has_groups else "", code)
    title = f"{prior}.stan for family={family.name!r}" + (" and groups" if has_groups else "")
    return _program(prior, code, title, "half a minute")


def complete(prior: str) -> Program:
    code = _GROUPS_ONLY.sub(r"\1", _COMPLETE_ONLY.sub(r"\1", _assembled(prior, families())))
    title = f"{prior}.stan with every family and option"
    return _program(prior, code, title, "a minute or two")


def _program(prior: str, code: str, title: str, wait: str) -> Program:
    """Every density is written out in stan/, so only a random draw needs Stan's library."""
    return Program(prior, code, title, wait, needs_distributions="_rng(" in code)


def able_to_run(prior: Prior, family: Family, data: Mapping[str, Any]) -> list[Program]:
    """The programs that can sample this data, the quickest to compile first."""
    name = name_of(prior)
    if data["whiten"] or data["squeeze"] or data["shards"] > 1:
        return [complete(name)]
    return [compact(name, family, has_groups=data["T"] > 0), complete(name)]


def _assembled(prior: str, included: Sequence[Family]) -> str:
    """One file, with each #include written in."""
    generated = {"families": _likelihoods(included), "auxiliary_names": _aliases(included)}

    def text(match: re.Match[str]) -> str:
        lines = generated[match[2]] if match[2] in generated else _read(match[2])
        return "".join(f"{match[1]}{line}".rstrip() + "\n" for line in lines.splitlines())

    return _INCLUDE.sub(text, _read(f"{prior}.stan"))


def _read(name: str) -> str:
    return (SOURCES / name).read_text("utf-8") + "\n"


def _likelihoods(included: Sequence[Family]) -> str:
    """The families' files, and family_lpdf, which calls the one that the data ask for."""

    def calls(families: list[Family], arguments: str, indent: str) -> str:
        return " else ".join(
            f"if (family == {family_number(each)}) {{\n"
            f"{indent}  total = {each.name}_family_lpdf(Y | {arguments}, count);\n{indent}}}"
            for each in families
        )

    branches = []
    if several := [each for each in included if each.outputs > 1]:
        branches.append(calls(several, "Phi, w", "  "))
    if single := [each for each in included if each.outputs == 1]:
        eta = "vector[rows(Y)] eta = linear_predictor(Phi, offsets, w, effects, effect, Z);"
        branches.append(f"{{\n    {eta}\n    {calls(single, 'eta, aux', '    ')}\n  }}")
    return "".join(_read(f"families/{each.name}.stan") for each in included) + (
        "real family_lpdf(data matrix Y, data int family, data matrix Phi,\n"
        "    data vector offsets, vector w, vector effects, data array[,] int effect,\n"
        "    data matrix Z, array[] real aux, data vector count) {\n"
        f"  real total = not_a_number();\n  {' else '.join(branches)}\n  return total;\n}}\n\n"
    )


def _aliases(included: Sequence[Family]) -> str:
    """Each auxiliary parameter under its own name, for people who read CmdStan's files."""
    owners: dict[str, list[tuple[int, int]]] = {}
    for family in included:
        for position, each in enumerate(family.auxiliary, 1):
            if each.name.isidentifier():
                owners.setdefault(each.name, []).append((family_number(family), position))
    lines = []
    for name, places in owners.items():
        has_it = " || ".join(f"family == {number}" for number, _ in places)
        lines.append(f"array[{has_it}] real {name};")
        lines += [f"if (family == {number}) {name}[1] = aux[{at}];" for number, at in places]
    return "\n".join(lines)
