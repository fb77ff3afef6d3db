"""What the user said about a file, where its contents alone could be read in two ways."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._support.arguments import one_of, whole
from ..._support.errors import RVMTypeError, RVMValueError


@dataclass(frozen=True)
class Options:
    """None leaves each to the file. `read_table` says what they mean."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None
    sheet: str | None = None
    missing: Collection[str] | None = None
    #: Columns that are known to hold text, with the levels that are known to be meant.
    labels: Mapping[str, Collection[str]] = field(default_factory=dict)

    @classmethod
    def checked(
        cls,
        sep: Any,
        decimal: Any,
        encoding: Any,
        header: Any,
        sheet: Any,
        missing: Any,
        labels: Any,
    ) -> "Options":
        for name, value in (("sep", sep), ("encoding", encoding), ("sheet", sheet)):
            if not isinstance(value, str | None):
                raise RVMTypeError(f"{name} must be text, not {value!r}.")
        if sep is not None and (len(sep) != 1 or sep in '"\r\n'):
            raise RVMValueError(f"sep must be one character, not {sep!r}.")
        if missing is not None:
            is_list = isinstance(missing, Collection) and not isinstance(missing, str)
            missing = frozenset(map(str, missing if is_list else [missing]))
        decimal = None if decimal is None else one_of("decimal", decimal, (".", ","))
        header = None if header is None else whole("header", header, 1)
        return cls(sep, decimal, encoding, header, sheet, missing, labels)
