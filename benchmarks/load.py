"""Time a cold `priorwatch run --once` against one bare DuckDB GROUP BY over the same Parquet file.

    .venv/bin/python benchmarks/load.py [--rows 10000000] [--runs 5]

Both are timed as whole processes, in turns. Exits 1 if a target is missed or the counts differ.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from prometheus_client.parser import text_string_to_metric_families

MAX_RATIO, MAX_MEGABYTES = 15, 700
START, END = 1_767_225_600, "2026-01-31T00:00:00Z"

GENERATE = """
import duckdb, sys
rows = int(sys.argv[1])
duckdb.sql(f'''
    COPY (
        SELECT uuid()::VARCHAR AS id, to_timestamp({sys.argv[2]} + i * 2592000 / {rows}) AS timestamp,
            if(defect, 'defect', 'good') AS actual,
            if(luck < if(defect, 0.92, 0.04), 'defect', 'good') AS predicted,
            1 - luck AS score, 'line-' || hash(i, 'line') % 20 AS line
        FROM (SELECT i, hash(i) % 1000 < 3 AS defect, hash(i, 'luck') / 2 ** 64 AS luck FROM range({rows}) t(i))
    ) TO 'outcomes.parquet'
''')
"""
FLOOR = """
import duckdb
cells = duckdb.sql('''
    SELECT epoch_us(timestamp) // 3600000000, line, actual, predicted, count(*) FROM 'outcomes.parquet' GROUP BY ALL
''').fetchall()
"""


def measure(command: list[str], folder: Path) -> tuple[float, float, str]:
    """Seconds, peak megabytes and output of one process."""
    with (folder / "out").open("w+") as out:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=out)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{command[:4]} failed")
        out.seek(0)
        return seconds, usage.ru_maxrss * 1024 / 1e6, out.read()


def counts_agree(floor: str, metrics: str) -> bool:
    expected: dict[tuple[str, str], int] = {}
    for _, _, actual, predicted, rows in json.loads(floor):
        expected[actual, predicted] = expected.get((actual, predicted), 0) + rows
    found = {
        (sample.labels["actual"], sample.labels["predicted"]): sample.value
        for family in text_string_to_metric_families(metrics)
        if family.name == "priorwatch_outcomes"
        for sample in family.samples
        if (sample.labels["segment"], sample.labels["window"]) == ("all", "30d") and sample.value
    }
    return found == expected


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    model = {"name": "line", "classes": ["good", "defect"], "source": {"path": "outcomes.parquet"}, "segments": "line"}
    load = [sys.executable, "-m", "monitor", "run", "--config", "config.yaml", "--once", "--at", END]
    floors, loads = [], []
    with TemporaryDirectory() as name:
        folder = Path(name)
        measure([sys.executable, "-c", GENERATE, str(options.rows), str(START)], folder)
        for run in range(options.runs):
            (folder / "config.yaml").write_text(json.dumps({"state_dir": f"state-{run}", "models": [model]}))
            floors.append(measure([sys.executable, "-c", FLOOR], folder))
            loads.append(measure([*load, "--log-level", "error"], folder))
        _, _, cells = measure([sys.executable, "-c", FLOOR + "import json; print(json.dumps(cells))"], folder)
    floor, cold = (statistics.median(seconds for seconds, _, _ in runs) for runs in (floors, loads))
    peak, agree = max(megabytes for _, megabytes, _ in loads), counts_agree(cells, loads[-1][2])
    print(f"{options.rows:,} rows, {os.cpu_count()} cores, median of {options.runs} runs")
    print(f"bare GROUP BY  {floor:5.2f} s")
    print(f"run --once     {cold:5.2f} s   {cold / floor:.1f} times as long (target {MAX_RATIO})")
    print(f"peak memory    {peak:5.0f} MB  (target {MAX_MEGABYTES})")
    print(f"counts agree   {agree}")
    sys.exit(not (agree and cold <= MAX_RATIO * floor and peak < MAX_MEGABYTES))


if __name__ == "__main__":
    main()
