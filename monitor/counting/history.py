"""The counts of a ledger's rows, told apart by when their labels came."""

from collections.abc import Sequence

import numpy as np

from monitor.counting.ledger import Ledger
from monitor.counting.reads import as_counts, delay_seconds, listed_segments
from monitor.counting.tallies import MICROS, tally_query
from monitor.counting.vocabulary import ALL
from monitor.spelling import DAY
from monitor.stats.history import History
from monitor.stats.maturity import Delays


def read_history(ledger: Ledger, classes: Sequence[str], segments: Sequence[str]) -> History:
    """A label with no `labelled_at` is taken to have come with its prediction."""
    width, slots = ledger.notes["bucket"], ledger.slots
    step = width * MICROS
    # A label that is dated exactly at the end of a bucket has come by then; a prediction belongs to the next.
    known = f"greatest(ts // {step} + 1, (labelled_at + {step - 1}) // {step}) * {width}"
    tally = tally_query(f"(SELECT *, {known} AS known FROM stored)", width, [*slots, "known"], 1)
    counts, found = as_counts(
        ledger,
        f"(SELECT *, unnest([{', '.join([str(ALL), *slots])}]) AS segment FROM ({tally}))",
        classes,
        listed_segments(ledger, segments),
        extra=("known", "dated", "delay_bin"),
    )
    first_label = found["known"][counts.is_labelled].min(initial=np.iinfo(np.int64).max)
    delays = Delays(
        counts.bucket - counts.bucket % DAY,
        counts.actual.astype(int) * len(classes) + counts.predicted,
        found["dated"],
        delay_seconds(found["delay_bin"]),
        counts.rows,
        float(first_label) if ledger.notes.get("has_ids") else None,
    )
    newest = ledger.db.execute(f"""
        SELECT ts // {step} * {width} AS bucket, max(ts) / {MICROS} FROM stored WHERE ts IS NOT NULL GROUP BY 1
    """).fetchall()
    by_bucket = dict(newest)
    return History(counts, found["known"], delays, np.array([by_bucket[b] for b in counts.by_bucket()[0].tolist()]))
