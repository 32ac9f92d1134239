"""Each format turns pieces of files into the relation `raw`. Text stays text here; counting casts it."""

import glob
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

from monitor.batch import EXAMPLES, PART, ROW, Raw, Rejections, connect, create_raw, identifier, literal, literals
from monitor.errors import InputError
from monitor.sources.files.cursor import Position
from monitor.sources.files.dialect import MAX_LINE, Dialect
from monitor.sources.files.lines import line_ends
from monitor.spelling import match_column, quoted

#: DuckDB copies the rows of a smaller file a second time, to fill a group of this many.
ROW_GROUP = 122_880


@dataclass
class Piece:
    """A run of whole rows of one file, ready for DuckDB."""

    name: str
    format: "Csv | JsonLines | Parquet"
    file: Path
    #: The lines, or Parquet rows, that come before it.
    start: int
    end: Position
    #: Indices of lines that were blanked: for an unclosed quote, and for their number of fields.
    broken: list[int] = field(default_factory=list)
    misshapen: list[int] = field(default_factory=list)
    #: Whether bytes that are not UTF-8 were replaced.
    garbled: bool = False
    #: Indices of lines that the parser dropped.
    dropped: Sequence[int] = ()
    #: Whether it is all of `file`.
    whole: bool = True
    #: How much text there is to parse.
    bytes: int = 0

    @property
    def size(self) -> int:
        return self.end.lines - self.start

    def line(self, index: int) -> str:
        return f"{self.name} line {self.start + index + 1}"

    def place(self, row: int) -> str:
        if isinstance(self.format, Parquet):
            return f"{self.name} row {self.start + row + 1}"
        return self.line(int(self._lines_with_rows[min(row, len(self._lines_with_rows) - 1)]))

    @cached_property
    def _lines_with_rows(self) -> NDArray[np.intp]:
        filled = np.diff(line_ends(self.file.read_bytes()), prepend=-1) > 1
        filled[list(self.dropped)] = False
        return np.flatnonzero(filled)


@dataclass(frozen=True)
class Csv:
    dialect: Dialect

    def load(self, db: DuckDBPyConnection, pieces: Sequence[Piece], wanted: Sequence[str]) -> Raw:
        columns = self.dialect.columns
        chosen = list(dict.fromkeys(column for name in wanted if (column := match_column(name, columns))))
        if repeated := [column for column in chosen if columns.count(column) > 1]:
            raise InputError(f"two columns are named {quoted(repeated[0])}; rename one")
        # The sniffer guesses wrong without a word, so the dialect and the types are spelled out.
        first_rows = create_raw(
            db,
            [f"c{columns.index(column)} AS {identifier(column)}" for column in chosen],
            f"""read_csv({_paths(p.file for p in pieces)}, auto_detect = false, header = false,
                delim = {literal(self.dialect.delimiter)}, quote = '"', escape = '"', new_line = '\\n',
                columns = {{{", ".join(f"c{index}: 'VARCHAR'" for index in range(len(columns)))}}},
                buffer_size = {4 * MAX_LINE}, store_rejects = true, compression = 'none', hive_partitioning = false)""",
            len(pieces),
        )
        # Spreadsheets leave rows of bare separators.
        filled = " ".join(f"WHEN {name} > '!' OR trim({name}) <> '' THEN false" for name in map(identifier, chosen))
        db.execute(f"DELETE FROM parsed WHERE CASE {filled} ELSE true END")
        return Raw(chosen, first_rows, [self._malformed(db, pieces), _garbled(db, pieces, first_rows, chosen)])

    def _malformed(self, db: DuckDBPyConnection, pieces: Sequence[Piece]) -> Rejections:
        faults = db.execute("""
            SELECT file_path, line - 1, any_value(csv_line)
            FROM reject_errors JOIN reject_scans USING (scan_id, file_id) GROUP BY ALL ORDER BY 2
        """).fetchall()
        db.execute("DROP TABLE reject_errors; DROP TABLE reject_scans")
        by_file = defaultdict(list)
        for file, *fault in faults:
            by_file[Path(file).name].append(fault)
        shape = f"does not have the header's {len(self.dialect.columns)} fields"
        rows, examples = 0, []
        for piece in pieces:
            dropped = by_file[piece.file.name]
            piece.dropped = [line for line, _ in dropped]
            filled = [line for line, text in dropped if text.strip(" \t\n" + self.dialect.delimiter)]
            for lines, cause in (
                (piece.broken, "has a quote that is never closed"),
                ([*piece.misshapen, *filled], shape),
            ):
                rows += len(lines)
                examples += [
                    f"{piece.line(line)}: {cause}; fix the row, and quote any field that holds a separator"
                    for line in lines[:EXAMPLES]
                ]
        return Rejections("malformed_row", rows, examples[:EXAMPLES])


def _garbled(
    db: DuckDBPyConnection, pieces: Sequence[Piece], first_rows: Sequence[int], columns: Sequence[str]
) -> Rejections:
    """Bytes that are not UTF-8 cost a row only in a column that is used."""
    if not (parts := [index for index, piece in enumerate(pieces) if piece.garbled]):
        return Rejections("bad_encoding", 0, [])
    spoilt = f"{PART} IN {parts} AND contains(concat({', '.join(map(identifier, columns))}), chr(65533))"
    first = db.execute(f"SELECT {PART}, {ROW} FROM raw WHERE {spoilt} ORDER BY 2 LIMIT {EXAMPLES}").fetchall()
    [(rows,)] = db.execute(f"DELETE FROM parsed WHERE {spoilt}").fetchall()
    places = (pieces[part].place(row - first_rows[part]) for part, row in first)
    return Rejections("bad_encoding", rows, [f"{at}: not UTF-8; set encoding, for example to cp1252" for at in places])


@dataclass(frozen=True)
class JsonLines:
    @staticmethod
    def keys(lines: Iterable[bytes]) -> list[str]:
        found: dict[str, object] = {}
        for line in lines:
            with suppress(ValueError, RecursionError):
                if isinstance(record := json.loads(line.decode(errors="replace")), dict):
                    found |= record
        return [key.encode(errors="replace").decode() for key in found]

    def load(self, db: DuckDBPyConnection, pieces: Sequence[Piece], wanted: Sequence[str]) -> Raw:
        keys: set[str] = set()
        for piece in pieces:
            with piece.file.open("rb") as file:
                keys.update(self.keys(islice(file, 200)))
        # Any line may bring a key that the first ones lack, so every wanted name is looked up.
        wanted = list({name.casefold(): name for name in wanted}.values())
        spellings = {name: [name, *sorted(k for k in keys - {name} if match_column(name, [k]))] for name in wanted}
        paths = [key for names in spellings.values() for key in names]
        pointers = ["/" + key.replace("~", "~0").replace("/", "~1") for key in paths]
        values = [
            f"coalesce({', '.join(f'fields[{paths.index(key) + 1}]' for key in names)}) AS {identifier(name)}"
            for name, names in spellings.items()
        ]
        first_rows = create_raw(
            db,
            [*values, "json IS NULL OR NOT starts_with(json, '{') AS \"(malformed)\""],
            f"""(SELECT json, file_index, json_extract_string(json, {literals(pointers)}) AS fields
                FROM read_ndjson_objects({_paths(p.file for p in pieces)}, ignore_errors = true,
                    compression = 'uncompressed', hive_partitioning = false))""",
            len(pieces),
        )
        bad = db.execute(f'SELECT {PART}, {ROW} FROM raw WHERE "(malformed)" ORDER BY 2').fetchall()
        db.execute('DELETE FROM parsed WHERE "(malformed)"')
        examples = [
            f"{pieces[part].place(row - first_rows[part])}: not a JSON object in UTF-8; fix the line, or set encoding"
            for part, row in bad[:EXAMPLES]
        ]
        return Raw(wanted, first_rows, [Rejections("malformed_row", len(bad), examples)])


@dataclass(frozen=True)
class Parquet:
    columns: tuple[str, ...]
    #: Only files of the same types are read together, so that none is cast to another's.
    types: tuple[str, ...]

    @staticmethod
    def describe(file: Path) -> "tuple[Parquet, int]":
        scan = f"read_parquet({_paths([file])}, hive_partitioning = false)"
        with _footer_reader().cursor() as db:
            found = db.execute(f"SELECT *, (SELECT count(*) FROM {scan}) FROM (DESCRIBE FROM {scan})").fetchall()
        columns, types, *_, rows = zip(*found, strict=True)
        return Parquet(columns, types), rows[0]

    def load(self, db: DuckDBPyConnection, pieces: Sequence[Piece], wanted: Sequence[str]) -> Raw:
        span = f"file_row_number >= {pieces[0].start} AND file_row_number < {pieces[0].end.length}"
        db.execute(f"""
            CREATE OR REPLACE TEMP VIEW raw AS
            SELECT *, {"file_index" if len(pieces) > 1 else "0"}::INTEGER AS {PART}, file_row_number AS {ROW}
            FROM read_parquet({_paths(p.file for p in pieces)}, hive_partitioning = false, can_have_nan = true)
            WHERE {"true" if pieces[0].whole else span}
        """)
        return Raw(self.columns, [piece.start for piece in pieces])


@cache
def _footer_reader() -> DuckDBPyConnection:
    """One for the process: starting DuckDB takes longer than counting a small file."""
    return connect(None).execute("SET threads = 1")


def _paths(files: Iterable[Path]) -> str:
    return literals([glob.escape(str(file.absolute())) for file in files])
