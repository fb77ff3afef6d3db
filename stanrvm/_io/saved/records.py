"""How the schema declares a record: its fields are listed, never taken from the class."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol


class Form(Protocol):
    """The way from an object to plain values, and back."""

    def write(self, value: Any) -> Any: ...
    def read(self, stored: Any) -> Any: ...


@dataclass(frozen=True)
class Converted:
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


#: For numbers, text, arrays and the like, which values.py stores as they are.
PLAIN = Converted(lambda value: value, lambda stored: stored)


def optional(form: Form) -> Converted:
    return Converted(
        lambda value: None if value is None else form.write(value),
        lambda stored: None if stored is None else form.read(stored),
    )


def tuple_of(form: Form) -> Converted:
    return Converted(
        lambda values: [form.write(each) for each in values],
        lambda stored: tuple(form.read(each) for each in stored),
    )


class Record:
    """A class's attributes: those that are `plain`, then those with a form of their own."""

    def __init__(self, kind: type, plain: str = "", **forms: Form) -> None:
        self.kind = kind
        self.fields: dict[str, Form] = {**dict.fromkeys(plain.split(), PLAIN), **forms}

    def write(self, value: Any) -> dict[str, Any]:
        return {name: form.write(getattr(value, name)) for name, form in self.fields.items()}

    def read(self, stored: Mapping[str, Any], **given: Any) -> Any:
        """`given` are attributes that another record holds."""
        return self.kind(
            **{name: form.read(stored[name]) for name, form in self.fields.items()}, **given
        )


class OneOf:
    """Any of some records, told apart by a field named `kind`.

    An object of another class is the user's own, and is left to values.py.
    """

    def __init__(self, **records: Record) -> None:
        self.records = records

    def write(self, value: Any) -> Any:
        for kind, record in self.records.items():
            if type(value) is record.kind:
                return {"kind": kind} | record.write(value)
        return value

    def read(self, stored: Any) -> Any:
        return self.records[stored["kind"]].read(stored) if isinstance(stored, dict) else stored
