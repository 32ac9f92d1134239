"""Any database that SQLAlchemy knows."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from monitor.config.sources import TableSource
from monitor.errors import InputError
from monitor.sources.drivers import driver, install_extra
from monitor.sources.rows import ListRows
from monitor.sources.sql.session import Batches, DatabaseFault, relation

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection, Engine

#: A batch must come within the timeout, and most drivers are slower than SQLite's.
_BATCH_ROWS, _SQLITE_BATCH_ROWS = 100_000, 250_000
_MYSQL = ("mysql", "mariadb")
#: By MySQL's code for a column's type. A TIMESTAMP is an instant, shown in the session's zone, and a BIT a number.
_MYSQL_TYPES: dict[object, Callable[[Any], Any]] = {
    7: lambda value: value.replace(tzinfo=UTC) if isinstance(value, datetime) else value,
    16: lambda value: int.from_bytes(value) if isinstance(value, bytes) else value,
}


@contextmanager
def generic_session(config: TableSource) -> Iterator["Generic"]:
    sa = driver("sqlalchemy", "sql", config.place)
    try:
        # The transaction is rolled back when the connection closes; nothing is ever committed.
        with _engine(sa, config).connect() as connection:
            _restrict(connection, config.timeout)
            yield Generic(connection, sa)
    except sa.exc.SQLAlchemyError as error:
        raise DatabaseFault(config, getattr(error, "orig", None) or error) from None


def _install_driver(module: str) -> str:
    """A module's name is not always its package's, and a guess could install a stranger's code."""
    packages = {"MySQLdb": "mysqlclient", "mysql": "mysql-connector-python", "psycopg2": "psycopg2-binary"}
    packages |= {name: name for name in ("psycopg", "pg8000", "mariadb", "pyodbc", "pymssql", "oracledb")}
    return f"install it with pip install {packages[module]}" if module in packages else "install the url's driver"


def _engine(sa: Any, config: TableSource) -> "Engine":
    try:
        url = _url(sa.make_url(config.address), config)
        # PyMySQL would send it in Latin-1, and every other client sets it in UTF-8.
        secret = {"password": url.password.encode()} if url.password and url.drivername.endswith("+pymysql") else {}
        engine: Engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args=secret)
    except ImportError as error:
        remedy = install_extra("sql") if error.name == "pymysql" else _install_driver(error.name or "")
        raise InputError(f"{config.place} needs the package {error.name}; {remedy}") from None
    except sa.exc.NoSuchModuleError:
        raise InputError(f"{config.place}: unknown to SQLAlchemy; check the url, or install its dialect") from None
    except (sa.exc.ArgumentError, ValueError, TypeError):
        raise InputError(f"{config.place}: SQLAlchemy does not take this url; check its form and options") from None
    return engine


def _url(url: "URL", config: TableSource) -> "URL":
    if config.password:
        url = url.set(password=config.password.get_secret_value())
    if url.drivername in _MYSQL:
        url = url.set(drivername=f"{url.drivername}+pymysql")
    if url.drivername.endswith("+pymysql"):
        url = url.set(query={"read_timeout": str(int(config.timeout) + 5), **url.query})
    if url.get_backend_name() == "sqlite":
        # Opened this way, a mistyped path makes no new file.
        file = (config.folder / (url.database or "").removeprefix("file:")).absolute().as_uri()
        url = url.set(database=file, query={**url.query, "uri": "true", "mode": "ro"})
    return url


def _restrict(connection: "Connection", timeout: float) -> None:
    """Read-only, with a statement timeout, wherever the database has a way to say so."""
    dialect, milliseconds = connection.dialect, min(int(timeout * 1000) + 1, 2**31 - 1)
    statements: Sequence[str] = ()
    if dialect.name == "sqlite":
        deadline = time.monotonic() + timeout
        sqlite: Any = connection.connection.driver_connection
        sqlite.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
    elif dialect.name == "postgresql":
        statements = ("SET TRANSACTION READ ONLY", f"SET LOCAL statement_timeout = {milliseconds}")
    elif dialect.name in _MYSQL:
        is_mariadb = getattr(dialect, "is_mariadb", False)
        limit = f"max_statement_time = {milliseconds / 1000}" if is_mariadb else f"max_execution_time = {milliseconds}"
        statements = ("SET SESSION TRANSACTION READ ONLY", f"SET SESSION {limit}, time_zone = '+00:00'")
    for statement in statements:
        connection.exec_driver_sql(statement)


@dataclass(frozen=True)
class Generic:
    connection: "Connection"
    sa: Any

    def columns(self, source: TableSource) -> Sequence[str]:
        query = self.sa.select(self.sa.text("*")).select_from(self._relation(source)).where(self.sa.text("1 = 0"))
        with self.connection.execute(query) as result:
            return list(result.keys())

    def read(
        self, source: TableSource, columns: Sequence[str], cursor: str | None, floor: Any, limit: int | None
    ) -> Batches:
        sa = self.sa
        query = sa.select(*map(sa.column, columns)).select_from(self._relation(source)).limit(limit)
        if cursor:
            order = sa.column(cursor)
            query = query.order_by(order)
            if floor is not None:
                query = query.where((order >= sa.bindparam("floor", floor, sa.types.NullType())) | order.is_(None))
        return self._from_cursor(source, query) if self.connection.dialect.name == "sqlite" else self._streamed(query)

    def _from_cursor(self, source: TableSource, query: Any) -> Batches:
        """SQLite's own cursor streams plain tuples, which SQLAlchemy would take as long again to wrap."""
        with self.connection.execute(query) as result:
            try:
                while rows := result.cursor.fetchmany(_SQLITE_BATCH_ROWS):
                    yield ListRows(rows)
            except self.connection.dialect.loaded_dbapi.Error as error:
                raise DatabaseFault(source, error) from None

    def _streamed(self, query: Any) -> Batches:
        with self.connection.execute(query.execution_options(yield_per=_BATCH_ROWS)) as result:
            described = result.cursor.description if self.connection.dialect.name in _MYSQL else ()
            readers = [_MYSQL_TYPES.get(column[1]) for column in described]
            for rows in result.partitions():
                yield ListRows(_converted(rows, readers) if any(readers) else [row[:] for row in rows])

    def _relation(self, source: TableSource) -> Any:
        if source.query:
            return self.sa.text(relation(source, str).replace(":", "\\:") + " source")
        schema, _, name = str(source.table).rpartition(".")
        return self.sa.table(name, schema=schema or None)


def _converted(rows: Sequence[Sequence[Any]], readers: Sequence[Callable[[Any], Any] | None]) -> list[Sequence[Any]]:
    columns = zip(readers, zip(*rows, strict=True), strict=True)
    return list(zip(*(map(reader, column) if reader else column for reader, column in columns), strict=True))
