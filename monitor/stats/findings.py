"""Which alerts hold now, and the verdict that they add up to."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from monitor.spelling import DAY, HOUR, MINUTE
from monitor.stats import sentences
from monitor.stats.arrays import Bools, Ints, shift
from monitor.stats.counts import Counts
from monitor.stats.curves import Scores
from monitor.stats.rates import accuracy_at
from monitor.stats.sentences import Change
from monitor.stats.snapshot import Alert, Figures

DRIFT_ALERTS = ("accuracy_diverged", "prior_drift", "recall_dropped")
WINDOW_ALERTS = ("evaluation_mix_mismatch", "below_baseline")
#: How long a resolved alert is remembered, so that Alertmanager is sure to hear of it.
_RESOLVED_FOR = 5 * MINUTE
_TOLD_WITHIN = 3 * DAY


@dataclass(frozen=True)
class Finding:
    name: str
    #: Called only if the words are wanted: they may cost more than the finding did.
    describe: Callable[[], str]
    segment: str = "all"
    label: str | None = None
    early: bool = False


def model_findings(figures: Figures, counts: Counts, scores: Scores | None, now: float) -> Iterator[Finding]:
    drift, names = figures.drift, figures.segments

    @cache
    def since(segment: int, onset: int) -> Change:
        return Change(figures, counts, scores, segment, float(drift.times[onset]))

    def about(tell: Callable[[Change], str], segment: int, onset: Ints) -> Callable[[], str]:
        return lambda: tell(since(segment, int(onset)))

    for s in np.flatnonzero(drift.prior.on[:, -1:].any(-1)).tolist():
        onset, early = drift.prior.onset[s], bool(drift.prior.early[s])
        yield Finding("prior_drift", about(Change.prior_drift, s, onset), names[s], early=early)
        if drift.diverged[s, -1]:
            yield Finding("accuracy_diverged", about(Change.accuracy_diverged, s, onset), names[s], early=early)
    for s, c in np.argwhere(drift.recall.on[..., -1:].any(-1)).tolist():
        describe = about(partial(Change.recall_dropped, label=c), s, drift.recall.onset[s, c])
        yield Finding("recall_dropped", describe, names[s], figures.classes[c], bool(drift.recall.early[s, c]))
    if (shifted := figures.flags.shifted).on[-1:].any():
        describe = partial(sentences.flag_rate_shifted, figures, counts, float(figures.flags.times[shifted.onset]), now)
        yield Finding("flag_rate_shifted", describe, early=bool(shifted.early))
    for s in np.flatnonzero(_mix_mismatch(figures)).tolist():
        yield Finding("evaluation_mix_mismatch", partial(sentences.evaluation_mix_mismatch, figures, s), names[s])
    for s in np.flatnonzero(_on_longest(figures, lambda window: window.estimates.surely_below_baseline)).tolist():
        yield Finding("below_baseline", partial(sentences.below_baseline, figures, s), names[s])
    if figures.bias:
        yield Finding("labels_biased", partial(sentences.labels_biased, figures, figures.bias))


def _on_longest(figures: Figures, read: Callable[..., Bools]) -> Bools:
    """A value for each segment, from the longest window that it has."""
    return np.concatenate([read(figures.longest(0))[:1], read(figures.longest(1))[1:]])


def _has_estimates(figures: Figures) -> Bools:
    return _on_longest(figures, lambda window: ~np.isnan(window.estimates.rates.accuracy))


def _mix_mismatch(figures: Figures) -> Bools:
    tolerance, claim = figures.policy.accuracy_tolerance, figures.claim
    by_mix = _on_longest(figures, lambda window: abs(window.gap[:, 0]) > tolerance)
    at_usual = accuracy_at(claim.usual, claim.recall)
    return by_mix & ~(abs(at_usual - claim.accuracy) <= tolerance)


def undecided(figures: Figures, judged_until: float) -> Callable[[Alert], bool]:
    """Missing data resolves nothing: an alert that cannot be judged stays as it is.

    Nor can one be judged while buckets that were once mature wait for labels again.
    """
    blind = {figures.segments[s] for s in np.flatnonzero(~_has_estimates(figures))}
    maturity = figures.maturity
    withheld = figures.bias is not None or maturity.delay is None or maturity.frontier <= judged_until
    return lambda alert: (
        (alert.name in DRIFT_ALERTS and withheld)
        or (alert.name in DRIFT_ALERTS + WINDOW_ALERTS and alert.segment in blind)
    )


def update_alerts(
    before: Sequence[Alert], findings: Iterable[Finding], keep: Callable[[Alert], bool], now: float, retell: bool = True
) -> tuple[Alert, ...]:
    """An alert that goes on firing keeps its start, so that it never pages twice. Without `retell`, its words too."""
    old = {alert.key: alert for alert in before}
    alerts = []
    for finding in findings:
        earlier = old.pop((finding.name, finding.segment, finding.label), None)
        ongoing = earlier if earlier and earlier.end is None else None
        words = ongoing.description if ongoing and not retell else finding.describe()
        start, held_until = ongoing.start if ongoing else now, now + HOUR if finding.early else 0
        alerts.append(Alert(finding.name, finding.segment, finding.label, words, start, held_until))
    for alert in old.values():
        if alert.end is None:
            alerts.append(alert if keep(alert) or now < alert.held_until else replace(alert, end=max(now, alert.start)))
        elif now - alert.end < _RESOLVED_FOR:
            alerts.append(alert)
    return tuple(alerts)


def verdicts(figures: Figures, alerts: Sequence[Alert]) -> dict[str, str]:
    firing = {(alert.name, alert.segment) for alert in alerts if alert.end is None}
    moved, worse = (np.array([(name, s) in firing for s in figures.segments]) for name in DRIFT_ALERTS[1:])
    silent = any((name, "all") in firing for name in ("source_down", "outcomes_stale", "labels_stale"))
    drift, reference = figures.drift, figures.reference
    # Quiet means steady only where a tenfold prior and a failing class would have been noticed.
    sees_prior = (drift.detectable_rise < shift(reference.prevalence, 10)).any(1)
    sees_recall = (~np.isnan(drift.detectable_recall) | (reference.recall < 0.05)).sum(1) >= 2
    declared = figures.policy.maturity is not None
    waiting = declared and figures.dates is not None and figures.maturity.frontier <= figures.dates[0]
    # The predictions have moved, and the labels that will tell why are yet to come.
    flags = figures.flags
    if flags.shifted.on[-1:].any():
        silent |= figures.maturity.frontier < min(flags.times[int(flags.shifted.onset)] + _TOLD_WITHIN, flags.times[-1])
    conditions = {
        "unknown": (figures.bias is not None) | (~_has_estimates(figures) & (not waiting)),
        "both": moved & worse,
        "prior_moved": moved,
        "model_worse": worse,
        "learning": reference.learning,
        "steady": sees_prior & sees_recall & (not silent and not figures.maturity.doubtful),
    }
    chosen = np.select(list(conditions.values()), list(conditions), "unknown")
    return dict(zip(figures.segments, chosen.tolist(), strict=True))
