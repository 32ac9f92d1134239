"""What staging made of a batch, and where its rejected rows came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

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
)
from monitor.counting.casts import Column
from monitor.counting.dates import time_complaint
from monitor.counting.vocabulary import Classes
from monitor.counting.work import Work
from monitor.spelling import listed, quoted

#: A raw row's place in the order of its batch.
SEQ = f"({PART}::BIGINT << 40) + {ROW}"


class Summary(NamedTuple):
    """Counts of a batch's rows, and times in microseconds. From `valid` on, only of rows that were not rejected."""

    rejected: int
    bad_scores: int
    unknown_labels: int
    unread_times: int
    valid: int
    labels: int
    predictions: int
    ids: int
    oldest: float
    newest: int
    #: Of a prediction or a label.
    latest: int


def summarise(db: DuckDBPyConnection, written_times: Sequence[str]) -> Summary:
    """`written_times` are the fields that hold times as text or numbers."""
    no_time = "countif(ts = 0)" if "timestamp" in written_times else "0"
    groups = db.execute(f"""
        SELECT reason, count(*), countif(bad_score), {no_time}, count(actual), count(predicted), count(key),
            min(ts), max(ts), max(labelled_at)
        FROM staged GROUP BY reason
    """).fetchall()
    rows = {reason: n for reason, n, *_ in groups}
    _, valid, bad_scores, _, labels, predictions, ids, oldest, newest, labelled = next(
        (group for group in groups if group[0] is None), (0,) * 10
    )
    return Summary(
        rejected=sum(rows.values()) - valid,
        bad_scores=bad_scores or 0,
        unknown_labels=rows.get("unknown_label", 0) + rows.get("unknown_prediction", 0),
        unread_times=rows.get("bad_labelled_at", 0) + sum(group[3] or 0 for group in groups),
        valid=valid,
        labels=labels,
        predictions=predictions,
        ids=ids,
        oldest=oldest if predictions else float("inf"),
        newest=newest or 0,
        latest=max(newest or 0, labelled or 0),
    )


@dataclass(frozen=True)
class Staged:
    """A batch in the view `staged` of the table `typed`: the ledger's columns, `seq` for order, and `reason`."""

    batch: Batch
    raw: Raw
    fields: Mapping[str, Column]
    classes: Classes
    #: Those of the ledger's columns that the source fills.
    columns: Sequence[str]
    summary: Summary

    def rejections(self, work: Work) -> list[Rejections]:
        """Count and locate the rows that the source could not split into fields, and those in the table `refused`."""
        found = [unparsed for unparsed in self.raw.rejections if unparsed.rows]
        if not work.rows["refused"]:
            return found
        groups = work.db.execute("SELECT reason, count(*), min(seq, 1000) FROM refused GROUP BY 1 ORDER BY 1")
        for reason, rows, first in groups.fetchall():
            name, complaint = REASONS[reason]
            complaint = complaint.format(classes=listed(self.classes.names))
            column = self.fields[name]
            values = work.db.execute(f"""
                SELECT {PART}, {ROW}, {column.text} FROM raw
                WHERE {ROW} IN {[seq & 0xFFFFFFFFFF for seq in first]} AND {SEQ} IN {first}
                -- Different values tell more than one value five times.
                ORDER BY row_number() OVER (PARTITION BY {column.text} ORDER BY {SEQ}), 1, 2 LIMIT {EXAMPLES}
            """).fetchall()
            parts = self.batch.parts
            examples = [
                f"{parts[part].place(row - self.raw.first_rows[part])}: {name} {quoted(value)} "
                + ((complaint == BAD_TIME and time_complaint(value or "")) or complaint)
                for part, row, value in values
            ]
            found.append(Rejections(reason, rows, examples))
        return found
