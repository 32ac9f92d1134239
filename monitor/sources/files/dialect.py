"""The shape of delimited text: where its header is, what separates its fields, where its records end."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.errors import InputError
from monitor.spelling import listed, match_column, quoted, tidy

MAX_LINE = 1 << 20
_DELIMITERS = ",;\t|"
TITLE_ROWS = 50


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    columns: tuple[str, ...]
    header: bytes


def find_header(name: str, lines: Sequence[bytes], required: Sequence[str]) -> tuple[int, Dialect]:
    """The first line that holds the required columns. Titles and a `sep=` line may stand above it."""
    if b"".join(lines[:2]).count(b"\0") > 1 and b"\0" in lines[0]:
        raise InputError(f"{name}: not UTF-8 text; if it is UTF-16, set encoding to utf-16")
    closest: tuple[tuple[int, int], int, Dialect] | None = None
    for index, line in enumerate(lines[:TITLE_ROWS]):
        text = line.decode(errors="replace").strip("\r\n")[: csv.field_size_limit()]
        for delimiter in _DELIMITERS:
            columns = tuple(map(tidy, next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])))
            dialect = Dialect(delimiter, columns, line.strip(b"\r\n"))
            found = [match_column(column, columns) for column in required]
            if all(found):
                return index, dialect
            merit = (sum(map(bool, found)), len(columns))
            if closest is None or merit > closest[0]:
                closest = merit, index, dialect
    assert closest is not None
    raise missing_columns(f"{name} line {closest[1] + 1}", closest[2].columns, required)


def missing_columns(place: str, columns: Sequence[str], required: Sequence[str]) -> InputError:
    missing = " or ".join(quoted(name) for name in required if not match_column(name, columns))
    garbled = ", or set encoding if the file is not UTF-8" if "\ufffd" in "".join(columns) else ""
    return InputError(
        f"{place}: no column {missing} among {listed(columns, 30)}; "
        f"rename the column, or give its name under columns (for report and init, as an option){garbled}"
    )


def line_ends(text: bytes) -> NDArray[np.intp]:
    return np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))


def one_record_per_line(text: bytes, dialect: Dialect, more_to_come: bool) -> tuple[bytes, list[int]]:
    """Fold each record with quoted line breaks onto its first line, keeping every line's number.

    A line whose quote never closes would swallow the rows after it, so it is blanked and its index
    returned. If the quote may yet close in text to come, the result stops before that line.
    """
    if b'"' not in text:
        return text, []
    ends = line_ends(text)
    quotes = np.flatnonzero(np.frombuffer(text, np.uint8) == ord('"'))
    odd_lines = np.flatnonzero(np.diff(np.searchsorted(quotes, ends), prepend=0) % 2)
    sep = re.escape(dialect.delimiter.encode())
    inside = rb' ?"(?:[^"]++|"")*+'
    field = rb'(?:%s" *|(?! ?")[^\n%s]*+)' % (inside, sep)
    record = re.compile(rb"%s(?:%s%s){%d}%s*\n" % (field, sep, field, len(dialect.columns) - 1, sep))
    unfinished = re.compile(rb"(?:%s%s)*+%s\Z" % (field, sep, inside))
    kept: list[bytes] = []
    broken: list[int] = []
    done = 0
    for line in odd_lines.tolist():
        start = int(ends[line - 1]) + 1 if line else 0
        if start < done:
            continue
        kept.append(text[done:start])
        if found := record.match(text, start, start + MAX_LINE):
            kept.append(found[0].replace(b"\n", b" ")[:-1] + b"\n" * found[0].count(b"\n"))
            done = found.end()
        elif more_to_come and len(text) - start < MAX_LINE and unfinished.match(text, start):
            return b"".join(kept), broken
        else:
            broken.append(line)
            done = int(ends[line])
    return b"".join([*kept, text[done:]]), broken
