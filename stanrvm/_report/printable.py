"""A result that shows itself: as text at a prompt, and as HTML in a notebook."""

from collections.abc import Iterable

from . import html, text
from .blocks import Block


class Printable:
    def _blocks(self) -> Iterable[Block]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return text.render(self._blocks())

    def _repr_html_(self) -> str:
        return html.fragment(self._blocks())
