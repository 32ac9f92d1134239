"""Each raw row becomes an outcome or a rejection. Every command counts through these rules."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from duckdb import DuckDBPyConnection

from monitor.batch import (
    BAD_SCORE,
    REASONS,
    Batch,
    Raw,
    counted_column,
    identifier,
    literal,
    literals,
    rounded,
)
from monitor.counting.casts import Column
from monitor.counting.dates import DateOrders
from monitor.counting.rules import RowRules
from monitor.counting.schema import KEY_MASK
from monitor.counting.scoring import Rounder
from monitor.counting.staged import SEQ, Staged, summarise
from monitor.counting.vocabulary import BLANK, Classes, SegmentColumn
from monitor.counting.work import Work
from monitor.spelling import canonical, match_column
from monitor.stats.rounding import LARGEST, Rounding

_REASON = f"ENUM({', '.join(map(literal, REASONS))})"


@dataclass(frozen=True)
class Stager:
    rules: RowRules
    classes: Classes
    orders: DateOrders
    rounder: Rounder
    #: The function that makes ids keys.
    digest: str
    #: The segment column that each of the ledger's columns s0, s1, … holds.
    slots: Sequence[str]

    def stage(self, work: Work, batch: Batch, raw: Raw, now: float) -> Staged:
        """Also starts the table `refused`, with the rejected rows and those that count without their score."""
        db, rules = work.db, self.rules
        db.execute(f"SET TimeZone = {literal(rules.source.timezone)}")
        types = {name: kind for name, kind, *_ in db.execute("DESCRIBE raw").fetchall()}

        def find(name: str | None) -> Column | None:
            found = match_column(name, raw.columns) if name else None
            return Column(identifier(found), types[found]) if found else None

        names = {name: counted_column(name) if raw.recount else getattr(rules.columns, name) for name in rules.fields}
        fields = {field: column for field, name in names.items() if (column := find(name))}
        kept = _kept(db, rules, {name: find(name) for name in rules.where})
        scores, rounding = self._scores(db, fields, kept, batch.size, now)
        labels = {name: fields[name] for name in ("predicted", "actual") if name in fields}
        written = [name for name in ("timestamp", "labelled_at") if name in fields and not fields[name].is_time]
        may_be_local = bool(written and not rules.source.timestamp_format)

        def usual_time(column: Column) -> str:
            return column.micros(rules.source.timestamp_format)

        def local_time(column: Column) -> str:
            local = "NULL" if column.is_time else self.orders.micros(db, column, batch.parts)
            return f"coalesce({local}, {usual_time(column)})"

        # It hands out places, and a second run would see another state.
        @cache
        def segments(seen_at: str) -> dict[str, str]:
            columns = {
                f"s{slot}": SegmentColumn(name, find(name) or Column("NULL"), rules.max_segments, rules.idle_after)
                for slot, name in enumerate(self.slots)
                if name in rules.segments
            }
            return {slot: column.code(db, kept, seen_at, now) for slot, column in columns.items()}

        def learn_labels() -> bool:
            return sum(self.classes.learn(db, name, column, kept) for name, column in labels.items()) > 0

        # Looking for new spellings of labels is dear, and so is reading local dates. Only a batch that needs it pays.
        time: Callable[[Column], str] = usual_time
        if not labels.keys() <= self.classes.codes.keys():
            learn_labels()
        while True:
            values, faults = _read(fields, rules, self.classes, time, self.digest)
            values |= segments(values.get("ts", "0"))
            _create_staged(work, values | scores, faults, kept, self.slots, rounding, rules.role != "labels")
            summary = summarise(db, written)
            if summary.unread_times and may_be_local and time is usual_time:
                time = local_time
            elif not (summary.unknown_labels and learn_labels()):
                break
            work.drop("typed")
        if summary.rejected or summary.bad_scores:
            faulty = "FROM staged WHERE reason IS NOT NULL OR bad_score"
            work.fill("refused", f"SELECT seq, coalesce(reason::VARCHAR, '{BAD_SCORE}') AS reason {faulty}")
        return Staged(batch, raw, fields, self.classes, [*values, *scores], summary)

    def _scores(
        self, db: DuckDBPyConnection, fields: Mapping[str, Column], kept: str, size: int, now: float
    ) -> tuple[dict[str, str], Rounding]:
        """SQL for the score, and for whether one was given."""
        if not (column := fields.get("score")):
            return {}, Rounding()
        commas = (
            column.type == "VARCHAR"
            and db.execute(f"SELECT 1 FROM raw WHERE {column.has_decimal_comma} LIMIT 1").fetchall()
        )
        score, n = column.score(bool(commas)), fields["count"].number if "count" in fields else "1"
        return {"score": score, "bad_score": column.filled}, self.rounder.fit(db, score, n, kept, size, now)


_TYPES = {"key": "UHUGEINT", "predicted": "SMALLINT", "actual": "SMALLINT", "score": "DOUBLE", "weight": "DOUBLE"}
_TYPES |= dict.fromkeys(("ts", "labelled_at", "n"), "BIGINT") | dict.fromkeys(("bad_score", "overrules"), "BOOLEAN")
#: What is stored of a value, once it has passed the checks.
_STORED = {
    "key": f"key::UHUGEINT & {KEY_MASK}",
    "ts": f"CASE WHEN {Column.plausible('ts')} THEN ts ELSE 0 END",
    "actual": f"nullif(actual, {BLANK})",
    "labelled_at": f"CASE WHEN actual >= 0 AND {Column.plausible('labelled_at')} THEN labelled_at END",
    "weight": "CASE WHEN weight >= 0 THEN weight END",
}


def _create_staged(
    work: Work,
    values: Mapping[str, str],
    faults: Mapping[str, str],
    kept: str,
    slots: Sequence[str],
    rounding: Rounding,
    is_prediction: bool,
) -> None:
    types = _TYPES | {f"s{slot}": "INTEGER" for slot in range(len(slots))}
    usable = f"coalesce(abs(score) <= {LARGEST}, false)"
    own = {
        "score": f"CASE WHEN {usable} THEN {rounded('score', rounding)} END",
        "bad_score": f"bad_score AND NOT {usable}",
        "overrules": "actual >= 0" + " AND labelled_at = 0" * ("labelled_at" in values),
    }
    stored = ", ".join(f"({(_STORED | own).get(name, name)})::{types[name]} AS {name}" for name in values)
    cases = " ".join(f"WHEN {condition} THEN '{reason}'::{_REASON}" for reason, condition in faults.items())
    # Fields that the source lacks are constants of the view, so they take no room in the table.
    defaults = {"ts": "0"} if is_prediction else {}
    absent = "".join(f", {defaults.get(name, 'NULL')}::{types[name]} AS {name}" for name in types if name not in values)
    cast = f"(SELECT {SEQ}, {', '.join(values.values())} FROM raw WHERE {kept}) AS cast_row(seq, {', '.join(values)})"
    work.fill("typed", f"SELECT seq, CASE {cases} END AS reason, {stored} FROM {cast}")
    work.db.execute(f"CREATE OR REPLACE TEMP VIEW staged AS SELECT *{absent} FROM typed")


def _kept(db: DuckDBPyConnection, rules: RowRules, filters: Mapping[str, Column | None]) -> str:
    """The condition for raw rows to pass `where`."""
    conditions = ["true"]
    for name, column in filters.items():
        if column:
            wanted = set(map(canonical, rules.where[name]))
            spellings = db.execute(f"SELECT DISTINCT {column.text} FROM raw").fetchall()
            matching = [text for (text,) in spellings if text is not None and canonical(text) in wanted]
            conditions.append(f"list_contains({literals(matching)}, {column.text})")
    return " AND ".join(conditions)


def _read(
    fields: Mapping[str, Column],
    rules: RowRules,
    classes: Classes,
    time: Callable[[Column], str],
    digest: str,
) -> tuple[dict[str, str], dict[str, str]]:
    """SQL for each value that the source has, and the condition on those values for each rejection."""
    values, faults = {}, {}

    def label(field: str) -> str:
        column = fields[field]
        code = column.lookup(classes.codes[field])
        return f"(CASE WHEN {column.sql} IS NULL THEN {BLANK} ELSE {code} END)::SMALLINT"

    if column := fields.get("id"):
        values["key"] = column.key(digest)
        if rules.needs_id:
            faults["missing_id"] = "key IS NULL"
    if column := fields.get("timestamp"):
        values["ts"] = time(column)
        if rules.role == "outcomes":
            faults["bad_timestamp"] = f"ts IS NULL OR NOT {Column.plausible('ts')}"
    if "predicted" in fields:
        values["predicted"] = label("predicted")
        faults |= {"missing_prediction": f"predicted = {BLANK}", "unknown_prediction": "predicted IS NULL"}
    if "actual" in fields:
        values["actual"] = label("actual")
        faults["unknown_label"] = "actual IS NULL"
        # An undated label overrules all that came before it, unless it comes with its prediction: an export
        # that repeats old rows must not undo a dated correction.
        if rules.role == "labels":
            values["overrules"] = "NULL"
        if column := fields.get("labelled_at"):
            values["labelled_at"] = f"coalesce({time(column)}, CASE WHEN {column.blank} THEN 0 END)"
            # A file on its own needs the date only to choose among the labels of an id.
            if rules.role != "audit" or "id" in fields:
                dated = f"labelled_at = 0 OR {Column.plausible('labelled_at')}"
                faults["bad_labelled_at"] = f"actual >= 0 AND NOT coalesce({dated}, false)"
    if column := fields.get("count"):
        values["n"] = column.whole_number
        faults["bad_count"] = "n IS NULL OR n NOT BETWEEN 0 AND 1e12"
    if column := fields.get("weight"):
        # A row may get its weight when it is sampled for a label, so until then a blank is no fault.
        number = f"CASE WHEN {column.number} BETWEEN 0 AND 1e12 THEN {column.number} END"
        values["weight"] = f"coalesce({number}, CASE WHEN {column.blank} THEN -1 END)"
        faults["bad_weight"] = "weight IS NULL" + (" OR (weight < 0 AND actual >= 0)" if "actual" in values else "")
    return values, faults
