"""Production in its usual state, from which drift is measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitor.spelling import DAY
from monitor.stats.arrays import Bools, Floats, concatenate, ratio, running_sum, take
from monitor.stats.counts import Counts
from monitor.stats.policy import Policy
from monitor.stats.streams import Series, series
from monitor.stats.usual import Usual, assume, measure, with_wobble_of

#: A stream goes on learning until its class has this many labelled rows.
ENOUGH_ROWS = 30

#: When each segment began to learn its shares, and its recalls. Kept, so that a backfill moves nothing.
Starts = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Reference:
    #: [segment, class]; NaN while it is being learned.
    prevalence: Floats
    recall: Floats
    #: The streams that are ready to be watched.
    shares: Usual
    misses: Usual
    #: [segment]
    learning: Bools
    starts: Starts


def find_reference(counts: Counts, live: Series, policy: Policy, frontier: float, frozen: Starts) -> Reference:
    plan, evaluation = policy.reference, policy.evaluation
    shape = live.hits.shape[:2]
    begin = -np.inf if plan.start is None else plan.start
    since = -np.inf if policy.since is None else policy.since
    # A new version learns its own recalls, whatever the reference period says.
    fixed_end = plan.end if plan.end is not None and since <= begin else None
    share_start, share_end = _span(live, counts.segments, begin, plan.end, plan.learn, frontier, frozen.get("share"))
    miss_start, miss_end = _span(
        live, counts.segments, max(begin, since), fixed_end, plan.learn, frontier, frozen.get("recall")
    )
    if shape[1] == 2:
        share_end = np.broadcast_to(share_end.max(1, keepdims=True), shape)
    misses = measure(live.miss_rate(), live.times, live.width, miss_start, miss_end)
    shares = measure(live.share(1 - misses.rate.reshape(shape)), live.times, live.width, share_start, share_end)

    extra_shares, extra_misses = [], []
    if plan.is_evaluation and evaluation and evaluation.history:
        past_shares, past_misses = _from_history(evaluation.history, counts.segments, since)
        shares, misses = _prefer(past_shares, shares), _prefer(past_misses, misses)
    else:
        declared = evaluation.prevalence if plan.is_evaluation and evaluation else plan.prevalence
        if declared is not None:
            total = np.full(shape[1], evaluation.rows.sum()) if plan.is_evaluation and evaluation else None
            first, later = _until_measured(assume(declared, total, begin), shares)
            shares, extra_shares = _prefer(first, shares), [later]
        if evaluation and not np.isnan(evaluation.recall).any():
            first, later = _until_measured(assume(1 - evaluation.recall, evaluation.rows, max(begin, since)), misses)
            if plan.is_evaluation:
                misses, extra_misses = _prefer(first, misses), [later, take(misses, misses.segment == 0)]
            elif plan.start is not None and plan.end is None:
                # The user has accepted a new normal, so the evaluation only bridges the learning.
                extra_misses = [take(first, np.isinf(first.retired))]
            else:
                extra_misses = [first, later]

    prevalence = shares.rate.reshape(shape)
    watched_shares, watched_misses = (
        take(usual, usual.ready < np.inf)
        for usual in (concatenate(shares, *extra_shares), concatenate(misses, *extra_misses))
    )
    has_recall = np.zeros(shape, bool)
    has_recall[watched_misses.segment, watched_misses.label] = True
    known = has_recall & ~np.isnan(prevalence)
    # A class that has never occurred cannot be waited for, but one class alone is no reference.
    learning = (~known & live.labelled.any(-1)).any(1) | (known.sum(1) < 2)
    starts = {
        name: {
            segment: float(t)
            for segment, t in zip(counts.segments, start[:, 0], strict=True)
            if t + plan.learn <= frontier
        }
        for name, start in (("share", share_start), ("recall", miss_start))
    }
    starts = {name: {**frozen.get(name, {}), **found} for name, found in starts.items()}
    return Reference(
        _as_mix(prevalence), 1 - misses.rate.reshape(shape), watched_shares, watched_misses, learning, starts
    )


def _span(
    live: Series,
    segments: Sequence[str],
    earliest: float,
    fixed_end: float | None,
    least: float,
    frontier: float,
    frozen: Mapping[str, float] | None,
) -> tuple[Floats, Floats]:
    """When each segment starts to learn, and when each of its classes has learned (infinity if not yet)."""
    times = np.append(live.times, np.inf)
    rows = live.labelled * (live.times >= earliest)
    total = running_sum(rows.sum(1))
    # A few strays from long before, such as a test row or a zero date, do not start the clock.
    filled = np.diff(total, append=np.inf) > 0
    latest_before = np.maximum.accumulate(np.where(filled, times, -np.inf), axis=1)
    gap = live.times - np.concatenate([np.full((len(rows), 1), -np.inf), latest_before], 1)[:, : len(live.times)]
    fresh = filled[:, :-1] & (gap > max(least, 14 * DAY)) & (total[:, :-1] < ENOUGH_ROWS)
    start = np.where(fresh, live.times, -np.inf).max(1, initial=-np.inf)
    start = np.where(start > -np.inf, start, np.inf)
    start = np.array([(frozen or {}).get(name, found) for name, found in zip(segments, start, strict=True)])[:, None]

    so_far = running_sum(rows * (live.times >= start[..., None]))[..., 1:]
    enough = times[(so_far < ENOUGH_ROWS).sum(-1)] + live.width
    end = np.maximum(start + least, enough)
    if fixed_end is not None:
        in_period = (rows * (live.times < fixed_end)).sum(-1)
        covered = in_period >= np.where(np.arange(len(rows)) == 0, 1, ENOUGH_ROWS)[:, None]
        end = np.where(covered, fixed_end, np.maximum(end, fixed_end))
    return start, np.where(end <= frontier, end, np.inf)


def _from_history(history: Counts, segments: Sequence[str], since: float) -> tuple[Usual, Usual]:
    """The usual shares and miss rates of an evaluation that has days of its own."""
    position = np.array([segments.index(name) if name in segments else -1 for name in history.segments])
    shared = take(history, position[history.segment] >= 0)
    past = series(replace(shared, segments=tuple(segments), segment=position[shared.segment]), "complete")
    enough = (past.labelled.sum(-1) >= ENOUGH_ROWS) | (np.arange(len(segments)) == 0)[:, None]
    start, end = np.array(-np.inf), np.where(enough, past.times[-1] + 1.0, np.inf)
    misses = measure(past.miss_rate(), past.times, past.width, start, end)
    if end.shape[1] == 2:
        end = np.broadcast_to(end.max(1, keepdims=True), end.shape)
    shares = measure(past.share(1 - misses.rate.reshape(end.shape)), past.times, past.width, start, end)
    return _ready_from(shares, -np.inf), _ready_from(misses, since)


def _ready_from(usual: Usual, time: float) -> Usual:
    return replace(usual, ready=np.where(usual.ready < np.inf, time, np.inf))


def _until_measured(assumed: Usual, measured: Usual) -> tuple[Usual, Usual]:
    """Assumed wobble serves until production has shown its own: the streams for before, and for after."""
    later = with_wobble_of(assumed, take(measured, measured.segment == 0))
    return replace(assumed, retired=later.ready), later


def _prefer(first: Usual, rest: Usual) -> Usual:
    """`rest`, with the streams that are ready in `first` in their place. Both begin with segment 0."""
    index = np.arange(len(rest.ready)) + len(first.ready)
    ready = np.flatnonzero(first.ready < np.inf)
    index[ready] = ready
    return take(concatenate(first, rest), index)


def _as_mix(shares: Floats) -> Floats:
    """Classes finish learning at different times, so their shares may be a little off a sum of 1."""
    total = shares.sum(1, keepdims=True)
    return np.where(np.isnan(total) | (abs(total - 1) < 1e-12), shares, ratio(shares, total))
