"""The drift rule: a ladder of CUSUM charts for each stream and direction, under one cap.

A chart adds up the log-likelihood ratio for the stream's odds having been multiplied by its factor g.
Its height comes from the reference's own wobble, so a large shift passes at once and wobble does not.
Axes are [stream, chart, bucket], reversed where a loop runs over the buckets.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr, stdtrit

from monitor.spelling import DAY, HOUR
from monitor.stats.arrays import (
    Bools,
    Floats,
    Ints,
    any_along,
    carry,
    last_true,
    latch,
    parts,
    ratio,
    running_sum,
    shift,
    starts,
)
from monitor.stats.memo import remembered
from monitor.stats.streams import Stream
from monitor.stats.usual import ASSUMED_WOBBLE, SPANS, Usual, hour_of_day

#: Each chart's factor over the first one's.
_LADDER = 1.5 ** np.array([0, 0.5, 1, 1.5, 2, 3, 7])
#: An alarm clears once every chart has been low for this long, and for this many buckets.
_CALM_FOR, _CALM_BUCKETS = 12 * HOUR, 7
#: The open bucket is looked at every minute, so only the large factors fire there, and with this much to spare.
_EARLY_CHARTS, _EARLY_MARGIN = slice(-2, None), 4.0
#: The level that is enough in the open bucket when other evidence points the same way.
_CORROBORATED = 3.0


@dataclass(frozen=True)
class Watch:
    """How each stream is watched."""

    usual: Usual
    #: The smallest change of odds that is worth an alarm; below 1 to watch for a fall.
    smallest: Floats
    #: Its budget for 30 days.
    false_alarms: Floats
    #: Whether something else in the open bucket already suggests that this stream has jumped.
    suspected: Bools

    @property
    def rising(self) -> Bools:
        return self.smallest > 1

    @cached_property
    def factors(self) -> Floats:
        """A chart climbs for shifts past the square root of its factor, so nothing smaller ever adds up."""
        return np.asarray(self.smallest[:, None] ** 2 * np.where(self.rising[:, None], _LADDER, 1 / _LADDER))

    @cached_property
    def hourly(self) -> Floats:
        return shift(self.usual.hourly, np.where(self.rising, self.usual.above, self.usual.below)[:, None])


@dataclass(frozen=True)
class Charted:
    #: [stream, bucket]: whether it is in alarm, and the bucket in which the change behind that began.
    on: Bools
    onset: Ints
    #: [stream]: in alarm only on the strength of the open bucket.
    early: Bools
    #: [stream]: the nearest rate that a month at the present volume would show; NaN if there is none.
    detectable: Floats


def chart(stream: Stream, times: Ints, width: int, watch: Watch, last_is_open: bool) -> Charted:
    usual, g, hourly = watch.usual, watch.factors, watch.hourly
    normaliser = np.log1p(hourly[:, None, :] * (g[..., None] - 1))

    # More traffic than the reference had makes the same wobble look like more evidence, so the steps shrink.
    growth, month = _traffic(stream.trials, times, width, usual.per_day)
    heights = _heights(watch, growth.max(1), width)
    height = heights[..., 0]
    watched = times >= usual.ready[:, None]
    by_chart: tuple[NDArray[Any], ...] = np.log(g), normaliser, height[..., None] / heights
    by_bucket: tuple[NDArray[Any], ...] = *stream, watched, growth
    hours = hour_of_day(times)

    # Until a chart reaches its height the cap does nothing, so the quiet streams need no loop.
    peak, level = _climb(hours[:-1], *by_chart, *(a[:, :-1] for a in by_bucket))
    [[last]] = _steps(hours[-1:], *by_chart, *(a[:, -1:] for a in by_bucket))
    peak = np.maximum(peak, level + last).T
    loud = np.flatnonzero(any_along(peak >= height, 1) | watch.suspected)
    on, onset = np.zeros(watched.shape, bool), np.zeros(watched.shape, np.int16)
    if len(loud):
        steps = _steps(hours, *(a[loud] for a in by_chart), *(a[loud] for a in by_bucket))
        active = watched[loud] & (stream.trials[loud] > 0)
        on[loud], onset[loud] = _alarms(steps, height[loud], active, times, watch.suspected[loud], last_is_open)
        on &= carry(np.broadcast_to(times, on.shape), starts(on)) < usual.retired[:, None]

    present = np.take_along_axis(heights, growth[:, None, -1:], -1)[..., 0]
    needed = (ratio(present, month[:, None], np.inf) + normaliser.mean(-1)) / np.log(g)
    nearest = np.where(watch.rising, needed.min(1), needed.max(1))
    detectable = np.where((nearest > 0) & (nearest < 1), nearest, np.nan)
    return Charted(on, onset, starts(on)[:, -1] & last_is_open, detectable)


def _traffic(trials: Floats, times: Ints, width: int, per_day: Floats) -> tuple[Ints, Floats]:
    """By how many factors of √2 the day up to each bucket exceeds `per_day`, and the trials in a month as of late."""
    day_before, month_before = (np.searchsorted(times, start, "right") for start in (times - DAY, times[-1] - 30 * DAY))
    growth, month = np.empty(trials.shape, np.int16), np.empty(len(trials))
    for part in parts(*trials.shape):
        sums = running_sum(trials[part])
        last_day = sums[:, 1:] - sums.take(day_before, 1)
        growth[part] = 2 * np.log2(ratio(last_day, per_day[part, None], 1).clip(min=1))
        month[part] = sums[:, -1] - sums[:, month_before]
    return growth, month * 30 / (np.clip(times[-1] + width - times[0], width, 30 * DAY) / DAY)


def _steps(
    hours: Ints, log_g: Floats, normaliser: Floats, shrink: Floats, x: Floats, n: Floats, watched: Bools, growth: Ints
) -> Iterator[Floats]:
    """What each bucket adds, by [bucket, chart, stream], for one stretch of time after another."""
    grown = np.flatnonzero(growth.any(1))
    log_g, normaliser = np.ascontiguousarray(log_g.T), np.ascontiguousarray(normaliser.T)
    for part in parts(len(hours), log_g.size):
        events, trials = (np.multiply(a[:, part].T, watched[:, part].T, order="C")[:, None] for a in (x, n))
        steps = events * log_g - trials * normaliser[hours[part]]
        steps[..., grown] *= shrink[grown, :, growth[grown, part].T].swapaxes(1, 2)
        yield steps


@remembered
def _climb(hours: Ints, log_g: Floats, *arrays: NDArray[Any]) -> tuple[Floats, Floats]:
    """By [chart, stream], the highest level and the last one, if there were no cap."""
    peak = level = zero = np.zeros(log_g.T.shape)
    for steps in _steps(hours, log_g, *arrays):
        # Each step is overwritten with the level after it.
        for step in steps:
            step += level
            level = np.maximum(step, zero, out=step)
        peak = np.maximum(peak, steps.max(0))
    return peak, level.copy()


def _heights(watch: Watch, most_growth: Ints, width: int) -> Floats:
    """By [stream, chart, growth]. Past the most that a stream has grown, they are left at 1."""
    usual = watch.usual
    stream, growth = np.nonzero(np.arange(most_growth.max() + 1) <= most_growth[:, None])
    by_stream = watch.factors, watch.hourly.mean(1), usual.per_day, usual.days, usual.wobble, watch.false_alarms
    heights = np.ones((len(most_growth), len(_LADDER), growth.max() + 1))
    heights[stream, :, growth] = _needed(growth, width, *(a[stream].T for a in by_stream)).T
    return heights


@remembered
def _needed(
    growth: Ints, width: int, g: Floats, rate: Floats, per_day: Floats, days: Floats, wobble: Floats, alpha: Floats
) -> Floats:
    """How high each chart must climb at this volume: over sampling noise, and over the wobble of every span."""
    # Axes: [span, chart, stream].
    trials, moved = per_day * 2 ** (growth / 2), shift(rate, g)
    divergence = rel_entr(rate, moved) + rel_entr(1 - rate, 1 - moved)
    h = np.maximum(3, np.log1p(30 * np.minimum(24, trials * divergence) / alpha))
    z = -stdtrit(days - 1, alpha / 50)
    v = trials * rate * (1 - rate) * np.maximum(SPANS, width / DAY)[:, None, None]
    c = abs(np.log(g))
    # A thin reference hides wobble that more traffic will reveal.
    wobble = np.maximum(wobble, ASSUMED_WOBBLE[:, None] * (1 - ratio(per_day, trials, 1)))[:, None]
    reach = c * np.sqrt(2 * h * v + (z * v) ** 2 * wobble) - c**2 * v / 2
    # At high volume, chance must not lift a change that is too small to matter over the first chart.
    an_hour = trials * divergence[0] / 24
    return np.asarray(np.maximum(np.maximum(h, an_hour), reach.max(0)))


def _alarms(
    steps: Iterator[Floats], height: Floats, active: Bools, times: Ints, suspected: Bools, last_is_open: bool
) -> tuple[Bools, Ints]:
    levels, over = _accumulate(steps, height, len(times))
    fired = active & any_along(over >= 0, 1)
    calm = ~any_along(levels > height[..., None] / 3, 1)
    if last_is_open:
        bar = np.where(suspected[:, None], _CORROBORATED - height, _EARLY_MARGIN)
        fired[:, -1] = active[:, -1] & any_along((over[..., -1] >= bar)[:, _EARLY_CHARTS], 1)
        calm[:, -1] = False
    calm_since = carry(np.broadcast_to(times, calm.shape), starts(calm))
    calm_buckets = np.arange(len(times)) - last_true(~calm)
    on = latch(fired, active & (calm_buckets >= _CALM_BUCKETS) & (times - calm_since >= _CALM_FOR))
    # A change began when the chart that caught it last left zero.
    stream, bucket = np.nonzero(began := starts(on))
    left_zero = last_true(levels[stream, over[stream, :, bucket].argmax(1)] <= 0) + 1
    onset = np.zeros(on.shape, int)
    onset[stream, bucket] = np.minimum(left_zero[np.arange(len(bucket)), bucket], bucket)
    return on, carry(onset, began)


def _accumulate(steps: Iterator[Floats], height: Floats, buckets: int) -> tuple[Floats, Floats]:
    """Each chart's level after each bucket, and how far it stood over its height before the cap."""
    height = np.ascontiguousarray(height.T)
    levels, overs = np.empty((2, buckets, *height.shape))
    level, low = np.zeros_like(height), height / 3
    for step, over, after in zip(chain.from_iterable(steps), overs, levels, strict=True):
        level = level + step
        if np.count_nonzero(np.subtract(level, height, out=over) >= 0):
            # The chart that fits the shift holds the alarm. The others would take long to fall once it ends.
            highest = np.maximum.reduce(over)
            level = np.minimum(level, np.where((highest < 0) | (over == highest), height, low))
        level = np.maximum(level, 0.0, out=after)
    return levels.T, overs.T
