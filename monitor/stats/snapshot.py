"""All that is known about one model at one moment. Every output reads only this."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from monitor.spelling import format_time
from monitor.stats.arrays import Floats, Ints
from monitor.stats.audits import Audit
from monitor.stats.counts import Counts, Tally
from monitor.stats.decision import Decision
from monitor.stats.drift import Drift
from monitor.stats.estimates import Estimates
from monitor.stats.flags import Flags
from monitor.stats.labels import Bias
from monitor.stats.maturity import Maturity
from monitor.stats.pipeline import Intake, SourceHealth
from monitor.stats.policy import Policy
from monitor.stats.provisional import Provisional
from monitor.stats.rates import Claim
from monitor.stats.reference import Reference

VERDICTS = ("learning", "unknown", "steady", "prior_moved", "model_worse", "both")


@dataclass(frozen=True)
class Window:
    """Arrays cover every segment; `shown` lists those for which this window is configured and has rows."""

    name: str
    shown: Ints
    #: Ends now, and includes rows that are not mature.
    outcomes: Tally
    #: Ends where the mature rows do.
    mature: Tally
    estimates: Estimates
    expected_accuracy: Floats
    gap: Floats
    #: For the whole model, if only some rows get a label.
    audit: Audit | None
    #: For the whole model: from the mature rows if it has two classes, and from all rows if there are any.
    decision: Decision | None
    provisional: Provisional | None


@dataclass(frozen=True)
class Figures:
    """What the counts say."""

    classes: tuple[str, ...]
    segments: tuple[str, ...]
    positive: int | None
    policy: Policy
    #: The starts of the first and the last bucket with rows, future ones included.
    dates: tuple[float, float] | None
    maturity: Maturity
    #: The counts up to the maturity's frontier, with the label mode's missing negatives filled in.
    mature: Counts
    bias: Bias | None
    reference: Reference
    claim: Claim
    windows: tuple[Window, ...]
    drift: Drift
    flags: Flags

    def windows_of(self, segment: int) -> list[Window]:
        """Those of the model, or of its segments, the shortest first."""
        lengths = (self.policy.segment_windows if segment else None) or self.policy.windows
        return sorted((window for window in self.windows if window.name in lengths), key=lambda w: lengths[w.name])

    def longest(self, segment: int) -> Window:
        lengths = self.policy.all_windows
        return max(self.windows_of(segment), key=lambda window: lengths[window.name])


@dataclass(frozen=True)
class Alert:
    name: str
    segment: str
    #: The class, for `recall_dropped`.
    label: str | None
    description: str
    start: float
    #: An alarm from the open bucket is kept until then, whatever the rest of that bucket brings.
    held_until: float = 0
    end: float | None = None

    @property
    def key(self) -> tuple[str, str, str | None]:
        return self.name, self.segment, self.label


@dataclass(frozen=True)
class Snapshot:
    model: str
    time: float
    #: None, with `error`, if the model's ledger cannot be used.
    figures: Figures | None
    #: By segment.
    verdicts: Mapping[str, str]
    #: Those that fire, and those that resolved a short while ago.
    alerts: tuple[Alert, ...] = ()
    sources: Mapping[str, SourceHealth] = field(default_factory=dict)
    intake: Intake = field(default_factory=Intake)
    newest_outcome: float | None = None
    error: str | None = None

    @property
    def firing(self) -> list[Alert]:
        return [alert for alert in self.alerts if alert.end is None]

    @property
    def notice(self) -> str | None:
        """Why the figures are missing, or not what the config asked for."""
        figures = self.figures
        if figures is None:
            return self.error
        if figures.maturity.doubtful:
            return (
                "A class has become scarce, and with so many rows unlabelled its labels may only be late. "
                "Set labels.maturity to how long labels take."
            )
        if figures.reference.period_is_empty:
            return (
                "No labelled row lies between reference.from and reference.to, so the first data after that period "
                "stands in for it. Correct the dates."
            )
        if any(window.outcomes.rows.any() or window.mature.rows.any() for window in figures.windows):
            return None
        if figures.dates is None:
            return "No rows have been counted yet."
        first, last = (format_time(time)[:10] for time in figures.dates)
        cause = ", and windows start at since" if (figures.policy.since or 0) > figures.dates[1] else ""
        return (
            f"Every window is empty: the data runs from {first} to {last}, it is now {format_time(self.time)[:10]}"
            f"{cause}. To look at that time, use `priorwatch report`, `replay`, or `run --once --at TIME`."
        )
