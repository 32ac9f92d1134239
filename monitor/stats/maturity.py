"""How long labels take, and so up to when the counts can be believed."""

from dataclasses import dataclass

import numpy as np

from monitor.spelling import DAY
from monitor.stats.arrays import Bools, Floats, Ints
from monitor.stats.counts import Counts
from monitor.stats.pending import coverage_delay

#: Labels have stopped arriving once this share of each cell's is in.
_ARRIVED = 0.98
#: How far back arrivals count, so that one slow spell is forgotten. Monthly deliveries fit within it.
_MEMORY = 35 * DAY
_HISTORY = 365 * DAY


@dataclass(frozen=True)
class Delays:
    """How long labels took, by the day of the prediction and the cell of the confusion matrix."""

    day: Ints
    cell: Ints
    #: Whether the delay is from `labelled_at`, rather than from seeing the label arrive.
    dated: Bools
    seconds: Floats
    rows: Floats
    #: From when on a late label would have been seen to arrive.
    watching_since: float | None = None


NO_DELAYS = Delays(np.zeros(0, int), np.zeros(0, int), np.zeros(0, bool), np.zeros(0), np.zeros(0))


@dataclass(frozen=True)
class Maturity:
    #: Buckets that start before this time are mature.
    frontier: float
    #: How long labels take; None if the data cannot tell.
    delay: float | None
    #: The part of `delay` that was declared or seen, rather than inferred from coverage.
    known_delay: float
    #: A class is scarce in the young buckets, and the labels cannot tell if it is late or has become rarer.
    doubtful: bool = False


def find_maturity(overall: Counts, delays: Delays, declared: float | None, now: float) -> Maturity:
    """One frontier serves all buckets: those that happen to be complete early are those with no positives."""

    def floor(time: float) -> float:
        return time if time == now else time - time % overall.width

    if declared is not None:
        return Maturity(floor(now - declared), declared, declared)
    pending = overall.bucket[~overall.is_labelled]
    if not len(pending):
        return Maturity(now, 0, 0)
    seen = _seen_delay(delays)
    seen = seen if seen > overall.width / 50 else 0
    inferred, doubtful = coverage_delay(overall.between(overall.bucket[-1] - _HISTORY, now), now)
    watched = 0 if delays.watching_since is None else now - delays.watching_since
    dated = delays.rows[delays.dated].sum() > delays.rows.sum() / 2
    # Rows that go unlabelled for longer than we have ever seen a label take are missing, not pending.
    delay = seen if dated or watched >= min(inferred + DAY, _MEMORY) else max(seen, inferred)
    history = now - overall.bucket[0]
    complete = pending[0] - overall.bucket[0]
    if delay > history * 2 / 3 and complete < history / 10:
        return Maturity(float(overall.bucket[0]), None, seen)
    still_pending = pending[pending >= floor(now - delay)]
    if delay > history * 2 / 3:
        still_pending = pending
    return Maturity(float(still_pending[0]) if len(still_pending) else now, delay, seen, doubtful and delay > seen)


def _seen_delay(delays: Delays) -> float:
    """The longest of the cells' delays: misses may surface weeks after the hits were reviewed."""
    if not len(delays.rows):
        return 0
    arrival = delays.day + delays.seconds
    recent = arrival >= min(arrival.max(), delays.day.max()) - _MEMORY
    order = np.flatnonzero(recent)[np.lexsort((delays.seconds[recent], delays.cell[recent]))]
    cell, seconds, rows = delays.cell[order], delays.seconds[order], delays.rows[order]
    totals = np.bincount(cell, rows)
    before = np.cumsum(rows) - rows - (np.cumsum(totals) - totals)[cell]
    return float(seconds[before < _ARRIVED * totals[cell]].max())
