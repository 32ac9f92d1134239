"""Axes with round ticks, few enough for a phone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from numpy.typing import ArrayLike

from monitor.spelling import DAY, HOUR, MINUTE
from monitor.stats.arrays import Floats, ratio
from monitor.stats.trend import MONDAY

_MOST_TICKS = 5
_CLOCK_STEPS = (MINUTE, 5 * MINUTE, 15 * MINUTE, *(n * HOUR for n in (1, 3, 6, 12)), *(n * DAY for n in (1, 2, 7, 14)))
_MONTH_STEPS = (1, 2, 3, 6, 12, 24, 60, 120, 600)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    #: Each one's value and label.
    ticks: Sequence[tuple[float, str]]

    def place(self, values: ArrayLike) -> Floats:
        """In percent of the axis's length."""
        return ratio(100 * (np.asarray(values, float) - self.low), self.high - self.low)


def share_axis(low: float, high: float) -> Axis:
    """The least round range of shares that holds these two."""
    if high - low < 1e-7:
        margin = min(low, 1 - low) / 2 or 0.01
        low, high = max(0, low - margin), min(1, high + margin)
    rough = (high - low) / (_MOST_TICKS - 1)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(n * power for n in (1, 2, 2.5, 5, 10) if n * power >= rough * (1 - 1e-9))
    ticks = [n * step for n in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]
    return Axis(ticks[0], ticks[-1], [(tick, f"{100 * tick:.10f}".rstrip("0").rstrip(".") + "%") for tick in ticks])


def time_axis(start: float, end: float) -> Axis:
    for step in _CLOCK_STEPS:
        if (end - start) / step <= _MOST_TICKS:
            times = np.arange(start + (MONDAY - start) % step, end + 1, step).tolist()
            return Axis(start, end, [(time, _clock_label(time)) for time in times])
    first, last = (12 * moment.year + moment.month - 1 for moment in map(_moment, (start, end)))
    every = next(n for n in _MONTH_STEPS if (last - first) / n <= _MOST_TICKS + 2 * (n < 12))
    months = [datetime(n // 12, n % 12 + 1, 1, tzinfo=UTC) for n in range(first, last + 1) if n % every == 0]
    ticks = [(month.timestamp(), f"{month:%Y}" if month.month == 1 else f"{month:%b}") for month in months]
    return Axis(start, end, [tick for tick in ticks if tick[0] >= start])


def _moment(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)


def _clock_label(time: float) -> str:
    moment = _moment(time)
    return f"{moment:%H:%M}" if time % DAY else f"{moment.day} {moment:%b}"
