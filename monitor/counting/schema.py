"""The ledger's file: its tables, its format version, and the settings that give its rows their meaning."""

import json
from collections.abc import Container, Mapping
from typing import Any

from duckdb import DuckDBPyConnection

from monitor.config.model import Model
from monitor.errors import InputError
from monitor.spelling import canonical, format_duration

FORMAT = 2

#: One row for each id. With no prediction, it is a label that waits for one. See also OPTIONAL.
OUTCOMES = """CREATE TABLE outcomes (
    tag UINTEGER USING COMPRESSION uncompressed, rest UBIGINT USING COMPRESSION uncompressed,
    ts BIGINT, predicted SMALLINT, actual SMALLINT, arrived BIGINT USING COMPRESSION rle)"""

#: Times are microseconds since 1970 in `ts`, `labelled_at`, `earliest` and `latest`, and seconds elsewhere.
TABLES = f"""
    CREATE TABLE notes (name VARCHAR, value VARCHAR);
    CREATE TABLE cursors (source VARCHAR, key VARCHAR, value VARCHAR);

    {OUTCOMES};
    CREATE TABLE editions (edition BIGINT, family BIGINT, earliest BIGINT, latest BIGINT);
    CREATE TABLE segments (id INTEGER, name VARCHAR, value VARCHAR, seen DOUBLE, listed BOOLEAN);

    -- These four are sums: a change is appended as a signed row, and compaction adds the rows up.
    CREATE TABLE counts (
        bucket BIGINT, segment INTEGER, actual SMALLINT, predicted SMALLINT,
        n DOUBLE, weight DOUBLE, squares DOUBLE);
    -- For the whole model, by rounded score. `outcomes` holds each score as it was rounded.
    CREATE TABLE scores (bucket BIGINT, actual SMALLINT, predicted SMALLINT, score DOUBLE, n DOUBLE, weight DOUBLE);
    -- A label in bin b came at most 2^(b/8) seconds after its prediction.
    CREATE TABLE delays (day BIGINT, actual SMALLINT, predicted SMALLINT, dated BOOLEAN, bin SMALLINT, n DOUBLE);
    CREATE TABLE intake (hour BIGINT, reason VARCHAR, n BIGINT);
"""

#: An id's key is 96 bits of its digest. It is stored in two parts, since a search of the narrow one is quicker.
KEY_MASK, TAG = f"{2**96 - 1}::UHUGEINT", "(key >> 64)::UINTEGER"
_KEY_PARTS, _KEY = f"{TAG}, (key & {2**64 - 1}::UHUGEINT)::UBIGINT", "(tag::UHUGEINT << 64) | rest"

#: Columns that `outcomes` gains when a row first needs them, since even an empty column slows a load.
#: A row with no key is known by its file's `edition`. `waited` is how long we saw a row go unlabelled.
#: Each segment column adds one more: s0, s1, ...
OPTIONAL = dict.fromkeys(("edition", "labelled_at", "waited", "n"), "BIGINT")
OPTIONAL |= dict.fromkeys(("score", "weight"), "DOUBLE")

SUMS = {
    "counts": """SELECT bucket, segment, actual, predicted, sum(n) AS n, sum(weight) AS weight,
        sum(squares) AS squares FROM counts GROUP BY ALL HAVING sum(n) <> 0""",
    "scores": """SELECT bucket, actual, predicted, score, sum(n) AS n, sum(weight) AS weight
        FROM scores GROUP BY ALL HAVING sum(n) <> 0""",
    "delays": "SELECT day, actual, predicted, dated, bin, sum(n) AS n FROM delays GROUP BY ALL HAVING sum(n) <> 0",
    "intake": "SELECT hour, reason, sum(n) AS n FROM intake GROUP BY ALL",
}


def widen(db: DuckDBPyConnection, needed: Container[str]) -> list[str]:
    """Add the optional columns that are needed. Returns the table's columns, with `key` for its two parts."""
    columns = ["key", *db.table("outcomes").columns[2:]]
    if missing := [name for name in OPTIONAL if name in needed and name not in columns]:
        for name in missing:
            add_column(db, name, OPTIONAL[name])
        create_stored(db)
    return columns + missing


def add_column(db: DuckDBPyConnection, name: str, kind: str) -> None:
    # Scores barely compress, and unpacking them would slow each search.
    plain = "USING COMPRESSION uncompressed" if name == "score" else ""
    db.execute(f"ALTER TABLE outcomes ADD COLUMN {name} {kind} {plain}")


def insertion(rows: str) -> str:
    """SQL to store rows that have the columns which `widen` gives."""
    return f"INSERT INTO outcomes SELECT {_KEY_PARTS}, * EXCLUDE (key) FROM {rows}"


def create_stored(db: DuckDBPyConnection) -> None:
    """The view `stored` has every optional column, and each row's `key` and `place`."""
    more = absent(db.table("outcomes").columns)
    db.execute(f"CREATE OR REPLACE TEMP VIEW stored AS SELECT rowid AS place, {_KEY} AS key, *{more} FROM outcomes")


def absent(columns: Container[str]) -> str:
    """SQL to follow `SELECT *`, for the optional columns that are not among these."""
    return "".join(f", NULL::{kind} AS {name}" for name, kind in OPTIONAL.items() if name not in columns)


def meaning(model: Model) -> dict[str, Any]:
    """The settings under which rows were counted. Other values would make old and new counts disagree."""
    settings: dict[str, Any] = {
        "bucket": format_duration(model.bucket),
        "where": {name: sorted(map(canonical, values)) for name, values in model.where.items()},
        "source.timezone": model.source.timezone,
        # A warehouse's counts have no ids, so rows from any other source would be added to them.
        "source.kind": "warehouse" if model.source.kind == "warehouse" else "files, sql or http",
    }
    columns = ("id", "timestamp", "predicted", "actual", "count", "weight")
    return settings | {f"columns.{name}": getattr(model.columns, name) for name in columns}


def admission(model: Model) -> dict[str, Any]:
    """The settings that decide which rows and values get in. When they change, files are read again."""
    return {
        "classes": sorted(map(canonical, model.classes)),
        "segments": sorted(model.segments),
        "columns": [model.columns.score, model.columns.labelled_at],
        "source": [getattr(model.source, "encoding", None), model.source.timestamp_format],
        "readers": [
            source.model_dump(include={"encoding", "sheet", "timestamp_format"}) for source in model.sources.values()
        ],
    }


def check_unchanged(model: Model, notes: Mapping[str, Any], place: str) -> None:
    """Refuse a config under which the stored rows would mean something else."""
    old, new = dict(notes["meaning"]), meaning(model)
    if old_format := notes["admission"]["source"][1]:
        old["source.timestamp_format"], new["source.timestamp_format"] = (old_format, model.source.timestamp_format)
    if not set(map(canonical, notes["classes"])) <= set(map(canonical, model.classes)):
        old["classes"], new["classes"] = notes["classes"], model.classes
    for key, value in old.items():
        if new[key] != value:
            raise InputError(
                f"{place}: its rows were counted with {key} = {json.dumps(value)}, and the config now has "
                f"{json.dumps(new[key])}; restore the setting, or count afresh by renaming the model or "
                "moving this file away while the daemon is stopped"
            )
