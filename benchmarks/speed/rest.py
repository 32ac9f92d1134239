"""The other commands and sources, on a small and a large input."""

import shutil
import sqlite3
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import duckdb
import httpx
from openpyxl import Workbook

from benchmarks.speed import data
from benchmarks.speed.daemon import serving
from benchmarks.speed.files import cold_run
from benchmarks.speed.processes import PRIORWATCH, Bench, timed


def _copies(bench: Bench, rows: int) -> Path:
    """A folder with the same rows as gzipped CSV, JSON Lines, a SQLite table and a thousand files."""
    folder, query = bench.folder / f"copies-{rows}", f"FROM '{bench.file(rows)}'"
    if not (folder / "rows.jsonl").exists():
        shutil.rmtree(folder, ignore_errors=True)
        data.write(query, folder / "rows.csv.gz")
        duckdb.sql(
            f"COPY (SELECT *, hash(id) % 1000 AS part {query}) TO '{folder}/parts' (FORMAT csv, PARTITION_BY part)"
        )
        table = duckdb.connect().execute(f"SELECT * REPLACE (timestamp::VARCHAR AS timestamp) {query}")
        with closing(sqlite3.connect(folder / "rows.sqlite")) as db, db:
            db.execute(f"CREATE TABLE outcomes ({', '.join(name for name, *_ in table.description)})")
            while some := table.fetchmany(10_000):
                db.executemany("INSERT INTO outcomes VALUES (?, ?, ?, ?, ?, ?)", some)
        data.write(query, folder / "rows.jsonl")
    return folder


def _workbook(bench: Bench, rows: int) -> Path:
    file = bench.folder / f"{rows}.xlsx"
    if not file.exists():
        book = Workbook(write_only=True)
        sheet = book.create_sheet()
        table = duckdb.connect().execute(
            f"SELECT * REPLACE (timestamp::VARCHAR AS timestamp) FROM '{bench.file(rows)}'"
        )
        sheet.append([name for name, *_ in table.description])
        while some := table.fetchmany(10_000):
            for row in some:
                sheet.append(row)
        book.save(file)
    return file


def _in_store(endpoint: str, file: Path) -> dict[str, object]:
    """Uploads the file to moto's S3 server, and returns the source."""
    for path, content in (("bucket", b""), (f"bucket/{file.name}", file.read_bytes())):
        httpx.put(f"{endpoint}/{path}", content=content, trust_env=False, timeout=60).raise_for_status()
    options = {"endpoint_url": endpoint, "key": "dummy", "secret": "dummy"}
    return {"path": f"s3://bucket/{file.name}", "storage_options": options}


def everything_else(bench: Bench) -> None:
    for rows in (10_000, 1_000_000):
        file, folder = bench.file(rows, "csv"), _copies(bench, rows)
        config = data.config(bench.folder / "rest", data.model(file))
        commands = {
            "init": ["init", file],
            "check": ["check", "--config", config],
            "replay": ["replay", "--config", config],
            "report --by --html": ["report", file, "--by", "line", "--html", config.with_name("report.html")],
        }
        with (
            serving([sys.executable, "-m", "http.server", "{port}", "-b", "127.0.0.1", "-d", folder], "/") as url,
            serving([sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", "{port}"], "/") as store,
        ):
            sources = {
                "gzipped CSV": {"path": str(folder / "rows.csv.gz")},
                "JSON Lines": {"path": str(folder / "rows.jsonl")},
                "1,000 files": {"path": str(folder / "parts/*/*.csv")},
                "workbook": {"path": str(_workbook(bench, rows))},
                "CSV in S3": _in_store(store, file),
                "SQLite": {"kind": "sql", "url": f"sqlite:///{folder}/rows.sqlite", "table": "outcomes"},
                "HTTP": {"kind": "http", "url": f"{url}/rows.jsonl", "max_size": "1GB"},
            }
            jobs = {name: partial(timed, [*PRIORWATCH, *words]) for name, words in commands.items()}
            jobs |= {name: partial(cold_run, bench, file, source=source) for name, source in sources.items()}
            found = bench.in_turns(jobs)
        assert len({found[name].output for name in sources}) == 1, "the sources' counts differ"
        print(f"{rows:,} rows: " + "; ".join(f"{name} {result.seconds:.1f} s" for name, result in found.items()))
