"""Reports as JSON. Undefined is null."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from monitor.stats.arrays import Floats
from monitor.stats.rates import Rates
from monitor.stats.summary import Report, Summary, plain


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
        "rows": whole(summary.rows),
        "labelled": whole(summary.counted.sum()),
        "positive": None if summary.positive is None else classes[summary.positive],
        **rates_document(classes, summary.rates),
        "confusion": _matrix(classes, summary.counted),
        "review_queue": {name: whole(rows) for name, rows in {"per": per, **queue}.items()} if queue else None,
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


def rates_document(classes: Sequence[str], rates: Rates) -> dict[str, Any]:
    scalars = {
        name: plain(getattr(rates, name)) for name in ("accuracy", "majority_baseline", "balanced_accuracy", "mcc")
    }
    return scalars | {name: by_name(classes, getattr(rates, name)) for name in ("prevalence", "recall", "precision")}


def by_name(names: Sequence[str], values: Floats) -> dict[str, float | None]:
    return dict(zip(names, map(plain, values), strict=True))


def _limits(classes: Sequence[str], limits: Floats) -> Any:
    if limits.ndim > 1:
        return {name: _limits(classes, pair) for name, pair in zip(classes, limits, strict=True)}
    return None if np.isnan(limits).any() else [plain(limit) for limit in limits]


def whole(rows: float) -> float | None:
    rounded = rows if rows % 1 == 0 else plain(float(f"{rows:.12g}"))
    return int(rounded) if rounded is not None and rounded % 1 == 0 else rounded


def _matrix(classes: Sequence[str], cells: Floats) -> dict[str, dict[str, float | None]]:
    return {
        actual: dict(zip(classes, map(whole, row), strict=True)) for actual, row in zip(classes, cells, strict=True)
    }
