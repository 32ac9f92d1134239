"""Staged rows meet the stored ones, so that each outcome counts once, under its latest label."""

from collections.abc import Sequence
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from monitor.batch import Part
from monitor.counting.schema import widen
from monitor.counting.vocabulary import ALL
from monitor.spelling import DAY, MINUTE

MICROS = 1_000_000

#: Rows refused by staging or by the merge.
REFUSED = "SELECT seq, reason FROM staged WHERE reason IS NOT NULL UNION ALL FROM refused"


@dataclass(frozen=True)
class Merge:
    db: DuckDBPyConnection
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

    def run(self) -> None:
        """Update `outcomes`, `counts` and `delays` from the view `staged`, and fill the table `refused`."""
        self._find_displaced()
        self._resolve_repeats()
        editions = f"({[part.edition for part in self.parts]}::BIGINT[])[(seq >> 40) + 1]"
        self.db.execute(f"""
            CREATE OR REPLACE TEMP VIEW fresh AS
            SELECT * EXCLUDE (seq, reason), CASE WHEN key IS NULL THEN {editions} END AS edition,
                {self.now}::BIGINT AS arrived, NULL::BIGINT AS waited
            FROM staged WHERE reason IS NULL {self._unless("unchanged", "seq")}
                {self._unless("repeated", "key")} {self._unless("refused", "seq")}
        """)
        needed = [name for name, *_ in self.db.execute("DESCRIBE typed").fetchall()]
        needed += ["waited"] * self._has("repeated") + ["edition"] * self._has("editions")
        stored = widen(self.db, needed)
        columns = ", ".join(stored)
        if self._has("displaced"):
            self._tally("displaced", -1, "score" in stored)
            self.db.execute("DELETE FROM outcomes WHERE rowid IN (SELECT place FROM displaced)")
        for rows in ("fresh", "merged") if self._has("repeated") else ("fresh",):
            self._tally(rows, +1, "score" in stored)
            self.db.execute(f"INSERT INTO outcomes SELECT {columns} FROM {rows}")

    def _has(self, table: str) -> bool:
        return bool(self.db.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchall())

    def _unless(self, table: str, column: str) -> str:
        return f"AND NOT EXISTS (FROM {table} t WHERE t.{column} = staged.{column})" if self._has(table) else ""

    def _find_displaced(self) -> None:
        """The stored rows that this batch supersedes: by id, or as an earlier edition of their file."""
        # There is no index: one scan costs less than keeping an index of every id.
        self.db.execute("""
            CREATE OR REPLACE TEMP TABLE displaced AS FROM stored LIMIT 0;
            CREATE OR REPLACE TEMP TABLE refused (seq BIGINT, reason VARCHAR);
            CREATE OR REPLACE TEMP TABLE unchanged (seq BIGINT, place BIGINT);
            CREATE OR REPLACE TEMP TABLE known AS
            SELECT rowid AS place FROM outcomes SEMI JOIN staged USING (key)
        """)
        if self._has("known"):
            self.db.execute("""
                INSERT INTO displaced FROM stored WHERE place IN (SELECT place FROM known)
            """)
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

    def _resolve_repeats(self) -> None:
        """Fold all deliveries of an id that is stored, or comes twice, into one row of the table `merged`."""
        # Sorting 8-byte hashes finds the few candidates several times quicker than grouping all keys.
        hashes = self.db.execute("SELECT hash(key) AS h FROM staged WHERE key IS NOT NULL").fetchnumpy()["h"]
        hashes.sort()
        twice = {"h": hashes[1:][hashes[1:] == hashes[:-1]]}
        self.db.execute("CREATE OR REPLACE TEMP TABLE repeated (key UHUGEINT)")
        if len(twice["h"]):
            self.db.register("twice", twice)
            self.db.execute("""
                INSERT INTO repeated SELECT DISTINCT key FROM staged
                WHERE key IS NOT NULL AND hash(key) IN (SELECT h FROM twice)
            """)
            self.db.unregister("twice")
        self._set_aside_unchanged()
        self.db.execute("INSERT INTO repeated SELECT key FROM displaced WHERE key IS NOT NULL")
        if not self._has("repeated"):
            return
        watched = f"{self.labels_flowing} AND actual IS NULL AND arrived < {self.now}"
        firsts = ", ".join(f"arg_min({name}, seq) AS {name}" for name in ("ts", "predicted", "n", "score", *self.slots))
        self.db.execute(f"""
            CREATE OR REPLACE TEMP TABLE deliveries AS
            SELECT *, ts <> arg_min(ts, seq) OVER id OR predicted <> arg_min(predicted, seq) OVER id AS conflict
            FROM (
                SELECT -1::BIGINT AS seq, * EXCLUDE (place, edition)
                    REPLACE (CASE WHEN {watched} THEN {self.now} - ts // {MICROS} ELSE waited END AS waited)
                FROM displaced WHERE key IS NOT NULL
                UNION ALL BY NAME
                SELECT * EXCLUDE (reason), {self.now}::BIGINT AS arrived FROM staged SEMI JOIN repeated USING (key)
                WHERE reason IS NULL {self._unless("refused", "seq")}
            ) WINDOW id AS (PARTITION BY key);

            INSERT INTO refused SELECT seq, 'id_conflict' FROM deliveries WHERE conflict;

            -- Among dated labels the latest date wins. An undated one beats all that came before it, unless it
            -- comes with its prediction: an export that repeats old rows must not undo a dated correction.
            CREATE OR REPLACE TEMP TABLE merged AS
            SELECT key, {firsts}, arg_max(weight, seq) AS weight, NULL::BIGINT AS edition,
                coalesce(min(arrived) FILTER (predicted IS NOT NULL), min(arrived)) AS arrived,
                arg_max(actual, recency) AS actual,
                arg_max_null(labelled_at, recency) FILTER (actual IS NOT NULL) AS labelled_at,
                CASE WHEN count(actual) > 0 THEN any_value(waited) END AS waited
            FROM (
                SELECT *, (undated, coalesce(labelled_at, 0), seq) AS recency FROM (
                    SELECT *, count(actual) FILTER (labelled_at IS NULL AND predicted IS NULL)
                        OVER (PARTITION BY key ORDER BY seq) AS undated
                    FROM deliveries WHERE conflict IS NOT true)
            ) GROUP BY key
        """)

    def _set_aside_unchanged(self) -> None:
        """Most rows of a rewritten file say nothing new, and folding them costs ten times as much as a first load."""
        if not self._has("known"):
            return
        same = [f"(new.{name} IS NULL OR new.{name} = old.{name})" for name in ("ts", "predicted", "weight")]
        same += [f"(new.{name} IS NULL OR old.{name} IS NOT NULL)" for name in ("n", "score", *self.slots)]
        self.db.execute(f"""
            INSERT INTO unchanged SELECT seq, place
            FROM staged new JOIN displaced old USING (key) ANTI JOIN repeated USING (key)
            WHERE CASE WHEN reason IS NULL AND {" AND ".join(same)} THEN new.actual IS NULL
                OR (new.actual = old.actual AND new.labelled_at IS NOT DISTINCT FROM old.labelled_at) END;
            DELETE FROM displaced WHERE place IN (SELECT place FROM unchanged)
        """)

    def _tally(self, rows: str, sign: int, scored: bool) -> None:
        self.db.execute(f"""
            CREATE OR REPLACE TEMP TABLE change AS {tally_query(rows, self.bucket, self.slots, sign)};
            INSERT INTO counts {cells_query("change", self.slots)};
            INSERT INTO delays SELECT bucket - bucket % {DAY}, actual, predicted, dated, delay_bin, sum(n)
            FROM change WHERE actual IS NOT NULL GROUP BY ALL
        """)
        if scored:
            self.db.execute(f"INSERT INTO scores {scores_query(rows, self.bucket, sign)}")


def tally_query(rows: str, bucket: int, slots: Sequence[str], sign: int) -> str:
    """The rows, added up by everything that `counts` and `delays` tell apart."""
    n, weight = "coalesce(n, 1)::DOUBLE", "coalesce(weight, 1)"
    delay = f"coalesce((labelled_at - ts) // {MICROS}, waited, 0)"
    return f"""
        SELECT ts // {bucket * MICROS} * {bucket} AS bucket, actual, predicted, {"".join(f"{s}, " for s in slots)}
            labelled_at IS NOT NULL AS dated,
            CASE WHEN {delay} > 1 THEN ceil(8 * log2({delay}))::SMALLINT ELSE 0 END AS delay_bin,
            {sign} * sum({n}) AS n, {sign} * sum({n} * {weight}) AS weight,
            {sign} * sum({n} * {weight} * {weight}) AS squares
        FROM {rows} WHERE predicted IS NOT NULL AND weight IS DISTINCT FROM 0 GROUP BY ALL
    """


def scores_query(rows: str, bucket: int, sign: int) -> str:
    """The rows in the shape of `scores`."""
    n = "coalesce(n, 1)::DOUBLE"
    return f"""
        SELECT ts // {bucket * MICROS} * {bucket} AS bucket, actual, predicted, score,
            {sign} * sum({n}) AS n, {sign} * sum({n} * coalesce(weight, 1)) AS weight
        FROM {rows} WHERE score IS NOT NULL AND predicted IS NOT NULL AND weight IS DISTINCT FROM 0 GROUP BY ALL
    """


def cells_query(tally: str, slots: Sequence[str]) -> str:
    """A tally in the shape of `counts`: each row once overall, and once for each of its segments."""
    return f"""
        SELECT bucket, segment, actual, predicted, sum(n), sum(weight), sum(squares)
        FROM (SELECT *, unnest([{", ".join([str(ALL), *slots])}]) AS segment FROM {tally})
        WHERE segment IS NOT NULL GROUP BY ALL
    """
