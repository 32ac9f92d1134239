"""One open file: recognise a prefix that was read before, and cut the rest into pieces."""

import gzip
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from io import TextIOWrapper
from pathlib import Path
from typing import IO, Protocol, cast
from uuid import uuid4

from xxhash import xxh3_128

from monitor.config.sources import FilesSource
from monitor.errors import InputError
from monitor.sources.files.cursor import Position
from monitor.sources.files.dialect import missing_columns
from monitor.sources.files.formats import ROW_GROUP, Parquet, Piece
from monitor.sources.files.prefixes import Prefixes
from monitor.sources.files.text import TextContent
from monitor.sources.files.workbook import write_sheet
from monitor.spelling import match_column

#: Past this size, a gzipped file may unpack to only so many times its own.
_UNPACKED, _RATIO = 256 << 20, 200
_PARQUET_ROWS = 22 * ROW_GROUP
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Content(Protocol):
    #: Digest of the start of the content; empty while the file has no row.
    head: str
    #: Whether `pieces` reached the end, and left no half-written row.
    finished: bool
    columns: Sequence[str]

    @property
    def proven(self) -> bool:
        """False if an earlier part was only sampled, so that the file must be looked at again."""

    def continues(self, positions: Iterable[Position]) -> Position | None:
        """The longest of `positions` that this content begins with."""

    def pieces(self, after: Position) -> Iterator[Piece]: ...


@contextmanager
def open_content(
    name: str,
    path: Path,
    config: FilesSource,
    required: Sequence[str],
    settled: bool,
    spool: Path,
) -> Iterator[Content]:
    """The format is told from the first bytes, since rotation gives files names like outcomes.csv.1."""
    with ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(path.open("rb"))
        status = os.fstat(stream.fileno())
        if zipped := _peek(stream, 2) == b"\x1f\x8b":
            stream = cast(IO[bytes], stack.enter_context(_Unpacked(name, stream, status.st_size)))
        magic = _peek(stream, 4)
        if magic == b"PAR1":
            file = spool / uuid4().hex if zipped else path
            if zipped:
                with file.open("wb") as copy:
                    shutil.copyfileobj(stream, copy)
            yield _ParquetContent(name, file, required)
            return
        workbook = magic in _WORKBOOKS
        if converted := workbook or config.encoding not in ("utf-8", "utf-8-sig"):
            recoded = spool / uuid4().hex
            stack.callback(recoded.unlink, missing_ok=True)
            if workbook:
                write_sheet(name, stream, config.sheet, required, recoded)
            else:
                with recoded.open("w", encoding="utf-8", newline="") as out:
                    shutil.copyfileobj(stack.enter_context(TextIOWrapper(stream, config.encoding, newline="")), out)
            stream = stack.enter_context(recoded.open("rb"))
        prefixes = Prefixes(stream, None if zipped or converted else status)
        yield TextContent(name, stream, prefixes, required, settled, spool)


class _Unpacked(gzip.GzipFile):
    def __init__(self, name: str, packed: IO[bytes], size: int) -> None:
        super().__init__(fileobj=packed)
        self._name, self._most = name, max(_UNPACKED, _RATIO * size)

    def read(self, size: int | None = -1) -> bytes:
        if self.tell() > self._most:
            raise InputError(
                f"{self._name}: unpacks to over {_RATIO} times its size; if that is right, unpack it first"
            )
        return super().read(size)

    read1 = read


def _peek(stream: IO[bytes], size: int) -> bytes:
    start = stream.read(size)
    stream.seek(0)
    return start


@lru_cache(maxsize=1000)
def _described(file: Path, digest: bytes) -> tuple[Parquet, int]:
    """A new file is opened twice: first to see whether it is an old one under another name."""
    return Parquet.describe(file)


class _ParquetContent:
    proven = True

    def __init__(self, name: str, file: Path, required: Sequence[str]) -> None:
        self._name, self._file = name, file
        digest = xxh3_128()
        with file.open("rb") as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
        self._format, self._rows = _described(file, digest.digest())
        if not all(match_column(column, self._format.columns) for column in required):
            raise missing_columns(name, self._format.columns, required)
        self.head = digest.hexdigest() if self._rows else ""
        self.finished = True
        self.columns: Sequence[str] = self._format.columns

    def continues(self, positions: Iterable[Position]) -> Position | None:
        return max((p for p in positions if p.head == self.head), key=lambda p: p.length, default=None)

    def pieces(self, after: Position) -> Iterator[Piece]:
        for start in range(after.length, self._rows, _PARQUET_ROWS):
            end = min(start + _PARQUET_ROWS, self._rows)
            position = Position(self.head, end, self.head, end)
            yield Piece(self._name, self._format, self._file, start, position, whole=end - start == self._rows)
