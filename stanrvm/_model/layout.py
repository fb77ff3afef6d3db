"""The meaning of each column of a feature matrix."""

from dataclasses import dataclass

from .._support.arrays import Array


@dataclass(frozen=True)
class Layout:
    #: A name for each column, such as 'age' or 'region[east]'.
    names: tuple[str, ...]
    #: The formula's terms, and for each column the position of its term.
    terms: tuple[str, ...]
    term: Array
    #: Whether each column is the 0/1 indicator of a level.
    indicator: Array
    #: Whether each holds the codes of a category with too many levels for that; -1 for none.
    pooled: Array

    def take(self, columns: Array) -> "Layout":
        names = tuple(self.names[j] for j in columns)
        arrays = (each[columns] for each in (self.term, self.indicator, self.pooled))
        return Layout(names, self.terms, *arrays)
