"""Spark, through Spark Connect."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any
from urllib.parse import quote

from monitor.config.sources import TableSource
from monitor.sources.drivers import driver
from monitor.sources.rows import ListRows
from monitor.sources.sql.session import Batches, DatabaseFault, relation

_BATCH_ROWS = 100_000


@contextmanager
def spark_session(config: TableSource) -> Iterator["Spark"]:
    # No row passes through pandas here.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    modules = ("grpc", "pyspark.errors", "pyspark.sql.connect.session")
    grpc, errors, sessions = (driver(module, "spark", config.place) for module in modules)
    url = config.address
    if config.password:
        url += f"{'' if url.count('/') > 2 else '/'};token={quote(config.password.get_secret_value(), safe='')}"
    faults = (errors.PySparkException, grpc.RpcError)

    def interrupt() -> None:
        with suppress(*faults):
            session.interruptAll()

    try:
        with sessions.SparkSession(url) as session:
            # The next pull tries again. The client would for ten minutes, on threads that hold up the exit.
            session.client.disable_reattachable_execute().set_retry_policies([])
            session.conf.set("spark.sql.session.timeZone", config.timezone)
            # Otherwise ${...} in a label would be read as a variable.
            session.conf.set("spark.sql.variable.substitute", "false")
            deadline = threading.Timer(config.timeout, interrupt)
            deadline.daemon = True
            deadline.start()
            try:
                yield Spark(session)
            finally:
                deadline.cancel()
    except faults as error:
        raise DatabaseFault(config, error) from None


@dataclass(frozen=True)
class Spark:
    session: Any
    dialect = "spark"

    def columns(self, source: TableSource) -> Sequence[str]:
        return list(self._table(source).columns)

    def read(
        self, source: TableSource, columns: Sequence[str], cursor: str | None, floor: Any, limit: int | None
    ) -> Batches:
        table = self._table(source)
        if cursor:
            order = table[_identifier(cursor)]
            table = (table if floor is None else table.where((order >= floor) | order.isNull())).orderBy(order)
        table = table.limit(limit) if limit else table
        # The client would turn an instant into this machine's local time.
        instants = {name for name, kind in table.dtypes if kind == "timestamp"}
        as_text = "date_format({}, 'yyyy-MM-dd HH:mm:ss.SSSSSSxxx')"
        return _batches(
            table.selectExpr(*((as_text if c in instants else "{}").format(_identifier(c)) for c in columns))
        )

    def fetch(self, query: str) -> Batches:
        return _batches(self.session.sql(query))

    def _table(self, source: TableSource) -> Any:
        return self.session.sql(f"SELECT * FROM {relation(source, _identifier)}")


def _batches(table: Any) -> Batches:
    rows = table.toLocalIterator()
    while batch := list(islice(rows, _BATCH_ROWS)):
        yield ListRows(batch)


def _identifier(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
