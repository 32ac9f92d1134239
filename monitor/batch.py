"""What a source hands to counting: raw rows, where they came from, and how far it has read."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol
from uuid import uuid4

import duckdb
from duckdb import DuckDBPyConnection

from monitor.config.model import Model
from monitor.stats.rounding import Rounding

#: A source's reading positions by its own keys, as JSON values.
Cursors = Mapping[str, Any]

#: The columns that `Batch.load` adds to the relation `raw`: the index of the row's part,
#: and a number that rises in order of arrival within the part.
PART, ROW = '"(part)"', '"(row)"'

#: The tables of the session's own ledger, among all that are attached.
OWN_TABLES = "(FROM duckdb_tables() WHERE database_name = current_database())"

#: How many rows of each batch are named for each reason of rejection.
EXAMPLES = 5

BAD_TIME = "is not a time that can be read; write it in ISO 8601, or set timestamp_format"

#: The one fault that does not cost a row its place in the counts.
BAD_SCORE = "bad_score"

#: For each reason: the field whose value is shown, and the words that follow it.
REASONS = {
    "missing_id": ("id", "is empty, so the row cannot be matched with any other; fill it in"),
    "bad_timestamp": ("timestamp", BAD_TIME),
    "missing_prediction": ("predicted", "is empty; fill it in or drop the row"),
    "unknown_prediction": ("predicted", "is not one of {classes}; fix it or add it to classes"),
    "unknown_label": ("actual", "is not one of {classes}; fix it or add it to classes"),
    "bad_labelled_at": ("labelled_at", BAD_TIME),
    "bad_count": ("count", "is not a whole number from 0 to 10^12; write plain digits"),
    "bad_weight": ("weight", "is not a number from 0 to 10^12; write it with a decimal point and no grouping"),
    BAD_SCORE: ("score", "is not a finite number without grouping, so the row is left out of the curves; fix it"),
    "purged": ("timestamp", "lies in a span whose rows were purged, so it may be a repeat; raise retention"),
    "id_conflict": ("id", "is known with another timestamp or prediction; make ids unique across files"),
}


@dataclass(frozen=True)
class Rejections:
    """Rows refused for one reason, with a located message for the first few."""

    reason: str
    rows: int
    examples: Sequence[str]

    def log(self, logger: logging.Logger, prefix: str = "") -> None:
        for example in self.examples:
            logger.warning("%s%s", prefix, example)
        if more := self.rows - len(self.examples):
            fate = "have a bad score" if self.reason == BAD_SCORE else f"were rejected as {self.reason}"
            logger.warning("%s%s more rows %s", prefix, f"{more:,}", fate)


@dataclass(frozen=True)
class Part:
    """A run of rows from a table, a feed, or one edition of one file. Rows without ids are known by their edition."""

    name: str
    edition: int
    #: The edition that this one was written over, and whether that one lives on under another name.
    previous: int | None
    rotated: bool
    #: The place of the part's nth row, in words: "outcomes.csv line 14".
    place: Callable[[int], str]


class Batch(Protocol):
    """Rows that are counted in one transaction, together with the cursors that pass them."""

    @property
    def parts(self) -> Sequence[Part]: ...

    @property
    def cursors(self) -> Cursors: ...

    @property
    def size(self) -> int:
        """About how many rows it stands for."""

    @property
    def bytes(self) -> int:
        """How much `load` has yet to parse."""

    def load(self, db: DuckDBPyConnection, wanted: Sequence[str]) -> "Raw":
        """Create the temporary relation `raw`, with at least the wanted columns that exist."""


@dataclass(frozen=True)
class Recount:
    """The rows are counts that replace all that is stored for some buckets. See `counted_column`."""

    buckets: Sequence[int]
    #: How many outcomes are behind them that were not there before.
    accepted: int
    #: Those buckets' score histograms: bucket, true class or None, predicted class, score, rows and their weight.
    scores: Sequence[tuple[int, str | None, str, float, float, float]] = ()


def counted_column(field: str) -> str:
    """The name of a field's column in a recount, which no segment column is likely to have."""
    return f"({field})"


@dataclass(frozen=True)
class Raw:
    """What `Batch.load` found."""

    columns: Sequence[str]
    #: For each part, the value of ROW on its first row.
    first_rows: Sequence[int]
    rejections: Sequence[Rejections] = field(default_factory=tuple)
    #: Set if rows may have come before: the columns that name one version of a row. `raw` is from `create_raw`.
    version: Sequence[str] = ()
    recount: Recount | None = None


@dataclass(frozen=True)
class Reading:
    """What a source is told about the job."""

    #: The columns without which its rows cannot be counted.
    required: Sequence[str]
    #: A folder for temporary files.
    scratch: Path
    #: Wall time, to tell a file that is still being written. None takes every file as finished.
    clock: Callable[[], float] | None
    #: The columns that are used if they exist, the id's, and the one that serves as a cursor unless another is set.
    wanted: Sequence[str] = ()
    id: str = "id"
    time: str = "timestamp"
    #: For a source that does the counting itself.
    model: Model | None = None
    #: How many rows are enough, if this is only a check.
    sample: int | None = None


class Source(Protocol):
    def pull(self, cursors: Cursors, count: Callable[[Batch], None]) -> None:
        """Hand `count` all that is new since `cursors`. It raises InputError for a batch it cannot read.

        A PriorwatchError is raised last, after whatever could be read has been counted.
        """


def connect(scratch: Path | None) -> DuckDBPyConnection:
    """A DuckDB that fetches nothing and spills into `scratch`. Ledgers are attached to it."""
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "enable_external_file_cache": False,
            "memory_limit": "360MB",
            "temp_directory": str(scratch / f"spill-{uuid4().hex}") if scratch else "",
            "storage_compatibility_version": "v1.4.0",
            # The ledger schedules its own checkpoints.
            "checkpoint_threshold": "256MB",
            # The first lifts the slow readings out of a coalesce, and so runs them on every row.
            # The second takes longer to plan than a small batch takes to run.
            "disabled_optimizers": "common_subexpressions,compressed_materialization",
        },
    )


def create_raw(db: DuckDBPyConnection, columns: Sequence[str], scan: str, parts: int) -> list[int]:
    """Read `scan` once, into the table `parsed`, whose rowid keeps the order. Returns `Raw.first_rows`."""
    db.execute(f"CREATE OR REPLACE TEMP TABLE parsed AS SELECT {', '.join(columns)}, file_index AS {PART} FROM {scan}")
    rowids = dict(db.execute(f"SELECT {PART}, min(rowid) FROM parsed GROUP BY ALL").fetchall())
    # Inside a transaction, rowids start far above 0.
    base = min(rowids.values(), default=0)
    db.execute(f"CREATE OR REPLACE TEMP VIEW raw AS SELECT *, rowid - {base} AS {ROW} FROM parsed")
    return [rowids.get(part, base) - base for part in range(parts)]


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: str) -> str:
    return "'" + value.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def literals(values: Sequence[str]) -> str:
    return f"[{', '.join(map(literal, values))}]::VARCHAR[]"


def rounded(score: str, rounding: Rounding) -> str:
    """SQL that rounds a score, finding its piece by bisection."""
    steps = (f"CAST('{step!r}' AS DOUBLE)" for step in rounding.steps)
    return _bisection(score, rounding.ends, [*(f"FLOOR({score} / {step}) * {step}" for step in steps), score])


def _bisection(value: str, ends: Sequence[float], pieces: Sequence[str]) -> str:
    if not ends:
        return pieces[0]
    half = len(ends) // 2
    below, above = (
        _bisection(value, ends[:half], pieces[: half + 1]),
        _bisection(value, ends[half + 1 :], pieces[half + 1 :]),
    )
    return f"CASE WHEN {value} < CAST('{ends[half]!r}' AS DOUBLE) THEN {below} ELSE {above} END"
