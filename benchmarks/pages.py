"""Time the status page and `priorwatch status` on 50 models of 100 segments, with 35 days of hourly counts.

.venv/bin/python -m benchmarks.pages
"""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from statistics import median

import httpx

from benchmarks.calibration.worlds import START, Incident, simulate
from monitor.outputs.board import Board
from monitor.outputs.web import Listener, application
from monitor.spelling import DAY
from monitor.stats.judge import Memory, Observed, judge

MODELS, SEGMENTS, DAYS = 50, 100, 35


def timed(work: Callable[[], bytes]) -> str:
    seconds = []
    for _ in range(5):
        started = time.perf_counter()
        size = len(work())
        seconds.append(time.perf_counter() - started)
    return f"{1000 * median(seconds):.0f} ms (first {1000 * seconds[0]:.0f}), {size / 1000:,.0f} kB"


def main() -> None:
    run = simulate(0, per_day=1e6, watch_days=DAYS - 30, incident=Incident(3), during=(780, 840), segments=SEGMENTS)
    policy = replace(run.policy, windows={f"{n}d": n * DAY for n in (1, 7, 30)}, segment_windows={"7d": 7 * DAY})
    snapshot, _ = judge("", Observed(run.counts()), policy, Memory(), START + DAYS * DAY)
    board, names = Board(), [f"m{index}" for index in range(MODELS)]
    board.expect(names, snapshot.time)
    for name in names:
        board.pin(replace(snapshot, model=name), {}, 0)
    with closing(Listener("127.0.0.1:0", application(board))) as listener, httpx.Client(trust_env=False) as client:
        for path in ("/", "/model?name=m7", "/model?name=m7&segment=line%3D9", "/api/v1/status"):
            print(path, timed(lambda path=path: client.get(listener.url + path).raise_for_status().content))
        command = [sys.executable, "-m", "monitor", "status", listener.url]
        print("priorwatch status", timed(lambda: subprocess.check_output(command)))


if __name__ == "__main__":
    main()
