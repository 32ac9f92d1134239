"""How long labels take, and so up to when the counts can be believed."""

from dataclasses import dataclass

import numpy as np

from monitor.spelling import DAY
from monitor.stats.arrays import Bools, Floats, Ints, ratio
from monitor.stats.counts import Counts
from monitor.stats.coverage import Coverage, evidence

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
    inferred = _coverage_delay(overall.between(overall.bucket[-1] - _HISTORY, now), now)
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
    return Maturity(float(still_pending[0]) if len(still_pending) else now, delay, seen)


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


def _coverage_delay(overall: Counts, now: float) -> float:
    """The age from which coverage no longer rises with age."""
    times, index = overall.by_bucket()
    coverage = Coverage.grouped(overall, index, len(times))
    # A bucket with no label at all is pending if it is among the youngest, and otherwise tells nothing.
    young_first = np.flatnonzero(coverage.labelled.sum(1))[::-1]
    if not len(young_first):
        return float(now - times[0])
    rows, labelled = coverage.rows[young_first], coverage.labelled[young_first]
    by_class = np.bincount(overall.actual[overall.is_labelled], overall.rows[overall.is_labelled])
    rarest = by_class[by_class > 0].min() / by_class.sum()
    pending = _pending_buckets(rows - labelled, rows, times[young_first] // DAY, rarest)
    if pending:
        return float(now - times[young_first[pending - 1]])
    return float(now - times[young_first[0] + 1]) if young_first[0] + 1 < len(times) else 0


def _pending_buckets(missing: Floats, rows: Floats, day: Ints, rarest: float) -> int:
    """How many of the youngest buckets lack more labels than older ones do. Axes: [bucket, predicted]."""
    dispersion = _dispersion(missing, rows, day)
    start, needed = 0, 16.0
    while start < len(rows) - 1:
        x, n = np.cumsum(missing[start:], 0), np.cumsum(rows[start:], 0)
        excess = x[:-1] - n[:-1] * ratio(x[-1] - x[:-1], n[-1] - n[:-1])
        material = excess > (1 - _ARRIVED) * rarest * n[:-1].sum(1, keepdims=True)
        # An outage in the past is a hole, not a slope: its excess is not among the youngest.
        half = np.arange(len(excess)) // 2
        sloped = x[half] - n[half] * ratio(x[-1] - x[:-1], n[-1] - n[:-1]) >= excess * ratio(n[half], n[:-1], 0) / 2
        strength = evidence(x[:-1], n[:-1], x[-1] - x[:-1], n[-1] - n[:-1]) / dispersion * (material & sloped)
        last, label = np.unravel_index(strength.argmax(), strength.shape)
        if strength.max() < needed or _is_hole(x[: last + 1, label], n[: last + 1, label]):
            break
        # Once labels are known to be late, their tail needs less proof.
        start, needed = start + int(last) + 1, 6.0
    return start


def _is_hole(missing: Floats, rows: Floats) -> bool:
    """Whether the very youngest buckets surely lack fewer labels than the rest. The arrays are running sums."""
    x, n, rest_x, rest_n = missing[:-1], rows[:-1], missing[-1] - missing[:-1], rows[-1] - rows[:-1]
    return bool(((x * rest_n < rest_x * n / 4) & (evidence(x, n, rest_x, rest_n) > 6)).any())


def _dispersion(missing: Floats, rows: Floats, day: Ints) -> Floats:
    """How much more than by chance the older half's coverage differs from one day to the next."""
    days = np.flatnonzero(np.diff(day, prepend=0))
    x, n = (np.add.reduceat(a, days)[len(days) // 2 :] for a in (missing, rows))
    if len(x) < 6:
        return np.ones(rows.shape[1])
    share, pairs = ratio(x.sum(0), n.sum(0), 0), n[1:] + n[:-1]
    step = ratio((x[1:] * n[:-1] - x[:-1] * n[1:]) ** 2, n[1:] * n[:-1] * pairs, 0).sum(0)
    return ratio(step, share * (1 - share) * (n[1:] * n[:-1] > 0).sum(0), 1).clip(min=1)
