"""From counts to figures: which labels to believe, the reference, each window's estimates, and drift."""

from dataclasses import replace

import numpy as np

from monitor.stats.arrays import Floats, ratio
from monitor.stats.audits import plan_audit
from monitor.stats.counts import Counts
from monitor.stats.curves import Scores
from monitor.stats.decision import decide
from monitor.stats.drift import find_drift
from monitor.stats.estimates import estimate
from monitor.stats.flags import watch_flags
from monitor.stats.labels import Labels, weigh_labels
from monitor.stats.maturity import NO_DELAYS, Delays
from monitor.stats.outlook import Outlook
from monitor.stats.policy import Policy
from monitor.stats.rates import Claim, accuracy_at
from monitor.stats.reference import Reference, Starts, find_reference
from monitor.stats.snapshot import Figures, Window
from monitor.stats.streams import series


def assess(
    counts: Counts,
    policy: Policy,
    now: float,
    delays: Delays = NO_DELAYS,
    frozen: Starts | None = None,
    scores: Scores | None = None,
) -> Figures:
    dates = (float(counts.bucket[0]), float(counts.bucket[-1])) if len(counts.bucket) else None
    counts = counts.between(-np.inf, now)
    if policy.positive is None:
        policy = replace(policy, positive=counts.rarer_class)
    labels = weigh_labels(counts, delays, policy, now)
    frontier = labels.maturity.frontier
    live = series(labels.trusted, policy.label_mode)
    reference = find_reference(counts, live, policy, frontier, frozen or {})
    claim = _claim(policy, reference)
    drift = find_drift(live, reference, claim, policy, frontier)
    outlook = Outlook(policy, reference, scores, worse=bool(drift.recall.on[0, :, -1:].any()))
    return Figures(
        classes=counts.classes,
        segments=counts.segments,
        positive=policy.positive,
        policy=policy,
        dates=dates,
        maturity=labels.maturity,
        mature=labels.mature,
        bias=labels.bias,
        reference=reference,
        claim=claim,
        windows=tuple(_window(name, counts, labels, outlook, claim, now) for name in policy.all_windows),
        drift=drift,
        flags=watch_flags(counts.only(0), claim, policy, now, (frozen or {}).get("flags")),
    )


def _claim(policy: Policy, reference: Reference) -> Claim:
    """The evaluation, with the reference standing in for whatever it lacks."""
    usual, recall = _completed(reference.prevalence, reference.recall)
    evaluation = policy.evaluation
    if evaluation is None:
        return Claim(accuracy_at(usual, recall), usual, recall, usual)
    recall = np.where(np.isnan(evaluation.recall), recall[0], evaluation.recall)
    mix, recall = (np.broadcast_to(values, usual.shape) for values in (evaluation.prevalence, recall))
    return Claim(np.full(len(usual), evaluation.accuracy), mix, recall, usual)


def _completed(prevalence: Floats, recall: Floats) -> tuple[Floats, Floats]:
    """Classes too rare to have been learned must not hold up the rest: they count as average."""
    unlearned = np.isnan(prevalence)
    left = (1 - np.nansum(prevalence, 1, keepdims=True)).clip(min=0)
    ready = (left < 0.1) & ((~unlearned).sum(1, keepdims=True) >= 2)
    prevalence = np.where(unlearned & ready, ratio(left, unlearned.sum(1, keepdims=True)), prevalence)
    weights = np.nan_to_num(prevalence) * ~np.isnan(recall)
    known, hits = (np.nansum(a, 1, keepdims=True) for a in (weights, weights * recall))
    ready = (known > 0.9) & ((weights > 0).sum(1, keepdims=True) >= 2)
    return prevalence, np.where(np.isnan(recall) & ready, ratio(hits, known), recall)


def _window(name: str, counts: Counts, labels: Labels, outlook: Outlook, claim: Claim, now: float) -> Window:
    policy = outlook.policy
    length = policy.all_windows[name]
    since = -np.inf if policy.since is None else policy.since + -policy.since % counts.width
    latest, ripe = ((max(end - length, since), end) for end in (now, labels.maturity.frontier))
    cells = labels.mature.between(*ripe)
    outcomes, mature = counts.between(*latest).tally(), cells.tally()
    bias = labels.bias
    estimates = estimate(
        mature,
        policy.label_mode,
        # A short window may be too small to show a bias that a longer time has shown.
        distrusted=bias is not None and bias.span >= length,
        unusable=bias is not None and bias.cause in ("late", "one_sided"),
    )
    shown = ((outcomes.rows + mature.rows).sum((1, 2)) > 0) & (name in policy.segment_windows)
    shown[0] = name in policy.windows
    live = estimates.rates
    expected, gap = accuracy_at(live.prevalence, claim.recall), claim.gap(live)
    selective = policy.label_mode == "sampled" or (bias is not None and bias.cause == "uneven")
    audit = plan_audit(mature.rows[0], policy.positive) if selective else None
    decision = decide(policy, cells, mature, estimates, outlook.scores if shown[0] else None)
    provisional = outlook.over(outcomes, *latest) if shown[0] else None
    return Window(name, np.flatnonzero(shown), outcomes, mature, estimates, expected, gap, audit, decision, provisional)
