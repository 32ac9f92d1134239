"""What a two-class model's scores would give at every threshold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from monitor.stats.arrays import Floats, Ints, ratio, sum_into, take
from monitor.stats.coverage import SURE, evidence
from monitor.stats.estimates import LabelMode


@dataclass(frozen=True)
class Histogram:
    """Rows by [score, actual, predicted], with the scores rising. The last `actual` is unlabelled."""

    scores: Floats
    rows: Floats
    weight: Floats

    @staticmethod
    def of(score: Floats, actual: Ints, predicted: Ints, rows: Floats, weight: Floats) -> "Histogram":
        scores, index = np.unique(score, return_inverse=True)
        return Histogram(
            scores, *(sum_into((len(scores), 3, 2), (index, actual, predicted), a) for a in (rows, weight))
        )

    def __add__(self, other: "Histogram") -> "Histogram":
        if not len(other.scores):
            return self
        scores = np.union1d(self.scores, other.scores)
        rows, weight = np.zeros((2, len(scores), 3, 2))
        for part in (self, other):
            places = np.searchsorted(scores, part.scores)
            rows[places] += part.rows
            weight[places] += part.weight
        # Rows are whole numbers and cancel exactly. Weights leave dust.
        return Histogram(scores, rows, weight * (rows != 0))

    def by_class(self, mode: LabelMode, positive: int) -> tuple[Floats, Floats]:
        """Labelled rows by [score, true class]: as counted, and as weighted to stand for the population."""
        rows, weight = self.rows[:, :2], self.weight[:, :2]
        if mode == "positives_only":
            negative = (np.arange(2) != positive)[:, None]
            rows, weight = rows + self.rows[:, 2:] * negative, weight + self.weight[:, 2:] * negative
        elif mode == "sampled":
            weight = weight * ratio(self.rows.sum((0, 1)), weight.sum((0, 1)), 1)
        return rows[..., 0] + rows[..., 1], weight[..., 0] + weight[..., 1]

    def serves(self, all_rows: Floats, mode: LabelMode | None) -> bool:
        """Whether having a score goes neither with the prediction nor the label. `all_rows` is [actual, predicted].

        Labels are left aside with no mode, and under positives_only, where `all_rows` has the unlabelled as negative.
        """
        own = np.einsum("sap->ap", self.rows)
        for axis in (0,) if mode in (None, "positives_only") else (0, 1):
            scored, rows = (cells.sum(axis)[:2] for cells in (own, all_rows))
            share = ratio(scored, rows)
            if share.min() < share.max() * 0.9 and evidence(scored[0], rows[0], scored[1], rows[1]) > SURE:
                return False
        return True


#: The histogram of the buckets that overlap a span of time.
Scores = Callable[[float, float], Histogram]


@dataclass(frozen=True)
class Curve:
    """From the highest score down. A threshold flags the scores at or above it."""

    thresholds: Floats
    #: The share of all outcomes that have each score, by true class.
    positives: Floats
    negatives: Floats
    #: The labelled rows behind those.
    positive_rows: Floats
    negative_rows: Floats

    @staticmethod
    def of(histogram: Histogram, mode: LabelMode, positive: int) -> "Curve | None":
        """None unless both classes have a scored row."""
        rows, weight = histogram.by_class(mode, positive)
        if not (weight.sum(0) > 0).all():
            return None
        share, negative = weight / weight.sum(), 1 - positive
        curve = Curve(histogram.scores, share[:, positive], share[:, negative], rows[:, positive], rows[:, negative])
        return take(curve, np.flatnonzero(curve.positives + curve.negatives > 0)[::-1])

    def at(self, prevalence: float) -> "Curve":
        """The same scores where the positive class has this prevalence."""
        return replace(
            self,
            positives=self.positives / self.positives.sum() * prevalence,
            negatives=self.negatives / self.negatives.sum() * (1 - prevalence),
        )

    @cached_property
    def caught(self) -> Floats:
        return np.cumsum(self.positives)

    @cached_property
    def queue(self) -> Floats:
        return self.caught + np.cumsum(self.negatives)

    @property
    def recall(self) -> Floats:
        return ratio(self.caught, self.caught[-1])

    @property
    def precision(self) -> Floats:
        return ratio(self.caught, self.queue, 0)

    @property
    def average_precision(self) -> float:
        """As in scikit-learn: tied scores count at the precision of all of them."""
        return float(ratio(self.positives @ self.precision, self.caught[-1]).clip(max=1))

    @property
    def roc_auc(self) -> float:
        pairs = self.caught[-1] * self.negatives.sum()
        return float(ratio(self.negatives @ (self.caught - self.positives / 2), pairs).clip(max=1))
