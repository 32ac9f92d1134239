"""A stream's usual state: its rate, its rhythm through the day, and how far it wobbles by itself."""

from dataclasses import dataclass, replace

import numpy as np

from monitor.spelling import DAY, HOUR
from monitor.stats.arrays import Floats, Ints, ratio, running_sum
from monitor.stats.intervals import clopper_pearson
from monitor.stats.memo import remembered
from monitor.stats.streams import Stream

#: The lengths of time, in days, over which wobble is measured.
SPANS = np.array([1 / 24, 3 / 24, 6 / 24, 12 / 24, 1, 2, 4, 8, 16, 32])
#: With no days to measure, assume 10% of daily noise and a daily cycle of ±30%.
_ASSUMED = 0.01 / np.maximum(SPANS, 1) + np.array([0.045, 0.043, 0.036, 0.018, 0, 0, 0, 0, 0, 0]) / 2
_ENOUGH_DAYS = 7
#: A chart picks the worst stretch, and that wobbles more than the average sliding window does.
_SLIDING = 2.0
ASSUMED_WOBBLE = _SLIDING * _ASSUMED


@dataclass(frozen=True)
class Usual:
    """One entry for each stream."""

    segment: Ints
    label: Ints
    rate: Floats
    #: [stream, hour of day]: the rate to expect.
    hourly: Floats
    #: The rate may truly be this many times higher or lower in odds, beyond what `wobble` allows for.
    above: Floats
    below: Floats
    #: Trials on a day that has any, and the number of such days; infinite if the wobble is assumed.
    per_day: Floats
    days: Floats
    #: [stream, span]: the variance of the log-odds over that span, sampling noise aside.
    wobble: Floats
    #: The stream is watched from `ready` on, and starts no alarm from `retired` on.
    ready: Floats
    retired: Floats


def measure(stream: Stream, times: Ints, width: int, start: Floats, end: Floats) -> Usual:
    """Fit each [segment, class] on its buckets in [start, end). With an infinite `end` it is not ready."""
    learned = slice(np.searchsorted(times, end.max(where=np.isfinite(end), initial=-np.inf)))
    return _measure(stream.events[..., learned], stream.trials[..., learned], times[learned], width, start, end)


@remembered
def _measure(x: Floats, n: Floats, times: Ints, width: int, start: Floats, end: Floats) -> Usual:
    segment, label = (index.ravel() for index in np.indices(end.shape))
    first, last = np.broadcast_to(start, end.shape).reshape(-1, 1), end.reshape(-1, 1)
    within = (times >= first) & (times < last) & np.isfinite(last)
    used = within.any(0)
    x, n = (a.reshape(end.size, len(times))[:, used] * within[:, used] for a in (x, n))
    times = times[used]

    events, trials = x.sum(1), n.sum(1)
    rate = (events + 2) / (trials + 4)
    day = times // DAY
    days = (n @ (day[:, None] == np.unique(day)) > 0).sum(1)
    hourly = _rhythm(x, n, rate[:, None], hour_of_day(times))
    expected = hourly[:, hour_of_day(times)]
    spread = _spread(x - n * expected, n * expected * (1 - expected), times, width, days)
    spread = np.where(days[:, None] < _ENOUGH_DAYS, np.maximum(spread, _ASSUMED), spread)
    # The rate is itself uncertain, from sampling and from the wobble of the days that it was measured on.
    uncertainty = 1 / ((trials + 4) * rate * (1 - rate)) + SPANS[-1] * spread[:, -1] / np.maximum(days, 1)
    ones = np.ones(end.size)
    return Usual(
        segment,
        label,
        rate=ratio(events, trials),
        hourly=hourly,
        above=ones,
        below=ones,
        per_day=ratio(trials, days, 0),
        days=np.maximum(days, _ENOUGH_DAYS).astype(float),
        wobble=_SLIDING * spread + uncertainty[:, None],
        ready=np.where(trials > 0, end.ravel(), np.inf),
        retired=ones * np.inf,
    )


def assume(rate: Floats, trials: Floats | None, ready: float) -> Usual:
    """The overall streams for rates that come with no days: declared ones, or counted in `trials` rows."""
    centre = np.clip(rate, 1e-9, 1 - 1e-9) if trials is None else (rate * trials + 0.5) / (trials + 1)
    lower, upper = (centre, centre) if trials is None else clopper_pearson(centre * trials, trials)
    odds = centre / (1 - centre)
    ones = np.ones(len(rate))
    return Usual(
        segment=np.zeros(len(rate), int),
        label=np.arange(len(rate)),
        rate=rate,
        hourly=np.repeat(centre[:, None], 24, 1),
        above=np.clip(ratio(upper, 1 - upper, np.inf) / odds, 1, 1e6),
        below=np.clip(ratio(lower, 1 - lower) / odds, 1e-6, 1),
        per_day=ones,
        days=ones * np.inf,
        wobble=np.tile(ASSUMED_WOBBLE, (len(rate), 1)),
        ready=np.where(np.isnan(rate), np.inf, ready),
        retired=ones * np.inf,
    )


def with_wobble_of(assumed: Usual, measured: Usual) -> Usual:
    """The assumed rates, with the rhythm and the wobble that production has since shown."""
    rhythm = measured.hourly / measured.hourly.mean(1, keepdims=True)
    return replace(
        measured,
        rate=assumed.rate,
        hourly=np.minimum(assumed.hourly * rhythm, (1 + assumed.hourly) / 2),
        above=assumed.above,
        below=assumed.below,
        ready=np.maximum(assumed.ready, measured.ready),
    )


def hour_of_day(times: Ints) -> Ints:
    return times % DAY // HOUR


def _rhythm(x: Floats, n: Floats, rate: Floats, hour: Ints) -> Floats:
    """Each hour's own rate, shrunk to the overall one unless the hours differ beyond chance."""
    in_hour = (hour[:, None] == np.arange(24)).astype(float)
    events, trials = x @ in_hour, n @ in_hour
    chi_square = ratio((events - trials * rate) ** 2, trials * rate * (1 - rate), 0).sum(1, keepdims=True)
    trust = np.maximum(0, 1 - ratio(48, chi_square, 1))
    return rate + trust * ((events + rate) / (trials + 1) - rate)  # type: ignore[no-any-return]


def _spread(residual: Floats, variance: Floats, times: Ints, width: int, days: Ints) -> Floats:
    """For each span, the variance that sliding windows show beyond their sampling noise."""
    residuals, variances = running_sum(residual), running_sum(variance)
    spread = np.zeros((len(days), len(SPANS)))
    for column, span in enumerate(SPANS):
        opening = np.searchsorted(times, times - max(span * DAY, width), "right")
        r, v = (sums[:, 1:] - sums[:, opening] for sums in (residuals, variances))
        r, v = r * (variance > 0), v * (variance > 0)
        # The rate was fitted to these same windows, which makes them look steadier than they are.
        excess = (r**2).sum(1) * ratio(days, np.maximum(days - max(span, 1), 0), 0) - v.sum(1)
        if span < 1:
            # Hours hold few events, so their excess is mostly chance unless it passes two standard errors.
            excess -= 2 * np.sqrt(2 * (v**2).sum(1) * max(1, span * DAY / width * 2 / 3))
        measured = np.maximum(0, ratio(excess, (v**2).sum(1), 0))
        spread[:, column] = np.where(span <= np.maximum(1, days / 10), measured, spread[:, column - 1] / 2)
    # What moves a whole day moves each of its hours too.
    return np.where(SPANS < 1, np.maximum(spread, spread[:, SPANS == 1]), spread)
