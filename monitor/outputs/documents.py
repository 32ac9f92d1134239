"""Reports and snapshots as JSON. Undefined is null."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from monitor.outputs.catalogue import ALERTS
from monitor.spelling import format_time
from monitor.stats.arrays import Floats, take
from monitor.stats.rates import CAUSES, Rates
from monitor.stats.summary import Report, Summary, plain

if TYPE_CHECKING:
    from monitor.stats.snapshot import Snapshot


def report_document(report: Report) -> dict[str, Any]:
    document = _summary(report.overall, report.per) | {"rejected": report.rejected}
    if report.projected:
        document["projected"] = _summary(report.projected, report.per) | {"rejected": 0}
    if report.segments:
        document["segments"] = {name: _summary(found, report.per) for name, found in report.segments.items()}
    return document


def _summary(summary: Summary, per: float) -> dict[str, Any]:
    classes, queue = summary.classes, summary.queue(per)
    document: dict[str, Any] = {
        "rows": _rows(summary.rows),
        "labelled": _rows(summary.counted.sum()),
        "positive": None if summary.positive is None else classes[summary.positive],
        **_rates(classes, summary.rates),
        "confusion": _matrix(classes, summary.counted),
        "review_queue": {name: _rows(rows) for name, rows in {"per": per, **queue}.items()} if queue else None,
        "withheld": summary.withheld,
    }
    if not summary.withheld and not np.array_equal(summary.counted, summary.weighted):
        document["weighted_confusion"] = _matrix(classes, summary.weighted)
    if summary.audit:
        document["audits_needed"] = summary.audit.needed
    if summary.intervals:
        document["intervals"] = {
            name: _limits(classes, np.stack(limits, -1)) for name, limits in summary.intervals.items()
        }
    return document


def _rates(classes: Sequence[str], rates: Rates) -> dict[str, Any]:
    scalars = {
        name: plain(getattr(rates, name)) for name in ("accuracy", "majority_baseline", "balanced_accuracy", "mcc")
    }
    return scalars | {name: _named(classes, getattr(rates, name)) for name in ("prevalence", "recall", "precision")}


def _named(names: Sequence[str], values: Floats) -> dict[str, float | None]:
    return dict(zip(names, map(plain, values), strict=True))


def _limits(classes: Sequence[str], limits: Floats) -> Any:
    if limits.ndim > 1:
        return {name: _limits(classes, pair) for name, pair in zip(classes, limits, strict=True)}
    return None if np.isnan(limits).any() else [plain(limit) for limit in limits]


def _rows(rows: float) -> float | None:
    rounded = rows if rows % 1 == 0 else plain(float(f"{rows:.12g}"))
    return int(rounded) if rounded is not None and rounded % 1 == 0 else rounded


def _matrix(classes: Sequence[str], cells: Floats) -> dict[str, dict[str, float | None]]:
    return {
        actual: dict(zip(classes, map(_rows, row), strict=True)) for actual, row in zip(classes, cells, strict=True)
    }


def status_document(snapshot: "Snapshot") -> dict[str, Any]:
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
                "rows": _rows(window.outcomes.rows[0].sum()),
                **_rates(figures.classes, take(window.estimates.rates, 0)),
                "expected_accuracy": plain(window.expected_accuracy[0]),
                "audits_needed": window.audit.needed if window.audit else None,
                "accuracy_gap": _named(CAUSES, window.gap[0]),
            }
    return document | {"windows": windows}
