"""What is known of a file, where its contents alone could be read in two ways."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._support.arguments import one_of, whole
from ..._support.errors import RVMTypeError, RVMValueError

#: The key under which a frame's `attrs` say how its file was read.
HOW_READ = "stanrvm"


@dataclass(frozen=True)
class Known:
    """What a fit knows from its training data. It settles only what a new file leaves open."""

    #: The columns that held text, with their levels; and all that a prediction needs.
    labels: Mapping[str, Collection[str]] = field(default_factory=dict)
    names: Collection[str] = ()
    #: The training file's `sep`, `decimal`, `encoding`, `sheet`, `missing` and `header`.
    how_read: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Options:
    """The options for reading a table.

    None leaves each to the file. `read_table` says what they mean.
    """

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None
    sheet: str | None = None
    missing: Collection[str] | None = None
    footer: int | None = None
    known: Known = field(default_factory=Known)

    @classmethod
    def checked(
        cls,
        sep: Any,
        decimal: Any,
        encoding: Any,
        header: Any,
        sheet: Any,
        missing: Any,
        footer: Any,
        known: Known,
    ) -> "Options":
        """A `header` of False becomes 0."""
        for name, value in (("sep", sep), ("encoding", encoding), ("sheet", sheet)):
            if not isinstance(value, str | None):
                raise RVMTypeError(f"{name} must be text, not {value!r}.")
        if sep is not None and (len(sep) != 1 or sep in '"\r\n\0'):
            raise RVMValueError(f"sep must be one character, not {sep!r}.")
        if (
            missing := known.how_read.get("missing") if missing is None else missing
        ) is not None:
            is_list = isinstance(missing, Collection) and not isinstance(missing, str)
            missing = frozenset(map(str, missing if is_list else [missing]))
        decimal = None if decimal is None else one_of("decimal", decimal, (".", ","))
        if header is not None:
            header = 0 if header is False else whole("header", header, 1)
        footer = None if footer is None else whole("footer", footer, 0)
        return cls(sep, decimal, encoding, header, sheet, missing, footer, known)

    @classmethod
    def for_fit(cls, known: Known) -> "Options":
        return cls.checked(None, None, None, None, None, None, None, known)
