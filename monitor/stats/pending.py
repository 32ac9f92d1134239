"""How long labels take, when all that shows it is how the counts differ with age, as on a first load."""

import numpy as np

from monitor.spelling import DAY
from monitor.stats.arrays import Floats, Ints, ratio, take
from monitor.stats.counts import Counts
from monitor.stats.coverage import Coverage, evidence


def coverage_delay(overall: Counts, now: float) -> tuple[float, bool]:
    """The age from which coverage no longer rises with age, and whether that may be drift instead."""
    times, index = overall.by_bucket()
    coverage = Coverage.grouped(overall, index, len(times))
    # A bucket with no label at all is pending if it is among the youngest, and otherwise tells nothing.
    young_first = np.flatnonzero(coverage.labelled.sum(1))[::-1]
    if not len(young_first):
        return float(now - times[0]), False
    coverage, day = take(coverage, young_first), times[young_first] // DAY
    by_class = np.bincount(overall.actual[overall.is_labelled], overall.rows[overall.is_labelled])
    rarest = by_class[by_class > 0].min() / by_class.sum()
    pending = _lacking(coverage.rows - coverage.labelled, coverage.rows, day, 0.02 * rarest, 16)
    # Among many rows that never get a label, a rare class's late ones barely dent the coverage. So a class
    # that has become scarce counts as late too, unless the coverage of its predictions rules that out.
    rows = np.broadcast_to(coverage.rows.sum(1, keepdims=True), coverage.rows.shape)
    least = 0.1 * coverage.hits.sum(0) / coverage.rows.sum()
    scarce = _lacking((rows - coverage.hits)[pending:], rows[pending:], day[pending:], least, 9)
    doubtful = False
    if scarce and _may_be_late(take(coverage, slice(pending, None)), scarce):
        doubtful, pending = not pending, pending + scarce
    if pending:
        age = float(now - times[young_first[pending - 1]])
        never = 1 - coverage.labelled[pending:].sum() / coverage.rows[pending:].sum()
        # Where some labels never come, the tail of the late ones is lost in that noise, so allow for it.
        return max(age, min(4 * age, (now - times[0]) / 2)) if never > rarest else age, doubtful
    return float(now - times[young_first[0] + 1]) if young_first[0] + 1 < len(times) else 0, False


def _may_be_late(coverage: Coverage, young: int) -> bool:
    """Whether the hits that the youngest buckets lack could be waiting among their unlabelled rows."""
    new, old = (
        Coverage(*(a[part].sum(0) for a in vars(coverage).values())) for part in (slice(young), slice(young, None))
    )
    lacking = old.hits * new.labelled.sum() / old.labelled.sum() - new.hits
    label = int(ratio(lacking, np.sqrt(old.hits), 0).argmax())
    share, size = np.nan_to_num(new.share[label]), ratio(new.rows, old.rows, 0)[label]
    dent = (new.evenly - new.labelled - (old.evenly - old.labelled) * size)[label]
    noise = np.sqrt(new.rows[label] * share * (1 - share) * (1 + size))
    return bool(dent > lacking[label] * (1 - new.rows[label] / new.rows.sum()) - 2.5 * noise and share < 1)


def _lacking(missing: Floats, rows: Floats, day: Ints, least: Floats | float, needed: float) -> int:
    """How many of the youngest buckets lack more than older ones do: by `least` of their rows, on this evidence.

    Axes: [bucket, predicted].
    """
    dispersion = _dispersion(missing, rows, day)
    start = 0
    while start < len(rows) - 1:
        x, n = np.cumsum(missing[start:], 0), np.cumsum(rows[start:], 0)
        excess = x[:-1] - n[:-1] * ratio(x[-1] - x[:-1], n[-1] - n[:-1])
        material = excess > least * n[:-1].sum(1, keepdims=True)
        # An outage in the past is a hole, not a slope: its excess is not among the youngest.
        half = np.arange(len(excess)) // 2
        sloped = x[half] - n[half] * ratio(x[-1] - x[:-1], n[-1] - n[:-1]) >= excess * ratio(n[half], n[:-1], 0) / 2
        strength = evidence(x[:-1], n[:-1], x[-1] - x[:-1], n[-1] - n[:-1]) / dispersion * (material & sloped)
        last, label = np.unravel_index(strength.argmax(), strength.shape)
        if strength.max() < needed or _is_hole(x[: last + 1, label], n[: last + 1, label]):
            break
        start += int(last) + 1
    return start


def _is_hole(missing: Floats, rows: Floats) -> bool:
    """Whether the very youngest buckets surely lack fewer labels than the rest. The arrays are running sums."""
    x, n, rest_x, rest_n = missing[:-1], rows[:-1], missing[-1] - missing[:-1], rows[-1] - rows[:-1]
    return bool(((x * rest_n < rest_x * n / 4) & (evidence(x, n, rest_x, rest_n) > 6)).any())


def _dispersion(missing: Floats, rows: Floats, day: Ints) -> Floats:
    """How much more than by chance the older half differs from one day, or one bucket, to the next."""
    most = np.ones(rows.shape[1])
    for groups in (np.flatnonzero(np.diff(day, prepend=0)), np.arange(len(day))):
        if len(groups) >= 12:
            x, n = (np.add.reduceat(a, groups)[len(groups) // 2 :] for a in (missing, rows))
            share, both = ratio(x.sum(0), n.sum(0), 0), n[1:] * n[:-1]
            step = ratio((x[1:] * n[:-1] - x[:-1] * n[1:]) ** 2, both * (n[1:] + n[:-1]), 0).sum(0)
            most = np.maximum(most, ratio(step, share * (1 - share) * (both > 0).sum(0), 1))
    return most
