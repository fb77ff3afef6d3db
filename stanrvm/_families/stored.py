"""A family as plain values, for a saved fit. The keys here are part of the file format."""

from dataclasses import asdict, replace
from typing import Any

from . import registry
from .family import Family
from .gaussian import Gaussian
from .hurdle import Hurdle
from .noise_shape import NoiseShape
from .power_transform import PowerTransform
from .transformed import Transformed

#: The fields that only some families have, and that are plain values.
_PLAIN = (
    "anchor",
    "overdispersion",
    "least_nu",
    "low",
    "high",
    "inner",
    "knots",
    "centre",
    "typical_slope",
)


def write(family: Family) -> dict[str, Any]:
    stored = {
        "name": family.name,
        "classes": family.class_count,
        "noise": family.scale and family.scale.known,
        "call": family.call,
        **{name: value for name, value in vars(family).items() if name in _PLAIN},
    }
    if isinstance(family, Transformed):
        stored |= {"transform": asdict(family.transform), "errors": write(family.errors)}
    if isinstance(family, Gaussian) and family.shape:
        stored["shape"] = asdict(family.shape)
    if isinstance(family, Hurdle):
        stored["rest"] = write(family.rest)
    return stored


def read(stored: dict[str, Any]) -> Family:
    """A key that is missing, or None, leaves its field at the default."""
    family = registry.create(stored["name"], stored["classes"], stored["noise"])
    if call := stored.get("call"):
        family = registry.BY_CALL[call][stored["name"]]()
    fields = {name: stored[name] for name in _PLAIN if stored.get(name) is not None}
    fields |= {name: read(stored[name]) for name in ("errors", "rest") if name in stored}
    if "transform" in stored:
        fields["transform"] = PowerTransform(**stored["transform"])
    if "shape" in stored:
        fields["shape"] = NoiseShape(**stored["shape"])
    return replace(family, **fields)
