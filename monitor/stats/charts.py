"""The drift rule: four CUSUM charts for each stream and direction, under one cap.

A chart adds up the log-likelihood ratio for the stream's odds having been multiplied by its factor g.
Its height comes from the reference's own wobble, so a large shift passes at once and wobble does not.
Axes are [stream, chart, bucket].
"""

from dataclasses import dataclass

import numpy as np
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
from monitor.stats.streams import Stream
from monitor.stats.usual import SPANS, Usual, hour_of_day

FACTORS = 1.5 ** np.array([1.0, 2, 4, 8])
_CALM_FOR = 12 * HOUR
#: The open bucket is looked at every minute, so only the large factors fire there, and with this much to spare.
_EARLY_CHARTS, _EARLY_MARGIN = slice(2, None), 4.0


@dataclass(frozen=True)
class Charted:
    #: [stream, bucket]: whether it is in alarm, and the bucket in which the change behind that began.
    on: Bools
    onset: Ints
    #: [stream]: in alarm only on the strength of the open bucket.
    early: Bools
    #: [stream]: the nearest rate that a month at the present volume would show; NaN if there is none.
    detectable: Floats


def chart(
    stream: Stream, times: Ints, width: int, usual: Usual, rising: Bools, false_alarms: Floats, last_is_open: bool
) -> Charted:
    """`false_alarms` is each stream's budget for 30 days."""
    x, n = (a * (times >= usual.ready[:, None]) for a in stream)
    g = np.where(rising[:, None], FACTORS, 1 / FACTORS)
    hourly = shift(usual.hourly, np.where(rising, usual.above, usual.below)[:, None])
    rate = hourly.mean(1, keepdims=True)
    height = _heights(rate, usual.per_day[:, None], usual, g, false_alarms, width)

    normaliser = np.log1p(hourly[:, None, :] * (g[..., None] - 1))[..., hour_of_day(times)]
    steps = x[:, None] * np.log(g)[..., None] - n[:, None] * normaliser
    # More traffic than the reference had makes the same wobble look like more evidence; scale it back.
    sums = running_sum(n)
    last_day = sums[:, 1:] - sums[:, np.searchsorted(times, times - DAY, "right")]
    level = np.floor(2 * np.log2(np.maximum(1, ratio(last_day, usual.per_day[:, None], 1)))).astype(int)
    heights = [
        _heights(rate, usual.per_day[:, None] * 2 ** (step / 2), usual, g, false_alarms, width) if step else height
        for step in range(level.max(initial=0) + 1)
    ]
    scale = height[..., None] / np.stack(heights, -1)
    if len(heights) > 1:
        steps *= np.take_along_axis(scale, level[:, None, :], -1)

    levels, over = _accumulate(steps, height)
    active = n > 0
    fired = active & (over >= 0).any(1)
    calm = ~any_along(levels > height[..., None] / 3, 1)
    if last_is_open:
        fired[:, -1] = active[:, -1] & (over[:, _EARLY_CHARTS, -1] >= _EARLY_MARGIN).any(1)
        calm[:, -1] = False
    cleared = calm & active & (times - carry(np.broadcast_to(times, n.shape), starts(calm)) >= _CALM_FOR)
    on = latch(fired, cleared)
    on &= carry(np.broadcast_to(times, n.shape), starts(on)) < usual.retired[:, None]

    # A change began when the chart that caught it last left zero.
    left_zero = np.take_along_axis(last_true(levels <= 0) + 1, over.argmax(1)[:, None], 1)[:, 0]
    onset = carry(np.minimum(left_zero, np.arange(len(times))), starts(on))

    month = n[:, times > times[-1] - 30 * DAY].sum(1)
    month = np.where(
        times[-1] - np.maximum(usual.ready, times[0]) < 30 * DAY, np.maximum(month, _month(usual, last_day)), month
    )
    needed = (
        ratio(height / np.take_along_axis(scale, level[:, None, -1:], -1)[..., 0], month[:, None], np.inf)
        + np.log1p(rate * (g - 1))
    ) / np.log(g)
    nearest = np.where(rising, needed.min(1), needed.max(1))
    return Charted(
        on, onset, starts(on)[:, -1] & last_is_open, np.where((nearest > 0) & (nearest < 1), nearest, np.nan)
    )


def _month(usual: Usual, last_day: Floats) -> Floats:
    """The trials that 30 days would bring, for a stream that has not been watched so long."""
    return 30 * np.where(np.isinf(usual.days), last_day[:, -1], usual.per_day)


def _heights(rate: Floats, per_day: Floats, usual: Usual, g: Floats, false_alarms: Floats, width: int) -> Floats:
    """How high each chart must climb: over sampling noise, and over the wobble of every span."""
    alpha = false_alarms[:, None]
    moved = shift(rate, g)
    divergence = rel_entr(rate, moved) + rel_entr(1 - rate, 1 - moved)
    h = np.maximum(3, np.log1p(30 * np.minimum(24, per_day * divergence) / alpha))
    z = -stdtrit(usual.days[:, None] - 1, alpha / 30)[..., None]
    variance = (per_day * rate * (1 - rate))[..., None] * np.maximum(SPANS, width / DAY)
    c = abs(np.log(g))[..., None]
    reach = c * np.sqrt(2 * h[..., None] * variance + (z * variance) ** 2 * usual.wobble[:, None]) - c**2 * variance / 2
    return np.maximum(h, reach.max(-1))  # type: ignore[no-any-return]


def _accumulate(steps: Floats, height: Floats) -> tuple[Floats, Floats]:
    """Each chart's level after each bucket, and how far it stood over its height before the cap."""
    steps, height = np.ascontiguousarray(steps.T), height.T
    levels, over = np.empty_like(steps), np.empty_like(steps)
    level = np.zeros_like(height)
    for bucket, step in enumerate(steps):
        level = level + step
        np.subtract(level, height, out=over[bucket])
        # All charts give up what the highest is over, so that none takes long to fall once a shift ends.
        level = np.maximum(level - np.maximum.reduce(over[bucket], initial=0), 0, out=levels[bucket])
    return levels.T, over.T
