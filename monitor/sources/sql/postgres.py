"""PostgreSQL through ADBC, which streams a binary COPY into Arrow with no Python object for any row."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from monitor.batch import identifier
from monitor.config.sources import TableSource
from monitor.sources.drivers import driver
from monitor.sources.rows import ArrowRows
from monitor.sources.sql.session import Batches, DatabaseFault, relation

_BATCH_BYTES = 48 << 20


@contextmanager
def postgres_session(config: TableSource) -> Iterator["Postgres"]:
    arrow, adbc = (driver(name, "postgres", config.place) for name in ("pyarrow", "adbc_driver_postgresql.dbapi"))
    options = {"connect_timeout": str(max(2, min(20, int(config.timeout)))), "fallback_application_name": "priorwatch"}
    options |= {"password": config.password.get_secret_value()} if config.password else {}
    added = "&".join(
        f"{key}={quote(value, safe='')}" for key, value in options.items() if f"{key}=" not in config.address
    )
    try:
        with adbc.connect(config.address + ("&" if "?" in config.address else "?") + added) as connection:
            with connection.cursor() as cursor:
                # Settings of the transaction alone, so that none is left behind in a pooled connection.
                for statement in (
                    "SET TRANSACTION READ ONLY",
                    f"SET LOCAL statement_timeout = {min(int(config.timeout * 1000) + 1, 2**31 - 1)}",
                    f"SET LOCAL TimeZone = {_literal(config.timezone)}",
                    "SET LOCAL standard_conforming_strings = on",
                ):
                    cursor.execute(statement)
            yield Postgres(config, connection, arrow)
    except adbc.Error as error:
        raise DatabaseFault(config, error) from None


@dataclass(frozen=True)
class Postgres:
    config: TableSource
    connection: Any
    arrow: Any
    dialect = "postgres"

    def columns(self, source: TableSource) -> Sequence[str]:
        return list(self._schema(source).names)

    def read(
        self, source: TableSource, columns: Sequence[str], cursor: str | None, floor: Any, limit: int | None
    ) -> Batches:
        schema = self._schema(source)
        values = ", ".join(self._value(schema.field(schema.names.index(name))) for name in columns)
        query = f"SELECT {values} FROM {relation(source, identifier)} AS source"
        if cursor:
            order = f"source.{identifier(cursor)}"
            # A bound parameter would rule out COPY.
            query += "" if floor is None else f" WHERE {order} >= {_literal(str(floor))} OR {order} IS NULL"
            query += f" ORDER BY {order}"
        return self.fetch(f"{query} LIMIT {limit}" if limit else query)

    def fetch(self, query: str) -> Batches:
        with self.connection.cursor() as cursor:
            cursor.adbc_statement.set_options(**{"adbc.postgresql.batch_size_hint_bytes": str(_BATCH_BYTES)})
            cursor.execute(query)
            try:
                for batch in cursor.fetch_record_batch():
                    if len(batch):
                        yield ArrowRows(self.arrow.table(batch))
            except GeneratorExit:
                cursor.adbc_cancel()
                raise
            # An error in the middle of a result comes from Arrow's reader.
            except (self.arrow.ArrowException, OSError) as error:
                raise DatabaseFault(self.config, error) from None

    def _schema(self, source: TableSource) -> Any:
        with self.connection.cursor() as cursor:
            cursor.execute(f"SELECT * FROM {relation(source, identifier)} AS source LIMIT 0")
            return cursor.fetch_arrow_table().schema

    def _value(self, field: Any) -> str:
        types, column = self.arrow.types, f"source.{identifier(field.name)}"
        if types.is_timestamp(field.type) or types.is_date(field.type):
            # Arrow has no infinity, and one such row would stop every pull.
            return f"CASE WHEN {column} BETWEEN '0001-01-02' AND '9999-12-30' THEN {column} END"
        if types.is_integer(field.type) or types.is_floating(field.type) or types.is_boolean(field.type):
            return column
        # A uuid would come as 16 bytes, which match no id in a file.
        return f"{column}::text"


def _literal(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"
