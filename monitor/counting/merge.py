"""Staged rows meet the stored ones, so that each outcome counts once, under its latest label."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from monitor.counting.editions import edition_of_row, note_editions
from monitor.counting.folding import fold_repeats, fold_stored
from monitor.counting.keys import FEW_ROWS, Hashes, KeyFilter, batch_hashes, repeats
from monitor.counting.schema import TAG, absent, insertion, widen
from monitor.counting.staged import Staged
from monitor.counting.tallies import MICROS, tally
from monitor.counting.work import Work


@dataclass(frozen=True)
class Merge:
    work: Work
    staged: Staged
    keys: KeyFilter
    #: About how many rows are stored, deleted ones included.
    rows: int
    #: Told in how many blocks rows are about to be deleted.
    will_delete: Callable[[int], None]
    bucket: int
    slots: Sequence[str]
    now: int
    #: The span of prediction times from which rows have been purged, in microseconds.
    purged: Sequence[int] | None
    #: Whether labels had come before this pull. The first ones may be a backfill, which says nothing of delay.
    labels_flowing: bool
    #: The buckets whose stored rows the batch replaces, if it is a recount.
    recounted: Sequence[int] = ()

    def run(self) -> int:
        """Update `outcomes` and the sums. Returns how many rows were added.

        Each step takes the rows that it settles out of `staged`, so that those left are new.
        """
        work, summary = self.work, self.staged.summary
        hashes = batch_hashes(work.db)
        possible, twice = self.keys.sift(work.db, hashes, self.rows), repeats(hashes)
        keyless = summary.ids < summary.valid and not self.recounted
        columns = widen(work.db, [*self.staged.columns, *["edition"] * keyless])
        known = self._find_known(possible, most=len(possible) >= len(hashes) / 2)
        self._find_replaced(may_have_editions="edition" in columns)
        self._refuse_purged()
        if len(twice):
            self._keys_among("twice", twice)
            fold_repeats(work, self.staged.columns)
        if known:
            columns = widen(work.db, ["waited"])
            fold_stored(work, columns, self.now, self.labels_flowing)
            self._settle_known(known)
        return self._store(columns)

    def _settle_known(self, known: int) -> None:
        """Leave only new ids in `staged`, and only the rows that change in `displaced` and `merged`."""
        work = self.work
        if self.staged.summary.predictions and work.refuse("id_conflict", "SELECT seq FROM merged WHERE conflict"):
            work.delete("merged", "conflict")
        if work.rows["merged"] == work.rows["typed"]:
            # Each staged row has changed a stored one, as is usual for labels.
            work.drop("typed")
        else:
            work.delete("typed", "reason IS NULL AND key IN (SELECT key FROM displaced)")
        if work.rows["merged"] < known:
            work.delete("displaced", "key IS NOT NULL AND place NOT IN (SELECT place FROM merged)")

    def _store(self, columns: Sequence[str]) -> int:
        work, names = self.work, ", ".join(columns)
        added = [f"(SELECT {names} FROM merged)"] * bool(work.rows["merged"])
        if work.rows["typed"] > self.staged.summary.rejected:
            edition = edition_of_row(self.staged.batch.parts)
            own = f"{edition} AS edition, {self.now}::BIGINT AS arrived, NULL::BIGINT AS waited"
            added.insert(0, f"(SELECT {names} FROM (SELECT *, {own} FROM staged WHERE reason IS NULL))")
        signed = [f"SELECT *, 1 AS sign FROM {rows}" for rows in added]
        signed += [f"SELECT {names}, -1 AS sign FROM displaced"] * bool(work.rows["displaced"])
        if signed:
            changes = f"(SELECT *{absent(columns)} FROM ({' UNION ALL '.join(signed)}))"
            tally(work, changes, self.bucket, self.slots, "sign", "score" in columns)
        if work.rows["displaced"]:
            self.will_delete(work.count("SELECT count(DISTINCT place >> 11) FROM displaced"))
            work.db.execute("DELETE FROM outcomes WHERE rowid IN (SELECT place FROM displaced)")
        return sum(work.count(insertion(rows)) for rows in added)

    def _keys_among(self, table: str, hashes: Hashes) -> None:
        """Fill a table with the staged keys that have these hashes."""
        self.work.db.register("chosen", {"h": hashes})
        self.work.fill(table, "SELECT DISTINCT key FROM staged WHERE key IS NOT NULL AND hash(key) IN (FROM chosen)")
        self.work.db.unregister("chosen")

    def _find_known(self, possible: Hashes, most: bool) -> int:
        """Start the table `displaced` with the stored rows that have the batch's ids. Returns how many there are."""
        if not len(possible):
            return 0
        sought, alike, spans = "staged", "stored", ["true"]
        if not most:
            self._keys_among(sought := "sought", possible)
        # With many ids, neither shortcut rules out enough rows to pay for its own join.
        few = len(possible) < FEW_ROWS
        if few:
            alike = f"(FROM stored SEMI JOIN (SELECT {TAG} AS tag FROM {sought}) USING (tag))"
        if few and self.rows > 2 * FEW_ROWS:
            # Most labels are for recent rows, and once all are found the rest need not be read.
            spans = [f"place >= {self.rows - FEW_ROWS}", f"place < {self.rows - FEW_ROWS}"]
        for span in spans:
            if self.work.rows["displaced"] < len(possible):
                self.work.fill("displaced", f"FROM {alike} SEMI JOIN {sought} USING (key) WHERE {span}")
        return self.work.rows["displaced"]

    def _find_replaced(self, may_have_editions: bool) -> None:
        """Add the stored rows that a recount, or a new edition of their file, replaces."""
        db, replaced = self.work.db, None
        if self.recounted:
            replaced = f"ts // {self.bucket * MICROS} * {self.bucket} IN {list(self.recounted)}"
        elif may_have_editions:
            # A file may gain ids when it is rewritten, and then replaces its rows that had none.
            any_known = db.execute("FROM editions LIMIT 1").fetchall()
            replaced = note_editions(db, self.staged.batch.parts, "true" if any_known else "key IS NULL")
        if replaced:
            self.work.fill("displaced", f"FROM stored WHERE NOT {self._in_purged_span} AND {replaced}")

    def _refuse_purged(self) -> None:
        if self.purged and self.staged.summary.oldest <= self.purged[1]:
            known = "ANTI JOIN (FROM displaced WHERE predicted IS NOT NULL) USING (key)"
            rows = f"staged {known if self.work.rows['displaced'] else ''}"
            self.work.refuse("purged", f"SELECT seq FROM {rows} WHERE reason IS NULL AND {self._in_purged_span}")

    @property
    def _in_purged_span(self) -> str:
        return f"ts BETWEEN {self.purged[0]} AND {self.purged[1]}" if self.purged else "false"
