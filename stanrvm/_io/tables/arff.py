"""Weka's ARFF and KEEL's .dat, which declare their columns and then hold CSV.

scipy.io.arff reads neither KEEL's ranges, text attributes nor anything but ASCII.
"""

import re
from dataclasses import replace

import pandas as pd

from ..._support.errors import RVMValueError
from ..._support.wording import listed
from . import text
from .cells import typed
from .layout import Cells
from .options import Options

_FLAGS = re.IGNORECASE | re.MULTILINE
_ATTRIBUTE = re.compile(r"""^[ \t]*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)[ \t]*(.*)""", _FLAGS)
_NUMERIC = ("real", "integer", "numeric")


def is_arff(content: str) -> bool:
    return bool(re.match(r"(?:\s|%[^\r\n]*+)*+@(relation|attribute)\b", content, _FLAGS))


def read(content: str, options: Options) -> pd.DataFrame:
    content = re.sub(r"^[ \t]*%.*", "", re.sub(r"\r\n?", "\n", content), flags=_FLAGS)
    if not (start := re.search(r"^[ \t]*@data[ \t]*$", content, _FLAGS)):
        raise RVMValueError("It declares attributes but has no @data line.")
    head, body = content[: start.end()], content[start.end() :]
    declared = [(name.strip("'\""), kind.strip()) for name, kind in _ATTRIBUTE.findall(head)]
    if re.search(r"^\s*\{", body, _FLAGS):
        raise RVMValueError("It is sparse ARFF, which is not supported. Save it as dense ARFF.")
    quote = "'" if re.search(r"(^|,)\s*'", body, _FLAGS) else '"'
    rows = list(text.lines(body, ",", quote, head.count("\n") + 1, escape="\\"))
    cells = Cells.of([name for name, _ in declared], rows)
    missing = {"?", "<null>"} if options.missing is None else options.missing
    frame = typed(cells, replace(options, decimal=".", missing=missing))
    for name, kind in declared:
        numbers = frame[name].dtype.kind in "iuf"
        if kind.startswith("{") and numbers:
            frame[name] = frame[name].astype("category")
        elif kind.lower().startswith(_NUMERIC) and not numbers:
            values = pd.to_numeric(frame[name], errors="coerce")
            if len(odd := frame[name][values.isna() & frame[name].notna()]):
                raise RVMValueError(
                    f"Column {name!r} is declared numeric, but line "
                    f"{cells.lines[odd.index[0]]} has {listed(odd[:1])}."
                )
            frame[name] = values
    return frame
