"""Run one model for a simulated year and a half, and see that memory, open files and the ledger level off.

    .venv/bin/python -m benchmarks.soak [--days 540] [--rows 10000] [--passes 2]

Each pass finds a new file of outcomes and one of late labels. Files are deleted after a week. Linux only.
Exits 1 if the last quarter's peak is over 15% above the quarter before, or the counts are wrong.
"""

import argparse
import json
import os
import sys
import time
from collections import deque
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.traffic import HEADER, MODEL, Cells, counted, deliver, traffic
from monitor.config.load import load_config
from monitor.counting.state import StateFolder
from monitor.cycle import Clock, Cycle
from monitor.outputs.board import Board
from monitor.policy import build_policy
from monitor.spelling import DAY

START, QUARTER, MARGIN = 1_767_225_600, 90, 1.15


def usage(state: Path) -> dict[str, float]:
    return {
        "memory, MB": int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6,
        "open files": len(list(Path("/proc/self/fd").iterdir())),
        "threads": len(list(Path("/proc/self/task").iterdir())),
        "state, MB": sum(file.stat().st_size for file in state.rglob("*")) / 1e6,
    }


def soak(folder: Path, days: int, rows: int, passes: int) -> tuple[list[dict[str, float]], bool]:
    """Each quarter's peaks, and whether the last 30 days' counts are exact."""
    labels = {"maturity": "4d", "source": {"path": "labels"}}
    (folder / "config.yaml").write_text(json.dumps({"models": [MODEL | {"labels": labels}]}))
    (folder / "labels").mkdir()
    config = load_config(folder / "config.yaml")
    [model], board, now, step = config.models, Board(), START, DAY // passes
    board.expect([model.name], now)
    waiting, recent, quarters = deque[str](), deque[Cells](maxlen=30 * passes), []
    with (
        StateFolder(config.state_dir) as state,
        closing(Cycle(model, build_policy(model), state, Clock(lambda: now))) as cycle,
    ):
        peaks, seconds = dict[str, float](), 0.0
        for done in range(1, days * passes + 1):
            outcomes, late, cells = traffic(now, step, rows // passes)
            now += step
            deliver(folder / f"outcomes/{now}.csv", HEADER + outcomes, now)
            recent.append(cells)
            waiting.append(late)
            while len(waiting) > (3 * passes if done < days * passes else 0):
                deliver(folder / f"labels/{now}-{len(waiting)}.csv", waiting.popleft(), now)
            for file in folder.glob(f"*/{now - 7 * DAY}*.csv"):
                file.unlink()
            started = time.process_time()
            board.pin(cycle.run(), {}, 0)
            seconds += time.process_time() - started
            if cycle.faults:
                raise cycle.faults[0]
            peaks = {name: max(value, peaks.get(name, 0)) for name, value in usage(state.path).items()}
            if done % (QUARTER * passes) == 0:
                shown = "  ".join(f"{name} {value:5.1f}" for name, value in peaks.items())
                print(f"day {done // passes:4}  {shown}  CPU s a pass {seconds / QUARTER / passes:.2f}", flush=True)
                quarters.append(peaks)
                peaks, seconds = {}, 0
    return quarters, counted(board.metrics()) == sum(recent, Cells())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=540, help="at least 180")
    parser.add_argument("--rows", type=int, default=10_000, help="in each day")
    parser.add_argument("--passes", type=int, default=2, choices=(1, 2, 4, 8, 24), help="in each day")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        (*_, before, last), exact = soak(Path(folder), max(options.days, 2 * QUARTER), options.rows, options.passes)
    growing = [name for name in last if last[name] > MARGIN * before[name]]
    print(f"still growing  {'; '.join(growing) or 'nothing'}\ncounts exact   {exact}")
    sys.exit(bool(growing) or not exact)


if __name__ == "__main__":
    main()
