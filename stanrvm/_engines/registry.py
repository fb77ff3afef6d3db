"""The engines by name, and what each can fit."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from .._families import registry
from .._families.family import Family
from .._model.problem import Problem
from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._support.wording import listed
from ..priors import Prior
from . import ep, one_vs_all
from .evidence import engine as evidence
from .gibbs import engine as gibbs
from .nuts import engine as nuts


@dataclass(frozen=True)
class Engine:
    name: str
    fit: one_vs_all.Engine
    #: The keys of `control` that it reads.
    controls: Collection[str] = ()
    #: Whether it estimates the precisions, with no prior, and leaves columns out.
    prunes: bool = False
    #: Whether it refuses weights that are not whole numbers.
    needs_whole_counts: bool = False
    check_weights: Callable[[Array], None] = lambda weight: None
    fits_groups: bool = True
    can_fit: Callable[[Family], bool] = lambda family: True
    #: Whether expectation propagation is to take its place on a problem, if the prior allows.
    gives_way: Callable[[Problem, Prior], bool] = lambda problem, prior: False
    #: Whether it is expectation propagation, which takes one precision for all weights.
    shares_precision: bool = False
    #: The most centres of a local kernel that it can fit in good time.
    local_centres: int = 300

    def check_control(self, control: Collection[str]) -> None:
        if unused := [key for key in control if key not in self.controls]:
            raise RVMValueError(
                f"engine={self.name!r} has no use for {listed(unused)} in control. It takes "
                f"{listed([*self.controls, 'timeout', 'subjects'])}."
            )

    def check_model(self, family: Family, *, has_groups: bool) -> None:
        if has_groups and not self.fits_groups:
            raise RVMValueError(
                f"engine={self.name!r} cannot fit group terms. engine='nuts' samples the same "
                "priors with them."
            )
        if not self.can_fit(family):
            others = [example.name for example in registry.examples() if self.can_fit(example)]
            raise RVMValueError(
                f"engine={self.name!r} cannot fit family={family.name!r}, only "
                f"{listed(others)}. engine='nuts' samples the same priors for it."
            )


#: For expectation propagation. A sweep over 10,000 rows then takes about a second.
_LOCAL_CENTRES = 1_200
_NUTS = partial(one_vs_all.fit, nuts.fit)
ENGINES = {
    engine.name: engine
    for engine in (
        Engine(
            "auto",
            _NUTS,
            nuts.CONTROLS,
            gives_way=nuts.would_be_slow,
            local_centres=_LOCAL_CENTRES,
        ),
        Engine("nuts", _NUTS, nuts.CONTROLS),
        Engine("ep", ep.fit, shares_precision=True, local_centres=_LOCAL_CENTRES),
        Engine(
            "gibbs",
            partial(one_vs_all.fit, gibbs.fit),
            needs_whole_counts=True,
            check_weights=gibbs.check_weights,
            fits_groups=False,
            can_fit=gibbs.can_fit,
        ),
        Engine("evidence", evidence.fit, evidence.CONTROLS, prunes=True, local_centres=0),
    )
}
