"""CSV and JSON Lines: find the first row, tidy the lines after it, and spool them in pieces for DuckDB."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple
from uuid import uuid4

from xxhash import xxh3_128

from monitor.errors import InputError
from monitor.sources.files.cursor import Position
from monitor.sources.files.dialect import MAX_LINE, find_header, missing_columns
from monitor.sources.files.formats import ROW_GROUP, Csv, JsonLines, Piece
from monitor.sources.files.lines import (
    as_utf8,
    first_long_line,
    line_ends,
    occurrences,
    one_record_per_line,
    with_newlines,
    without_misshapen,
)
from monitor.sources.files.prefixes import Prefixes
from monitor.spelling import match_column

#: Text is tidied in chunks that stay in the processor's cache.
_CHUNK = 1 << 20
#: A piece ends when it fills a row group, or at this size.
_PIECE = 32 << 20
_BOM = "\ufeff".encode()


class _Chunk(NamedTuple):
    text: bytes
    #: The lines that come before it.
    start: int
    end: Position
    broken: Sequence[int]
    misshapen: Sequence[int]
    garbled: bool

    def add_to(self, piece: Piece) -> None:
        with piece.file.open("ab") as file:
            file.write(self.text)
        above = self.start - piece.start
        piece.broken += [above + line for line in self.broken]
        piece.misshapen += [above + line for line in self.misshapen]
        piece.end, piece.garbled, piece.bytes = self.end, piece.garbled or self.garbled, piece.bytes + len(self.text)


class TextContent:
    def __init__(
        self, name: str, stream: IO[bytes], prefixes: Prefixes, required: Sequence[str], settled: bool, spool: Path
    ) -> None:
        self._name, self._stream, self._settled, self._spool = name, stream, settled, spool
        self._prefixes = prefixes
        self.head = ""
        self.columns: Sequence[str] = ()
        start = stream.read(2 * MAX_LINE)
        self.finished = settled and len(start) < 2 * MAX_LINE
        bom = len(_BOM) if start.startswith(_BOM) else 0
        lines = (start[bom:] + b"\n" * self.finished).splitlines(keepends=True)
        lines = lines[: 200 if start[-1:] in b"\r\n" or self.finished else min(200, len(lines) - 1)]
        filled = [index for index, line in enumerate(lines) if line.strip()]
        if not filled:
            if len(start) == 2 * MAX_LINE:
                raise self._too_long(start.count(b"\n") + 1)
            return
        opening = lines[filled[0]].lstrip()[:1]
        if re.match(rb"\s*\[\s*[{\]]", start[bom:]) or lines[filled[0]].strip() == b"{":
            raise InputError(f"{name}: one JSON document; write one object per line, as jq -c '.[]' does")
        self._format: Csv | JsonLines
        if opening == b"{":
            self._format, above = JsonLines(), 0
            self.columns = keys = JsonLines.keys(lines)
            if not all(match_column(column, keys) for column in required):
                raise missing_columns(name, keys, required)
        else:
            header, dialect = find_header(name, lines, required)
            self._format, above, self.columns = Csv(dialect), header + 1, dialect.columns
        self._body = bom + sum(map(len, lines[:above])), above
        if rows := [index for index in filled if index >= above]:
            self._first_row = lines[rows[0]].strip(b"\r\n")
            self.head = xxh3_128(b"".join(lines[: rows[0] + 1]).rstrip()).hexdigest()

    @property
    def proven(self) -> bool:
        return self._prefixes.proven

    def continues(self, positions: Iterable[Position]) -> Position | None:
        found = None
        for position in sorted((p for p in positions if p.head == self.head), key=lambda p: p.length):
            if self._prefixes.digest(position.length).hexdigest() == position.digest:
                # A last line that was read without its end, and has since grown, was read wrongly.
                self._stream.seek(position.length - 1)
                joint = self._stream.read(2)
                if len(joint) == 1 or b"\n" in joint or b"\r" in joint:
                    found = position
        return found

    def pieces(self, after: Position) -> Iterator[Piece]:
        piece = None
        try:
            for chunk in self._chunks(after):
                piece = piece or Piece(self._name, self._format, self._spool / uuid4().hex, chunk.start, chunk.end)
                chunk.add_to(piece)
                if piece.size >= ROW_GROUP or piece.bytes >= _PIECE:
                    yield piece
                    piece = None
        except Exception:
            # The rows before a fault still count, short of any that a full disk cut off.
            if piece and piece.bytes:
                os.truncate(piece.file, piece.bytes)
                yield piece
            raise
        if piece:
            yield piece

    def _chunks(self, after: Position) -> Iterator[_Chunk]:
        offset, lines = (after.length, after.lines) if after.length else self._body
        digest = self._prefixes.digest(offset).copy()
        self._stream.seek(max(offset - 1, 0))
        last = self._stream.read(min(offset, 1))
        rest, monotonous = b"", after.monotonous or not after.length
        full = lines + ROW_GROUP
        while True:
            block = self._stream.read(_CHUNK)
            at_end = len(block) < _CHUNK
            # A block that ends with a line need not be cut, which would copy it.
            data = b"".join([rest, block, b"" if at_end else self._stream.readline(_CHUNK // 16)])
            final = at_end and self._settled
            end = len(data) if final else (data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1)
            if len(data) - end > MAX_LINE:
                raise self._too_long(lines + data.count(b"\n") + 1)
            if (over := lines + occurrences(data, "\n") - full) >= 0:
                # Pieces of whole row groups are stored as they are. Ragged ones are rewritten at a checkpoint.
                end, at_end, final = int(line_ends(data)[-1 - over % ROW_GROUP]) + 1, False, False
                full += (over // ROW_GROUP + 1) * ROW_GROUP
            # The end of the line before may come first: it was read without it, or up to the \r of \r\n.
            owed = re.match(b"" if last in b"\n" else rb"\n?" if last == b"\r" else rb"\r?\n?", data[:end][:2])
            skip = owed.end() if owed else 0
            text, used, broken = self._normalise(data[skip:end], more_to_come=not final)
            if (long := first_long_line(text)) is not None:
                raise self._too_long(lines + long + 1)
            if end := skip + used:
                digest.update(memoryview(data)[:end])
                monotonous = monotonous and not text.replace(self._first_row + b"\n", b"").strip()
                added = occurrences(text, "\n")
                misshapen: Sequence[int] = ()
                garbled = False
                if isinstance(self._format, Csv):
                    text, misshapen = without_misshapen(text, added, self._format.dialect)
                    garbled = (valid := as_utf8(text)) != text
                    text = valid
                position = Position(self.head, offset + end, digest.hexdigest(), lines + added, monotonous)
                yield _Chunk(text, lines, position, broken, misshapen, garbled)
                offset, lines, last = position.length, position.lines, data[end - 1 : end]
            rest, full = data[end:], full if full > lines else lines + ROW_GROUP
            if at_end:
                self.finished = not rest
                self._prefixes.remember(offset, digest)
                return

    def _normalise(self, data: bytes, more_to_come: bool) -> tuple[bytes, int, Sequence[int]]:
        """Text with one record on each line, how many bytes of `data` it stands for, and its broken lines."""
        text = with_newlines(data)
        if text[-1:] not in b"\n":
            text += b"\n"
        # Files that were joined repeat their BOM and header.
        if _BOM[:1] in text:
            text = text.replace(b"\n" + _BOM, b"\n").removeprefix(_BOM)
        if isinstance(self._format, JsonLines):
            return text, len(data), ()
        header = self._format.dialect.header + b"\n"
        if header in text:
            text = re.sub(b"(?m)^" + re.escape(header), b"\n", text)
        records, broken = one_record_per_line(text, self._format.dialect, more_to_come)
        if records is text or (kept := records.count(b"\n")) == text.count(b"\n"):
            return records, len(data), broken
        return records, sum(map(len, data.splitlines(keepends=True)[:kept])), broken

    def _too_long(self, line: int) -> InputError:
        return InputError(f"{self._name} line {line}: longer than 1 MiB; write one row per line")
