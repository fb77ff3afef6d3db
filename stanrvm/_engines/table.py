"""The engines by name, and what each can fit."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

from .._errors import RVMValueError
from .._families.family import Family
from .._wording import listed
from . import gibbs, nuts, separately
from .evidence import engine as evidence


@dataclass(frozen=True)
class Engine:
    name: str
    fit: separately.Engine
    #: Whether it estimates the precisions, with no prior, and leaves columns out.
    prunes: bool = False
    #: The only families that it takes, if it does not take all.
    families: Collection[str] = ()

    def check(self, family: Family) -> None:
        if self.families and family.name not in self.families:
            raise RVMValueError(
                f"engine={self.name!r} cannot fit family={family.name!r}, only "
                f"{listed(self.families)}. engine='nuts' samples the same priors for it."
            )


ENGINES = {
    engine.name: engine
    for engine in (
        Engine("nuts", partial(separately.fit, nuts.fit)),
        Engine("gibbs", partial(separately.fit, gibbs.fit), False, ("bernoulli", "one_vs_all")),
        Engine("evidence", evidence.fit, prunes=True),
    )
}
