"""Read what is new in a table or a query."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from urllib.parse import urlsplit

from monitor.batch import Batch, Cursors, Reading
from monitor.config.sources import TableSource
from monitor.sources.rows import RowBatch, Rows
from monitor.sources.sql.generic import generic_session
from monitor.sources.sql.postgres import postgres_session
from monitor.sources.sql.session import DatabaseFault, Session, check_columns
from monitor.sources.sql.spark import spark_session
from monitor.sources.watermark import Watermark
from monitor.spelling import match_column

#: Unless `rescan` is set, whole reads are spaced so that they average this many rows a second.
_RESCAN_PACE = 1000
_SESSIONS: dict[str, Callable[[TableSource], AbstractContextManager[Session]]] = {
    "postgresql": postgres_session,
    "postgres": postgres_session,
    "sc": spark_session,
}


def open_session(config: TableSource) -> AbstractContextManager[Session]:
    return _SESSIONS.get(urlsplit(config.address).scheme, generic_session)(config)


@dataclass(frozen=True)
class Sql:
    config: TableSource
    reading: Reading

    def pull(self, cursors: Cursors, count: Callable[[Batch], None]) -> None:
        config = self.config
        mark = Watermark(config, self.reading, cursors, (config.place, config.query, config.cursor, self.reading.time))
        mark.begin(config.rescan or mark.state.scanned_rows / _RESCAN_PACE)
        while True:
            before = mark.resume
            try:
                with open_session(config) as session:
                    self._read(session, mark, count)
                break
            except DatabaseFault:
                # A backfill may outlast the statement timeout, so it goes on for as long as it advances.
                if mark.resume == before:
                    raise
        mark.finish()
        count(RowBatch(config.place, mark.cursors, self.reading.scratch))

    def _read(self, session: Session, mark: Watermark, count: Callable[[Batch], None]) -> None:
        config, reading = self.config, self.reading
        present = session.columns(config)
        check_columns(config.place, present, [*reading.required, *filter(None, [config.cursor])])
        cursor = match_column(config.cursor or reading.time, present)
        version = list(filter(None, (match_column(reading.id, present), cursor)))
        wanted = (match_column(name, present) for name in (*reading.required, *reading.wanted))
        columns = list(dict.fromkeys([*version, *filter(None, wanted)]))
        start = mark.floor if mark.resume is None else mark.resume
        with closing(session.read(config, columns, cursor, start, reading.sample)) as batches:
            for rows in batches:
                last = _last_values(rows, columns.index(cursor)) if cursor else []
                mark.passed(len(rows), last)
                mark.resume = last[-1] if last else mark.resume
                count(RowBatch(config.place, mark.cursors, reading.scratch, rows, columns, version))


def _last_values(rows: Rows, column: int) -> list[object]:
    """The last few values that are not NULL. Some databases sort NULL last."""
    for stop in range(len(rows), 0, -200):
        if values := [value for value in rows.values(column, max(stop - 200, 0), stop) if value is not None]:
            return values
    return []
