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
from monitor.stats.charts import Watch, chart
from monitor.stats.policy import Policy
from monitor.stats.rates import Claim
from monitor.stats.reference import Reference
from monitor.stats.streams import Series, Stream
from monitor.stats.usual import Usual

#: The kinds of stream: a class's share going up or down, and its miss rate going up.
_RISE, _FALL, _MISS = range(3)
#: The part of the false-alarm budget that the heights are set for. The rest is for wobble that no reference shows.
_SPENT = 0.6


@dataclass(frozen=True)
class Alarm:
    #: The last axis is the bucket.
    on: Bools
    #: For an alarm that is on in the last bucket, the bucket in which the change began.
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


def find_drift(live: Series, reference: Reference, claim: Claim, policy: Policy, frontier: float) -> Drift:
    """A pure function of the latest mature buckets, so that restarts, late labels and replay all agree."""
    recent = slice(-memory(live.width), None)
    times = live.times[recent]
    segments, classes, _ = live.hits.shape
    share, miss = (Stream(*(a[..., recent] for a in s)) for s in (live.share(reference.recall), live.miss_rate))
    watch, kind = _watch(reference, policy, _vanished(live))
    segment, label = watch.usual.segment, watch.usual.label

    shape = (3, segments, classes, len(times))
    on, onset, closed = np.zeros(shape, bool), np.zeros(shape, np.int16), np.zeros(shape[:-1], bool)
    detectable = np.full(shape[:-1], np.nan)
    if len(kind) and len(times):
        # The miss streams come last.
        split = np.searchsorted(kind, _MISS)
        shares, misses = ((segment[part], label[part]) for part in (slice(split), slice(split, None)))
        stream = Stream(*(np.concatenate([s[shares], m[misses]]) for s, m in zip(share, miss, strict=True)))
        charted = chart(stream, times, live.width, watch, last_is_open=times[-1] + live.width > frontier)
        # Several streams may watch one rate.
        for index in np.flatnonzero(charted.on.any(1)):
            where, firing = (kind[index], segment[index], label[index]), charted.on[index]
            on[where] |= firing
            onset[where] = np.maximum(onset[where], charted.onset[index] * firing)
            closed[where] |= firing[-1] and not charted.early[index]
        nearest = np.where(watch.usual.retired > times[-1], charted.detectable, np.nan)
        np.fmin.at(detectable, (kind, segment, label), np.where(kind == _FALL, -nearest, nearest))
    rise, fall = detectable[_RISE], -detectable[_FALL]
    if classes == 2:
        rise, fall = np.fmin(rise, 1 - fall[:, ::-1]), np.fmax(fall, 1 - rise[:, ::-1])

    moved, since = any_along(on[:_MISS], (0, 2)), onset[:_MISS].max((0, 2))
    prior = alarm(moved, since, any_along(closed[:_MISS], (0, 2)))
    # A copy, or the snapshot would keep the other kinds too.
    recall = alarm(on[_MISS].copy(), onset[_MISS], closed[_MISS])
    diverged = _diverged(share, moved, since, claim, policy.accuracy_tolerance)
    return Drift(times, prior, diverged, recall, rise, fall, 1 - detectable[_MISS])


def _watch(reference: Reference, policy: Policy, vanished: Bools) -> tuple[Watch, Ints]:
    """Every stream to be watched, and its kind."""
    shares, misses, change = reference.shares, reference.misses, policy.smallest_change
    if reference.prevalence.shape[1] == 2:
        # One share mirrors the other, and the rarer class's is the one that is counted well.
        shares = take(shares, shares.label == np.nan_to_num(reference.prevalence).argmin(1)[shares.segment])
    # A class that is mostly missed anyway must lose points of recall: its odds can double without mattering.
    missed = misses.hourly.mean(1)
    worse = np.minimum(missed * (1 + change), missed + change / 4)
    misses, missed, worse = take(misses, worse < 0.99), missed[worse < 0.99], worse[worse < 0.99]

    usual = concatenate(shares, shares, misses)
    kind = np.repeat([_RISE, _FALL, _MISS], [len(shares.label), len(shares.label), len(misses.label)])
    up = np.full(len(shares.label), 1 + change)
    smallest = np.concatenate([up, 1 / up, worse / (1 - worse) * (1 - missed) / missed])
    suspected = (kind == _MISS) & (usual.segment == 0) & vanished[usual.label]
    return Watch(usual, smallest, budget(usual, policy.false_alarms), suspected), kind


def budget(usual: Usual, false_alarms: float) -> Floats:
    """The model as a whole has one budget, and its segments share another.

    Thin streams get more of it: they need it to see anything, and busy ones hardly do.
    """
    # An evaluation is tested at its 95% limit, so its streams hardly ever spend what they are given.
    assumed = np.isinf(usual.days) | (usual.above > 1)
    need = np.where(assumed, 0, (usual.per_day * usual.rate * (1 - usual.rate)).clip(min=1) ** -0.7)
    part = np.where(assumed, 0.25, ratio(need, np.bincount(usual.segment, need)[usual.segment], 0))
    segments = np.count_nonzero(np.unique(usual.segment))
    return _SPENT * false_alarms * part / np.where(usual.segment == 0, 1, segments)


def _vanished(live: Series) -> Bools:
    """For each class, whether its predictions have just dried up, as when a model is stuck on another.

    Its misses come too slowly to show that alone within minutes. The bucket before the last may be half spoilt.
    """
    predicted = live.predicted[:, -50:]
    if predicted.shape[1] < 26:
        return np.zeros(len(predicted), bool)
    total = predicted.sum(0)
    lowest = ratio(predicted, total, 0)[:, :-2].min(1) * total[-1]
    return predicted[:, -1] < np.minimum(lowest * 2 / 3, lowest - 3 * np.sqrt(lowest))  # type: ignore[no-any-return]


def alarm(on: Bools, onset: Ints, confirmed: Bools) -> Alarm:
    now = any_along(on[..., -1:], -1)
    began = np.zeros(now.shape, onset.dtype)
    began[now] = _first_onset(on[now], onset[now])[:, -1:].ravel()
    return Alarm(on, began, now & ~confirmed)


def _first_onset(on: Bools, onset: Ints) -> Ints:
    """An episode keeps the onset that it began with, whichever streams join it."""
    return carry(onset, starts(on))


def _diverged(share: Stream, prior: Bools, onset: Ints, claim: Claim, tolerance: float) -> Bools:
    """Whether, over the buckets since the prior moved, expected accuracy has left the reported one."""
    diverged = np.zeros_like(prior)
    moved = np.flatnonzero(prior.any(1))
    on = prior[moved]
    events, trials = (running_sum(a[moved]) for a in share)
    since = _first_onset(on, onset[moved])[:, None]
    events, trials = (sums[..., 1:] - np.take_along_axis(sums, since, -1) for sums in (events, trials))
    mix = ratio(events, trials)
    expected = np.where(mix == 0, 0, ratio(mix, mix.sum(1, keepdims=True)) * claim.recall[moved][..., None]).sum(1)
    distance = abs(expected - claim.accuracy[moved][:, None])
    # Clearing at half the tolerance keeps a borderline shift from paging again and again.
    diverged[moved] = latch(on & (distance > tolerance), ~on | (distance < tolerance / 2))
    return diverged
