"""Counts come up from the ledger as arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.batch import REASONS, literals
from monitor.counting.ledger import ORPHAN, Ledger
from monitor.counting.schema import SUMS
from monitor.counting.tallies import MICROS
from monitor.counting.vocabulary import ALL
from monitor.spelling import DAY, index_of
from monitor.stats.arrays import narrow
from monitor.stats.counts import Counts
from monitor.stats.maturity import Delays
from monitor.stats.pipeline import Intake

Columns = dict[str, NDArray[Any]]


class Tail:
    """Follows one of the sums tables, which only grow until they are compacted."""

    def __init__(self, ledger: Ledger, table: str) -> None:
        self._ledger, self._table = ledger, table
        self._compactions: int | None = None
        self.rows = 0

    def advance(self) -> str | None:
        """The relation of the rows added since the last call, or None if all must be read afresh."""
        # From the end, because a checkpoint may renumber the rows.
        [(rows, last)] = self._ledger.db.execute(f"SELECT count(*), max(rowid) FROM {self._table}").fetchall()
        compactions, added = self._ledger.notes.get("compactions", 0), rows - self.rows
        same, self._compactions, self.rows = compactions == self._compactions, compactions, rows
        return f"(FROM {self._table} WHERE rowid > {(last or 0) - added})" if same else None


def not_yet(ledger: Ledger, now: float | None) -> list[tuple[str, int]]:
    """Stored rows, and the sign with which to count each again, to undo what is dated after `now`."""
    if now is None or ledger.notes.get("latest", 0) <= now * MICROS:
        return []
    bucket, micros = ledger.notes["bucket"], int(now * MICROS)
    bucket_end = (int(now) - int(now) % bucket + bucket) * MICROS
    pending = f"stored WHERE labelled_at > {micros} AND ts <= {micros}"
    return [
        (f"(FROM stored WHERE ts > {micros} AND ts < {bucket_end})", -1),
        (f"(FROM {pending})", -1),
        (f"(SELECT * REPLACE (NULL::SMALLINT AS actual) FROM {pending})", 1),
    ]


def read_counts(ledger: Ledger, classes: Sequence[str], segments: Sequence[str]) -> Counts:
    """With the classes in the order given."""
    return as_counts(ledger, "counts", classes, listed_segments(ledger, segments))[0]


def listed_segments(ledger: Ledger, columns: Sequence[str]) -> dict[int, str]:
    query = f"""SELECT id, name || '=' || value FROM segments WHERE listed AND list_contains({literals(columns)}, name)
        ORDER BY name, value"""
    return dict(ledger.db.execute(query).fetchall()) if columns else {}


def as_counts(
    ledger: Ledger,
    cells: str,
    classes: Sequence[str],
    listed: Mapping[int, str],
    extra: Sequence[str] = (),
    signed: bool = False,
) -> tuple[Counts, Columns]:
    """Add up a relation shaped like `counts`. Entries are also told apart by `extra`, which come back by name."""
    found = arrays(
        ledger,
        f"""SELECT bucket, segment, coalesce(actual, -1) AS actual, predicted, {"".join(f"{e}, " for e in extra)}
            sum(n) AS n, sum(weight) AS weight, sum(squares) AS squares
        FROM {cells} WHERE segment IN {[ALL, *listed]} GROUP BY ALL
        HAVING {"true" if signed else "sum(n) > 0"} ORDER BY bucket, segment, actual, predicted""",
    )
    present = set(np.unique(found["segment"]).tolist())
    names = {ALL: "all"} | {code: name for code, name in listed.items() if code in present}
    positions = np.zeros(max(names) + 1, int)
    positions[list(names)] = np.arange(len(names))
    order = class_order(ledger, classes)
    counts = Counts(
        tuple(classes),
        tuple(names.values()),
        ledger.notes["bucket"],
        found["bucket"],
        narrow(positions)[found["segment"]],
        order[found["actual"]],
        order[found["predicted"]],
        found["n"],
        found["weight"],
        found["squares"],
    )
    return counts.compact(), found


def read_delays(ledger: Ledger, classes: Sequence[str]) -> Delays:
    found = arrays(ledger, SUMS["delays"])
    order = class_order(ledger, classes)
    cell = order[found["actual"]].astype(int) * len(classes) + order[found["predicted"]]
    watching_since = ledger.notes.get("first_label") if ledger.notes.get("has_ids") else None
    return Delays(found["day"], cell, found["dated"], delay_seconds(found["bin"]), found["n"], watching_since)


def delay_seconds(bins: NDArray[Any]) -> NDArray[np.float64]:
    return np.where(bins > 0, 2 ** (bins / 8), 0)


def read_intake(ledger: Ledger, now: float) -> Intake:
    rows = ledger.db.execute(f"""
        SELECT reason, sum(n), coalesce(sum(n) FILTER (hour > {now - DAY}), 0) FROM intake GROUP BY 1
    """).fetchall()
    # Counters that start at 0 let Prometheus see the first rejection as an increase.
    totals = dict.fromkeys([*REASONS, "malformed_row", "bad_encoding", ORPHAN], 0)
    examples = [tuple(example) for example in ledger.notes.get("examples", ())]
    return Intake(totals | {reason: n for reason, n, _ in rows}, {reason: n for reason, _, n in rows}, examples)


def read_newest(ledger: Ledger, counts: Counts, now: float) -> float | None:
    """The time of the latest outcome that is not in the future."""
    past = counts.between(-np.inf, now + 1e-3).bucket
    if not len(past):
        return None
    last, noted = int(past[-1]), ledger.notes.get("newest", 0) / MICROS
    if last <= noted <= now and noted < last + counts.width:
        return float(noted)
    [(newest,)] = ledger.db.execute(f"""
        SELECT max(ts) FROM outcomes WHERE ts BETWEEN {last * MICROS} AND {int(now * MICROS)}
    """).fetchall()
    return last if newest is None else float(newest) / MICROS


def class_order(ledger: Ledger, classes: Sequence[str]) -> NDArray[Any]:
    """Each stored code's position in `classes`. The last entry is for -1, which is unlabelled."""
    return narrow([index_of(name, classes) or 0 for name in ledger.classes.names] + [len(classes)])


def arrays(ledger: Ledger, query: str) -> Columns:
    return {name: np.asarray(values) for name, values in ledger.db.execute(query).fetchnumpy().items()}
