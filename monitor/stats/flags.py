"""The early warning that needs no labels: the drift rule on the mix of the whole model's predictions."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from monitor.stats.arrays import Floats, Ints, any_along, concatenate, ratio, sum_into, take
from monitor.stats.charts import Watch, chart
from monitor.stats.counts import Counts
from monitor.stats.drift import Alarm, alarm, budget, memory
from monitor.stats.policy import Policy
from monitor.stats.rates import Claim
from monitor.stats.reference import learning_span
from monitor.stats.streams import Series, Stream
from monitor.stats.usual import measure

#: Its share of the false-alarm budget, which is what the streams of labels leave unspent.
_BUDGET = 0.2


@dataclass(frozen=True)
class Flags:
    times: Ints
    #: [bucket]
    shifted: Alarm
    #: [class]: the usual share of the predictions; NaN while it is being learned.
    usual: Floats
    #: When the learning began, once it has lasted its time.
    start: Mapping[str, float]
    #: When it ends, for the last class to be learned.
    ready: float


def watch_flags(overall: Counts, claim: Claim, policy: Policy, now: float, frozen: Mapping[str, float] | None) -> Flags:
    live, plan = _predictions(overall), policy.reference
    # Like its recalls, a new version's predictions are its own.
    begin = max(-np.inf if time is None else time for time in (plan.start, policy.since))
    fixed_end = plan.end if begin == plan.start else None
    start, end = learning_span(live, ("all",), begin, fixed_end, plan.learn, now, frozen)
    stream = live.share(np.ones((1, 1)))
    usual = measure(stream, live.times, live.width, start, end)
    mix, watched = usual.rate, usual.ready < np.inf
    if len(mix) == 2:
        # One share mirrors the other, and the rarer one takes longer to learn.
        watched &= usual.label == np.argmin(live.labelled[0].sum(-1))
        mix = np.where(watched, mix, 1 - mix[::-1]) if watched.any() else mix * np.nan
    recent = slice(-memory(live.width), None)
    times = live.times[recent]
    on, onset, confirmed = np.zeros((1, len(times)), bool), np.zeros((1, len(times)), int), np.zeros(1, bool)
    if watched.any() and len(times):
        once = take(usual, watched)
        both = concatenate(once, once)
        up = np.full(len(once.label), 1 + _smallest_change(mix, claim, policy))
        watch = Watch(both, np.append(up, 1 / up), budget(both, policy.false_alarms * _BUDGET), both.label < 0)
        stream = Stream(*(values[0, both.label, recent] for values in stream))
        charted = chart(stream, times, live.width, watch, times[-1] + live.width > now)
        on, onset, confirmed = charted.on, charted.onset * charted.on, charted.on[:, -1] & ~charted.early
    shifted = alarm(any_along(on, 0), onset.max(0), any_along(confirmed, 0))
    begun = {"all": float(start[0, 0])} if start[0, 0] + plan.learn <= now else {}
    return Flags(times, shifted, mix, begun, float(end[live.labelled.any(-1)].max(initial=0)) if begun else np.inf)


def _predictions(overall: Counts) -> Series:
    """The predictions as if they were labels, so that their shares are streams like any other."""
    times, index = overall.by_bucket()
    shape, cells = (1, len(overall.classes), len(times)), (overall.segment, overall.predicted, index)
    rows = population = sum_into(shape, cells, overall.rows)
    # Weights stand for rows that were left out. Where those are here too, only unlabelled, the rows are the population.
    if overall.is_labelled.all() or (overall.weight != overall.rows)[~overall.is_labelled].any():
        population = sum_into(shape, cells, overall.weight)
    # Each class is thinned to the one that is sampled least. Weighting up would invent evidence.
    thinned = population * ratio(rows, population, np.inf).min(1, keepdims=True)
    ones = np.ones((1, 1, len(times)))
    return Series(times, overall.width, thinned, thinned * 0, ones, ones, thinned.sum(1, keepdims=True), rows[0])


def _smallest_change(mix: Floats, claim: Claim, policy: Policy) -> float:
    """Where most flags are false alarms, even a doubled prior barely moves their rate, so smaller changes count."""
    change, positive = policy.smallest_change, policy.positive
    if positive is None or np.isnan(claim.recall[0]).any():
        return change
    doubled = 1 - ratio(1 - claim.recall[0, 1 - positive], mix[positive], 1)
    return float(np.clip(0.7 * doubled, change / 5, change))
