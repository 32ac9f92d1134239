"""Production in its usual state, from which drift is measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitor.spelling import DAY
from monitor.stats.arrays import Bools, Floats, Ints, concatenate, running_sum, take
from monitor.stats.counts import Counts
from monitor.stats.policy import Policy
from monitor.stats.streams import Series, series
from monitor.stats.usual import Usual, assume, measure, with_wobble_of

#: A stream goes on learning until its class has this many labelled rows.
ENOUGH_ROWS = 30

#: When each segment starts to learn, and when each of its classes has learned (infinity if not yet).
_Span = tuple[Floats, Floats]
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
    #: The rows from which the whole model's shares, and its recalls, were learned. Empty until they are.
    share_rows: Counts
    recall_rows: Counts
    #: The configured period has passed, and holds no labelled row.
    period_is_empty: bool


def find_reference(counts: Counts, live: Series, policy: Policy, frontier: float, frozen: Starts) -> Reference:
    plan, segments = policy.reference, counts.segments
    shape = live.hits.shape[:2]
    begin = -np.inf if plan.start is None else plan.start
    since = -np.inf if policy.since is None else policy.since
    # A new version learns its own recalls, whatever the reference period says.
    recall_end = plan.end if since <= begin else None
    share_plan = begin, plan.end, plan.learn, frontier, frozen.get("share")
    recall_plan = max(begin, since), recall_end, plan.learn, frontier, frozen.get("recall")
    spans = {"share": learning_span(live, segments, *share_plan)}
    spans["recall"] = spans["share"] if recall_plan == share_plan else learning_span(live, segments, *recall_plan)
    shares, misses = _measure_both(live, spans["share"], spans["recall"])
    share_rows, recall_rows = (
        counts.between(start[0, 0], end[0].max(where=end[0] < np.inf, initial=-np.inf)) for start, end in spans.values()
    )
    if plan.is_evaluation and policy.evaluation and policy.evaluation.history:
        share_rows = recall_rows = policy.evaluation.history.among(segments)
        past_shares, past_misses = _from_history(share_rows, since)
        all_shares, all_misses = [_prefer(past_shares, shares)], [_prefer(past_misses, misses)]
    else:
        all_shares, all_misses = (
            _with_declared(shares, policy, begin),
            _with_evaluated(misses, policy, max(begin, since)),
        )

    prevalence, recall = all_shares[0].rate.reshape(shape), 1 - all_misses[0].rate.reshape(shape)
    shares, misses = (
        take(usual, usual.ready < np.inf) for usual in (concatenate(*all_shares), concatenate(*all_misses))
    )
    known = np.zeros(shape, bool)
    known[misses.segment, misses.label] = True
    known &= ~np.isnan(prevalence)
    # A class that has never occurred cannot be waited for, but one class alone is no reference.
    learning = (~known & live.labelled.any(-1)).any(1) | (known.sum(1) < 2)
    starts = {
        name: {segments[s]: float(start[s, 0]) for s in np.flatnonzero(start + plan.learn <= frontier)}
        | dict(frozen.get(name, {}))
        for name, (start, _) in spans.items()
    }
    empty = (
        plan.end is not None and len(live.times) > 0 and plan.end <= spans["share"][0][0, 0] and plan.end <= frontier
    )
    return Reference(_as_mix(prevalence), recall, shares, misses, learning, starts, share_rows, recall_rows, empty)


def _measure_both(live: Series, share_span: _Span, recall_span: _Span) -> tuple[Usual, Usual]:
    start, end = share_span
    if end.shape[1] == 2:
        # Each share is the other's complement, so both are learned from the same rows.
        end = np.broadcast_to(end.max(1, keepdims=True), end.shape)
    misses = measure(live.miss_rate, live.times, live.width, *recall_span)
    return measure(live.share(1 - misses.rate.reshape(end.shape)), live.times, live.width, start, end), misses


def _with_declared(learned: Usual, policy: Policy, ready: float) -> list[Usual]:
    """The share streams: first one for each segment and class, then any more for the whole model."""
    plan, evaluation = policy.reference, policy.evaluation
    if plan.is_evaluation and evaluation:
        declared = assume(evaluation.prevalence, np.full_like(evaluation.rows, evaluation.rows.sum()), ready)
    elif plan.prevalence is not None:
        declared = assume(plan.prevalence, None, ready)
    else:
        return [learned]
    first, later = _until_measured(declared, learned)
    return [_prefer(first, learned), later]


def _with_evaluated(learned: Usual, policy: Policy, ready: float) -> list[Usual]:
    """The miss streams, in the same order. A model that is worse than evaluated must not become the norm."""
    plan, evaluation = policy.reference, policy.evaluation
    if evaluation is None or np.isnan(evaluation.recall).any():
        return [learned]
    first, later = _until_measured(assume(1 - evaluation.recall, evaluation.rows, ready), learned)
    if plan.is_evaluation:
        return [_prefer(first, learned), later, take(learned, learned.segment == 0)]
    if plan.start is not None and plan.end is None:
        # The user has accepted a new normal, so the evaluation only bridges the learning.
        return [learned, take(first, np.isinf(first.retired))]
    return [learned, first, later]


def learning_span(
    live: Series,
    segments: Sequence[str],
    earliest: float,
    fixed_end: float | None,
    least: float,
    frontier: float,
    frozen: Mapping[str, float] | None,
) -> _Span:
    times = np.append(live.times, np.inf)
    rows, allowed = live.labelled, live.times >= earliest
    start = np.array([(frozen or {}).get(name, np.nan) for name in segments], float)
    if (unknown := np.isnan(start)).any():
        start[unknown] = _first_rows(rows[unknown].sum(1) * allowed, live.times, least)
    start = start[:, None]

    so_far = rows * (allowed & (live.times >= start[..., None]))
    np.cumsum(so_far, -1, out=so_far)
    enough = times[np.count_nonzero(so_far < ENOUGH_ROWS, -1)] + live.width
    end = np.maximum(start + least, enough)
    if fixed_end is not None:
        in_period = (rows * (allowed & (live.times < fixed_end))).sum(-1)
        covered = in_period >= np.where(np.arange(len(rows)) == 0, 1, ENOUGH_ROWS)[:, None]
        end = np.where(covered, fixed_end, np.maximum(end, fixed_end))
    return start, np.where(end <= frontier, end, np.inf)


def _first_rows(rows: Floats, times: Ints, least: float) -> Floats:
    """When each segment's rows begin. A few strays from long before, such as a test row or a zero date, don't count."""
    total = running_sum(rows)
    filled = np.diff(total) > 0
    latest = np.maximum.accumulate(np.where(filled, times, -np.inf), axis=1)
    gap = times - np.concatenate([np.full((len(rows), 1), -np.inf), latest], 1)[:, :-1]
    fresh = filled & (gap > max(least, 14 * DAY)) & (total[:, :-1] < ENOUGH_ROWS)
    start = np.where(fresh, times, -np.inf).max(1, initial=-np.inf)
    return np.where(start > -np.inf, start, np.inf)


def _from_history(history: Counts, since: float) -> tuple[Usual, Usual]:
    """The usual shares and miss rates of an evaluation that has days of its own."""
    past = series(history, "complete")
    enough = (past.labelled.sum(-1) >= ENOUGH_ROWS) | (np.arange(len(history.segments)) == 0)[:, None]
    span = np.array(-np.inf), np.where(enough, past.times[-1] + 1.0, np.inf)
    shares, misses = _measure_both(past, span, span)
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
    """Classes finish learning at different times, so the commonest one takes what the others leave."""
    commonest = np.arange(shares.shape[1]) == np.nan_to_num(shares).argmax(1)[:, None]
    rest = 1 - np.where(commonest, 0, shares).sum(1, keepdims=True)
    return np.where(commonest & (abs(rest - shares) > 1e-12), rest, shares)
