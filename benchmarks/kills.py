"""SIGKILL the daemon again and again, while it opens its ledger, loads, purges and checkpoints.

    .venv/bin/python -m benchmarks.kills [--kills 200] [--rows 20000]

An hour of rows arrives before each start, and a drift alert fires throughout, beside a real Alertmanager.
Exits 1 unless the counts end exact, and the alert paged once and never resolved.
"""

import argparse
import json
import multiprocessing
import random
import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.traffic import HEADER, MODEL, Cells, counted, deliver, traffic
from monitor import cycle
from monitor.config.load import load_config
from monitor.counting import retention
from monitor.counting.ledger import Ledger
from monitor.counting.state import StateFolder
from monitor.cycle import Clock
from monitor.daemon import Daemon
from monitor.spelling import HOUR, parse_time
from tests.support.programs import alertmanager, eventually, webhook

PHASES = ("between", "opening", "loading", "purging", "checkpointing", "done")
ALERT = "PriorwatchPriorDrift"
#: How many hours the late labels take.
LATE = 2


def serve(config: Path, now: float, phase: Any) -> None:
    """The real daemon, on a clock that stands still, saying what it is doing."""

    def mark(owner: object, name: str, during: str, after: str) -> None:
        work = getattr(owner, name)

        def marked(*arguments: Any) -> Any:
            phase.value = PHASES.index(during)
            result = work(*arguments)
            phase.value = PHASES.index(after)
            return result

        setattr(owner, name, marked)

    mark(StateFolder, "open", "opening", "between")
    mark(Ledger, "add", "loading", "between")
    mark(retention, "_compact", "purging", "checkpointing")
    mark(cycle, "tidy", "purging", "done")
    with Daemon(lambda: load_config(config), Clock(lambda: now)) as daemon:
        daemon.start("127.0.0.1:0")
        time.sleep(600)


@dataclass
class Result:
    #: By what the daemon was doing.
    kills: Counter[str]
    expected: Cells
    counted: Cells
    pages: list[str]
    #: Of the alert, over all pushes: its starts, how many pushes there were, and how many did not have it firing.
    starts: set[str]
    pushes: int
    lapses: int

    @property
    def survived(self) -> bool:
        return (self.counted, self.pages, len(self.starts), self.lapses) == (self.expected, ["firing"], 1, 0)


def run(folder: Path, kills: int, rows: int) -> Result:
    route = {"receiver": "pager", "group_by": ["..."], "group_wait": "0s", "group_interval": "1s"}
    with webhook() as pager, webhook() as replica:
        receivers = [{"name": "pager", "webhook_configs": [{"url": pager.url}]}]
        with alertmanager(folder, {"route": route, "receivers": receivers}) as manager:
            labels = {"maturity": f"{LATE + 1}h", "source": {"path": "labels"}}
            model = MODEL | {"labels": labels, "retention": "12h", "reference": {"prevalence": {"defect": 0.003}}}
            config = {"alertmanager": {"urls": [manager.url, replica.url]}, "models": [model]}
            (folder / "config.yaml").write_text(json.dumps(config))
            died, expected, found = _kill(folder, kills, rows, lambda: eventually(lambda: _ours(pager.bodies)))
            # Alertmanager tells of a change within its group_interval.
            time.sleep(2)
    # A push with no alerts, as before the ledger is open, changes nothing in Alertmanager.
    pushed = [[alert for alert in body if _is_ours(alert)] for body in replica.bodies if body]
    starts = {alert["startsAt"] for body in pushed for alert in body}
    # A resolved alert ends at the time of its pass, on the hour, and a firing one some minutes later.
    lapses = sum(not body or parse_time(body[0]["endsAt"]).minute == 0 for body in pushed)
    return Result(died, expected, found, [a["status"] for a in _ours(pager.bodies)], starts, len(pushed), lapses)


def _is_ours(alert: dict[str, Any]) -> bool:
    return (alert["labels"]["alertname"], alert["labels"]["segment"]) == (ALERT, "all")


def _ours(notices: list[Any]) -> list[Any]:
    return [alert for notice in notices for alert in notice["alerts"] if _is_ours(alert)]


def _kill(folder: Path, kills: int, rows: int, paged: Callable[[], object]) -> tuple[Counter[str], Cells, Cells]:
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(
        ["pytest", "monitor.daemon", "monitor.outputs.web", "monitor.outputs.alertmanager"]
    )
    config, chance = folder / "config.yaml", random.Random(0)
    now = int(time.time()) // HOUR * HOUR - 12 * HOUR
    died, expected, waiting = Counter[str](), Cells(), list[str]()

    def an_hour_passes(lateness: int = LATE) -> None:
        nonlocal now
        outcomes, labels, cells = traffic(now, HOUR, rows)
        now += HOUR
        # Each file grows for three hours.
        file = folder / f"outcomes/{now // (3 * HOUR)}.csv"
        deliver(file, outcomes if file.exists() else HEADER + outcomes, now)
        expected.update(cells)
        waiting.append(labels)
        while len(waiting) > lateness:
            deliver(folder / f"labels/{now}-{len(waiting)}.csv", waiting.pop(0), now)

    def whole_pass() -> Cells:
        with Daemon(lambda: load_config(config), Clock(lambda: now)) as daemon:
            if faults := daemon.once():
                raise faults[0]
            return counted(daemon.board.metrics())

    for _ in range(13):
        an_hour_passes()
    whole_pass()
    paged()
    # How long each phase lasts is found on the way, so that the kills land inside it on any machine.
    spans = dict.fromkeys(PHASES[1:], 0.05)
    for _ in range(kills):
        an_hour_passes()
        phase, target = processes.RawValue("i", 0), chance.choice(PHASES[1:])
        process = processes.Process(target=serve, args=(config, now, phase))
        process.start()
        deadline = time.monotonic() + 60
        while phase.value < PHASES.index(target) and time.monotonic() < deadline:
            time.sleep(0.001)
        time.sleep(chance.uniform(0, spans[target]))
        process.kill()
        process.join()
        died[PHASES[phase.value]] += 1
        spans[target] = min(spans[target] * (1.1 if PHASES[phase.value] == target else 0.6), 0.3)
    an_hour_passes(lateness=0)
    return died, expected, whole_pass()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--rows", type=int, default=20_000, help="in each hour")
    options = parser.parse_args()
    if options.kills > 700:
        parser.error("the counts are compared over 30 days, which hold 700 kills")
    with TemporaryDirectory() as folder:
        result = run(Path(folder), options.kills, options.rows)
    print("killed while  ", ", ".join(f"{phase} {result.kills[phase]}" for phase in PHASES))
    print(f"rows           {result.expected.total():,} written, {result.counted.total():,} counted")
    print(f"cells agree    {result.counted == result.expected}")
    print(f"alert          {result.pushes} pushes, {result.lapses} without it, {len(result.starts)} start")
    print(f"pages          {', '.join(result.pages)}")
    sys.exit(not result.survived)


if __name__ == "__main__":
    main()
