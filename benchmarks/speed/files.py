"""`report` and a cold `run --once`."""

import json
import shutil
import sys
from functools import partial
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.speed import data
from benchmarks.speed.processes import PRIORWATCH, Bench, Timed, timed
from monitor.spelling import format_time

_RIVALS = ("nannyml", "evidently", "pandas", "floor")


def report(file: Path) -> Timed:
    found = timed([*PRIORWATCH, "report", file, "--format", "json"])
    confusion = json.loads(found.output)["confusion"]
    return found._replace(output=json.dumps([list(row.values()) for row in confusion.values()]))


def cold_run(bench: Bench, file: Path, **settings: object) -> Timed:
    shutil.rmtree(bench.folder / "cold", ignore_errors=True)
    config = data.config(bench.folder / "cold", data.model(file, **settings))
    found = timed([*PRIORWATCH, "run", "--config", config, "--once", "--at", format_time(data.START + data.SECONDS)])
    [family] = [f for f in text_string_to_metric_families(found.output) if f.name == "priorwatch_outcomes"]
    cells = {
        tuple(sample.labels[key] for key in ("segment", "window", "actual", "predicted")): sample.value
        for sample in family.samples
    }
    return found._replace(output=json.dumps([[int(cells["all", "30d", a, p]) for p in "01"] for a in "01"]))


def _compare(bench: Bench, file: Path, rivals: tuple[str, ...]) -> dict[str, Timed]:
    jobs = {"report": partial(report, file), "run --once": partial(cold_run, bench, file)}
    found = bench.in_turns(jobs | {name: partial(bench.rival, name, file) for name in rivals})
    if len({result.output.strip() for result in found.values()}) > 1:
        sys.exit(f"the counts of {file.name} differ: {found}")
    figures = (f"{name} {result.seconds:.2f} s, {result.megabytes:,.0f} MB" for name, result in found.items())
    print(f"{file.name}: {'; '.join(figures)}", flush=True)
    return found


def against_rivals(bench: Bench) -> None:
    for name in _RIVALS[:2]:
        bench.python(name)
    for rows in (10_000, 1_000_000, 10_000_000):
        for format in ("parquet", "csv"):
            seconds = {
                name: result.seconds for name, result in _compare(bench, bench.file(rows, format), _RIVALS).items()
            }
            peer = min(seconds["nannyml"], seconds["evidently"])
            print(
                f"  report is {peer / seconds['report']:.1f}× the faster peer and "
                f"{seconds['pandas'] / seconds['report']:.1f}× pandas; "
                f"run --once is {peer / seconds['run --once']:.1f}× that peer"
            )


def cost_of_scores(bench: Bench) -> None:
    """A score is ignored when there are three classes."""
    for format in ("parquet", "csv"):
        load = partial(cold_run, bench, bench.file(10_000_000, format))
        found = bench.in_turns({"with": load, "without": partial(load, classes=[0, 1, 2], costs=None)})
        print(f"{format}: scores add {found['with'].seconds / found['without'].seconds - 1:.0%} to a cold load")


def huge(bench: Bench) -> None:
    for rows in (10_000_000, 100_000_000):
        _compare(Bench(bench.folder, 1), bench.file(rows), ("floor",))
