"""One table of rows behind each kind of source. Each has `source` for the config, `add` and `broken`."""

import csv
import io
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from monitor.spelling import format_time, parse_time
from tests.support.site import NOW

OUTCOMES = ("id", "timestamp", "predicted", "actual", "line")
LABELS = ("id", "actual", "labelled_at")
_TIMES = ("timestamp", "labelled_at", "updated_at")


class Feed:
    def __init__(self, columns, relay=None):
        self.name, self.columns, self.relay = f"t{uuid4().hex[:12]}", columns, relay

    @contextmanager
    def broken(self, fault):
        self.relay.fault = fault
        yield
        self.relay.fault = None

    def _csv(self, rows):
        csv.writer(text := io.StringIO()).writerows([self.columns, *rows])
        return text.getvalue()


class Folder(Feed):
    def __init__(self, columns, site):
        super().__init__(columns)
        self._site, self.source = site, {"kind": "files", "path": f"{self.name}/*"}
        (site.folder / self.name).mkdir()

    def add(self, rows):
        self._site.write(f"{self.name}/{uuid4().hex}.csv", self._csv(rows))

    @contextmanager
    def broken(self, fault):
        with _replaced(self._site.folder / self.name, None):
            if fault == "rubbish":
                self._site.write(f"{self.name}/page", "<h1>Oops</h1>\n")
            yield


@contextmanager
def _replaced(path, content):
    away = path.rename(path.with_name("away"))
    if content:
        path.write_bytes(content)
    yield
    if path.exists():
        path.rename(path.with_name(uuid4().hex))
    away.rename(path)


class Bucket(Feed):
    def __init__(self, columns, relay, client):
        super().__init__(columns, relay)
        self.client = client
        client.create_bucket(Bucket=self.name)
        options = {"key": "dummy-key", "secret": "dummy-secret", "endpoint_url": f"http://127.0.0.1:{relay.port}"}
        self.source = {"kind": "files", "path": f"s3://{self.name}/in/*.csv", "storage_options": options}

    def add(self, rows, key=None):
        self.client.put_object(Bucket=self.name, Key=key or f"in/{uuid4().hex}.csv", Body=self._csv(rows).encode())


class Api(Feed):
    """Pages of three records, newest first."""

    def __init__(self, columns, relay, server):
        super().__init__(columns, relay)
        self._records, server.answer = [], self._answer
        url = f"http://127.0.0.1:{relay.port}/rows"
        self.source = {"kind": "http", "url": url, "records": "data", "next": "links.next"}

    def add(self, rows):
        self._records[:0] = [dict(zip(self.columns, row, strict=True)) for row in rows]

    def _answer(self, request):
        end = int(request.query.get("at", 0)) + 3
        return {"data": self._records[end - 3 : end], "links": {"next": f"?at={end}" * (end < len(self._records))}}


class Table(Feed):
    """`engine` is SQLAlchemy's, for writing. `url` is for priorwatch."""

    def __init__(self, columns, relay, engine, url, kind="sql", types=None):
        super().__init__(columns, relay)
        self._engine, self.source = engine, {"kind": kind, "url": url, "table": self.name}
        time = {"postgresql": "timestamptz", "sqlite": "text"}.get(engine.name, "timestamp(6) NULL")
        types = {name: time if name in _TIMES else "varchar(40)" for name in columns} | (types or {})
        self._text_times = engine.name == "sqlite"
        self.execute(f"CREATE TABLE {self.name} ({', '.join(f'{name} {types[name]}' for name in columns)})")

    def execute(self, statement, *parameters):
        """`{}` stands for the table."""
        with self._engine.begin() as connection:
            result = connection.exec_driver_sql(statement.replace("{}", self.name), *parameters)
            return result.fetchall() if result.returns_rows else None

    def add(self, rows):
        marks = ", ".join(["?" if self._text_times else "%s"] * len(self.columns))
        self.execute(f"INSERT INTO {{}} VALUES ({marks})", rows if self._text_times else _typed(self.columns, rows))

    def broken(self, fault):
        if self.relay:
            return super().broken(fault)
        return _replaced(Path(self._engine.url.database), b"<h1>Oops</h1>" * 100 * (fault == "rubbish"))


class SparkTable(Feed):
    def __init__(self, columns, relay, session, types=None):
        super().__init__(columns, relay)
        self._session = session
        self.source = {"kind": "warehouse", "url": f"sc://127.0.0.1:{relay.port}", "table": self.name}
        types = {name: "timestamp" if name in _TIMES else "string" for name in columns} | (types or {})
        self._schema = ", ".join(f"`{name}` {types[name]}" for name in columns)
        session.sql(f"CREATE TABLE {self.name} ({self._schema}) USING parquet")

    def add(self, rows):
        self._session.createDataFrame(_typed(self.columns, rows), self._schema).write.insertInto(self.name)

    def execute(self, statement):
        self._session.sql(statement.replace("{}", self.name))


def _typed(columns, rows):
    def value(name, cell):
        return parse_time(cell) if name in _TIMES and isinstance(cell, str) else cell

    return [tuple(map(value, columns, row)) for row in rows]


def outcome(id, predicted="good", actual="good", seconds=3600, line="a"):
    return str(id), format_time(NOW - seconds), predicted, actual, line
