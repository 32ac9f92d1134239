"""Time a warehouse's first pass and its recount at two sizes.

    .venv/bin/python -m benchmarks.warehouse postgres [--rows 1000000 4000000]
    PRIORWATCH_SPARK_HOME=... .venv/bin/python -m benchmarks.warehouse spark

The outcomes span 30 days and 20 lines. One in ten has a label in a second table, and `recount` is 3 days.
The server runs on this machine. Each time is a whole `priorwatch run --once`. Exits 1 if a row is lost.
"""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.data import START
from benchmarks.sql import once
from tests.support import databases

#: The URL, and a function that makes a table from a query over the numbers `i` below some count.
Engine = tuple[str, Callable[[str, str, int, str], None]]

TIME = "to_timestamp({start} + i * (2592000.0 / {rows}))"
OUTCOMES = f"""SELECT md5(CAST(i AS VARCHAR(20))) AS id, {TIME} AS timestamp, concat('line-', i % 20) AS line,
    CASE WHEN i % 23 = 0 THEN 'defect' ELSE 'good' END AS predicted FROM numbers"""
LABELS = f"""SELECT md5(CAST(i AS VARCHAR(20))) AS id, {TIME} + INTERVAL '1' HOUR AS labelled_at,
    CASE WHEN i % 333 = 0 THEN 'defect' ELSE 'good' END AS actual FROM numbers WHERE i % 101 < 10"""


@contextmanager
def postgres() -> Iterator[Engine]:
    import psycopg

    with databases.postgres() as port:
        url = f"postgresql://me:{databases.ENCODED}@127.0.0.1:{port}/postgres"
        with psycopg.connect(url, autocommit=True) as db:

            def create(table: str, query: str, rows: int, time: str) -> None:
                numbers = f"WITH numbers AS (SELECT generate_series(0, {rows - 1}) AS i)"
                db.execute(f"CREATE TABLE {table} AS {numbers} {query}; CREATE INDEX ON {table} ({time})")
                db.execute(f"VACUUM ANALYZE {table}")

            yield url, create


@contextmanager
def spark() -> Iterator[Engine]:
    from pyspark.sql.connect.session import SparkSession

    with databases.spark() as port, SparkSession(url := f"sc://127.0.0.1:{port}") as session:

        def create(table: str, query: str, rows: int, time: str) -> None:
            numbers = f"WITH numbers AS (SELECT id AS i FROM range(0, {rows}, 1, 30))"
            query = query.replace("to_timestamp", "timestamp_seconds").replace(".0 /", "e0 /")
            session.sql(f"CREATE TABLE {table} USING parquet AS {numbers} {query}")

        yield url, create


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=["postgres", "spark"])
    parser.add_argument("--rows", type=int, nargs=2, default=[1_000_000, 4_000_000])
    options = parser.parse_args()
    engine = postgres if options.engine == "postgres" else spark
    print(f"{options.engine}, {os.cpu_count()} cores\n{'rows':>12}  first pass  recount  peak memory")
    with engine() as (url, create), TemporaryDirectory() as folder:
        # The first, small size warms the server up.
        for rows in (100_000, *options.rows):
            create(f"outcomes_{rows}", OUTCOMES.format(start=START, rows=rows), rows, "timestamp")
            create(f"labels_{rows}", LABELS.format(start=START, rows=rows), rows, "labelled_at")
            source = {"kind": "warehouse", "url": url}
            model = {
                "source": source | {"table": f"outcomes_{rows}", "recount": "3d"},
                "labels": {"source": source | {"table": f"labels_{rows}"}},
            }
            (first, peak, found), (again, _, refound) = (once(Path(folder), model, f"state-{rows}") for _ in range(2))
            print(f"{rows:12,}  {first:8.1f} s {again:6.1f} s  {peak:8.0f} MB", flush=True)
            if not found == refound == rows:
                sys.exit(f"{found:,.0f} and then {refound:,.0f} rows were counted")


if __name__ == "__main__":
    main()
