"""The shape of delimited text: where its header is, and what separates its fields."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass

from monitor.errors import InputError
from monitor.spelling import listed, match_column, quoted, tidy

MAX_LINE = 1 << 20
MAX_COLUMNS = 5000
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
        text = line.decode(errors="replace").strip("\r\n")
        for delimiter in _DELIMITERS:
            columns = _fields(text, delimiter)
            dialect = Dialect(delimiter, columns, line.strip(b"\r\n"))
            found = [match_column(column, columns) for column in required]
            if len(columns) > MAX_COLUMNS:
                raise InputError(f"{name} line {index + 1}: more than {MAX_COLUMNS:,} columns; export fewer")
            if all(found):
                return index, dialect
            merit = (sum(map(bool, found)), len(columns))
            if closest is None or merit > closest[0]:
                closest = merit, index, dialect
    assert closest is not None
    raise missing_columns(f"{name} line {closest[1] + 1}", closest[2].columns, required)


def _fields(line: str, delimiter: str) -> tuple[str, ...]:
    try:
        fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        # A field too long for a name, as a wide header is under the wrong delimiter.
        fields = [line[:100]]
    return tuple(map(tidy, fields[: MAX_COLUMNS + 1]))


def missing_columns(place: str, columns: Sequence[str], required: Sequence[str]) -> InputError:
    missing = " or ".join(quoted(name) for name in required if not match_column(name, columns))
    garbled = ", or set encoding if the file is not UTF-8" if "\ufffd" in "".join(columns) else ""
    return InputError(
        f"{place}: no column {missing} among {listed(columns, 30)}; "
        f"rename the column, or give its name under columns (for report and init, as an option){garbled}"
    )
