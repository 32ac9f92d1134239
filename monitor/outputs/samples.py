"""A snapshot as samples. An undefined value gives no sample: an unset gauge's 0 would read as zero recall."""

import platform
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from monitor import __version__
from monitor.outputs.catalogue import ALERTS, METRICS
from monitor.stats.arrays import Floats, take
from monitor.stats.coverage import Coverage
from monitor.stats.estimates import predicted_share
from monitor.stats.rates import CAUSES
from monitor.stats.snapshot import VERDICTS, Figures, Snapshot, Window
from monitor.stats.stakes import POLICIES

_POOLED_PAST = 10
_COUNTED = {"accepted": "rows_read_total", "bad_score": "bad_scores_total"}


class Grid(NamedTuple):
    """Samples of one metric: a value for each combination of the labels' values. NaN stands for no sample."""

    name: str
    labels: Mapping[str, Sequence[str]]
    values: Sequence[float]

    def with_labels(self, extra: Mapping[str, str]) -> "Grid":
        return self._replace(
            labels={key: [value] for key, value in extra.items() if key not in self.labels} | dict(self.labels)
        )


def sample(name: str, value: float | None, *labels: str) -> Iterator[Grid]:
    """`labels` are in the catalogue's order."""
    if value is not None:
        yield Grid(
            name, {key: [label] for key, label in zip(METRICS[name].labels, labels, strict=False)}, [float(value)]
        )


def build_info() -> Iterator[Grid]:
    return sample("build_info", 1, __version__, platform.python_version())


def _grid(name: str, values: ArrayLike, *axes: str | Sequence[str]) -> Iterator[Grid]:
    """Each label is one fixed text, or the names along an axis of `values`."""
    labels = dict(zip(METRICS[name].labels, ([axis] if isinstance(axis, str) else axis for axis in axes), strict=False))
    yield Grid(name, labels, np.asarray(values, float).ravel().tolist())


def labelled_samples(snapshot: Snapshot, extra_labels: Mapping[str, str]) -> Iterator[Grid]:
    """A rule cannot copy labels that it cannot name, so the alert gauge carries the extra ones itself."""
    for grid in (*model_samples(snapshot), *sample("model_info", 1, snapshot.model)):
        yield grid.with_labels(extra_labels) if grid.name in ("alert", "model_info") else grid


def model_samples(snapshot: Snapshot) -> Iterator[Grid]:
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


def _alerts(snapshot: Snapshot) -> Iterator[Grid]:
    firing = {alert.key for alert in snapshot.firing}
    if figures := snapshot.figures:
        for kind in ALERTS.values():
            segments = figures.segments if kind.segmented else figures.segments[:1]
            classes: list[Sequence[Any]] = [figures.classes] * (kind.name == "recall_dropped")
            keys = list(product([kind.name], segments, *classes or [[None]]))
            yield from _grid("alert", [key in firing for key in keys], snapshot.model, segments, kind.name, *classes)
            firing.difference_update(keys)
    # These are held for a segment, or a whole model, that has no figures now.
    for name, segment, label in sorted(firing, key=str):
        yield from sample("alert", 1, snapshot.model, segment, name, *([] if label is None else [label]))


def _baselines(model: str, figures: Figures) -> Iterator[Grid]:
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


def _window(model: str, figures: Figures, window: Window) -> Iterator[Grid]:
    classes, shown = figures.classes, window.shown
    segments = [figures.segments[index] for index in shown.tolist()]
    outcomes, estimates = take(window.outcomes, shown), take(window.estimates, shown)
    rates = take(window.estimates.rates, shown)

    def grid(name: str, values: Floats, *axes: Sequence[str]) -> Iterator[Grid]:
        return _grid(name, values, model, segments, window.name, *axes)

    yield from grid("outcomes", _cells(outcomes.rows), [*classes, "(unlabelled)"], [*classes, "(other)"])
    yield from grid("mature_outcomes", window.mature.labelled[shown].sum(-1), classes)
    for name, (lower, upper) in estimates.intervals.items():
        by_class = [classes] * (lower.ndim - 1)
        yield from grid(f"{name}_ratio", getattr(rates, name), *by_class)
        yield from grid(f"{name}_lower_ratio", lower, *by_class)
        yield from grid(f"{name}_upper_ratio", upper, *by_class)
    if window.audit and 0 in window.shown:
        yield from sample("audits_needed", window.audit.needed, model, window.name)
    yield from grid("accuracy_ratio", rates.accuracy)
    yield from grid("majority_baseline_ratio", rates.majority_baseline)
    yield from grid("matthews_correlation", rates.mcc)
    yield from grid("expected_accuracy_ratio", window.expected_accuracy[shown])
    yield from grid("accuracy_gap_ratio", window.gap[shown], CAUSES)
    yield from grid("predicted_ratio", predicted_share(outcomes), classes)
    yield from grid("label_coverage_ratio", Coverage.of(outcomes).share, classes)
    if figures.positive is not None:
        costs = figures.policy.stakes.of_policies(estimates.confusion, figures.positive)
        yield from grid("cost_per_outcome", costs, POLICIES)


def _decision(model: str, figures: Figures, window: Window) -> Iterator[Grid]:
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
