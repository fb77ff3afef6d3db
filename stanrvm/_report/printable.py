"""A result that shows itself: as text at a prompt, and as HTML in a notebook."""

from collections.abc import Iterable

from . import html, markup, text
from .sections import Section


class Printable:
    def _sections(self) -> Iterable[Section]:
        raise NotImplementedError

    def to_markdown(self) -> str:
        """What is printed, as Markdown tables."""
        return markup.markdown(self._sections())

    def to_latex(self) -> str:
        """What is printed, as LaTeX tables. They need the booktabs package."""
        return markup.latex(self._sections())

    def __repr__(self) -> str:
        return text.render(self._sections())

    def _repr_html_(self) -> str:
        return html.fragment(self._sections())
