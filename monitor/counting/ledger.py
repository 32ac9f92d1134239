"""One DuckDB file for each model: every outcome once, the counts of them, and how far each source was read."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any
from uuid import uuid4

import duckdb

from monitor.batch import OWN_TABLES, Batch, Cursors, Rejections, identifier, literal, literals
from monitor.config.model import Model
from monitor.counting import schema
from monitor.counting.dates import DateOrders
from monitor.counting.engine import Engine
from monitor.counting.keys import KeyFilter
from monitor.counting.merge import Merge
from monitor.counting.rules import RowRules
from monitor.counting.scoring import Rounder, replace_scores
from monitor.counting.seen import forget_seen, skip_seen
from monitor.counting.staged import Staged
from monitor.counting.staging import Stager
from monitor.counting.tallies import MICROS
from monitor.counting.vocabulary import Classes
from monitor.counting.work import Work
from monitor.errors import InputError, PriorwatchError, explain
from monitor.spelling import DAY, HOUR, index_of
from monitor.stats.rounding import Rounding

ACCEPTED, ORPHAN = "accepted", "orphan_label"
#: How long a label may wait for its prediction before it is counted as an orphan. It goes on waiting.
ORPHAN_AFTER = 2 * DAY
_EXAMPLES_KEPT = 20

#: Faults of the engine or the disk, as against faults of the data being read.
_NOT_THE_DATA = (duckdb.OutOfMemoryException, duckdb.InterruptException, duckdb.FatalException)
_DISK_FAULT = "Could not (write|truncate|fsync)|Failed to create directory|Corrupt database"


class Ledger:
    #: Keys are stored, so their digest must never change.
    digest = "md5_number"

    def __init__(self, path: Path | None, engine: Path | Engine) -> None:
        """With no path, the ledger lives in memory. `engine` is a shared one, or a scratch folder for its own."""
        if path and "?" in str(path.absolute()):
            # DuckDB would take the rest for options, and look for the ledger's log in another place.
            raise InputError(
                f"{path.absolute().parent}: a ledger cannot be kept under a name with ?; pick another folder"
            )
        self._place, self._name = str(path or ":memory:"), f"ledger_{uuid4().hex}"
        self.engine = Engine(engine) if isinstance(engine, Path) else engine
        self._owns_engine, self._deleted, self._meets_again = self.engine is not engine, 0, False
        self.db = self.engine.session(self._name)
        try:
            self.db.execute(f"""
                SET enable_progress_bar = false;
                ATTACH {literal(str(path.absolute()) if path else self._place)} AS {self._name} (TYPE duckdb);
                USE {self._name}
            """)
            if not self.db.execute(f"FROM {OWN_TABLES}").fetchall():
                self.db.execute(f"""
                    BEGIN; {schema.TABLES}; INSERT INTO notes VALUES ('format', '{schema.FORMAT}'); COMMIT
                """)
            self.notes = self._read_notes()
        except duckdb.Error as error:
            # While it is open, DuckDB would refuse the file even after it has been restored.
            self.close(checkpoint=False)
            raise PriorwatchError(
                f"{path}: cannot be opened as a ledger ({explain(error)}); check its permissions, "
                "restore it from a backup, or move it away to count afresh"
            ) from None
        if self.notes["format"] > schema.FORMAT:
            self.close(checkpoint=False)
            raise PriorwatchError(
                f"{path}: written in format {self.notes['format']}, and this priorwatch reads format "
                f"{schema.FORMAT}; upgrade priorwatch"
            )
        self._keys, self._rounder = KeyFilter(), Rounder(Rounding(**self.notes.get("rounding", {})))
        self._rows = self._count_rows()
        self._cursors: dict[str, dict[str, Any]] = {}
        self.classes = Classes(self.notes.get("classes", ()))
        #: The column behind each field in the last batch.
        self.columns_used: dict[str, str] = {}

    def verify(self) -> None:
        """Read every block, since a block's checksum is tested only then."""
        for (table,) in self.db.execute(f"SELECT table_name FROM {OWN_TABLES}").fetchall():
            self.db.execute(f"SELECT bit_xor(hash(COLUMNS(*))) FROM {identifier(table)}").fetchall()

    def close(self, checkpoint: bool = True) -> None:
        """With no checkpoint, the file is not written to, and its log stays beside it."""
        # The session goes first, with its temporary tables and any open transaction.
        with suppress(duckdb.Error):
            self.db.close()
        self.engine.detach(self._name, checkpoint)
        if self._owns_engine:
            self.engine.close()

    def will_delete(self, rows: int) -> None:
        self._deleted += rows
        # Where rows may come again, the table of those met before is about as long as `outcomes`.
        self.engine.hold(self._name, self._deleted, self._rows * (1 + self._meets_again))

    def checkpoint(self) -> None:
        self.db.execute("CHECKPOINT")
        self._deleted, self._rows = 0, self._count_rows()
        self.engine.hold(self._name, 0, 0)

    @property
    def slots(self) -> list[str]:
        return [f"s{slot}" for slot in range(len(self.notes.get("segments", ())))]

    def check(self, model: Model) -> None:
        if self.notes.get("counted"):
            schema.check_unchanged(model, self.notes, self._place)

    def adopt(self, model: Model) -> None:
        """Count for `model` from now on."""
        self.check(model)
        old = self.classes.names if self.notes.get("counted") or self._has_rows() else []
        classes = [*old, *(name for name in model.classes if index_of(name, old) is None)]
        settings = {"meaning": schema.meaning(model), "admission": schema.admission(model)}
        with self.transaction():
            if any(self.notes.get(name) != value for name, value in settings.items()):
                self.db.execute("""UPDATE cursors SET value = json_merge_patch(value, '{"reread": true}')""")
                forget_seen(self.db)
            self.note(**settings)
            self.prepare(classes, model.segments, int(model.bucket))

    def prepare(self, classes: Sequence[str], segments: Sequence[str], bucket: int) -> None:
        """With no classes, they are inferred from the rows."""
        stored = self.notes.get("segments", [])
        added = [name for name in segments if name not in stored]
        for slot in range(len(stored), len(stored) + len(added)):
            schema.add_column(self.db, f"s{slot}", "INTEGER")
        schema.create_stored(self.db)
        self.note(classes=list(classes), segments=stored + added, bucket=bucket)
        self.classes = Classes(classes)
        self._cursors.clear()

    def note(self, **values: Any) -> None:
        """Keep small JSON values with the counts."""
        changed = {name: value for name, value in values.items() if self.notes.get(name) != value}
        if changed:
            # The latest entry of a name holds. Appending costs a fifth of what replacing does.
            self.db.execute(f"INSERT INTO notes SELECT {_pairs(changed)}")
            self.notes |= changed

    def cursors(self, source: str) -> Cursors:
        return dict(self._kept_cursors(source))

    def _kept_cursors(self, source: str) -> dict[str, Any]:
        if source not in self._cursors:
            stored = self.db.execute(f"SELECT key, value FROM cursors WHERE source = {literal(source)}")
            self._cursors[source] = {key: json.loads(value) for key, value in stored.fetchall()}
        return self._cursors[source]

    def drop_cursors(self, condition: str) -> None:
        self.db.execute(f"DELETE FROM cursors WHERE {condition}")
        self._cursors.clear()

    def add(self, source: str, batch: Batch, rules: RowRules, now: float) -> list[Rejections]:
        """Count a batch and move its cursors, in one transaction."""
        cursors, own = self._kept_cursors(source), literal(source)
        with self.transaction():
            rejections, work = [], Work(self.db)
            if batch.parts:
                rejections = self._count(work, batch, rules, int(now))
                work.drop("parsed", *work.rows)
            if moved := [key for key in batch.cursors if key in cursors]:
                self.db.execute(f"DELETE FROM cursors WHERE source = {own} AND key IN (FROM unnest({literals(moved)}))")
            self.db.execute(f"INSERT INTO cursors SELECT {own}, {_pairs(batch.cursors)}")
        cursors |= batch.cursors
        if self.engine.holds_too_much(self._name):
            self.checkpoint()
        return rejections

    def _count(self, work: Work, batch: Batch, rules: RowRules, now: int) -> list[Rejections]:
        orders = DateOrders(dict(self.notes.get("day_first", {})))
        try:
            raw = batch.load(self.db, rules.wanted)
            if raw.version:
                self._meets_again = True
                self.will_delete(batch.size)
                if not skip_seen(self.db, raw, rules.role, now):
                    return []
            stager = Stager(rules, self.classes, orders, self._rounder, self.digest, self.notes["segments"])
            staged = stager.stage(work, batch, raw, now)
        except duckdb.Error as error:
            if isinstance(error, _NOT_THE_DATA) or re.search(_DISK_FAULT, str(error)):
                raise
            raise InputError(f"cannot be read ({explain(error)}); write it again or remove it") from None
        if orders.day_first:
            if raw.version and orders.day_first != self.notes.get("day_first"):
                # Dates that were refused as ambiguous can now be read, when they next come.
                forget_seen(self.db)
            self.note(day_first=orders.day_first)
        self.columns_used = {name: column.sql.strip('"') for name, column in staged.fields.items()}
        self._merge(work, staged, now)
        summary, rejections = staged.summary, staged.rejections(work)
        accepted = raw.recount.accepted if raw.recount else summary.valid - work.refusals
        self._record_intake({ACCEPTED: accepted} | {r.reason: r.rows for r in rejections}, now)
        if examples := [[now, found.reason, example] for found in rejections for example in found.examples]:
            self.note(examples=[*examples, *self.notes.get("examples", ())][:_EXAMPLES_KEPT])
        self.note(
            newest=max(summary.newest, self.notes.get("newest", 0)),
            latest=max(summary.latest, self.notes.get("latest", 0)),
            rounding=asdict(self._rounder.rounding),
        )
        if summary.labels:
            self.note(first_label=self.notes.get("first_label", now))
        if rules.role == "labels" and "purged" in self.notes and any(part.previous for part in batch.parts):
            # A file that restates old labels names rows that have been purged, which look like orphans.
            self.note(labels_restated=now)
        if summary.predictions:
            self.note(counted=True, has_ids=bool(summary.ids))
        return rejections

    def _merge(self, work: Work, staged: Staged, now: int) -> None:
        raw = staged.raw
        if raw.recount:
            replace_scores(self.db, raw.recount, self.classes.names)
        self._rows += Merge(
            work,
            staged,
            keys=self._keys,
            rows=self._rows,
            will_delete=self.will_delete,
            bucket=self.notes["bucket"],
            slots=self.slots,
            now=now,
            purged=self.notes.get("purged"),
            labels_flowing=self.notes.get("first_label", now) < now,
            recounted=raw.recount.buckets if raw.recount else (),
        ).run()

    def waiting_labels(self) -> int:
        [(waiting,)] = self.db.execute("SELECT count(actual) FROM outcomes WHERE predicted IS NULL").fetchall()
        return int(waiting)

    def count_orphans(self, now: float) -> int:
        """Count the labels that have now waited too long for a prediction. Returns how many there were."""
        checked = self.notes.get("orphans_checked", {"at": 0, "until": 0})
        until = int(now) - ORPHAN_AFTER
        if until <= checked["until"]:
            return 0
        # A label has been waiting since its date, but it can only be counted once it has arrived.
        since = f"least(arrived, labelled_at // {MICROS})"
        [(orphans,)] = self.db.execute(f"""
            SELECT count(*) FROM stored WHERE predicted IS NULL AND actual IS NOT NULL
                AND {since} < {until} AND ({since} >= {checked["until"]} OR arrived > {checked["at"]})
                AND arrived > {self.notes.get("labels_restated", -1)}
        """).fetchall()
        with self.transaction():
            self._record_intake({ORPHAN: orphans}, int(now))
            self.note(orphans_checked={"at": int(now), "until": until})
        return int(orphans)

    def _count_rows(self) -> int:
        [(rows,)] = self.db.execute(f"SELECT estimated_size FROM {OWN_TABLES} WHERE table_name = 'outcomes'").fetchall()
        return int(rows)

    def _has_rows(self) -> bool:
        return bool(self.db.execute("SELECT 1 FROM outcomes LIMIT 1").fetchall())

    def _record_intake(self, rows: Mapping[str, int], now: int) -> None:
        if entries := [f"({now - now % HOUR}, '{reason}', {n})" for reason, n in rows.items() if n]:
            self.db.execute(f"INSERT INTO intake VALUES {', '.join(entries)}")

    def _read_notes(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self.db.execute("FROM notes ORDER BY rowid").fetchall()}

    @contextmanager
    def transaction(self) -> Iterator[None]:
        notes = dict(self.notes)
        self.db.begin()
        try:
            yield
            self.db.commit()
        except BaseException:
            self.notes = notes
            with suppress(duckdb.Error):
                self.db.rollback()
            raise


def _pairs(values: Mapping[str, Any]) -> str:
    """SQL for two columns: the names, and the values as JSON."""
    return ", ".join(f"unnest({literals(texts)})" for texts in (list(values), [json.dumps(v) for v in values.values()]))
