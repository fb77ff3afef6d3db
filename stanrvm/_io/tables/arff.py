"""Weka's ARFF and KEEL's .dat, which declare their columns.

scipy.io.arff reads neither KEEL's ranges, text attributes nor anything but ASCII.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..._support.errors import RVMValueError
from ..._support.wording import counted, listed
from .cells import Column, labels
from .options import Options

_FLAGS = re.IGNORECASE | re.MULTILINE
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"^[ \t]*@attribute\s+({_QUOTED}|[^\s{{]+)[ \t]*(.*)", _FLAGS)
#: A cell, and what ends it: in a line with commas, and in one without.
_BETWEEN_COMMAS = re.compile(rf"\s*({_QUOTED}|(?:[^,%'\"][^,%]*+)?)\s*(,|%.*|$)")
_BETWEEN_SPACES = re.compile(rf"\s*({_QUOTED}|[^\s%'\"][^\s%]*+)(\s*%.*|\s*$|\s)")
_NUMERIC, _MISSING, _BATCH = ("real", "integer", "numeric"), ("?", "<null>"), 10_000


def is_arff(content: bytes) -> bool:
    return bool(re.match(rb"(?:\s|%[^\r\n]*+)*+@(relation|attribute)\b", content, _FLAGS))


def read(content: bytes, options: Options) -> pd.DataFrame:
    text = re.sub(r"\r\n?", "\n", content.decode())
    if not (start := re.search(r"^[ \t]*@data[ \t]*(%.*)?$", text, _FLAGS)):
        raise RVMValueError("It declares attributes but has no @data line.")
    head = text[: start.end()]
    declared = [
        (_unquoted(name), kind.strip().lower()) for name, kind in _ATTRIBUTE.findall(head)
    ]
    if len(dict(declared)) < max(len(declared), 1):
        raise RVMValueError("It must declare attributes, each with a name of its own.")
    body = enumerate((line[0] for line in re.finditer(r"(?m)^.*$", text)), 1)
    rows = _rows(islice(body, head.count("\n") + 1, None), len(declared))
    lines, chunks = list[int](), [list[Any]() for _ in declared]
    while batch := dict(islice(rows, _BATCH)):
        lines += batch
        for column_chunks, cells in zip(chunks, zip(*batch.values(), strict=True), strict=True):
            column_chunks.append(pa.array(cells))
    if not lines:
        raise RVMValueError("It has column names but no rows.")
    options = replace(options, missing=options.missing or ())
    table = {
        name: _typed(Column.of(name, column_chunks, options, "."), kind, lines, options)
        for (name, kind), column_chunks in zip(declared, chunks, strict=True)
    }
    return pd.DataFrame(table)[_in_use(head, list(table))]


def _unquoted(cell: str) -> str:
    if not cell.startswith(("'", '"')):
        return cell.strip()
    escapes = {"n": "\n", "t": "\t", "r": "\r"}
    return re.sub(r"\\(.)", lambda found: escapes.get(found[1], found[1]), cell[1:-1])


def _rows(lines: Iterator[tuple[int, str]], width: int) -> Iterator[tuple[int, list[str]]]:
    for number, line in lines:
        if line.lstrip()[:1] in ("", "%"):
            continue
        if line.lstrip()[0] == "{":
            raise RVMValueError(
                "It is sparse ARFF, which is not supported. Save it as dense ARFF."
            )
        has_commas = "," in re.sub(f"{_QUOTED}|%.*", "", line) or width == 1
        pattern, cells, at = _BETWEEN_COMMAS if has_commas else _BETWEEN_SPACES, [], 0
        while found := pattern.match(line, at):
            cells.append("" if found[1].strip() in _MISSING else _unquoted(found[1]))
            if (at := found.end()) == len(line) and found[2] != ",":
                break
        else:
            raise RVMValueError(f"Line {number} has a quote that is not closed.")
        if len(cells) < width or any(cells[width:]):
            raise RVMValueError(
                f"Line {number} has {counted(len(cells), 'cell')}, but "
                f"{counted(width, 'attribute')} are declared."
            )
        yield number, cells[:width]


def _typed(column: Column, kind: str, lines: list[int], options: Options) -> Any:
    """Nominal values are numbers only if that keeps them apart."""
    if kind.startswith(_NUMERIC):
        if column.readings:
            return column.numbers(".")
        cells = np.where(column.absent, "nan", column.distinct.to_pylist())
        values = pd.to_numeric(cells, errors="coerce")
        if (odd := np.isnan(values)[~column.absent]).any():
            row = column.first_row(odd)
            raise RVMValueError(
                f"Column {column.name!r} is declared numeric, but line {lines[row]} has "
                f"{listed([column.cell(row)])}."
            )
        return values[column.codes]
    if kind.startswith("{") and column.readings and pd.Index(column.readings["."]).is_unique:
        return pd.Categorical(column.numbers("."))
    return labels(column, options)


def _in_use(head: str, names: list[str]) -> list[str]:
    """KEEL lists the inputs and the outputs, and ignores any other attribute."""
    lists = dict(re.findall(r"^[ \t]*@(input|output)s?[ \t]+(.*)", head.lower(), _FLAGS))
    used = {_unquoted(n.strip()) for values in lists.values() for n in values.split(",")}
    is_whole = len(lists) == 2 and used <= set(map(str.lower, names))
    return [name for name in names if name.lower() in used] if is_whole else names
