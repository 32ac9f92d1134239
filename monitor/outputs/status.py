"""A snapshot as the JSON of /api/v1/status, and the sentences that the status page shares with it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from monitor.outputs.catalogue import severity_of
from monitor.outputs.documents import by_name, rates_document, whole
from monitor.spelling import HOUR, format_time
from monitor.stats.arrays import take
from monitor.stats.rates import CAUSES
from monitor.stats.reference import ENOUGH_ROWS
from monitor.stats.snapshot import Figures, Snapshot, Window
from monitor.stats.summary import plain
from monitor.stats.wording import mix, percent, when


def notes(snapshot: Snapshot) -> list[str]:
    """What is amiss, or missing, although no alert may say so."""
    found = [snapshot.notice, *(health.error for health in snapshot.sources.values())]
    if (figures := snapshot.figures) and (audit := figures.longest(0).audit) and not figures.bias:
        found.append(audit.explain(figures.classes))
    return [note for note in dict.fromkeys(found) if note]


def telling_window(figures: Figures, segment: int) -> Window:
    """The shortest window with enough rows of each class to go by; failing that, the longest that has estimates."""
    windows = figures.windows_of(segment)
    known = [window for window in windows if not np.isnan(window.estimates.rates.accuracy[segment])] or windows
    return next((w for w in known if w.mature.labelled[segment].sum(-1).min() >= ENOUGH_ROWS), known[-1])


def span(snapshot: Snapshot, figures: Figures, window: Window) -> str:
    frontier = figures.maturity.frontier
    lags = snapshot.time - frontier > 2 * HOUR and figures.dates and frontier > figures.dates[0]
    return window.name + (f" to {when(frontier)} (later labels may be pending)" if lags else "")


def _summary(snapshot: Snapshot) -> str | None:
    figures = snapshot.figures
    if figures is None:
        return None
    window, evaluation = telling_window(figures, 0), figures.policy.evaluation
    rates = take(window.estimates.rates, 0)
    if np.isnan(rates.accuracy):
        return None
    reported = f" (reported {percent(evaluation.accuracy)})" if evaluation else ""
    return (
        f"Over {span(snapshot, figures, window)}, at {mix(figures.classes, rates.prevalence, figures.positive)}: "
        f"accuracy {percent(float(rates.accuracy))}{reported}, majority baseline "
        f"{percent(float(rates.majority_baseline))}, balanced accuracy {percent(float(rates.balanced_accuracy))}."
    )


def status_document(snapshot: Snapshot) -> dict[str, Any]:
    document: dict[str, Any] = {
        "name": snapshot.model,
        "time": format_time(snapshot.time),
        "verdict": snapshot.verdicts["all"],
        "summary": _summary(snapshot),
        "notes": notes(snapshot),
        "segments": {name: verdict for name, verdict in snapshot.verdicts.items() if name != "all"},
        "alerts": [
            {
                "alert": alert.name,
                "segment": alert.segment,
                "class": alert.label,
                "severity": severity_of(alert),
                "start": format_time(alert.start),
                "description": alert.description,
            }
            for alert in snapshot.firing
        ],
        "sources": {
            name: {"up": not health.failures, "error": health.error} for name, health in snapshot.sources.items()
        },
    }
    windows: dict[str, Mapping[str, Any]] = {}
    if figures := snapshot.figures:
        evaluation = figures.policy.evaluation
        document["reported_accuracy"] = evaluation and plain(evaluation.accuracy)
        for window in (window for window in figures.windows if window.name in figures.policy.windows):
            windows[window.name] = {
                "rows": whole(window.outcomes.rows[0].sum()),
                **rates_document(figures.classes, take(window.estimates.rates, 0)),
                "expected_accuracy": plain(window.expected_accuracy[0]),
                "audits_needed": window.audit.needed if window.audit else None,
                "accuracy_gap": by_name(CAUSES, window.gap[0]),
            }
    return document | {"windows": windows}
