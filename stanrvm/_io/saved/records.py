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
        lambda values: [form.write(value) for value in values],
        lambda stored: tuple(form.read(value) for value in stored),
    )


class Record:
    """A class's attributes: those that are `plain`, then those with a form of their own.

    Each is stored under its name or, if it is written as name=key, under that key.
    """

    def __init__(self, kind: type, plain: str = "", **forms: Form) -> None:
        self.kind = kind
        pairs = (entry.partition("=") for entry in plain.split())
        self.keys = {name: key or name for name, _, key in pairs}
        self.fields: dict[str, Form] = dict.fromkeys(self.keys, PLAIN) | forms
        self.keys = {name: name for name in forms} | self.keys

    def write(self, value: Any) -> dict[str, Any]:
        fields = self.fields.items()
        return {self.keys[name]: form.write(getattr(value, name)) for name, form in fields}

    def read(self, stored: Mapping[str, Any], **given: Any) -> Any:
        """Make the object from what was stored.

        `given` are attributes that another record holds.
        """
        attributes = {
            name: form.read(stored[self.keys[name]]) for name, form in self.fields.items()
        }
        return self.kind(**attributes, **given)


class OneOf:
    """Any of some records, told apart by a field named `kind`.

    Any other value, such as an object of the user's own, is left to values.py.
    """

    def __init__(self, **records: Record) -> None:
        self.records = records

    def write(self, value: Any) -> Any:
        for kind, record in self.records.items():
            if type(value) is record.kind:
                return {"kind": kind} | record.write(value)
        return value

    def read(self, stored: Any) -> Any:
        is_record = isinstance(stored, dict) and "kind" in stored
        return self.records[stored["kind"]].read(stored) if is_record else stored
