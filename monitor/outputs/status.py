"""Snapshots as text and as JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from monitor.outputs.catalogue import ALERTS, SEVERITIES
from monitor.outputs.documents import by_name, rates_document, whole
from monitor.outputs.terminal import paragraph
from monitor.spelling import HOUR, format_time, printable
from monitor.stats.arrays import take
from monitor.stats.rates import CAUSES
from monitor.stats.snapshot import Snapshot
from monitor.stats.summary import plain
from monitor.stats.wording import mix, percent, when

VERDICT_WORDS = {
    "learning": "still learning what is usual",
    "unknown": "cannot tell from the data at hand",
    "steady": "neither the prior nor the model has changed",
    "prior_moved": "the prior moved; no recall is known to have dropped",
    "model_worse": "the model got worse; the prior is not known to have moved",
    "both": "the prior moved, and the model got worse",
}


def status_text(snapshots: Sequence[Snapshot], least: str = "info") -> str:
    """Each model's verdict, and its alerts of at least this severity."""
    blocks = []
    for snapshot in snapshots:
        verdict = snapshot.verdicts["all"]
        lines = [printable(f"{snapshot.model}: {verdict} ({VERDICT_WORDS[verdict]})")]
        notes = [snapshot.notice, *(health.error for health in snapshot.sources.values()), _headline(snapshot)]
        if (figures := snapshot.figures) and (audit := figures.longest(0).audit) and not figures.bias:
            notes.append(audit.explain(figures.classes))
        firing = {alert.key for alert in snapshot.firing}
        for alert in snapshot.firing:
            severity = ALERTS[alert.name].severity_for(alert.segment)
            repeats = (alert.name, "all", alert.label) in firing and alert.segment != "all"
            repeats |= alert.name == "prior_drift" and ("accuracy_diverged", alert.segment, None) in firing
            if severity in SEVERITIES[SEVERITIES.index(least) :] and not repeats:
                where = "" if alert.segment == "all" else f" in {alert.segment}"
                notes.append(f"{severity.upper()} {alert.name}{where}: {alert.description}")
        blocks.append(
            "\n".join(lines + [line for note in dict.fromkeys(notes) if note for line in paragraph(note, "  ")])
        )
    return "\n\n".join(blocks)


def _headline(snapshot: Snapshot) -> str | None:
    """The figures of the shortest window that has any."""
    figures = snapshot.figures
    if figures is None:
        return None
    evaluation, frontier = figures.policy.evaluation, figures.maturity.frontier
    reported = f" (reported {percent(evaluation.accuracy)})" if evaluation else ""
    until = f" to {when(frontier)} (later labels may be pending)" if snapshot.time - frontier > 2 * HOUR else ""
    for window in sorted(figures.windows, key=lambda window: window.mature.rows[0].sum()):
        rates = window.estimates.rates
        if not np.isnan(rates.accuracy[0]):
            return (
                f"Over {window.name}{until}, at {mix(figures.classes, rates.prevalence[0], figures.positive)}: "
                f"accuracy {percent(rates.accuracy[0])}{reported}, majority baseline "
                f"{percent(rates.majority_baseline[0])}, balanced accuracy {percent(rates.balanced_accuracy[0])}."
            )
    return None


def status_document(snapshot: Snapshot) -> dict[str, Any]:
    document: dict[str, Any] = {
        "name": snapshot.model,
        "time": format_time(snapshot.time),
        "verdict": snapshot.verdicts["all"],
        "notice": snapshot.notice,
        "segments": {name: verdict for name, verdict in snapshot.verdicts.items() if name != "all"},
        "alerts": [
            {
                "alert": alert.name,
                "segment": alert.segment,
                "class": alert.label,
                "severity": ALERTS[alert.name].severity_for(alert.segment),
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
