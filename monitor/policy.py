"""From a model's settings to the plain numbers that the statistics need."""

from pathlib import Path

import numpy as np

from monitor.config.baselines import by_class, class_mix
from monitor.config.model import Model
from monitor.config.sources import Columns, FilesSource
from monitor.counted import open_counted
from monitor.counting.rules import RowRules
from monitor.errors import InputError
from monitor.spelling import index_of, listed, parse_duration
from monitor.stats.arrays import Floats, ratio
from monitor.stats.counts import Counts
from monitor.stats.curves import Histogram
from monitor.stats.policy import Evaluation, Policy, ReferencePlan
from monitor.stats.rates import accuracy_at, rates, two_class
from monitor.stats.stakes import Stakes

#: Recalls that are declared with no `rows` are taken to be about this well measured, for each class.
_ASSUMED_ROWS = 300


def build_policy(model: Model) -> Policy:
    """Reads `evaluation.file`, if there is one."""
    reference = model.reference
    declared = np.array(class_mix(reference.prevalence, model.classes)) if reference.prevalence else None
    return Policy(
        positive=model.positive_index,
        windows={name: parse_duration(name) for name in model.windows},
        segment_windows={name: parse_duration(name) for name in model.segment_windows if model.segments},
        since=model.epoch(model.since),
        evaluation=_evaluation(model),
        reference=ReferencePlan(
            reference.learn, model.epoch(reference.start), model.epoch(reference.end), declared, reference.evaluation
        ),
        label_mode=model.labels.mode,
        maturity=model.labels.maturity,
        accuracy_tolerance=model.alerts.accuracy_tolerance,
        smallest_change=model.alerts.smallest_change,
        false_alarms=model.alerts.false_alarms_per_month,
        stale_after=model.alerts.stale_after,
        labels_stale_after=model.labels.stale_after or model.alerts.stale_after,
        stakes=Stakes(**(model.costs.model_dump() if model.costs else {}), capacity=model.review_capacity or np.nan),
    )


def _evaluation(model: Model) -> Evaluation | None:
    given, classes = model.evaluation, model.classes
    if given is None:
        return None
    if given.file:
        return _from_file(model, given.file, given.columns)
    if given.counts:
        confusion = np.zeros((len(classes), len(classes)))
        for actual, row in given.counts.items():
            confusion[index_of(actual, classes)] = by_class(row, classes)
        return _from_confusion(confusion, confusion.sum(1))
    prevalence = np.array(class_mix(given.prevalence or {}, classes))
    recall = np.array(by_class(given.recall, classes)) if given.recall else np.full(len(classes), np.nan)
    rows = prevalence * given.rows if given.rows else np.full(len(classes), float(_ASSUMED_ROWS))
    accuracy = round(float(accuracy_at(prevalence, recall)), 14) if given.accuracy is None else given.accuracy
    # With two classes, the recalls are the whole of the confusion matrix.
    predicted = two_class(*recall) if given.recall and len(classes) == 2 else None
    return Evaluation(accuracy, prevalence, recall, rows, predicted=predicted)


def _from_confusion(
    confusion: Floats, rows: Floats, history: Counts | None = None, scores: Histogram | None = None
) -> Evaluation:
    found = rates(confusion)
    predicted = ratio(confusion, confusion.sum(1, keepdims=True))
    return Evaluation(float(found.accuracy), found.prevalence, found.recall, rows, history, predicted, scores)


def _from_file(model: Model, file: Path, columns: Columns | None) -> Evaluation:
    settings = model.source.model_dump(include={"encoding", "timezone", "timestamp_format"})
    source = FilesSource(path=file, **settings)
    # A holdout seldom has production's count and weight columns, or the column that `where` looks at.
    rules = RowRules(source, columns or model.columns, "audit", model.where, model.segments, 1000, lenient=not columns)
    with open_counted(rules, model.classes, int(model.bucket)) as counted:
        counts, reader = counted.counts, counted.scores(model.classes)
        scores = reader(-np.inf, np.inf) if reader else None
    tally = counts.tally()
    rows = tally.labelled[0].sum(1)
    if missing := [name for name, found in zip(model.classes, rows, strict=True) if not found]:
        raise InputError(f"{file}: no row is labelled {listed(missing)}; the evaluation needs every class")
    scores = scores if scores and scores.serves(tally.rows[0], "complete") else None
    dated = counts.bucket[0] > 0 and counts.bucket[-1] - counts.bucket[0] >= 6 * 86400
    return _from_confusion(tally.weight[0, :-1], rows, counts if dated else None, scores)
