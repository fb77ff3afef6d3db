"""The blocks that come before the kernel's. A new kind of term is added here."""

from .._families.family import Family
from .._model.blocks import Block, Intercept
from .._model.layout import Layout, Role
from .._model.rows import Rows
from .group_block import GroupBlock
from .linear_block import LinearBlock


def fixed_blocks(rows: Rows, family: Family, layout: Layout) -> tuple[Block, ...]:
    """The blocks with a fixed prior, scaled to these training rows. The intercept is first."""
    blocks: list[Block] = [Intercept.centred(rows, family)]
    if (layout.role == Role.LINEAR).any():
        blocks.append(LinearBlock.learn(rows, layout, family.outputs))
    if layout.groups:
        blocks.append(GroupBlock.learn(rows, layout))
    return tuple(blocks)
