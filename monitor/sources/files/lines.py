"""Lines of delimited text, without a Python loop over them: where records end, and which cannot be rows."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from monitor.sources.files.dialect import MAX_LINE, Dialect

Indices = NDArray[np.intp]
Bits = NDArray[np.uint64]
#: DuckDB spends a kilobyte on each field that a line lacks, so it is left only this many.
_FEW = 250


def _is(text: bytes, byte: str) -> NDArray[np.bool_]:
    return np.equal(np.frombuffer(text, np.uint8), ord(byte))


def _bits(text: bytes, byte: str) -> Bits:
    """A bit for each byte of the text."""
    return _packed(_is(text, byte))


def _packed(marks: NDArray[np.bool_]) -> Bits:
    packed = np.packbits(marks, bitorder="little").tobytes()
    return np.frombuffer(packed + bytes(-len(packed) % 8), "<u8")


def occurrences(text: bytes, byte: str) -> int:
    """Several times quicker than `bytes.count`."""
    return int(np.count_nonzero(_is(text, byte)))


def line_ends(text: bytes) -> Indices:
    return np.flatnonzero(_is(text, "\n"))


def _on_each_line(words: Bits, ends: Indices) -> Indices:
    """Counted 64 bytes at a time, since listing the places of a common byte is slow."""
    word = ends >> 6
    after = np.bitwise_count(words[word] >> (ends & 63).astype(np.uint64))
    before: Indices = np.cumsum(np.bitwise_count(words), dtype=np.intp)[word] - after
    return np.diff(before, prepend=0)


def with_newlines(text: bytes) -> bytes:
    """Every kind of line end as \\n."""
    if b"\r" not in text:
        return text
    returns = _bits(text, "\r")
    after = returns << 1 | np.roll(returns, 1) >> 63
    if not text.endswith(b"\r") and not (after & ~_bits(text, "\n")).any():
        # Each is followed by a newline, and deleting one byte is far quicker than replacing two.
        return text.replace(b"\r", b"")
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def as_utf8(text: bytes) -> bytes:
    """With U+FFFD for bytes that are not UTF-8, since DuckDB keeps each row that it refuses in memory."""
    return text if text.isascii() else text.decode(errors="replace").encode()


def first_long_line(text: bytes) -> int | None:
    """The index of the first line that is over the limit."""
    half = MAX_LINE // 2
    if all(text.find(b"\n", start, start + half) >= 0 for start in range(0, len(text), half)):
        return None
    long = np.flatnonzero(np.diff(line_ends(text), prepend=-1) > MAX_LINE + 1)
    return int(long[0]) if len(long) else None


def without_misshapen(text: bytes, lines: int, dialect: Dialect) -> tuple[bytes, Sequence[int]]:
    """If many lines surely have the wrong number of fields, blank them, and return those that held anything."""
    wanted = len(dialect.columns) - 1
    if abs(occurrences(text, dialect.delimiter) - lines * wanted) < _FEW:
        return text, ()
    data, separators, ends = np.frombuffer(text, np.uint8), _is(text, dialect.delimiter), line_ends(text)
    found = _on_each_line(_packed(separators), ends)
    # Empty fields at the end of a line are no fault.
    empty_end = separators[ends - 1] | ((data[ends - 1] == ord('"')) & (data.take(ends - 2, mode="wrap") == ord('"')))
    excess = (found > wanted) & ~empty_end
    if excess.any() and b'"' in text:
        unquoted = separators & ~np.logical_xor.accumulate(_is(text, '"'))
        excess &= _on_each_line(_packed(unquoted), ends) > wanted
    lengths = np.diff(ends, prepend=-1)
    wrong = ((found < wanted) & (lengths > 1)) | excess
    if not wrong.any():
        return text, ()
    filled = _on_each_line(_packed(~separators & (data > ord(" "))), ends) > 0
    kept = data[np.repeat(~wrong, lengths) | (data == ord("\n"))]
    return kept.tobytes(), np.flatnonzero(wrong & filled).tolist()


def one_record_per_line(text: bytes, dialect: Dialect, more_to_come: bool) -> tuple[bytes, list[int]]:
    """Fold each record with quoted line breaks onto its first line, keeping every line's number.

    A line whose quote never closes would swallow the rows after it, so it is blanked and its index
    returned. If the quote may yet close in text to come, the result stops before that line.
    """
    if b'"' not in text:
        return text, []
    ends = line_ends(text)
    odd_lines = np.flatnonzero(_on_each_line(_bits(text, '"'), ends) % 2)
    if not len(odd_lines):
        return text, []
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
