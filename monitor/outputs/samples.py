"""A snapshot as samples. An undefined value gives no sample: an unset gauge's 0 would read as zero recall."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from monitor.outputs.catalogue import ALERTS, METRICS
from monitor.stats.arrays import Floats
from monitor.stats.coverage import Coverage
from monitor.stats.estimates import predicted_share
from monitor.stats.rates import CAUSES
from monitor.stats.snapshot import VERDICTS, Figures, Snapshot, Window
from monitor.stats.stakes import POLICIES

#: A metric's name, its labels, and a value.
Sample = tuple[str, Mapping[str, str], float]

_POOLED_PAST = 10
_COUNTED = {"accepted": "rows_read_total", "bad_score": "bad_scores_total"}


def sample(name: str, value: float | None, *labels: str) -> Iterator[Sample]:
    """`labels` are in the catalogue's order."""
    if value is not None and not math.isnan(value):
        yield name, dict(zip(METRICS[name].labels, labels, strict=False)), float(value)


def _grid(name: str, values: ArrayLike, *axes: str | Sequence[str]) -> Iterator[Sample]:
    """A sample for each entry. Each label is one fixed text, or the names along an axis of `values`."""
    names = [[axis] if isinstance(axis, str) else axis for axis in axes]
    values = np.reshape(values, [len(axis) for axis in names]).astype(float)
    defined = ~np.isnan(values)
    keys = METRICS[name].labels
    for index, value in zip(np.argwhere(defined).tolist(), values[defined].tolist(), strict=True):
        yield name, {key: axis[i] for key, axis, i in zip(keys, names, index, strict=True)}, value


def model_samples(snapshot: Snapshot) -> Iterator[Sample]:
    model, figures = snapshot.model, snapshot.figures
    yield from sample("model_up", figures is not None, model)
    yield from sample("last_cycle_timestamp_seconds", snapshot.time, model)
    yield from sample("newest_outcome_timestamp_seconds", snapshot.newest_outcome, model)
    for source, health in snapshot.sources.items():
        yield from sample("source_up", not health.failures, model, source)
        yield from sample("last_success_timestamp_seconds", health.last_success, model, source)
    for reason, rows in snapshot.intake.total.items():
        if reason in _COUNTED:
            yield from sample(_COUNTED[reason], rows, model)
        else:
            yield from sample("rows_rejected_total", rows, model, reason)
    chosen = np.equal.outer(list(snapshot.verdicts.values()), VERDICTS)
    yield from _grid("verdict", chosen, model, list(snapshot.verdicts), VERDICTS)
    yield from _alerts(snapshot)
    if figures is None:
        return
    yield from _baselines(model, figures)
    # With no source ever read, an empty window is unknown rather than empty.
    if figures.dates or any(health.last_success for health in snapshot.sources.values()):
        for window in figures.windows:
            yield from _window(model, figures, window)
            yield from _decision(model, figures, window) if 0 in window.shown else ()


def _alerts(snapshot: Snapshot) -> Iterator[Sample]:
    states: dict[tuple[str, str, str | None], bool] = {}
    if figures := snapshot.figures:
        for kind in ALERTS.values():
            for segment in figures.segments if kind.segmented else figures.segments[:1]:
                labels = figures.classes if kind.name == "recall_dropped" else [None]
                states |= {(kind.name, segment, label): False for label in labels}
    states |= {alert.key: True for alert in snapshot.firing}
    for (name, segment, label), firing in states.items():
        yield from sample("alert", firing, snapshot.model, segment, name, *([] if label is None else [label]))


def _baselines(model: str, figures: Figures) -> Iterator[Sample]:
    classes, reference = figures.classes, figures.reference
    if evaluation := figures.policy.evaluation:
        yield from sample("reported_accuracy_ratio", evaluation.accuracy, model)
        yield from _grid("evaluation_prevalence_ratio", evaluation.prevalence, model, classes)
        yield from _grid("evaluation_recall_ratio", evaluation.recall, model, classes)
    yield from _grid("reference_prevalence_ratio", reference.prevalence, model, figures.segments, classes)
    yield from _grid("reference_recall_ratio", reference.recall, model, figures.segments, classes)
    yield from _grid("reference_predicted_ratio", figures.flags.usual, model, classes)
    yield from sample("review_capacity_ratio", figures.policy.stakes.capacity, model)
    drift = figures.drift
    prevalence = np.stack([drift.detectable_rise, drift.detectable_fall], -1)
    yield from _grid("detectable_prevalence_ratio", prevalence, model, figures.segments, classes, ("up", "down"))
    yield from _grid("detectable_recall_ratio", drift.detectable_recall, model, figures.segments, classes)
    if figures.positive is not None:
        yield from sample("positive_class_info", 1, model, classes[figures.positive])
    if figures.maturity.delay is not None:
        yield from sample("window_end_timestamp_seconds", figures.maturity.frontier, model)
        labelled = any(window.mature.labelled.any() for window in figures.windows)
        if labelled or figures.policy.maturity is not None:
            yield from sample("label_maturity_seconds", figures.maturity.delay, model)


def _window(model: str, figures: Figures, window: Window) -> Iterator[Sample]:
    classes, rates = figures.classes, window.estimates.rates
    segments = [figures.segments[index] for index in window.shown]

    def grid(name: str, values: Floats, *axes: Sequence[str]) -> Iterator[Sample]:
        return _grid(name, values[window.shown], model, segments, window.name, *axes)

    yield from grid("outcomes", _cells(window.outcomes.rows), [*classes, "(unlabelled)"], [*classes, "(other)"])
    yield from grid("mature_outcomes", window.mature.labelled.sum(-1), classes)
    for name, (lower, upper) in window.estimates.intervals.items():
        by_class = [classes] * (lower.ndim - 1)
        yield from grid(f"{name}_ratio", getattr(rates, name), *by_class)
        yield from grid(f"{name}_lower_ratio", lower, *by_class)
        yield from grid(f"{name}_upper_ratio", upper, *by_class)
    if window.audit and 0 in window.shown:
        yield from sample("audits_needed", window.audit.needed, model, window.name)
    yield from grid("accuracy_ratio", rates.accuracy)
    yield from grid("majority_baseline_ratio", rates.majority_baseline)
    yield from grid("matthews_correlation", rates.mcc)
    yield from grid("expected_accuracy_ratio", window.expected_accuracy)
    yield from grid("accuracy_gap_ratio", window.gap, CAUSES)
    yield from grid("predicted_ratio", predicted_share(window.outcomes), classes)
    yield from grid("label_coverage_ratio", Coverage.of(window.outcomes).share, classes)
    if figures.positive is not None:
        costs = figures.policy.stakes.of_policies(window.estimates.confusion, figures.positive)
        yield from grid("cost_per_outcome", costs, POLICIES)


def _decision(model: str, figures: Figures, window: Window) -> Iterator[Sample]:
    """What exists only for the whole model."""
    where = model, figures.segments[0], window.name
    if guess := window.provisional:
        for part, values in zip(("", "_lower", "_upper"), (guess.prevalence, *guess.limits), strict=True):
            yield from _grid(f"provisional_prevalence{part}_ratio", values, *where, figures.classes)
    if window.decision and (curve := window.decision.curve):
        yield from sample("average_precision_ratio", curve.average_precision, *where)
        yield from sample("roc_auc_ratio", curve.roc_auc, *where)
    if window.decision and (advice := window.decision.advice):
        yield from sample("best_threshold", advice.threshold, *where)
        yield from sample("cost_per_outcome", advice.cost, *where, "best_threshold")
        for name in ("recall", "precision", "queue"):
            yield from sample(f"best_threshold_{name}_ratio", getattr(advice, name), *where)


def _cells(rows: Floats) -> Floats:
    """The counts with a last column for pooled errors, which keeps many classes from making K² series."""
    classes = rows.shape[-1]
    pooled = ~np.eye(classes + 1, classes, dtype=bool) & (classes > _POOLED_PAST)
    pooled[-1] = False
    other = np.where(pooled.any(-1), (rows * pooled).sum(-1), np.nan)
    return np.concatenate([np.where(pooled, np.nan, rows), other[..., None]], -1)
