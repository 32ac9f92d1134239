"""One step of a model's life: counts and what was remembered go in, a snapshot and a new memory come out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from monitor.spelling import HOUR
from monitor.stats import sentences
from monitor.stats.assess import assess
from monitor.stats.counts import Counts
from monitor.stats.curves import Scores
from monitor.stats.findings import Finding, model_findings, undecided, update_alerts, verdicts
from monitor.stats.maturity import NO_DELAYS, Delays
from monitor.stats.pipeline import FAILURES, Intake, Pulse, SourceHealth, labels_silence, outcomes_silence
from monitor.stats.policy import Policy
from monitor.stats.reference import Starts
from monitor.stats.snapshot import Alert, Figures, Snapshot


@dataclass(frozen=True)
class Memory:
    """The little that cannot be worked out from the counts, and must survive a restart."""

    time: float | None = None
    first_time: float | None = None
    alerts: tuple[Alert, ...] = ()
    sources: Mapping[str, SourceHealth] = field(default_factory=dict)
    outcomes: Pulse = field(default_factory=Pulse)
    labels: Pulse = field(default_factory=Pulse)
    labelled_rows: float = 0
    #: Where the reference starts, and the settings under which that was fixed.
    starts: Starts = field(default_factory=dict)
    plan: str = ""
    #: The start of the latest bucket that the drift rule has seen, and the label settings at the time.
    judged_until: float = 0
    label_settings: str = ""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "Memory":
        memory = Memory(**stored)
        return replace(
            memory,
            alerts=tuple(Alert(**alert) for alert in stored.get("alerts", ())),
            sources={name: SourceHealth(**health) for name, health in stored.get("sources", {}).items()},
            outcomes=Pulse(**stored.get("outcomes", {})),
            labels=Pulse(**stored.get("labels", {})),
        )


@dataclass(frozen=True)
class Observed:
    """What the ledger holds now."""

    counts: Counts
    delays: Delays = NO_DELAYS
    intake: Intake = field(default_factory=Intake)
    newest_outcome: float | None = None
    #: A label table that several models share has many labels for rows that this one filters out.
    orphans_expected: bool = False
    scores: Scores | None = None


def judge(
    model: str, observed: Observed, policy: Policy, memory: Memory, now: float, retell: bool = True
) -> tuple[Snapshot, Memory]:
    """Without `retell`, an alert keeps the description that it began with."""
    counts, sources = observed.counts, memory.sources
    overall = counts.between(-np.inf, now).only(0)
    plan = repr((policy.reference.learn, policy.reference.start, policy.reference.end, policy.since))
    frozen = memory.starts if memory.plan == plan else {}
    figures = assess(counts, _after_outage(policy, memory, now), now, observed.delays, frozen, observed.scores)
    label_settings = repr((policy.label_mode, policy.maturity))
    # New settings are the user's word on what is right, so no alert is kept from under the old ones.
    same = (memory.plan, memory.label_settings) == (plan, label_settings)
    judged_until = min(memory.judged_until, now) if same else 0
    keep = undecided(figures, judged_until) if same else lambda _: False

    starts = {**figures.reference.starts, "flags": {**figures.flags.start, **frozen.get("flags", {})}}
    watching = memory.time is not None and now - memory.time < 2 * HOUR
    labelled = float(overall.rows[overall.is_labelled].sum())
    label_came = memory.time is not None and labelled > memory.labelled_rows
    memory = replace(
        memory,
        time=now,
        first_time=memory.first_time or now,
        outcomes=memory.outcomes.beat(observed.newest_outcome, now, watching),
        labels=memory.labels.beat(now if label_came else memory.labels.last, now, watching),
        labelled_rows=labelled,
        # A first load that was cut short may lack the oldest rows.
        starts=frozen if any(health.failures for health in sources.values()) else starts,
        plan=plan,
        judged_until=max(judged_until, float(figures.drift.times.max(initial=0))),
        label_settings=label_settings,
    )
    findings = [
        *model_findings(figures, counts, observed.scores, now),
        *_pipeline_findings(observed, overall, figures, policy.maturity, memory, now),
    ]
    alerts = update_alerts(memory.alerts, findings, keep, now, retell)
    snapshot = Snapshot(
        model, now, figures, verdicts(figures, alerts), alerts, sources, observed.intake, observed.newest_outcome
    )
    return snapshot, replace(memory, alerts=alerts)


def _after_outage(policy: Policy, memory: Memory, now: float) -> Policy:
    """While labels cannot come, rows get no older."""
    if policy.maturity is None:
        return policy
    source = memory.sources.get("labels", SourceHealth())
    stopped = (source.last_success or 0) if source.failures else now
    if memory.labels.last and any(alert.name == "labels_stale" and alert.end is None for alert in memory.alerts):
        stopped = min(stopped, memory.labels.last)
    return replace(policy, maturity=min(policy.maturity + now - stopped, now))


def failed(model: str, error: str, sources: Sequence[str], memory: Memory, now: float) -> tuple[Snapshot, Memory]:
    """The ledger cannot be used: no figure is shown, no source counts as read, and no alert resolves."""
    before = {name: memory.sources.get(name, SourceHealth()) for name in sources}
    health = {name: SourceHealth(old.failures + 1, old.last_success, error) for name, old in before.items()}
    alerts = update_alerts(memory.alerts, _sources_down(health), lambda _: True, now)
    snapshot = Snapshot(model, now, None, {"all": "unknown"}, alerts, health, error=error)
    return snapshot, replace(memory, alerts=alerts, sources=health)


def _sources_down(sources: Mapping[str, SourceHealth]) -> Iterator[Finding]:
    if down := {name: health for name, health in sources.items() if health.failures >= FAILURES}:
        yield Finding("source_down", partial(sentences.source_down, down))


def _pipeline_findings(
    observed: Observed, overall: Counts, figures: Figures, declared: float | None, memory: Memory, now: float
) -> Iterator[Finding]:
    policy = figures.policy
    yield from _sources_down(memory.sources)
    if silence := outcomes_silence(overall, memory.outcomes, policy.stale_after, now):
        yield Finding("outcomes_stale", partial(sentences.stale, "outcome", silence, "alerts.stale_after", now))
    watched = now - (memory.first_time or now)
    delay = figures.maturity.known_delay if declared is None else declared
    if silence := labels_silence(overall, memory.labels, delay, watched, policy.labels_stale_after, now):
        yield Finding(
            "labels_stale", partial(sentences.stale, "label", silence, "labels.maturity or labels.stale_after", now)
        )
    by_class = np.bincount(overall.actual[overall.is_labelled], overall.rows[overall.is_labelled], len(overall.classes))
    if refused := observed.intake.too_many(by_class.min() / max(by_class.sum(), 1), observed.orphans_expected):
        yield Finding("rows_rejected", partial(sentences.rows_rejected, refused, observed.intake.read_recently))
