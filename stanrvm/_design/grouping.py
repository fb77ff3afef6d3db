"""Grouping factors: each row's group, as a code."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from .._formula.formula import Term, label_of
from .._support import limits
from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._support.wording import listed, quoted
from . import columns


@dataclass(frozen=True)
class Grouping:
    """The groups are the combinations of some variables' values that training had."""

    variables: Term
    levels: tuple[tuple[Any, ...], ...]

    @classmethod
    def learn(cls, variables: Term, values: Sequence[Array]) -> "Grouping":
        by_column = [columns.ordered_levels(column) for column in values]
        for variable, levels in zip(variables, by_column, strict=True):
            columns.warn_of_twins(variable.title, levels)
        codes = [columns.level_codes(*pair) for pair in zip(values, by_column, strict=True)]
        distinct = np.unique(np.column_stack(codes), axis=0).tolist()
        name = label_of(variables)
        if len(distinct) > limits.GROUPS:
            raise RVMValueError(
                f"{name!r} has {len(distinct):,} groups; the limit is {limits.GROUPS:,}. Fit a "
                "sample of whole groups."
            )
        if len(distinct) == 1:
            raise RVMValueError(
                f"Every row is in the same group of {name!r}. Leave the term out."
            )
        found = (zip(by_column, combination, strict=True) for combination in distinct)
        return cls(
            variables,
            tuple(tuple(column_codes[k] for column_codes, k in pairs) for pairs in found),
        )

    @property
    def name(self) -> str:
        return label_of(self.variables)

    @property
    def labels(self) -> list[str]:
        return [":".join(map(columns.level_text, level)) for level in self.levels]

    @cached_property
    def _positions(self) -> dict[tuple[Any, ...], int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _by_loose_text(self) -> dict[str, str]:
        return {self._loose(label): label for label in self.labels}

    @cached_property
    def _has_case(self) -> bool:
        """Whether any known groups differ only by case, which then tells groups apart."""
        texts = set(map(_unspaced, self.labels))
        return len({text.casefold() for text in texts}) < len(texts)

    def _loose(self, text: str) -> str:
        return _unspaced(text) if self._has_case else _unspaced(text).casefold()

    def codes(self, values: Sequence[Array]) -> Array:
        """A new or missing label gets a code below 0, which depends on that label alone."""
        combined = np.zeros(len(values[0]), np.intp)
        for position, column in enumerate(values):
            codes, distinct = pd.factorize(column)
            self._check_kind(position, distinct)
            combined = pd.factorize(combined * (len(distinct) + 1) + codes + 1)[0]
        first = np.unique(combined, return_index=True)[1]
        levels = zip(*(column[first].tolist() for column in values), strict=True)
        return np.array([self._code(level) for level in levels], np.int64)[combined]

    def _code(self, level: tuple[Any, ...]) -> int:
        for spelling in product(*((value, *columns.other_spellings(value)) for value in level)):
            if spelling in self._positions:
                return self._positions[spelling]
        text = ":".join(map(columns.level_text, level))
        if any(isinstance(v, str) for v in level) and (
            known := self._by_loose_text.get(self._loose(text))
        ):
            how = "spaces" if _unspaced(text) == _unspaced(known) else "case"
            raise RVMValueError(
                f"{self.name!r} has {text!r}, which differs only by {how} from the training "
                f"group {known!r}. If they are the same, spell it so; if not, give it another "
                "name."
            )
        return -1 - zlib.crc32(text.encode(errors="replace"))

    @cached_property
    def _kinds(self) -> list[set[bool]]:
        return [{isinstance(v, str) for v in part} for part in zip(*self.levels, strict=True)]

    def _check_kind(self, position: int, distinct: Array) -> None:
        """Otherwise '7' for 7 would quietly be a new group."""
        for value in distinct:
            if isinstance(value, str) not in self._kinds[position]:
                held, holds = ("numbers", "text")[:: 1 if isinstance(value, str) else -1]
                known = dict.fromkeys(level[position] for level in self.levels)
                raise RVMValueError(
                    f"{self.variables[position].title} held {held} in training but now holds "
                    f"{holds}, such as {quoted(value)}.\nKnown groups: {listed(known)}."
                )


def _unspaced(text: str) -> str:
    return "".join(text.split())
