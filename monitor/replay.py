"""The alerts that a config would have raised over the history in its sources. The state is left alone."""

import logging
import math
import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from monitor.batch import Batch
from monitor.config.model import Model
from monitor.counting.history import read_history
from monitor.counting.ledger import Ledger
from monitor.counting.rules import RowRules, rules_for
from monitor.counting.scores import ScoreReader
from monitor.errors import InputError, PriorwatchError
from monitor.outputs.catalogue import Severity, reaches, severity_of
from monitor.sources import open_source
from monitor.sources.deadline import pull_within
from monitor.spelling import format_duration
from monitor.stats.episodes import Timeline, find_episodes, snapshots_at
from monitor.stats.history import History
from monitor.stats.policy import Policy
from monitor.stats.snapshot import Alert, Snapshot
from monitor.stats.wording import when

log = logging.getLogger(__name__)

#: Every row has arrived by then, whatever the clock says.
_END_OF_TIME = 2**33


@dataclass(frozen=True)
class Span:
    """The part of history that a backfill covers."""

    length: float
    #: It ends here, or with the data if that is sooner.
    until: float
    #: The least time between two judgements.
    every: float
    segments: bool


@dataclass(frozen=True)
class Replayed:
    model: Model
    policy: Policy
    history: History
    timeline: Timeline

    def past(self, span: Span) -> tuple[Iterator[Snapshot], int]:
        """The span's snapshots, each at the end of a bucket, and when the last one ceases to hold."""
        width = self.history.counts.width
        step = width * max(1, math.ceil(span.every / width))
        first, last = int(self.timeline.start) + width, int(self.timeline.end)
        end = int(min(span.until, last))
        times = [time for time in range(last, first - 1, -step) if end - span.length <= time <= end][::-1]
        if not times:
            raise InputError(
                f"{self.model.name}: its buckets end from {when(first)} to {when(last)}, and none in the "
                f"{format_duration(span.length)} up to {when(end)}; change --last or --until"
            )
        log.info("%s: working out the metrics from %s to %s", self.model.name, when(times[0]), when(end))
        history = self.history if span.segments else self.history.overall()
        return snapshots_at(self.model.name, history, self.policy, times), end + 1


def replay(
    models: Sequence[Model], policies: Mapping[str, Policy], least: Severity
) -> Iterator[Replayed | PriorwatchError]:
    """For each model in turn, its history and its alerts of at least this severity, or why there are none."""

    def wanted(alert: Alert) -> bool:
        return reaches(severity_of(alert), least)

    def one(model: Model) -> Replayed | PriorwatchError:
        policy = policies[model.name]
        with TemporaryDirectory(prefix="priorwatch-") as scratch, closing(Ledger(None, Path(scratch))) as ledger:
            try:
                history = _load(model, ledger, Path(scratch))
            except PriorwatchError as error:
                return InputError(f"{model.name}: {error}")
            scores = ScoreReader(ledger, model.classes).update() if len(model.classes) == 2 else None
            return Replayed(model, policy, history, find_episodes(history, policy, wanted, model.name, scores))

    # DuckDB reads one model while numpy judges another. Only a few run ahead, since each holds all its counts.
    workers = min(4, os.cpu_count() or 1)
    with ThreadPoolExecutor(workers) as pool:
        running: deque[Future[Replayed | PriorwatchError]] = deque()
        for model in models:
            running.append(pool.submit(one, model))
            if len(running) > workers:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _load(model: Model, ledger: Ledger, scratch: Path) -> History:
    ledger.adopt(model)

    def count(source: str, rules: RowRules, batch: Batch) -> None:
        for rejections in ledger.add(source, batch, rules, _END_OF_TIME):
            rejections.log(log, f"{model.name}: ")

    for name in model.sources:
        rules = rules_for(model, name)
        source = open_source(rules.source, rules.reading(scratch, None))
        pull_within(source, {}, partial(count, name, rules), rules.source.timeout)
    history = read_history(ledger, model.classes, model.segments)
    if not len(history.counts.rows):
        raise InputError("its source has no row that can be counted; `priorwatch check` says what it found")
    return history
