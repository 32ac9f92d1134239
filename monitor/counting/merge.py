"""Staged rows meet the stored ones, so that each outcome counts once, under its latest label."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from monitor.batch import BAD_SCORE, Part
from monitor.counting.keys import FEW_ROWS, Hashes, KeyFilter, batch_hashes, repeats
from monitor.counting.schema import widen
from monitor.counting.tallies import MICROS, tally
from monitor.spelling import MINUTE

#: Rows refused by staging or by the merge, and those that count without their score.
REFUSED = f"""SELECT seq, coalesce(reason, '{BAD_SCORE}') AS reason FROM staged WHERE reason IS NOT NULL OR bad_score
    UNION ALL FROM refused"""


@dataclass(frozen=True)
class Merge:
    db: DuckDBPyConnection
    keys: KeyFilter
    #: About how many rows are stored, deleted ones included.
    rows: int
    #: Told in how many blocks rows are about to be deleted.
    will_delete: Callable[[int], None]
    parts: Sequence[Part]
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
        """Update `outcomes`, `counts` and `delays` from the view `staged`, and fill the table `refused`.

        Returns how many rows were added.
        """
        hashes = batch_hashes(self.db)
        known = self._find_known(hashes)
        self._find_replaced(all_keyed=len(hashes) == self._value("SELECT count(*) FROM staged"))
        repeated = self._resolve_repeats(repeats(hashes), known)
        editions = f"({[part.edition for part in self.parts]}::BIGINT[])[(seq >> 40) + 1]"
        self.db.execute(f"""
            CREATE OR REPLACE TEMP VIEW fresh AS
            SELECT * EXCLUDE (seq, reason), CASE WHEN key IS NULL THEN {editions} END AS edition,
                {self.now}::BIGINT AS arrived, NULL::BIGINT AS waited
            FROM staged WHERE reason IS NULL {self._unless("unchanged", "seq")}
                {self._unless("repeated", "key")} {self._unless("refused", "seq")}
        """)
        needed = [name for name, *_ in self.db.execute("DESCRIBE typed").fetchall()]
        needed += ["waited"] * repeated + ["edition"] * self._has("editions")
        stored = widen(self.db, needed)
        columns = ", ".join(stored)
        changes = (
            {"fresh": 1} | ({"merged": 1} if repeated else {}) | ({"displaced": -1} if self._has("displaced") else {})
        )
        signed = " UNION ALL BY NAME ".join(f"SELECT *, {sign} AS sign FROM {rows}" for rows, sign in changes.items())
        tally(self.db, f"({signed})", self.bucket, self.slots, "sign", "score" in stored)
        if changes.pop("displaced", None):
            self.will_delete(self._value("SELECT count(DISTINCT place >> 11) FROM displaced"))
            self.db.execute("DELETE FROM outcomes WHERE rowid IN (SELECT place FROM displaced)")
        return sum(self._value(f"INSERT INTO outcomes SELECT {columns} FROM {rows}") for rows in changes)

    def _value(self, query: str) -> int:
        return int(self.db.execute(query).fetchall()[0][0])

    def _keys_among(self, table: str, hashes: Hashes) -> None:
        """Fill a table with the staged keys that have these hashes."""
        self.db.register("chosen", {"h": hashes})
        self.db.execute(f"""
            CREATE OR REPLACE TEMP TABLE {table} AS SELECT DISTINCT key FROM staged
            WHERE key IS NOT NULL AND hash(key) IN (SELECT h FROM chosen)
        """)
        self.db.unregister("chosen")

    def _has(self, table: str) -> bool:
        return bool(self.db.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchall())

    def _unless(self, table: str, column: str) -> str:
        return f"AND NOT EXISTS (FROM {table} t WHERE t.{column} = staged.{column})" if self._has(table) else ""

    def _find_known(self, hashes: Hashes) -> bool:
        """Start the table `displaced` with the stored rows that have the batch's ids. Returns whether there are any."""
        self.db.execute("""
            CREATE OR REPLACE TEMP TABLE displaced AS FROM stored LIMIT 0;
            CREATE OR REPLACE TEMP TABLE refused (seq BIGINT, reason VARCHAR);
            CREATE OR REPLACE TEMP TABLE unchanged (seq BIGINT, place BIGINT)
        """)
        rows = self.rows
        possible = self.keys.sift(self.db, hashes, rows) if len(hashes) else hashes
        if not len(possible):
            return False
        sought, spans, found = "staged", ["true"], 0
        if len(possible) < len(hashes) / 2:
            self._keys_among(sought := "known", possible)
        if rows > 2 * FEW_ROWS:
            # Most labels are for recent rows, and once all are found the rest need not be read.
            spans = [f"place >= {rows - FEW_ROWS}", f"place < {rows - FEW_ROWS}"]
        for span in spans:
            if found < len(possible):
                found += self._value(f"INSERT INTO displaced FROM stored SEMI JOIN {sought} USING (key) WHERE {span}")
        return found > 0

    def _find_replaced(self, all_keyed: bool) -> None:
        """Add the stored rows that a recount, or a new edition of their file, replaces."""
        if self.purged:
            self.db.execute(f"""
                INSERT INTO refused SELECT seq, 'purged' FROM staged
                ANTI JOIN (FROM displaced WHERE predicted IS NOT NULL) USING (key)
                WHERE reason IS NULL AND {self._in_purged_span}
            """)
        if self.recounted:
            self.db.execute(f"""
                INSERT INTO displaced FROM stored WHERE NOT {self._in_purged_span}
                    AND ts // {self.bucket * MICROS} * {self.bucket} IN {list(self.recounted)}
            """)
            return
        # A file may gain ids when it is rewritten, and then replaces its rows that had none.
        keyless = "true" if self._has("editions") else "key IS NULL"
        if all_keyed and keyless != "true":
            return
        spans = self.db.execute(f"""
            SELECT seq >> 40, min(ts), max(ts) FROM staged
            WHERE {keyless} AND reason IS NULL AND ts IS NOT NULL GROUP BY 1 ORDER BY 1
        """).fetchall()
        if spans:
            self._replace_earlier_editions([(self.parts[part], first, last) for part, first, last in spans])

    @property
    def _in_purged_span(self) -> str:
        return f"ts BETWEEN {self.purged[0]} AND {self.purged[1]}" if self.purged else "false"

    def _replace_earlier_editions(self, spans: Sequence[tuple[Part, int, int]]) -> None:
        """A rewritten file replaces its own earlier rows within the time that it now covers."""
        involved = list({edition for part, _, _ in spans for edition in (part.edition, part.previous or 0)})
        stored = self.db.execute(f"FROM editions WHERE edition IN {involved}").fetchall()
        editions = {edition: (family, first, last) for edition, family, first, last in stored}
        for part, first, last in spans:
            if part.edition in editions:
                family, earliest, latest = editions[part.edition]
                editions[part.edition] = family, min(first, earliest), max(last, latest)
            else:
                before = editions.get(part.previous)
                rewrite = before is not None and not self._follows(part, first, *before[1:])
                editions[part.edition] = before[0] if before and rewrite else part.edition, first, last
        touched = {part.edition: editions[part.edition] for part, _, _ in spans}
        self.db.execute(f"""
            DELETE FROM editions WHERE edition IN {list(touched)};
            INSERT INTO editions VALUES {", ".join(str((edition, *rest)) for edition, rest in touched.items())}
        """)
        if rewrites := [edition for edition, (family, _, _) in touched.items() if family != edition]:
            self.db.execute(f"""
                INSERT INTO displaced FROM stored
                WHERE NOT {self._in_purged_span} AND EXISTS (
                    FROM editions new JOIN editions old ON old.family = new.family AND old.edition < new.edition
                    WHERE new.edition IN {rewrites} AND old.edition = stored.edition
                        AND stored.ts BETWEEN new.earliest AND new.latest)
            """)

    def _follows(self, part: Part, first: int, old_first: int, old_last: int) -> bool:
        """Whether new content that starts at `first` carries on from the old, as after a rotation."""
        if not part.rotated:
            # A log can be cut within one second. A round time is more likely a period that is being restated.
            return old_first < old_last == first and first % (15 * MINUTE * MICROS) != 0
        if first == old_last or first > max(old_first, old_last - 5 * MINUTE * MICROS):
            return True
        # The old file may be a backup. An export restates the overlap, where a log has a few stragglers.
        own = [index for index, other in enumerate(self.parts) if other.edition == part.edition]
        [(new, old)] = self.db.execute(f"""
            SELECT (SELECT count(*) FROM staged WHERE seq >> 40 IN {own} AND ts <= {old_last}),
                (SELECT count(*) FROM stored WHERE edition = {part.previous} AND ts >= {first})
        """).fetchall()
        return bool(first > old_first and new < old / 2)

    def _resolve_repeats(self, twice: Hashes, known: bool) -> bool:
        """Fold all deliveries of an id that is stored, or comes twice, into one row of the table `merged`."""
        if len(twice):
            self._keys_among("repeated", twice)
        else:
            self.db.execute("CREATE OR REPLACE TEMP TABLE repeated (key UHUGEINT)")
        if known:
            self._set_aside_unchanged()
            self.db.execute("INSERT INTO repeated SELECT key FROM displaced WHERE key IS NOT NULL")
        if not self._has("repeated"):
            return False
        watched = f"{self.labels_flowing} AND actual IS NULL AND arrived < {self.now}"
        firsts = ", ".join(f"arg_min({name}, seq) AS {name}" for name in ("ts", "predicted", "n", "score", *self.slots))
        self.db.execute(f"""
            CREATE OR REPLACE TEMP TABLE deliveries AS
            WITH every AS MATERIALIZED (
                SELECT -1::BIGINT AS seq, * EXCLUDE (place, edition)
                    REPLACE (CASE WHEN {watched} THEN {self.now} - ts // {MICROS} ELSE waited END AS waited)
                FROM displaced WHERE key IS NOT NULL
                UNION ALL BY NAME
                SELECT * EXCLUDE (reason), {self.now}::BIGINT AS arrived FROM staged SEMI JOIN repeated USING (key)
                WHERE reason IS NULL {self._unless("refused", "seq")}
            )
            -- An undated label beats all that came before it, unless it comes with its prediction: an export
            -- that repeats old rows must not undo a dated correction. Among the rest the latest date wins.
            SELECT every.*, ts <> first_ts OR predicted <> first_predicted AS conflict,
                CASE WHEN seq >= coalesce(undated, -1) THEN (coalesce(labelled_at, 0)::HUGEINT << 64) + seq
                END AS recency
            FROM every JOIN (
                SELECT key, arg_min(ts, seq) AS first_ts, arg_min(predicted, seq) AS first_predicted,
                    max(CASE WHEN actual IS NOT NULL AND labelled_at IS NULL AND predicted IS NULL THEN seq END)
                    AS undated
                FROM every GROUP BY key
            ) USING (key);

            INSERT INTO refused SELECT seq, 'id_conflict' FROM deliveries WHERE conflict;

            CREATE OR REPLACE TEMP TABLE merged AS
            SELECT key, {firsts}, arg_max(weight, seq) AS weight, NULL::BIGINT AS edition,
                coalesce(min(CASE WHEN predicted IS NOT NULL THEN arrived END), min(arrived)) AS arrived,
                arg_max(actual, recency) AS actual,
                arg_max_null(labelled_at, CASE WHEN actual IS NOT NULL THEN recency END) AS labelled_at,
                CASE WHEN count(actual) > 0 THEN any_value(waited) END AS waited
            FROM deliveries WHERE conflict IS NOT true GROUP BY key
        """)
        return True

    def _set_aside_unchanged(self) -> None:
        """Most rows of a rewritten file say nothing new, and folding them costs ten times as much as a first load."""
        same = [f"(new.{name} IS NULL OR new.{name} = old.{name})" for name in ("ts", "predicted", "weight")]
        same += [f"(new.{name} IS NULL OR old.{name} IS NOT NULL)" for name in ("n", "score", *self.slots)]
        self.db.execute(f"""
            INSERT INTO unchanged SELECT seq, place
            FROM staged new JOIN displaced old USING (key) ANTI JOIN repeated USING (key)
            WHERE CASE WHEN reason IS NULL AND {" AND ".join(same)} THEN new.actual IS NULL
                OR (new.actual = old.actual AND new.labelled_at IS NOT DISTINCT FROM old.labelled_at) END;
            DELETE FROM displaced WHERE place IN (SELECT place FROM unchanged)
        """)
