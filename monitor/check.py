"""What priorwatch makes of a config and a sample of its sources. The state is left alone."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from monitor.batch import BAD_SCORE, Batch, Rejections
from monitor.config.model import Model
from monitor.config.root import Config
from monitor.config.sources import HttpSource, SourceConfig, SqlSource, WarehouseSource
from monitor.counting.ledger import ACCEPTED, Ledger
from monitor.counting.reads import read_counts, read_delays, read_intake
from monitor.counting.rules import rules_for
from monitor.counting.scores import ScoreReader
from monitor.counting.state import InUse, StateFolder
from monitor.cycle import Clock
from monitor.errors import InputError, PriorwatchError
from monitor.sources import open_source
from monitor.sources.deadline import Stopped, pull_within
from monitor.spelling import format_duration, listed
from monitor.stats import sentences
from monitor.stats.counts import Counts
from monitor.stats.judge import Memory, Observed, judge
from monitor.stats.policy import Policy
from monitor.stats.wording import amount, mix, named, percent, when

_SAMPLE_ROWS = 2_000_000


def check_model(config: Config, model: Model, policy: Policy, clock: Clock) -> Iterator[str]:
    """Sentences on what was understood. Raises at the first fault that would stop the model."""
    yield _settings(model, policy)
    _check_state(config, model)
    with TemporaryDirectory(prefix="priorwatch-") as scratch, closing(Ledger(None, Path(scratch))) as ledger:
        ledger.adopt(model)
        whole = True
        for name in model.sources:
            sample = _Sample(ledger, model, name, clock)
            sample.pull(Path(scratch))
            if name == "labels" and isinstance(model.source, WarehouseSource):
                yield f"Labels: {model.sources[name].place}, joined there."
                continue
            yield from sample.describe()
            whole &= sample.rows < _SAMPLE_ROWS
        counts = read_counts(ledger, model.classes, model.segments)
        yield from _contents(counts, model)
        if whole:
            observed = Observed(counts, read_delays(ledger, model.classes))
            snapshot, _ = judge(model.name, observed, policy, Memory(), clock.now())
            if snapshot.figures and snapshot.figures.bias:
                yield "Warning: " + sentences.labels_biased(snapshot.figures, snapshot.figures.bias)
            if policy.stakes.capacity > 0 and not ScoreReader(ledger, model.classes).update():
                yield "Warning: review_capacity needs scores, and no row has one. Name them under columns.score."
            if snapshot.notice:
                yield f"Warning: {snapshot.notice}"
            if model.labels.source and not model.where and (waiting := ledger.waiting_labels()):
                yield f"Warning: {waiting:,} labels have an id that no prediction has yet."


def _settings(model: Model, policy: Policy) -> str:
    flagged = "whichever is rarer" if policy.positive is None else model.classes[policy.positive]
    positive = f" (positive: {flagged})" if len(model.classes) == 2 else ""
    sentence = f"Classes {listed(model.classes)}{positive}; buckets of {format_duration(model.bucket)}; "
    if (evaluation := policy.evaluation) is None:
        return sentence + "no evaluation, so the reference stands in."
    measured_at = mix(model.classes, evaluation.prevalence, policy.positive)
    return sentence + (
        f"reported accuracy {percent(evaluation.accuracy)} at {measured_at}, "
        f"where the majority baseline is {percent(evaluation.prevalence.max())}."
    )


def _check_state(config: Config, model: Model) -> None:
    """A running daemon holds the state, and makes this check itself when it reloads."""
    state = StateFolder(config.state_dir, patience=0)
    if state.ledger(model.name).exists():
        with suppress(InUse), state, closing(Ledger(state.ledger(model.name), state.scratch)) as ledger:
            ledger.check(model)


class _Sample:
    def __init__(self, ledger: Ledger, model: Model, source: str, clock: Clock) -> None:
        self._ledger, self._source, self._clock = ledger, source, clock
        self._rules = rules_for(model, source)
        self._rejections: list[Rejections] = []
        self._files: set[str] = set()
        self._before = self._accepted()
        self.rows = 0

    def _accepted(self) -> int:
        return read_intake(self._ledger, 0).total.get(ACCEPTED, 0)

    @property
    def _rejected(self) -> int:
        return sum(found.rows for found in self._rejections if found.reason != BAD_SCORE)

    def pull(self, scratch: Path) -> None:
        reading = replace(self._rules.reading(scratch, self._clock.wall), sample=_SAMPLE_ROWS)
        source = open_source(self._rules.source, reading)
        try:
            with suppress(Stopped):
                pull_within(source, {}, self._count, self._rules.source.timeout)
        except PriorwatchError as error:
            raise InputError(str(error)) from None

    def _count(self, batch: Batch) -> None:
        self._rejections += self._ledger.add(self._source, batch, self._rules, self._clock.now())
        self._files.update(part.name for part in batch.parts)
        self.rows = self._accepted() - self._before + self._rejected
        if self.rows >= _SAMPLE_ROWS:
            raise Stopped

    def describe(self) -> Iterator[str]:
        rejected = self._rejected
        if rejected and rejected == self.rows:
            examples = max(self._rejections, key=lambda found: found.rows).examples
            raise InputError(f"every row is rejected. {' Also '.join(f'{example}.' for example in examples[:3])}")
        extent = f"{'the first ' if self.rows >= _SAMPLE_ROWS else ''}{self.rows:,} rows"
        files = f"{len(self._files):,} file{'s' * (len(self._files) != 1)}"
        source = self._rules.source
        place = f"{files} at {source.place}" if source.kind == "files" else source.place
        yield f"{self._source.capitalize()}: read {extent} in {place}; {rejected:,} rejected."
        if self._files and not isinstance(source, WarehouseSource):
            used = (
                name if name == found else f"{name} from {found}" for name, found in self._ledger.columns_used.items()
            )
            yield f"Columns used: {listed(used)}."
        yield from _advice(source)
        for found in self._rejections[:10]:
            yield f"Warning: {found.rows:,} × {found.reason}, such as {found.examples[0]}."


def _advice(source: SourceConfig) -> Iterator[str]:
    if isinstance(source, HttpSource) and not source.since_param:
        yield "No since_param is set, so every pull reads all the pages."
    elif isinstance(source, SqlSource | HttpSource) and not source.cursor:
        yield "No cursor is set, so a row that is changed in place may be seen only when all are read again."


def _contents(counts: Counts, model: Model) -> Iterator[str]:
    if not len(counts.rows):
        return
    tally = counts.only(0).tally()
    labels = ", ".join(
        f"{amount(rows)} {named(name)}" for name, rows in zip(counts.classes, tally.labelled[0].sum(1), strict=True)
    )
    yield (
        f"From {when(counts.bucket[0])} to {when(counts.bucket[-1] + counts.width)}: "
        f"{amount(tally.rows.sum())} outcomes, labelled {labels}; {amount(tally.unlabelled.sum())} unlabelled."
    )
    if not tally.labelled.any():
        yield "Warning: no row has a label. Name the column under columns.actual, or add labels.source."
    for column in model.segments:
        values = [name.removeprefix(f"{column}=") for name in counts.segments if name.startswith(f"{column}=")]
        missing = values == ["(none)"]
        yield (
            f"Warning: the segment column {column} is missing or empty."
            if missing
            else f"Segments by {column}: {listed(values)}."
        )
