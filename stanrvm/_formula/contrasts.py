"""Which levels of a linear() term or a slope are references, by R's treatment contrasts."""

from collections.abc import Sequence

from .expression import Expression
from .formula import Term


def contrasted(term: Term, earlier: Sequence[Term], *, has_intercept: bool) -> set[Expression]:
    """The variables whose first level, if they have levels, is the reference in this term.

    That is so where the rest of the term is in the model already, within an earlier one.
    """
    known = [set(before) for before in earlier] + ([set()] if has_intercept else [])
    return {v for v in term if any(set(term) - {v} <= other for other in known)}
