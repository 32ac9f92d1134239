"""Rows that came over a connection, as a batch."""

import glob
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from duckdb import DuckDBPyConnection
from pydantic_core import to_json

from monitor.batch import Cursors, Part, Raw, create_raw, identifier, literal
from monitor.spelling import quoted

_FILE_ROWS = 20_000
_PLAIN = frozenset({str, int, float, bool, type(None)})


class Rows(Protocol):
    def __len__(self) -> int: ...

    def values(self, column: int, start: int, stop: int) -> list[Any]: ...

    def tuples(self) -> Iterable[Sequence[Any]]: ...

    def scan(self, db: DuckDBPyConnection, width: int, spool: Path) -> tuple[str, list[str]]:
        """A relation in `db` that holds the rows in order, and SQL for each column. `spool` is an empty folder."""


@dataclass(frozen=True)
class ListRows:
    """Rows of Python values. They travel as JSON and arrive as text, so a column may mix its types."""

    rows: Sequence[Sequence[Any]] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def values(self, column: int, start: int, stop: int) -> list[Any]:
        return [row[column] for row in self.rows[start:stop]]

    def tuples(self) -> Iterable[Sequence[Any]]:
        return self.rows

    def scan(self, db: DuckDBPyConnection, width: int, spool: Path) -> tuple[str, list[str]]:
        # DuckDB reads a file several times as fast as it parses a parameter.
        largest = max(
            (spool / f"{start:012}").write_bytes(_json(self.rows[start : start + _FILE_ROWS]))
            for start in range(0, len(self.rows) or 1, _FILE_ROWS)
        )
        relation = f"""read_json({literal(f"{glob.escape(str(spool.absolute()))}/*")},
            format = 'array', records = false, columns = {{fields: 'VARCHAR[]'}}, maximum_object_size = {largest},
            compression = 'uncompressed', hive_partitioning = false)"""
        return relation, [f"fields[{index + 1}]" for index in range(width)]


def _json(rows: Sequence[Sequence[Any]]) -> bytes:
    # The quick encoder spells other types in its own way, and refuses half a surrogate pair.
    if _PLAIN.issuperset(map(type, chain.from_iterable(rows))):
        with suppress(ValueError):
            return to_json(rows)
    return json.dumps(rows, default=_text, ensure_ascii=False).encode(errors="replace")


def _text(value: object) -> str:
    if isinstance(value, bytes | memoryview):
        # A BIT(1) column is one byte. Nothing else may be lost, or two binary ids could become one.
        return str(value[0]) if value in (b"\0", b"\1") else bytes(value).decode(errors="backslashreplace")
    return str(value)


@dataclass(frozen=True)
class ArrowRows:
    table: Any

    def __len__(self) -> int:
        return len(self.table)

    def values(self, column: int, start: int, stop: int) -> list[Any]:
        return list(self.table.column(column).slice(start, stop - start).to_pylist())

    def tuples(self) -> Iterable[Sequence[Any]]:
        return zip(*(column.to_pylist() for column in self.table.columns), strict=True)

    def scan(self, db: DuckDBPyConnection, width: int, spool: Path) -> tuple[str, list[str]]:
        names = [f"c{index}" for index in range(width)]
        db.register("received_arrow", self.table.rename_columns(names))
        return "received_arrow", names


@dataclass(frozen=True)
class RowBatch:
    """Rows that an earlier pull may have delivered too. With no rows, it only moves the cursor."""

    name: str
    cursors: Cursors
    scratch: Path
    rows: Rows = field(default_factory=ListRows)
    columns: Sequence[str] = ()
    #: The id's column and then the cursor's, which together name one version of a row.
    version: Sequence[str] = ()
    bytes = 0

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def parts(self) -> list[Part]:
        return [Part(self.name, 0, None, False, self._place)] if self.size else []

    def _place(self, row: int) -> str:
        [value] = self.rows.values(self.columns.index(self.version[0]), row, row + 1)
        return f"{self.name}, id {quoted(value)}"

    def load(self, db: DuckDBPyConnection, wanted: Sequence[str]) -> Raw:
        return Raw(self.columns, load_rows(db, self.rows, self.columns, self.scratch), version=self.version)


def load_rows(db: DuckDBPyConnection, rows: Rows, columns: Sequence[str], scratch: Path) -> list[int]:
    with TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as spool:
        relation, values = rows.scan(db, len(columns), Path(spool))
        named = [f"{value} AS {identifier(name)}" for value, name in zip(values, columns, strict=True)]
        first_rows = create_raw(db, named, f"(SELECT *, 0 AS file_index FROM {relation})", 1)
    db.execute("DROP VIEW IF EXISTS received_arrow")
    return first_rows
