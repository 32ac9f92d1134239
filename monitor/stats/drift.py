"""Which streams are in alarm in each bucket. The stream that fires is the attribution."""

from dataclasses import dataclass

import numpy as np

from monitor.spelling import DAY
from monitor.stats.arrays import (
    Bools,
    Floats,
    Ints,
    any_along,
    carry,
    concatenate,
    latch,
    ratio,
    running_sum,
    starts,
    take,
)
from monitor.stats.charts import chart
from monitor.stats.rates import Claim
from monitor.stats.reference import Reference
from monitor.stats.streams import Series, Stream

#: False alarms in 30 days for the model as a whole, and again for all its segments together.
FALSE_ALARMS = 0.07


@dataclass(frozen=True)
class Alarm:
    """The last axis is the bucket; `onset` is the bucket in which the change began."""

    on: Bools
    onset: Ints
    #: In alarm only on the strength of the open bucket.
    early: Bools


@dataclass(frozen=True)
class Drift:
    times: Ints
    #: [segment, bucket]
    prior: Alarm
    diverged: Bools
    #: [segment, class, bucket]
    recall: Alarm
    #: [segment, class]: the nearest values that a month would show, and NaN if none would.
    detectable_rise: Floats
    detectable_fall: Floats
    detectable_recall: Floats


def memory(width: int) -> int:
    """How many buckets the rule looks back on: 720, or 30 days of shorter ones."""
    return int(np.clip(30 * DAY // width, 720, 8640))


def find_drift(
    live: Series, reference: Reference, claim: Claim, tolerance: float, frontier: float, buckets: int
) -> Drift:
    """A pure function of the last so many mature buckets, so that restarts and late labels change nothing."""
    recent = slice(-buckets, None)
    times = live.times[recent]
    segments, classes, _ = live.hits.shape
    share, miss = (Stream(*(a[..., recent] for a in s)) for s in (live.share(reference.recall), live.miss_rate()))
    shares = reference.shares
    if classes == 2:
        # One share mirrors the other, and the rarer class's is the one that is counted well.
        shares = take(shares, shares.label == np.nan_to_num(reference.prevalence).argmin(1)[shares.segment])
    usual = concatenate(shares, shares, reference.misses)
    kind = np.repeat([0, 1, 2], [len(shares.label), len(shares.label), len(reference.misses.label)])
    place = usual.segment, usual.label

    shape = (3, segments, classes, len(times))
    on, onset, closed = np.zeros(shape, bool), np.zeros(shape, int), np.zeros(shape[:-1], bool)
    detectable = np.full(shape[:-1], np.nan)
    if len(kind) and len(times):
        stream = Stream(*(np.where(kind[:, None] == 2, m[place], s[place]) for s, m in zip(share, miss, strict=True)))
        budget = _budget(usual.segment, usual.per_day * usual.rate * (1 - usual.rate), np.isinf(usual.days), segments)
        charted = chart(stream, times, live.width, usual, kind != 1, budget, times[-1] + live.width > frontier)
        firing = np.flatnonzero(charted.on.any(1))
        where = kind[firing], usual.segment[firing], usual.label[firing]
        np.logical_or.at(on, where, charted.on[firing])
        np.maximum.at(onset, where, np.where(charted.on, charted.onset, 0)[firing])
        np.logical_or.at(closed, where, (charted.on[:, -1] & ~charted.early)[firing])
        sign = np.where(kind == 1, -1, 1)
        np.fmin.at(detectable, (kind, *place), sign * np.where(usual.retired > times[-1], charted.detectable, np.nan))
    rise, fall = detectable[0], -detectable[1]
    if classes == 2:
        rise, fall = np.fmin(rise, 1 - fall[:, ::-1]), np.fmax(fall, 1 - rise[:, ::-1])

    prior = _alarm(any_along(on[:2], (0, 2)), onset[:2].max((0, 2)), any_along(closed[:2], (0, 2)))
    recall = _alarm(on[2], onset[2], closed[2])
    return Drift(times, prior, _diverged(share, prior, claim, tolerance), recall, rise, fall, 1 - detectable[2])


def _budget(segment: Ints, variance: Floats, assumed: Bools, segments: int) -> Floats:
    """Thin streams get more of the budget: they need it to see anything, and busy ones hardly do."""
    need = np.where(assumed, 0, 1 / np.sqrt(np.maximum(variance, 1)))
    part = np.where(assumed, 0.25, ratio(need, np.bincount(segment, need)[segment], 0))
    return FALSE_ALARMS * part / np.where(segment == 0, 1, segments - 1)


def _alarm(on: Bools, onset: Ints, confirmed: Bools) -> Alarm:
    """An episode keeps the onset that it began with, whichever streams join it."""
    return Alarm(on, carry(onset, starts(on)), on[..., -1:].any(-1) & ~confirmed)


def _diverged(share: Stream, prior: Alarm, claim: Claim, tolerance: float) -> Bools:
    """Whether, over the buckets since the prior moved, expected accuracy has left the reported one."""
    diverged = np.zeros_like(prior.on)
    moved = np.flatnonzero(prior.on.any(1))
    events, trials = (running_sum(a[moved]) for a in share)
    since = prior.onset[moved][:, None]
    events, trials = (sums[..., 1:] - np.take_along_axis(sums, since, -1) for sums in (events, trials))
    mix = ratio(events, trials)
    expected = np.where(mix == 0, 0, ratio(mix, mix.sum(1, keepdims=True)) * claim.recall[moved][..., None]).sum(1)
    distance = abs(expected - claim.accuracy[moved][:, None])
    on = prior.on[moved]
    # Clearing at half the tolerance keeps a borderline shift from paging again and again.
    diverged[moved] = latch(on & (distance > tolerance), ~on | (distance < tolerance / 2))
    return diverged
