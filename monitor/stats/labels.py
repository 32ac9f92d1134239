"""The labels that can be believed: mature ones, from times when they were given evenly."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from monitor.spelling import DAY, HOUR
from monitor.stats.arrays import Floats, take
from monitor.stats.counts import Counts
from monitor.stats.coverage import Coverage, never_labelled
from monitor.stats.maturity import Delays, Maturity, find_maturity
from monitor.stats.policy import Policy
from monitor.stats.sampling import reweighted
from monitor.stats.wording import percent

_LOOK_BACK = 30 * DAY
#: When this many positives were to be expected and none came, the feed is more likely at fault than chance.
_OVERDUE = 7


@dataclass(frozen=True)
class Bias:
    """Why estimates are withheld."""

    cause: Literal["late", "one_sided", "uneven", "unaudited"]
    #: The class that is never labelled, or whose predictions never are.
    label: int = 0
    #: The share of each predicted class that has a label, and over how long a time.
    coverage: Floats | None = None
    span: float = np.inf

    def explain(self, classes: Sequence[str], mode: str, maturity: str | None) -> str:
        """`mode` and `maturity` are how the reader would write those settings, if there are such."""
        late = f"set {maturity}" if maturity else "leave out the rows that are too young to have them"
        remedies = f"If only positives are reported, set {mode}positives_only. If some labels come late, {late}."
        if self.cause == "late":
            return (
                "Labels are still arriving, and the history is too short to learn how long they take, so the "
                f"estimates are withheld. Set {maturity} to the time within which nearly all labels arrive."
            )
        if self.cause == "unaudited":
            return (
                f"No row predicted {classes[self.label]} has a label, so only the other classes' precision can be "
                "known. Audit a random sample of those rows."
            )
        if self.coverage is None:
            return (
                f"No row is ever labelled {classes[self.label]}, while other rows stay unlabelled, so every "
                f"estimate is withheld. {remedies}"
            )
        most, least = int(np.nanargmax(self.coverage)), int(np.nanargmin(self.coverage))
        return (
            f"{percent(self.coverage[most])} of the rows predicted {classes[most]} have a label, but "
            f"{percent(self.coverage[least])} of those predicted {classes[least]}, so the estimates that this would "
            f"bias are withheld. If rows are sampled for review by their prediction alone, set {mode}sampled. "
            + remedies
        )


@dataclass(frozen=True)
class Labels:
    maturity: Maturity
    #: The counts behind the estimates, and the part of them that the drift rule may see.
    mature: Counts
    trusted: Counts
    bias: Bias | None


def as_declared(mature: Counts, policy: Policy) -> Counts:
    """Where only positives are reported, a mature row with no label is a negative. Samples get their weights."""
    if policy.label_mode == "sampled":
        return reweighted(mature)
    if policy.label_mode != "positives_only" or policy.positive is None:
        return mature
    return mature.labelled_as(1 - policy.positive)


def weigh_labels(counts: Counts, delays: Delays, policy: Policy, now: float) -> Labels:
    whole = counts.only(0)
    maturity = find_maturity(whole, delays, policy.maturity, now)
    if policy.label_mode == "positives_only":
        maturity = replace(maturity, frontier=_reported_until(whole, maturity.frontier))
    mature = as_declared(counts.between(-np.inf, maturity.frontier), policy)
    nothing = take(mature, slice(0))
    overall = mature.only(0)
    missing = never_labelled((whole if maturity.delay is None else overall).tally())
    if missing is not None and policy.label_mode == "complete":
        return Labels(maturity, mature, nothing, Bias("one_sided", missing))
    if maturity.delay is None:
        return Labels(maturity, mature, nothing, Bias("late") if counts.is_labelled.any() else None)
    if overall.is_labelled.all():
        return Labels(maturity, mature, mature, None)
    if policy.label_mode == "sampled":
        return Labels(maturity, mature, *_audited(mature, overall))
    if bias := _recent_bias(overall, maturity.frontier):
        return Labels(maturity, mature, nothing, bias)
    spoilt = np.zeros(len(mature.bucket), bool)
    for length in {counts.width, max(counts.width, 6 * HOUR), DAY}:
        spells, spell = np.unique(mature.bucket // length, return_inverse=True)
        group = spell * len(mature.segments) + mature.segment
        uneven = Coverage.grouped(mature, group, len(spells) * len(mature.segments)).uneven
        spoilt |= uneven[group] | uneven[group - mature.segment]
    return Labels(maturity, mature, take(mature, ~spoilt), None)


def _audited(mature: Counts, overall: Counts) -> tuple[Counts, Bias | None]:
    """Sampled labels describe the flagged rows, not the population, until the rest are audited too."""
    coverage = Coverage.of(overall.tally())
    rows, labelled = coverage.rows[0], coverage.labelled[0]
    audits = overall.bucket[overall.is_labelled & (overall.predicted == rows.argmax())]
    unaudited = (labelled == 0) & (rows >= 100) & labelled.any() & (overall.bucket[-1] - overall.bucket[0] >= DAY)
    trusted = mature.between(audits[0] if len(audits) and not unaudited.any() else np.inf, np.inf)
    return trusted, Bias("unaudited", int(unaudited.argmax())) if unaudited.any() else None


def _reported_until(overall: Counts, frontier: float) -> float:
    """Where only positives are reported, a feed that has stopped must not read as a prevalence of 0."""
    reported = overall.bucket[overall.is_labelled]
    if not len(reported):
        return min(frontier, float(overall.bucket[0])) if len(overall.bucket) else frontier
    end = float(reported[-1] + overall.width)
    before = overall.between(end - _LOOK_BACK, end)
    expected = overall.between(end, frontier).rows.sum() * before.rows[before.is_labelled].sum() / before.rows.sum()
    return end if expected >= _OVERDUE else frontier


def _recent_bias(overall: Counts, frontier: float) -> Bias | None:
    """Uneven coverage that lasts up to now, whenever it began."""
    recent = overall.between(overall.bucket[-1] - _LOOK_BACK, frontier)
    times, index = recent.by_bucket()
    since_each = Coverage.grouped(recent, index, len(times)).from_each_on()
    uneven = np.flatnonzero(since_each.uneven)
    if not len(uneven):
        return None
    # A spell that has ended is left to the guard on each spell and on each window.
    first, last = uneven[0], uneven[-1]
    after = np.searchsorted(times, times[last] + DAY)
    if after < len(times) and _spread(since_each, after) < _spread(since_each, last) / 4:
        return None
    shortfall, rows = since_each.evenly - since_each.labelled, since_each.rows.sum(1)
    lately = (rows >= rows[first] / 4).sum() - 1
    label = shortfall[first].argmax()
    if shortfall[lately, label] / rows[lately] < shortfall[first, label] / rows[first] / 4:
        return None
    return Bias("uneven", coverage=since_each.share[first], span=frontier - times[first])


def _spread(coverage: Coverage, group: int) -> float:
    """How far the classes' coverage differs, allowing for chance."""
    share, rows = coverage.share[group], coverage.rows[group]
    present = rows > 0
    if present.sum() < 2:
        return 1
    return float(
        np.ptp(share[present]) + 2 * np.sqrt((share * (1 - share) + 1 / (rows + 1)) / (rows + 1))[present].max()
    )
