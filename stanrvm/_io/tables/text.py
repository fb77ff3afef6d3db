"""From bytes to lines of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from charset_normalizer import from_bytes

from ..._support.errors import RVMValueError
from .layout import Line

#: Unless the user names one. Without this list, Western text is often taken for another's.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
#: On a tie the earlier wins, since a comma may be a decimal mark.
_SEPARATORS = "\t;|,"
_SAMPLE = 200


def decoded(content: bytes, encoding: str | None) -> str:
    """In the named encoding, or else as Unicode or Western Windows text."""
    try:
        if encoding:
            text = content.decode(encoding)
        elif (match := from_bytes(content, cp_isolation=_ENCODINGS).best()) is not None:
            text = str(match)
        else:
            raise UnicodeError
    except LookupError:
        raise RVMValueError(f"There is no encoding named {encoding!r}.") from None
    except UnicodeError as error:
        raise RVMValueError(
            f"It is not {encoding or 'UTF-8 or Western Windows text'}. Pass read_table its "
            "encoding=, such as 'cp1251' or 'shift_jis', or save it as UTF-8."
        ) from error
    text = text.rstrip("\x1a\0").replace("\ufeff", "")
    if "\0" in text:
        raise RVMValueError("It is not text, nor xlsx, Parquet or gzip.")
    return text


def split(text: str, sep: str | None) -> tuple[str, list[Line]]:
    """The separator, and each line's cells."""
    if declared := re.match(r'"?sep=(.)"?[ \t]*(?=[\r\n])', text):
        sep, text = sep or declared[1], text[declared.end() :]
    sep = sep or _separator(text)
    return sep, list(lines(text, sep))


def lines(
    text: str, sep: str, quote: str = '"', first: int = 1, **dialect: str
) -> Iterator[Line]:
    """Each line that is not blank, by its number counted from `first`."""
    # The csv module takes padding after a closing quote for a fault.
    padding = " " if sep == "\t" else " \t"
    if sep != " " and re.search(f"{quote}[{padding}]", text):
        cell = rf"{quote}(?:[^{quote}]|{quote}{quote})*+{quote}"
        pattern = rf"(?<![^{re.escape(sep)}\r\n]) *({cell})[{padding}]*"
        text = re.sub(pattern, r"\1", text)
    source = io.StringIO(text, newline="")
    reader = csv.reader(
        (line.strip() for line in source) if sep == " " else source,
        delimiter=sep,
        quotechar=quote,
        skipinitialspace=True,
        strict=True,
        escapechar=dialect.get("escape"),
    )
    number = first
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield Line(number, stripped)
            number = first + reader.line_num
    except csv.Error as error:
        raise RVMValueError(
            f"Line {number} has a quote that is not closed, or is not doubled ({error})."
        ) from error


def _separator(text: str) -> str:
    """The one that cuts most of the first lines into the same number of cells."""
    start = text[: 1 << 20]

    def agreement(sep: str) -> int:
        reader = csv.reader(
            io.StringIO(start, newline=""), delimiter=sep, skipinitialspace=True
        )
        try:
            rows = (
                cells[: -1 if cells[-1] == "" == sep.strip(" ") else None]
                for cells in reader
                if cells
            )
            widths = Counter(map(len, islice(rows, _SAMPLE)))
        except csv.Error:
            return 0
        best = max((n for width, n in widths.items() if width > 1), default=0)
        # With one column, a decimal comma would cut every line but the header.
        alone = (
            widths[1] == 1
            and sep in ", "
            and best == widths[2]
            and sep not in start.split(None, 1)[0]
        )
        return 0 if (alone and _is_one_column(start, sep)) or 2 * best < widths[1] else best

    best = max(_SEPARATORS, key=agreement)
    return best if agreement(best) else " " if agreement(" ") > 1 else "\t"


def _is_one_column(text: str, sep: str) -> bool:
    first, *rest = text.strip().splitlines()[:3]
    return sep not in first and all(re.fullmatch(r"[-+\d,]+", line.strip()) for line in rest)
