"""Reports as JSON. Undefined is null."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from monitor.stats.arrays import Floats
from monitor.stats.rates import Rates
from monitor.stats.stakes import POLICIES
from monitor.stats.summary import Report, Summary, plain

if TYPE_CHECKING:
    from monitor.stats.decision import Decision
    from monitor.stats.provisional import Provisional


def report_document(report: Report) -> dict[str, Any]:
    document = _summary(report.overall, report.per) | {"rejected": report.rejected}
    if report.projected:
        document["projected"] = _summary(report.projected, report.per) | {"rejected": 0}
    if report.what_if:
        document["what_if"] = [_summary(summary, report.per) for summary in report.what_if]
    if report.bad_scores:
        document["bad_scores"] = report.bad_scores
    if report.provisional:
        document["provisional"] = provisional_document(report.overall.classes, report.provisional)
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
    if summary.decision:
        document |= decision_document(summary.decision)
    if summary.audit:
        document["audits_needed"] = summary.audit.needed
    if summary.intervals:
        document["intervals"] = {
            name: _limits(classes, np.stack(limits, -1)) for name, limits in summary.intervals.items()
        }
    return document


def decision_document(decision: "Decision") -> dict[str, Any]:
    """Only the keys that the scores and the stakes call for."""
    document: dict[str, Any] = {}
    if (curve := decision.curve) or decision.withheld:
        document |= {name: curve and plain(getattr(curve, name)) for name in ("average_precision", "roc_auc")}
    if decision.stakes.has_costs:
        costs = decision.costs
        document["cost_per_outcome"] = {name: whole(costs.get(name, np.nan)) for name in (*POLICIES, "best_threshold")}
    if decision.stakes.is_declared:
        advice = decision.advice
        document["best_threshold"] = advice.threshold if advice and advice.queue else None
        document["at_best_threshold"] = advice and {
            n: plain(getattr(advice, n)) for n in ("recall", "precision", "queue")
        }
    return document


def provisional_document(classes: Sequence[str], guess: "Provisional") -> dict[str, Any]:
    limits = _limits(classes, np.stack(guess.limits, -1))
    return {"prevalence": by_name(classes, guess.prevalence), "intervals": limits, "withheld": guess.withheld}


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
