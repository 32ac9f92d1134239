"""Past snapshots as OpenMetrics, for `promtool tsdb create-blocks-from openmetrics`."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from monitor.outputs import exposition
from monitor.outputs.catalogue import METRICS, PREFIX
from monitor.outputs.samples import Grid, build_info, labelled_samples
from monitor.spelling import MINUTE
from monitor.stats.snapshot import Snapshot

SIGNATURE = f"# HELP {PREFIX}".encode()
#: A query looks back five minutes, so with fewer samples than this a graph would have holes.
STEP = 5 * MINUTE
#: promtool reads the whole file again for each block, and by default a block is two hours.
PROMTOOL_FLAG = "--max-block-duration=162h"
#: Labels that cannot be added, because some metric has them.
OWN_LABELS = frozenset(label for metric in METRICS.values() for label in metric.labels)

_NO_HISTORY = ("source_down", "rows_rejected")


@dataclass(frozen=True)
class _Table:
    """One model's values, as floats by [series, snapshot] in a file. NaN is absent."""

    file: Path
    #: For each metric, the start of each series' lines, and its row.
    series: Mapping[str, list[tuple[bytes, int]]]
    #: When each snapshot begins to hold, and when the last one ends.
    times: list[int]


class Backfill:
    """Snapshots come by model and time, and the format wants metric by metric, so the values wait in `scratch`."""

    def __init__(self, scratch: Path, target: Mapping[str, str]) -> None:
        """`target` is the labels that Prometheus would have added in a scrape."""
        self._scratch, self._target = scratch, target
        self._tables: list[_Table] = []

    def add(self, snapshots: Iterable[Snapshot], end: int, extra_labels: Mapping[str, str]) -> None:
        """One model's snapshots, in order. Each holds until the next, and the last until just before `end`."""
        self._keep(((int(snapshot.time), _samples(snapshot, extra_labels)) for snapshot in snapshots), end)

    def _keep(self, scrapes: Iterable[tuple[int, Iterable[Grid]]], end: int) -> None:
        columns: defaultdict[tuple[str, str], array[float]] = defaultdict(lambda: array("d"))
        times: list[int] = []
        for time, samples in scrapes:
            for grid in samples:
                # The target's labels win over a model's extra ones, as in a scrape.
                own = {key: values for key, values in grid.labels.items() if key not in self._target}
                for head, value in exposition.series(grid._replace(labels=own).with_labels(self._target)):
                    column = columns[grid.name, head]
                    if len(column) < len(times):
                        column.extend([math.nan] * (len(times) - len(column)))
                    column.append(value)
            times.append(time)
        file = self._scratch / f"{len(self._tables)}.values"
        series: dict[str, list[tuple[bytes, int]]] = {}
        with file.open("wb") as out:
            for row, ((name, head), column) in enumerate(columns.items()):
                column.extend([math.nan] * (len(times) - len(column)))
                column.tofile(out)
                series.setdefault(name, []).append((head.encode(), row))
        self._tables.append(_Table(file, series, [*times, end]))

    def write(self, out: BinaryIO) -> int:
        """Returns the number of samples."""
        # The dashboards find the jobs and instances that there are by this one.
        self._keep([(min(t.times[0] for t in self._tables), build_info())], max(t.times[-1] for t in self._tables))
        written = 0
        for name, metric in METRICS.items():
            tables = [table for table in self._tables if name in table.series]
            if tables:
                out.write(
                    f"# HELP {PREFIX}{name} {exposition.escaped(metric.help)}\n# TYPE {PREFIX}{name} gauge\n".encode()
                )
            written += sum(_write_metric(out, table, name) for table in tables)
        out.write(b"# EOF\n")
        return written


def _samples(snapshot: Snapshot, extra_labels: Mapping[str, str]) -> Iterator[Grid]:
    """What a scrape would have had, without what only a running daemon knows."""
    for grid in labelled_samples(snapshot, extra_labels):
        live_only = grid.name == "last_cycle_timestamp_seconds" or METRICS[grid.name].type == "counter"
        if not (live_only or (grid.name == "alert" and grid.labels["alert"][0] in _NO_HISTORY)):
            yield grid


def _write_metric(out: BinaryIO, table: _Table, name: str) -> int:
    # A line is a series, a value and a time. Joining a snapshot's times with the first two writes all its lines.
    spans = zip(table.times, table.times[1:], strict=False)
    stamps = [[b"", *(b" %d\n" % time for time in range(start, end, STEP))] for start, end in spans]
    written = 0
    for head, row in table.series[name]:
        values = np.fromfile(table.file, count=len(stamps), offset=8 * row * len(stamps)).tolist()
        held = [(value, times) for value, times in zip(values, stamps, strict=True) if not math.isnan(value)]
        out.write(b"".join((b"%s %.12g" % (head, value)).join(times) for value, times in held))
        written += sum(len(times) - 1 for _, times in held)
    return written
