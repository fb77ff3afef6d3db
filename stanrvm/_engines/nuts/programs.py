"""Which variant of a Stan program to compile. The include path picks it: see stan/README.md.

A compact program has one family, the rotated geometry, and group terms only if they are needed,
so that a first fit compiles quickly. The complete one has every family and both geometries.
Given the same data, the two give the same draws.
"""

from pathlib import Path

from ..._cmdstan import build
from ..._families import registry
from ..._families.family import Family
from ...priors import Generic, Prior

_PACKAGE = Path(__file__).parents[2]
#: Inside the package when installed from a wheel, beside it in a checkout.
SOURCES = _PACKAGE / "_stan" if (_PACKAGE / "_stan").is_dir() else _PACKAGE.parent / "stan"
PRIORS = ("hierarchical", "generic")


def name_of(prior: Prior) -> str:
    return "generic" if isinstance(prior, Generic) else "hierarchical"


def families() -> list[Family]:
    """The families with a Stan file. The others are sampled as one of these, or as several."""
    every = registry.examples()
    return [
        family
        for family in every
        if family.working is family and not family.has_independent_outputs
    ]


def family_number(family: Family) -> int:
    """A family's number in stan/likelihood.stan."""
    return 1 + [known.name for known in families()].index(family.name)


def compact(prior: str, family: Family, *, has_groups: bool = False) -> build.Program:
    title = f"{prior}.stan for family={family.name!r}{' with group terms' * has_groups}"
    paths = (f"families/{family.name}", "compact", *(() if has_groups else ("ungrouped",)))
    return build.Program(SOURCES / f"{prior}.stan", paths, title, "a minute")


def compiled_families(prior: str) -> list[Family]:
    """The families that have a compact program ready."""
    return [
        family
        for family in families()
        if any(build.ready(compact(prior, family, has_groups=g)) for g in (False, True))
    ]


def complete(prior: str) -> build.Program:
    title = f"{prior}.stan for every family"
    return build.Program(SOURCES / f"{prior}.stan", (), title, "two minutes")


def program_for(
    prior: str, family: Family, *, is_whitened: bool, has_groups: bool
) -> build.Program:
    """Choose the program to run: one that is compiled already, if possible.

    Only a prior's first compile is of a compact program, so no user waits for more than two.
    """
    if is_whitened:
        return complete(prior)
    smallest = compact(prior, family, has_groups=has_groups)
    for able in (smallest, compact(prior, family, has_groups=True), complete(prior)):
        if build.ready(able):
            return able
    return complete(prior) if compiled_families(prior) else smallest
