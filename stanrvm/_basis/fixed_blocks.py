"""The blocks that come before the kernel's. A new kind of term is added here."""

from .._families.family import Family
from .._model.blocks import Block, Intercept
from .._model.rows import Rows


def fixed_blocks(rows: Rows, family: Family) -> tuple[Block, ...]:
    """The blocks with a fixed prior, scaled to these training rows. The intercept is first."""
    return (Intercept.centred(rows, family),)
