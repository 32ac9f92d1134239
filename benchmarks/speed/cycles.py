"""The daemon's cycles, run in this process on a clock that is moved by hand.

    python -m benchmarks.speed.cycles late|fleet|idle FOLDER ROWS

It prints its figures as JSON.
"""

import json
import logging
import resource
import shutil
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.speed import data
from monitor.config.load import load_config
from monitor.cycle import Clock
from monitor.daemon import Daemon

_NEW, _CYCLES = 10_000, 7


class Bench:
    def __init__(self, config: Path) -> None:
        self.now = data.START + data.SECONDS
        self.daemon = Daemon(lambda: load_config(config), Clock(lambda: self.now))

    def cycle(self) -> tuple[float, float]:
        """CPU and wall seconds for every model's pull, assessment and metrics."""
        self.now += 60
        # A file that changed within the last two seconds is looked at again in the next pull.
        time.sleep(2.1)
        cycles = self.daemon._cycles.values()
        started = time.process_time(), time.perf_counter()
        with ThreadPoolExecutor(len(cycles)) as scheduler:
            list(scheduler.map(self.daemon._run, cycles))
        assert not (faults := [fault for cycle in cycles for fault in cycle.faults]), faults
        return time.process_time() - started[0], time.perf_counter() - started[1]


def late(folder: Path, rows: int) -> dict[str, float]:
    """New rows, and labels for old rows from all 30 days or for the newest ones, on a ledger of `rows` rows."""
    history = data.write(data.outcomes(rows), folder / f"{rows}.parquet")
    work = folder / "late"
    shutil.rmtree(work, ignore_errors=True)
    for name in ("outcomes", "labels"):
        (work / name).mkdir(parents=True)
    (work / "outcomes/history.parquet").symlink_to(history)
    labels = {"source": {"path": "labels"}, "maturity": "1h"}
    bench, figures = Bench(data.config(work, data.model(work / "outcomes", labels=labels))), {}
    with bench.daemon:
        bench.cycle()
        for kind in ("old labels", "recent labels"):
            seconds = []
            for _ in range(_CYCLES):
                turn = int(bench.now - data.START - data.SECONDS) // 60
                new = data.outcomes(_NEW, bench.now, 59, rows + turn * _NEW)
                data.write(f"SELECT * EXCLUDE actual FROM ({new})", work / f"outcomes/{turn}.parquet")
                # Each of these labels differs from the one that is stored, so each moves its row.
                old = f"SELECT id, 1 - actual AS actual FROM '{history}' WHERE hash(id) % {rows // _NEW} = {turn}"
                recent = f"SELECT id, actual FROM ({data.outcomes(_NEW, first=rows + (turn - 1) * _NEW)})"
                data.write(old if kind == "old labels" else recent, work / f"labels/{turn}.parquet")
                seconds.append(bench.cycle()[0])
            figures[kind] = statistics.median(seconds)
        figures["idle"] = statistics.median(bench.cycle()[0] for _ in range(_CYCLES))
    return figures


def idle(folder: Path, rows: int, files: int = 10_000) -> dict[str, float]:
    """Nothing is new among so many files."""
    work = folder / "idle"
    shutil.rmtree(work, ignore_errors=True)
    (work / "outcomes").mkdir(parents=True)
    header, *lines = data.write(data.outcomes(rows), folder / f"{rows}.csv").read_text().splitlines(keepends=True)
    for file in range(files):
        (work / f"outcomes/{file}.csv").write_text(header + "".join(lines[file::files]))
    bench = Bench(data.config(work, data.model(work / "outcomes")))
    with bench.daemon:
        return {"idle": statistics.median([bench.cycle()[0] for _ in range(_CYCLES + 1)][1:])}


def fleet(folder: Path, rows: int, models: int = 50) -> dict[str, float]:
    """Models of 100 segments, each with `rows` rows of history and a minute's more in every cycle."""
    history = data.write(data.outcomes(rows, segments=100), folder / f"{rows}-100.parquet")
    work = folder / "fleet"
    shutil.rmtree(work, ignore_errors=True)
    (work / "outcomes").mkdir(parents=True)
    (work / "outcomes/history.parquet").symlink_to(history)
    bench = Bench(data.config(work, *(data.model(work / "outcomes", f"m{n}") for n in range(models))))
    with bench.daemon:
        figures, seconds, each = {"first cycle": bench.cycle()[1]}, [], rows // (30 * 1440)
        for turn in range(5):
            new = data.outcomes(each, bench.now, 59, rows + turn * each, segments=100)
            data.write(new, work / f"outcomes/{turn}.parquet")
            seconds.append(bench.cycle())
        figures["cpu"], figures["cycle"] = (statistics.median(column) for column in zip(*seconds, strict=True))
        figures["series"] = bench.daemon.board.metrics().count(b"\npriorwatch_")
    return figures | {"megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6}


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    job = {"late": late, "fleet": fleet, "idle": idle}[sys.argv[1]]
    print(json.dumps(job(Path(sys.argv[2]).absolute(), *map(int, sys.argv[3:]))))
