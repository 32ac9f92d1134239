"""What `replay` found, as a timeline for the terminal and as JSON."""

from typing import Any

from monitor.outputs.catalogue import severity_of
from monitor.outputs.terminal import paragraph, table
from monitor.outputs.verdicts import VERDICT_WORDS
from monitor.spelling import DAY, format_duration, format_time, printable
from monitor.stats.episodes import Timeline
from monitor.stats.snapshot import Alert
from monitor.stats.wording import named, when

_COLUMNS = 60


def episodes_document(timeline: Timeline) -> list[dict[str, Any]]:
    return [
        {
            "model": timeline.snapshot.model,
            "segment": alert.segment,
            "alert": alert.name,
            "class": alert.label,
            "start": format_time(alert.start),
            "end": None if alert.end is None else format_time(alert.end),
            "severity": severity_of(alert),
            "description": alert.description,
        }
        for alert in timeline.episodes
    ]


def model_document(timeline: Timeline) -> dict[str, Any]:
    start, end = format_time(timeline.start), format_time(timeline.end)
    return {"model": timeline.snapshot.model, "start": start, "end": end, "verdict": timeline.verdict}


def timeline_text(timeline: Timeline) -> str:
    model = timeline.snapshot.model
    episodes, days = timeline.episodes, (timeline.end - timeline.start) / DAY
    critical = sum(severity_of(alert) == "critical" for alert in episodes)
    count = f"{len(episodes)} episode{'s' * (len(episodes) != 1)}, {critical} critical" if episodes else "no alerts"
    lines = [
        printable(f"{model}: {count} in {days:,.0f} days, from {when(timeline.start)} to {when(timeline.end)}"),
        f"  Verdict at the end: {timeline.verdict} ({VERDICT_WORDS[timeline.verdict]})",
    ]
    if episodes:
        lines += ["", *(f"  {row}" for row in table(_bars(timeline), numeric=False)), ""]
    for alert in episodes:
        lasted = "still firing" if alert.end is None else f"for {format_duration(alert.end - alert.start)}"
        severity = severity_of(alert)
        lines.append(printable(f"  {when(alert.start)}  {severity.upper()} {episode_name(alert)}, {lasted}"))
        # The main alert repeats prior_drift's sentences, and segments would repeat the model's.
        said = any(a.name == "accuracy_diverged" and (a.segment, a.start) == ("all", alert.start) for a in episodes)
        if alert.segment == "all" and not (alert.name == "prior_drift" and said):
            lines += [f"      {row}" for row in paragraph(alert.description)]
    return "\n".join(lines)


def episode_name(alert: Alert) -> str:
    return (
        alert.name
        + (f" of {named(alert.label)}" if alert.label else "")
        + ("" if alert.segment == "all" else f" in {alert.segment}")
    )


def _bars(timeline: Timeline) -> list[list[str]]:
    def column(time: float) -> int:
        return min(_COLUMNS - 1, int((time - timeline.start) / (timeline.end - timeline.start) * _COLUMNS))

    bars: dict[str, list[str]] = {}
    for alert in sorted(timeline.episodes, key=lambda alert: alert.segment != "all"):
        first, last = column(alert.start), column(timeline.end if alert.end is None else alert.end)
        bars.setdefault(episode_name(alert), ["."] * _COLUMNS)[first : last + 1] = "#" * (last + 1 - first)
    axis = format_time(timeline.start)[:10].ljust(_COLUMNS - 10) + format_time(timeline.end)[:10]
    return [["", axis], *([name, "".join(bar)] for name, bar in bars.items())]
