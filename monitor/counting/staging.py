"""Each raw row becomes an outcome or a rejection. Every command counts through these rules."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from monitor.batch import (
    BAD_TIME,
    EXAMPLES,
    PART,
    REASONS,
    ROW,
    Batch,
    Raw,
    Rejections,
    counted_column,
    identifier,
    literal,
    literals,
    rounded,
)
from monitor.counting.casts import Column
from monitor.counting.dates import DateOrders, time_complaint
from monitor.counting.rules import RowRules
from monitor.counting.scoring import Rounder
from monitor.counting.vocabulary import BLANK, Classes, SegmentColumn
from monitor.spelling import canonical, listed, match_column, quoted
from monitor.stats.rounding import LARGEST, Rounding

_REASON = f"ENUM({', '.join(map(literal, REASONS))})"


@dataclass(frozen=True)
class Staged:
    """A batch in the temporary view `staged`: the ledger's columns, `seq` for order, and `reason`."""

    batch: Batch
    first_rows: Sequence[int]
    fields: Mapping[str, Column]
    classes: Classes
    #: Rows that the source could not split into fields.
    unparsed: Sequence[Rejections]

    def describe(self, db: DuckDBPyConnection, refused: str) -> list[Rejections]:
        """Count and locate the rows of the query `refused`, which gives `seq` and `reason`."""
        found = []
        groups = db.execute(f"SELECT reason, count(*), min(seq, 1000) FROM ({refused}) GROUP BY 1 ORDER BY 1")
        for reason, rows, first in groups.fetchall():
            name, complaint = REASONS[reason]
            complaint = complaint.format(classes=listed(self.classes.names))
            column = self.fields[name]
            values = db.execute(f"""
                SELECT {PART}, {ROW}, {column.text} FROM raw
                WHERE {ROW} IN {[seq & 0xFFFFFFFFFF for seq in first]} AND {_SEQ} IN {first}
                -- Different values tell more than one value five times.
                ORDER BY row_number() OVER (PARTITION BY {column.text} ORDER BY {_SEQ}), 1, 2 LIMIT {EXAMPLES}
            """).fetchall()
            parts = self.batch.parts
            examples = [
                f"{parts[part].place(row - self.first_rows[part])}: {name} {quoted(value)} "
                + ((complaint == BAD_TIME and time_complaint(value or "")) or complaint)
                for part, row, value in values
            ]
            found.append(Rejections(reason, rows, examples))
        return found


_SEQ = f"({PART}::BIGINT << 40) + {ROW}"


def stage(
    db: DuckDBPyConnection,
    batch: Batch,
    raw: Raw,
    rules: RowRules,
    classes: Classes,
    orders: DateOrders,
    rounder: Rounder,
    digest: str,
    slots: Sequence[str],
    now: float,
) -> Staged:
    """`slots` names the segment column that each of the ledger's columns s0, s1, … holds. `digest` makes ids keys."""
    db.execute(f"SET TimeZone = {literal(rules.source.timezone)}")
    types = {name: kind for name, kind, *_ in db.execute("DESCRIBE raw").fetchall()}

    def find(name: str | None) -> Column | None:
        found = match_column(name, raw.columns) if name else None
        return Column(identifier(found), types[found]) if found else None

    names = {field: counted_column(field) if raw.recount else getattr(rules.columns, field) for field in rules.fields}
    fields = {field: column for field, name in names.items() if (column := find(name))}
    kept = _kept(db, rules, {name: find(name) for name in rules.where})
    score, rounding = "NULL", Rounding()
    if column := fields.get("score"):
        commas = (
            column.type == "VARCHAR"
            and db.execute(f"FROM (FROM raw LIMIT 100000) WHERE {column.has_decimal_comma} LIMIT 1").fetchall()
        )
        score, n = column.score(bool(commas)), fields["count"].number if "count" in fields else "1"
        rounding = rounder.fit(db, score, n, kept, batch.size, now)

    def usual_time(column: Column) -> str:
        return column.micros(rules.source.timestamp_format)

    def local_time(column: Column) -> str:
        local = "NULL" if column.is_time else orders.micros(db, column, batch.parts)
        return f"coalesce({local}, {usual_time(column)})"

    def cast(time: Callable[[Column], str]) -> None:
        values, faults = _read(db, fields, rules, classes, kept, time, digest)
        if "score" in fields:
            values |= {"score": score, "bad_score": fields["score"].filled}
        for slot, name in enumerate(slots):
            if name in rules.segments:
                segment = SegmentColumn(name, find(name) or Column("NULL"), rules.max_segments, rules.idle_after)
                values[f"s{slot}"] = segment.code(db, kept, values.get("ts", "0"), now)
        _create_staged(db, values, faults, kept, slots, rounding, is_prediction=rules.role != "labels")

    cast(usual_time)
    # Local spellings are slow to read, so only a batch that needs them pays.
    written = [name for name in ("timestamp", "labelled_at") if name in fields and not fields[name].is_time]
    unread = "reason = 'bad_labelled_at'" + " OR ts = 0" * ("timestamp" in written)
    if written and not rules.source.timestamp_format and db.execute(f"FROM staged WHERE {unread} LIMIT 1").fetchall():
        cast(local_time)
    return Staged(batch, raw.first_rows, fields, classes, [found for found in raw.rejections if found.rows])


_TYPES = {"key": "UHUGEINT", "predicted": "SMALLINT", "actual": "SMALLINT", "score": "DOUBLE", "weight": "DOUBLE"}
_TYPES |= dict.fromkeys(("ts", "labelled_at", "n"), "BIGINT") | {"bad_score": "BOOLEAN"}
#: What is stored of a value, once it has passed the checks.
_STORED = {
    "ts": f"CASE WHEN {Column.plausible('ts')} THEN ts ELSE 0 END",
    "actual": f"nullif(actual, {BLANK})",
    "labelled_at": f"CASE WHEN actual >= 0 AND {Column.plausible('labelled_at')} THEN labelled_at END",
    "weight": "CASE WHEN weight >= 0 THEN weight END",
}


def _create_staged(
    db: DuckDBPyConnection,
    values: Mapping[str, str],
    faults: Mapping[str, str],
    kept: str,
    slots: Sequence[str],
    rounding: Rounding,
    is_prediction: bool,
) -> None:
    types = _TYPES | {f"s{slot}": "INTEGER" for slot in range(len(slots))}
    usable = f"coalesce(abs(score) <= {LARGEST}, false)"
    scores = {
        "score": f"CASE WHEN {usable} THEN {rounded('score', rounding)} END",
        "bad_score": f"bad_score AND NOT {usable}",
    }
    stored = ", ".join(f"({(_STORED | scores).get(name, name)})::{types[name]} AS {name}" for name in values)
    cases = " ".join(f"WHEN {condition} THEN '{reason}'::{_REASON}" for reason, condition in faults.items())
    # Fields that the source lacks are constants of the view, so they take no room in the table.
    defaults = {"ts": "0"} if is_prediction else {}
    absent = "".join(f", {defaults.get(name, 'NULL')}::{types[name]} AS {name}" for name in types if name not in values)
    db.execute(f"""
        CREATE OR REPLACE TEMP TABLE typed AS SELECT seq, CASE {cases} END AS reason, {stored}
        FROM (SELECT {_SEQ}, {", ".join(values.values())} FROM raw WHERE {kept}) AS cast_row(seq, {", ".join(values)});
        CREATE OR REPLACE TEMP VIEW staged AS SELECT *{absent} FROM typed
    """)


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
    db: DuckDBPyConnection,
    fields: Mapping[str, Column],
    rules: RowRules,
    classes: Classes,
    kept: str,
    time: Callable[[Column], str],
    digest: str,
) -> tuple[dict[str, str], dict[str, str]]:
    """SQL for each value that the source has, and the condition on those values for each rejection."""
    values, faults = {}, {}

    def label(column: Column) -> str:
        code = column.lookup(classes.codes(db, column, kept))
        return f"(CASE WHEN {column.sql} IS NULL THEN {BLANK} ELSE {code} END)::SMALLINT"

    if column := fields.get("id"):
        values["key"] = column.key(digest)
        if rules.needs_id:
            faults["missing_id"] = "key IS NULL"
    if column := fields.get("timestamp"):
        values["ts"] = time(column)
        if rules.role == "outcomes":
            faults["bad_timestamp"] = f"ts IS NULL OR NOT {Column.plausible('ts')}"
    if column := fields.get("predicted"):
        values["predicted"] = label(column)
        faults |= {"missing_prediction": f"predicted = {BLANK}", "unknown_prediction": "predicted IS NULL"}
    if column := fields.get("actual"):
        values["actual"] = label(column)
        faults["unknown_label"] = "actual IS NULL"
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
