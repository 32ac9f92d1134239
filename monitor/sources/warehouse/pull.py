"""Recount the buckets that can still change, and hand on those that did."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, Protocol, cast

from duckdb import DuckDBPyConnection
from xxhash import xxh3_64_hexdigest

from monitor.batch import BAD_SCORE, REASONS, Batch, Cursors, Part, Raw, Reading, Recount, Rejections, counted_column
from monitor.config.model import Model
from monitor.config.sources import WarehouseSource
from monitor.sources.rows import ListRows, RowBatch, Rows, load_rows
from monitor.sources.sql.pull import Sql, open_session
from monitor.sources.sql.session import Session, check_columns
from monitor.sources.warehouse.query import BINS, COUNTED, LABEL, ORPHAN, REPEAT, Group, counting_query, transpile
from monitor.sources.warehouse.table import Table
from monitor.spelling import DAY, format_time, listed, quoted
from monitor.stats.rounding import Rounding

_BATCH_GROUPS = 100_000
_FIELDS = ("timestamp", "predicted", "actual", "labelled_at", "count", "weight")


class _Engine(Session, Protocol):
    dialect: str

    def fetch(self, query: str) -> Iterator[Rows]: ...


@dataclass(frozen=True)
class Warehouse:
    config: WarehouseSource
    reading: Reading

    def pull(self, cursors: Cursors, count: Callable[[Batch], None]) -> None:
        config, model = self.config, self.reading.model
        if model is None or not isinstance(model.source, WarehouseSource):
            # The predictions are elsewhere, so the labels must come to them.
            return Sql(config, self.reading).pull(cursors, count)
        if config is not model.source:
            # These labels are joined in the query for the outcomes.
            with open_session(config) as session:
                return check_columns(config.place, session.columns(config), self.reading.required)
        sources = cast(list[WarehouseSource], list(model.sources.values()))
        settings = [(source.place, source.query, source.cursor) for source in sources]
        key = xxh3_64_hexdigest(repr([settings, model.labels.columns, _horizon(model, config)]).encode())
        state = {} if cursors.get(key, {}).get("reread") else cursors.get(key, {})
        now = (self.reading.clock or time.time)()
        if state and abs(now - state["at"]) < (config.every or 0):
            return None
        with open_session(config) as session:
            _Recount(cast(_Engine, session), model, sources, self.reading, state, now).run(key, count)
        return None


def _horizon(model: Model, config: WarehouseSource) -> float:
    """How long after its end a bucket can change. With nothing declared, as long as in the ledger."""
    return config.recount or (model.retention if model.labels.maturity is None else model.labels.maturity + DAY)


@dataclass
class _Buckets:
    """A batch that restates whole buckets."""

    name: str
    columns: Sequence[str]
    scratch: Path
    cursors: Cursors = field(default_factory=dict)
    starts: list[int] = field(default_factory=list)
    rows: list[Sequence[Any]] = field(default_factory=list)
    scores: list[Any] = field(default_factory=list)
    #: How many more rows than before met each fate.
    fates: Counter[str] = field(default_factory=Counter)
    rejections: Sequence[Rejections] = ()
    bytes = 0

    @property
    def size(self) -> int:
        return self.fates.total()

    @property
    def parts(self) -> list[Part]:
        return [Part(self.name, 0, None, False, lambda _: self.name)]

    def load(self, db: DuckDBPyConnection, wanted: Sequence[str]) -> Raw:
        recount = Recount(self.starts, self.fates[COUNTED] + self.fates[REPEAT], self.scores)
        first_rows = load_rows(db, ListRows(self.rows), self.columns, self.scratch)
        return Raw(self.columns, first_rows, self.rejections, recount=recount)


class _Recount:
    def __init__(
        self,
        engine: _Engine,
        model: Model,
        sources: Sequence[WarehouseSource],
        reading: Reading,
        state: dict[str, Any],
        now: float,
    ) -> None:
        self._engine, self._model, self._sample, self._now = engine, model, reading.sample, now
        self._scratch = reading.scratch
        self._floor: int | None = state.get("floor")
        self._horizon = _horizon(model, sources[0])
        self._rounding = Rounding(**state.get("rounding", {}))
        #: For each bucket that can still change: a digest of its counts, and how many rows met each fate.
        self._known: dict[str, tuple[str, dict[str, int]]] = dict(state.get("buckets", {}))
        self._tables = [
            Table(name, source, columns, engine.columns(source), model, self._floor)
            for name, source, columns in zip(
                model.sources, sources, (model.columns, model.labels.columns or model.columns), strict=False
            )
        ]
        outcomes, *labels = self._tables
        for table, needed in [(outcomes, reading.required), *((t, [t.columns.id, t.columns.actual]) for t in labels)]:
            check_columns(table.source.place, table.present, [*needed, *filter(None, [table.source.cursor])])

    def run(self, key: str, count: Callable[[Batch], None]) -> None:
        for table in self._tables:
            table.learn_spellings(self._fetch)
        outcomes, *labels = self._tables
        outcomes.learn_scores(self._fetch, self._rounding)
        rounding = asdict(outcomes.rounding or self._rounding)
        columns = [*map(counted_column, _FIELDS), *self._model.segments]
        batch, found, newest = _Buckets(outcomes.source.place, columns, self._scratch), set(), None

        def hand_on(floor: int | None, at: float) -> None:
            kept = {start: entry for start, entry in self._known.items() if floor is None or int(start) >= floor}
            batch.cursors = {key: {"floor": floor, "at": at, "buckets": kept, "rounding": rounding}}
            batch.rejections = list(self._rejections(batch.fates))
            count(batch if batch.starts else RowBatch(batch.name, batch.cursors, self._scratch))

        results = self._fetch(counting_query(outcomes, next(iter(labels), None), self._now))
        for start, groups in groupby(results, itemgetter(0)):
            found.add(str(start))
            if self._restate(start, list(groups), batch) and start <= self._now:
                newest = start
            if len(batch.rows) + len(batch.scores) >= _BATCH_GROUPS:
                hand_on(self._floor, 0)
                batch = _Buckets(batch.name, columns, self._scratch)
        for emptied in self._known.keys() - found:
            self._restate(int(emptied), [], batch)
        # By the data's own time, so that a pipeline that has stalled, or is still filling in history, loses nothing.
        floor = None if newest is None else int((newest - self._horizon) // self._model.bucket * self._model.bucket)
        hand_on(max((f for f in (floor, self._floor) if f is not None and f > 0), default=None), self._now)

    def _fetch(self, query: str) -> Iterator[Sequence[Any]]:
        for rows in self._engine.fetch(transpile(query, self._engine.dialect, self._tables, self._sample)):
            yield from rows.tuples()

    def _restate(self, start: int, results: Sequence[Sequence[Any]], batch: _Buckets) -> bool:
        """Add the bucket to the batch, if it has changed. Returns whether it holds outcomes."""
        fates, rows, bins, width = Counter[str](), [], [], len(Group._fields)
        for result in results:
            group = Group(*result[:width])
            if group.is_bin:
                if group.score is not None and group.newest <= self._now and group.total_weight:
                    bins.append((start, *self._classes(group), group.score, group.n, group.total_weight))
                elif group.has_score and group.score is None:
                    fates[BAD_SCORE] += group.rows
                continue
            fates[group.fate] += group.rows
            if group.fate == COUNTED:
                rows.append((*self._fields(group), *result[width:]))
        del fates[LABEL]
        # In a recount, a label may belong to a prediction that is not read again. A new one may just be early.
        if self._floor is not None or start > self._now or self._sample:
            del fates[ORPHAN]
        digest = xxh3_64_hexdigest(repr(sorted(map(repr, rows + [entry[:-1] for entry in bins]))).encode())
        old_digest, old_fates = self._known.get(str(start), ("", {}))
        if (digest, dict(fates)) != (old_digest, old_fates):
            batch.starts.append(start)
            batch.rows += rows
            batch.scores += bins
            batch.fates += fates - Counter(old_fates)
            self._known[str(start)] = digest, dict(fates)
        return bool(rows)

    def _fields(self, group: Group) -> tuple[Any, ...]:
        """The group as one row, in the order of _FIELDS."""
        (actual, predicted), labelled_at = self._classes(group), None
        if group.delay_bin is not None and group.last_label is not None:
            # A delay that is rounded up must not date a label in the future, where it would wait.
            rounded = group.newest + int(2 ** (group.delay_bin / BINS))
            labelled_at = format_time(min(rounded, group.last_label))
        return format_time(group.newest), predicted, actual, labelled_at, int(group.n), group.weight

    def _classes(self, group: Group) -> tuple[str | None, str]:
        classes = self._model.classes
        return None if group.actual is None else classes[group.actual], classes[group.predicted]

    def _rejections(self, fates: Counter[str]) -> Iterator[Rejections]:
        for reason in sorted(fates.keys() - {COUNTED, REPEAT}):
            name, complaint = REASONS.get(reason, ("id", "of a label matches no prediction; use the same ids in both"))
            spelt = [table for table in self._tables if name in table.unknown and reason.startswith("unknown")]
            place = (spelt or self._tables)[0].source.place
            subject = f"{name} {quoted(spelt[0].unknown[name])}" if spelt else f"a row's {name}"
            example = f"{place}: {subject} {complaint.format(classes=listed(self._model.classes))}"
            yield Rejections(reason, fates[reason], [example])
