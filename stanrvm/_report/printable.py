"""A result that shows itself: as text at a prompt, and as HTML in a notebook."""

from collections.abc import Iterable

from . import html, text
from .sections import Section


class Printable:
    def _sections(self) -> Iterable[Section]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return text.render(self._sections())

    def _repr_html_(self) -> str:
        return html.fragment(self._sections())
