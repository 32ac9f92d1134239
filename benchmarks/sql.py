"""Time a PostgreSQL backfill, `priorwatch run --once`, against pandas.read_sql of the same table.

    .venv/bin/python -m benchmarks.sql [--rows 3000000] [--runs 3]

Both are timed as whole processes, in turns, against a server that this script starts on the same machine.
Exits 1 if the target is missed or a row is lost.
"""

import argparse
import json
import os
import statistics
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

from benchmarks.speed.data import SECONDS, START
from benchmarks.speed.processes import timed
from monitor.spelling import format_time
from tests.support.databases import ENCODED, postgres
from tests.support.metrics import Metrics

MIN_SPEEDUP = 2
FILL = """
    CREATE TABLE outcomes AS
    SELECT md5(i::text) AS id, to_timestamp({start} + i * 2592000.0 / {rows}) AS timestamp,
        CASE WHEN i % 25 = 0 THEN 'defect' ELSE 'good' END AS predicted,
        CASE WHEN i % 333 = 0 THEN 'defect' ELSE 'good' END AS actual, random() AS score, 'line-' || i % 20 AS line
    FROM generate_series(0, {rows} - 1) AS i
"""
PANDAS = """
import pandas, sqlalchemy, sys
print(len(pandas.read_sql("SELECT * FROM outcomes", sqlalchemy.create_engine(sys.argv[1]))))
"""


def once(folder: Path, model: dict[str, object], state: str) -> tuple[float, float, float]:
    """Seconds and peak megabytes of one `run --once`, and the rows in its 30-day window."""
    model = {"name": "line", "classes": ["good", "defect"], "segments": "line"} | model
    (folder / "config.yaml").write_text(json.dumps({"state_dir": state, "models": [model]}))
    command = [sys.executable, "-m", "monitor", "run", "-c", folder / "config.yaml", "--once"]
    seconds, megabytes, out = timed([*command, "--at", format_time(START + SECONDS), "--log-level", "error"])
    return seconds, megabytes, Metrics(out).rows()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=3_000_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with postgres() as port, TemporaryDirectory() as name:
        folder, url = Path(name), f"postgresql://me:{ENCODED}@127.0.0.1:{port}/postgres"
        with psycopg.connect(url, autocommit=True) as db:
            db.execute(FILL.format(start=START, rows=options.rows))
            db.execute("CREATE INDEX ON outcomes (timestamp)")
            db.execute("VACUUM ANALYZE outcomes")
        model = {"source": {"kind": "sql", "url": url, "table": "outcomes"}}
        theirs, ours = [], []
        for run in range(options.runs):
            theirs.append(timed([sys.executable, "-c", PANDAS, url.replace("://", "+psycopg://")]))
            ours.append(once(folder, model, f"state-{run}"))
        again, _, _ = once(folder, model, "state-0")
    pandas, backfill = (statistics.median(seconds for seconds, _, _ in runs) for runs in (theirs, ours))
    complete = all(rows == options.rows for _, _, rows in ours)
    print(f"{options.rows:,} rows, {os.cpu_count()} cores, median of {options.runs} runs")
    print(f"pandas.read_sql  {pandas:5.1f} s  {max(peak for _, peak, _ in theirs):5.0f} MB")
    print(f"backfill         {backfill:5.1f} s  {max(peak for _, peak, _ in ours):5.0f} MB")
    print(f"next run --once  {again:5.1f} s")
    print(f"{pandas / backfill:.1f} times as fast (target {MIN_SPEEDUP}); every row counted: {complete}")
    sys.exit(not (complete and pandas >= MIN_SPEEDUP * backfill))


if __name__ == "__main__":
    main()
