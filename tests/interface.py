"""The public interface as plain data: every name, signature and command-line flag."""

import argparse
import dataclasses
import importlib
import inspect
from pathlib import Path
from unittest import mock

import stanrvm

FOLDER = Path(__file__).with_name("releases")
MODULES = ("", ".datasets", ".kernels", ".paper", ".plots", ".priors", ".sklearn")
#: Users are handed these, and never construct them.
RESULTS = ("CrossValidation", "Evaluation", "Fit", "Loo", "Summary")


def describe():
    """By dotted name: a callable's parameters, a flag's behaviour, or what else it is."""
    found = {}
    for suffix in MODULES:
        module = importlib.import_module(f"stanrvm{suffix}")
        for name in module.__all__:
            found |= _member(f"{module.__name__}.{name}", getattr(module, name))
    return found | _commands()


def _parameters(function):
    """[name, kind, default] of each; the default is None if it has none."""
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def _member(path, value):
    if not inspect.isclass(value):
        return {path: {"parameters": _parameters(value)} if callable(value) else {}}
    homes = ("builtins", "sklearn.base", "stanrvm.kernels")
    bases = [base.__name__ for base in value.__mro__[1:] if base.__module__ in homes]
    found = {path: {"bases": [name for name in bases if not name.startswith("_")]}}
    if issubclass(value, BaseException):
        return found
    if value.__name__ not in RESULTS:
        found[path]["parameters"] = _parameters(value)
    names = (
        [f.name for f in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else []
    )
    for base in value.__mro__:
        if base.__module__.startswith(stanrvm.__name__):
            names += vars(base)
    for name in dict.fromkeys(names):
        if not name.startswith("_") or name in ("__call__", "__add__", "__mul__"):
            member = getattr(value, name, None)
            is_ours = inspect.isroutine(member) and member.__module__.startswith("stanrvm")
            found[f"{path}.{name}"] = {"parameters": _parameters(member)} if is_ours else {}
    return found


def _commands():
    """Each argument that `python -m stanrvm` declares, seen as it is declared."""
    found = {}
    declare = argparse.ArgumentParser.add_argument

    def noting(container, *names, **options):
        action = declare(container, *names, **options)
        command = getattr(container, "prog", None) or noting.command
        noting.command = command
        for name in action.option_strings or [action.dest]:
            found[f"{command} {name}"] = {
                "action": type(action).__name__,
                "default": repr(action.default),
                "type": getattr(action.type, "__name__", "str").lstrip("_"),
                "choices": list(action.choices or ()),
            }
        if not action.option_strings:
            found.setdefault(command, {"positional": []})["positional"].append(action.dest)
        return action

    with (
        mock.patch.object(argparse.ArgumentParser, "add_argument", noting),
        mock.patch.object(argparse._ArgumentGroup, "add_argument", noting),
        mock.patch.object(argparse.ArgumentParser, "parse_args", side_effect=InterruptedError),
    ):
        try:
            importlib.import_module("stanrvm.__main__")
        except InterruptedError:
            return found
    raise AssertionError("The command line parsed no arguments.")
