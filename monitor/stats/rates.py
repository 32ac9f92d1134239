"""Every figure that one confusion matrix gives. Its axes are [..., actual, predicted]."""

from dataclasses import dataclass

import numpy as np

from monitor.stats.arrays import Floats, diagonal, ratio

CAUSES = ("evaluation_mix", "prior", "rates")


@dataclass(frozen=True)
class Rates:
    #: [..., class]
    prevalence: Floats
    recall: Floats
    precision: Floats
    #: [...]
    accuracy: Floats
    balanced_accuracy: Floats
    majority_baseline: Floats
    mcc: Floats


def rates(confusion: Floats) -> Rates:
    hits, actual, predicted = diagonal(confusion), confusion.sum(-1), confusion.sum(-2)
    total = actual.sum(-1)
    prevalence, recall = ratio(actual, total[..., None]), ratio(hits, actual)
    # Each margin's spread is summed class by class: n² minus the squares loses a rare class among billions.
    spread = [(margin * (margin.sum(-1, keepdims=True) - margin)).sum(-1) for margin in (actual, predicted)]
    misses, false_alarms = actual - hits, predicted - hits
    covariance = (hits * (total[..., None] - actual - false_alarms) - misses * false_alarms).sum(-1)
    return Rates(
        prevalence=prevalence,
        recall=recall,
        precision=ratio(hits, predicted),
        accuracy=ratio(hits.sum(-1), total),
        balanced_accuracy=recall.mean(-1),
        majority_baseline=prevalence.max(-1),
        mcc=np.clip(ratio(covariance, np.sqrt(spread[0] * spread[1])), -1, 1),
    )


def restate(confusion: Floats, prevalence: Floats, rows: float) -> Floats:
    """The confusion matrix of `rows` outcomes from the same model at another class mix."""
    restated = ratio(confusion, confusion.sum(-1, keepdims=True)) * prevalence[..., None] * rows
    # 0.003 × 0.92 × 100,000 is 276, and should not be 276.00000000000006.
    return np.vectorize(lambda value: float(f"{value:.13g}"), otypes=[float])(restated)  # type: ignore[no-any-return]


def two_class(recall: float, specificity: float) -> Floats:
    """A confusion matrix with these recalls, for the classes (positive, negative)."""
    return np.array([[recall, round(1 - recall, 15)], [round(1 - specificity, 15), specificity]])


def rogan_gladen(flagged: float, recall: float, specificity: float) -> float:
    """The prevalence at which this share is flagged. It may lie outside 0 to 1."""
    return (flagged + specificity - 1) / (recall + specificity - 1)


def accuracy_at(prevalence: Floats, recall: Floats) -> Floats:
    """Accuracy is the recalls weighted by the class mix. An absent class needs no recall."""
    return np.where(prevalence == 0, 0, prevalence * recall).sum(-1)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Claim:
    """What was reported about the model, for each segment: an accuracy, at a class mix, from recalls."""

    accuracy: Floats
    prevalence: Floats
    recall: Floats
    #: Production's usual class mix; NaN until it is learned.
    usual: Floats

    def gap(self, live: Rates) -> Floats:
        """Live minus reported accuracy, split by CAUSES on the last axis."""
        usual = np.where(np.isnan(self.usual).any(-1, keepdims=True), live.prevalence, self.usual)
        at_evaluation, at_usual, at_live = (
            accuracy_at(mix, self.recall) for mix in (self.prevalence, usual, live.prevalence)
        )
        mix, prior = at_usual - at_evaluation, at_live - at_usual
        terms = np.stack([mix, prior, live.accuracy - self.accuracy - mix - prior], -1)
        return np.where(np.isnan(terms).any(-1, keepdims=True), np.nan, terms)
