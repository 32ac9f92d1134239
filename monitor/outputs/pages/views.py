"""What each page is given to show."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from markupsafe import Markup

from monitor.outputs.catalogue import ALERTS, SEVERITIES, severity_of
from monitor.outputs.pages.axes import time_axis
from monitor.outputs.pages.drawing import stretches
from monitor.outputs.pages.plots import Alarms, Backdrop, TimePlots
from monitor.outputs.pages.render import render
from monitor.outputs.pages.subject import Subject
from monitor.outputs.status import notes
from monitor.outputs.timeline import episode_name
from monitor.outputs.verdicts import VERDICT_WORDS
from monitor.stats.arrays import T
from monitor.stats.episodes import Timeline
from monitor.stats.snapshot import Alert, Snapshot
from monitor.stats.summary import Report
from monitor.stats.trend import MOST_STEPS, Period, report_trend

#: The steps in an overview's plots.
_SMALL_PLOT = 32


def overview_page(snapshots: Sequence[Snapshot], ready: bool) -> str:
    """Every model, the most urgent first."""
    order = list(VERDICT_WORDS)
    cards = [_standing(snapshot, "all", most_steps=_SMALL_PLOT) for snapshot in snapshots]
    cards.sort(key=lambda card: (order.index(card.verdict), not card.alerts))
    return render("overview.html", cards=cards, ready=ready)


def model_page(snapshot: Snapshot, segment: str, runbook: str | None) -> str:
    return render("model.html", standing=_standing(snapshot, segment), runbook=runbook)


def report_page(report: Report, title: str) -> str:
    overall = report.overall
    trend = report.counts and report_trend(report.counts, report.mode, overall.withheld is not None)
    plots = TimePlots(trend, overall.classes, overall.positive, Backdrop()) if trend else None
    return render("report.html", report=report, title=title, plots=plots)


def replay_section(timeline: Timeline) -> Markup:
    """One model's part of `replay_page`. It is far smaller than the timeline, which holds all the counts."""
    x = time_axis(timeline.start, timeline.end)
    overall = [alert for alert in timeline.episodes if alert.segment == "all"]
    in_segments = [alert for alert in timeline.episodes if alert.segment != "all"]

    def fired(alerts: Sequence[Alert], key: Callable[[Alert], T]) -> dict[T, list[Period]]:
        found: dict[T, list[Period]] = {}
        for alert in alerts:
            found.setdefault(key(alert), []).append((alert.start, timeline.end if alert.end is None else alert.end))
        return found

    def shown(alerts: Sequence[Alert]) -> dict[str, object]:
        kinds = fired(alerts, lambda alert: (severity_of(alert), episode_name(alert)))
        return {
            "bars": {name: stretches(x, severity, name, periods) for (severity, name), periods in kinds.items()},
            "episodes": [(severity_of(alert), episode_name(alert), alert) for alert in alerts],
        }

    standing = _standing(timeline.snapshot, "all", fired(overall, lambda alert: (alert.name, alert.label)))
    return render(
        "replayed.html", timeline=timeline, standing=standing, x=x, overall=shown(overall), segments=shown(in_segments)
    )


def replay_page(sections: Iterable[Markup], title: str) -> str:
    return render("replay.html", sections=sections, title=title)


@dataclass(frozen=True)
class _Standing:
    """How a model, or one of its segments, stands."""

    snapshot: Snapshot
    segment: str
    verdict: str
    notes: Sequence[str]
    #: Severity, name and alert. Findings are the alerts of severity info.
    alerts: Sequence[tuple[str, str, Alert]]
    findings: Sequence[tuple[str, str, Alert]]
    #: None if the model's ledger cannot be used.
    subject: Subject | None


def _standing(
    snapshot: Snapshot, segment: str, episodes: Alarms | None = None, most_steps: int = MOST_STEPS
) -> _Standing:
    # Trouble with the pipeline is the whole model's, and explains a segment's figures too.
    own = [a for a in snapshot.firing if a.segment == (segment if ALERTS[a.name].segmented else "all")]
    own.sort(key=lambda alert: (-SEVERITIES.index(severity_of(alert)), list(ALERTS).index(alert.name)))
    listed = [(severity_of(alert), episode_name(replace(alert, segment="all")), alert) for alert in own]
    figures = snapshot.figures
    return _Standing(
        snapshot,
        segment,
        snapshot.verdicts[segment],
        notes(snapshot),
        [entry for entry in listed if entry[0] != "info"],
        [entry for entry in listed if entry[0] == "info"],
        Subject(snapshot, figures, figures.segments.index(segment), episodes, most_steps) if figures else None,
    )
