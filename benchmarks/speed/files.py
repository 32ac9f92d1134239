"""`report` and a cold `run --once`."""

import json
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.speed import data
from benchmarks.speed.processes import PRIORWATCH, Bench, Timed, timed
from monitor.spelling import format_time

Jobs = dict[str, Callable[[], Timed]]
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


def _ours(bench: Bench, file: Path) -> Jobs:
    return {"report": partial(report, file), "run --once": partial(cold_run, bench, file)}


def _compare(bench: Bench, file: Path, ours: Jobs, rivals: tuple[str, ...], *options: str) -> dict[str, Timed]:
    found = bench.in_turns(ours | {name: partial(bench.rival, name, file, *options) for name in rivals})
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
            file = bench.file(rows, format)
            found = _compare(bench, file, _ours(bench, file), _RIVALS)
            seconds = {name: result.seconds for name, result in found.items()}
            peer = min(seconds["nannyml"], seconds["evidently"])
            print(
                f"  report is {peer / seconds['report']:.1f}× the faster peer and "
                f"{seconds['pandas'] / seconds['report']:.1f}× pandas; "
                f"run --once is {peer / seconds['run --once']:.1f}× that peer"
            )


def labels_apart(bench: Bench) -> None:
    """The same rows as two files, with the labels in another order. The rivals join them with pandas."""
    rows, labels = bench.file(10_000_000, "predictions.parquet"), bench.file(10_000_000, "labels.parquet")
    jobs = {"run --once": partial(cold_run, bench, rows, labels={"source": {"path": str(labels)}})}
    _compare(bench, rows, jobs, _RIVALS[:3], "--labels", str(labels))


def cost_of_scores(bench: Bench) -> None:
    """A score is ignored when there are three classes."""
    for format in ("parquet", "csv"):
        load = partial(cold_run, bench, bench.file(10_000_000, format))
        found = bench.in_turns({"with": load, "without": partial(load, classes=[0, 1, 2], costs=None)})
        print(f"{format}: scores add {found['with'].seconds / found['without'].seconds - 1:.0%} to a cold load")


def huge(bench: Bench) -> None:
    for rows in (10_000_000, 100_000_000):
        file = bench.file(rows)
        _compare(bench, file, _ours(bench, file), ("floor",))
