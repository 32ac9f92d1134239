"""The drift rule: a ladder of CUSUM charts for each stream and direction, under one cap.

A chart adds up the log-likelihood ratio for the stream's odds having been multiplied by its factor g.
Its height comes from the reference's own wobble, so a large shift passes at once and wobble does not.
Axes are [stream, chart, bucket].
"""

from dataclasses import dataclass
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

    @property
    def factors(self) -> Floats:
        """A chart climbs for shifts past the square root of its factor, so nothing smaller ever adds up."""
        return np.asarray(self.smallest[:, None] ** 2 * np.where(self.rising[:, None], _LADDER, 1 / _LADDER))

    @property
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
    x, n = (a * (times >= usual.ready[:, None]) for a in stream)
    normaliser = np.log1p(hourly[:, None, :] * (g[..., None] - 1))

    # More traffic than the reference had makes the same wobble look like more evidence, so the steps shrink.
    sums = running_sum(stream.trials)
    last_day = sums[:, 1:] - sums[:, np.searchsorted(times, times - DAY, "right")]
    growth = np.floor(2 * np.log2(ratio(last_day, usual.per_day[:, None], 1).clip(min=1))).astype(int)
    heights = _heights(watch, usual.per_day[:, None] * 2 ** (np.arange(growth.max() + 1) / 2), width)
    height = heights[..., 0]
    by_chart: tuple[NDArray[Any], ...] = np.log(g), normaliser, height[..., None] / heights
    by_bucket: tuple[NDArray[Any], ...] = x, n, growth
    hours = hour_of_day(times)

    # Until a chart reaches its height the cap does nothing, so the quiet streams need no loop.
    peak, level = _climb(hours[:-1], *by_chart, *(a[:, :-1] for a in by_bucket))
    peak = np.maximum(peak, level + _steps(hours[-1:], *by_chart, *(a[:, -1:] for a in by_bucket))[..., 0])
    loud = np.flatnonzero(any_along(peak >= height, 1) | watch.suspected)
    on, onset = np.zeros(n.shape, bool), np.zeros(n.shape, np.int16)
    if len(loud):
        steps = _steps(hours, *(a[loud] for a in by_chart), *(a[loud] for a in by_bucket))
        on[loud], onset[loud] = _alarms(steps, height[loud], n[loud] > 0, times, watch.suspected[loud], last_is_open)
        on &= carry(np.broadcast_to(times, n.shape), starts(on)) < usual.retired[:, None]

    days = np.clip(times[-1] + width - times[0], width, 30 * DAY) / DAY
    month = (sums[:, -1] - sums[:, np.searchsorted(times, times[-1] - 30 * DAY, "right")]) * 30 / days
    present = np.take_along_axis(heights, growth[:, None, -1:], -1)[..., 0]
    needed = (ratio(present, month[:, None], np.inf) + normaliser.mean(-1)) / np.log(g)
    nearest = np.where(watch.rising, needed.min(1), needed.max(1))
    detectable = np.where((nearest > 0) & (nearest < 1), nearest, np.nan)
    return Charted(on, onset, starts(on)[:, -1] & last_is_open, detectable)


def _steps(
    hours: Ints, log_g: Floats, normaliser: Floats, shrink: Floats, x: Floats, n: Floats, growth: Ints
) -> Floats:
    steps = x[:, None] * log_g[..., None] - n[:, None] * normaliser[..., hours]
    if len(grown := np.flatnonzero(growth.any(1))):
        steps[grown] *= np.take_along_axis(shrink[grown], growth[grown, None], -1)
    return steps


@remembered
def _climb(hours: Ints, *arrays: NDArray[Any]) -> tuple[Floats, Floats]:
    """Each chart's highest level and its last one, if there were no cap."""
    climbed = running_sum(_steps(hours, *arrays))
    climbed -= np.minimum.accumulate(climbed, -1)
    return climbed.max(-1), climbed[..., -1].copy()


def _heights(watch: Watch, per_day: Floats, width: int) -> Floats:
    """How high each chart must climb at each volume: over sampling noise, and over the wobble of every span."""
    # Axes: [stream, chart, volume, span].
    alpha, days = watch.false_alarms[:, None, None, None], watch.usual.days[:, None, None, None]
    rate, trials = watch.hourly.mean(1)[:, None, None, None], per_day[:, None, :, None]
    g = watch.factors[..., None, None]
    moved = shift(rate, g)
    divergence = rel_entr(rate, moved) + rel_entr(1 - rate, 1 - moved)
    h = np.maximum(3, np.log1p(30 * np.minimum(24, trials * divergence) / alpha))
    z = -stdtrit(days - 1, alpha / 50)
    v = trials * rate * (1 - rate) * np.maximum(SPANS, width / DAY)
    c = abs(np.log(g))
    # A thin reference hides wobble that more traffic will reveal.
    wobble = np.maximum(watch.usual.wobble[:, None, None], ASSUMED_WOBBLE * (1 - ratio(trials[:, :, :1], trials, 1)))
    reach = c * np.sqrt(2 * h * v + (z * v) ** 2 * wobble) - c**2 * v / 2
    # At high volume, chance must not lift a change that is too small to matter over the first chart.
    an_hour = trials * divergence[:, :1] / 24
    return np.asarray(np.maximum(np.maximum(h, an_hour), reach).max(-1))


def _alarms(
    steps: Floats, height: Floats, active: Bools, times: Ints, suspected: Bools, last_is_open: bool
) -> tuple[Bools, Ints]:
    levels, over = _accumulate(steps, height)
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
    left_zero = np.take_along_axis(last_true(levels <= 0) + 1, over.argmax(1)[:, None], 1)[:, 0]
    return on, carry(np.minimum(left_zero, np.arange(len(times))), starts(on))


def _accumulate(steps: Floats, height: Floats) -> tuple[Floats, Floats]:
    """Each chart's level after each bucket, and how far it stood over its height before the cap."""
    steps, height = np.ascontiguousarray(steps.T), height.T
    levels, over = np.empty_like(steps), np.empty_like(steps)
    level = np.zeros_like(height)
    for bucket, step in enumerate(steps):
        level = level + step
        np.subtract(level, height, out=over[bucket])
        highest = np.maximum.reduce(over[bucket])
        if (highest >= 0).any():
            # The chart that fits the shift holds the alarm. The others would take long to fall once it ends.
            level = np.minimum(level, np.where((highest < 0) | (over[bucket] == highest), height, height / 3))
        level = np.maximum(level, 0, out=levels[bucket])
    return levels.T, over.T
