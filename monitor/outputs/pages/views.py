"""What each page is given to show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from markupsafe import Markup

from monitor.outputs.catalogue import ALERTS, SEVERITIES
from monitor.outputs.pages.axes import time_axis
from monitor.outputs.pages.drawing import stretches
from monitor.outputs.pages.plots import Backdrop, TimePlots
from monitor.outputs.pages.render import render
from monitor.outputs.pages.subject import Subject
from monitor.outputs.status import notes
from monitor.outputs.timeline import episode_name
from monitor.outputs.verdicts import VERDICT_WORDS
from monitor.stats.episodes import Timeline
from monitor.stats.snapshot import Alert, Snapshot
from monitor.stats.summary import Report
from monitor.stats.trend import Period, report_trend


def overview_page(snapshots: Sequence[Snapshot], ready: bool) -> str:
    """Every model, the most urgent first."""
    order = list(VERDICT_WORDS)
    cards = [_standing(snapshot, "all") for snapshot in snapshots]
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
    bars: dict[tuple[str, str], list[Period]] = {}
    alarms: dict[tuple[str, str | None], list[Period]] = {}
    for alert in sorted(timeline.episodes, key=lambda alert: alert.segment != "all"):
        period = alert.start, timeline.end if alert.end is None else alert.end
        bars.setdefault((episode_name(alert), _severity(alert)), []).append(period)
        if alert.segment == "all":
            alarms.setdefault((alert.name, alert.label), []).append(period)
    standing = _standing(timeline.snapshot, "all")
    return render(
        "replayed.html",
        timeline=timeline,
        standing=replace(standing, subject=standing.subject and replace(standing.subject, episodes=alarms)),
        x=x,
        bars={name: stretches(x, severity, name, periods) for (name, severity), periods in bars.items()},
        episodes=[(_severity(alert), episode_name(alert), alert) for alert in timeline.episodes],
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


def _standing(snapshot: Snapshot, segment: str) -> _Standing:
    # Trouble with the pipeline is the whole model's, and explains a segment's figures too.
    own = [a for a in snapshot.firing if a.segment == (segment if ALERTS[a.name].segmented else "all")]
    own.sort(key=lambda alert: (-SEVERITIES.index(_severity(alert)), list(ALERTS).index(alert.name)))
    listed = [(_severity(alert), episode_name(replace(alert, segment="all")), alert) for alert in own]
    figures = snapshot.figures
    return _Standing(
        snapshot,
        segment,
        snapshot.verdicts[segment],
        notes(snapshot),
        [entry for entry in listed if entry[0] != "info"],
        [entry for entry in listed if entry[0] == "info"],
        Subject(snapshot, figures, figures.segments.index(segment)) if figures else None,
    )


def _severity(alert: Alert) -> str:
    return ALERTS[alert.name].severity_for(alert.segment)
