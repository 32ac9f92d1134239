"""What the drift rule watches: each class's share and miss rate, as events in trials for each bucket."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from monitor.stats.arrays import Floats, Ints, carry, last_true, ratio, sum_into
from monitor.stats.counts import Counts
from monitor.stats.estimates import LabelMode


class Stream(NamedTuple):
    events: Floats
    trials: Floats


@dataclass(frozen=True)
class Series:
    """Labelled rows by [segment, true class, bucket], over the buckets that have any."""

    times: Ints
    width: int
    hits: Floats
    misses: Floats
    #: The chance that such a row was sampled for a label: 1 unless there are weights or sampled labels.
    hit_chance: Floats
    miss_chance: Floats
    #: The rows that all these stand for, by [segment, 1, bucket].
    population: Floats
    #: The whole model's predictions, by [predicted class, bucket].
    predicted: Floats

    @cached_property
    def labelled(self) -> Floats:
        return self.hits + self.misses

    @cached_property
    def miss_rate(self) -> Stream:
        """The better sampled side is thinned to match the other. Weighting up would invent evidence."""
        if np.array_equal(self.hit_chance, self.miss_chance) and self.hit_chance.all():
            return Stream(self.misses, self.labelled)
        chance = np.minimum(self.hit_chance, self.miss_chance)
        misses = self.misses * ratio(chance, self.miss_chance, 0)
        return Stream(misses, misses + self.hits * ratio(chance, self.hit_chance, 0))

    def share(self, recall: Floats) -> Stream:
        """The events stay raw counts. The trials shrink by the chance that a row of the class is seen."""
        seen = self.miss_chance
        if (difference := self.hit_chance - self.miss_chance).any():
            misses, trials = (a[0].sum(-1) for a in self.miss_rate)
            recall = np.where(np.isnan(recall), 1 - ratio(misses, trials, 0.5), recall)
            seen = seen + recall[..., None] * difference
        return Stream(self.labelled, np.maximum(self.labelled, self.population * seen))


def series(counts: Counts, mode: LabelMode) -> Series:
    times, index = counts.by_bucket()
    shape = (len(counts.segments), len(counts.classes) + 1, len(times))
    labelled, hit = counts.is_labelled, counts.actual == counts.predicted

    def by_prediction(values: Floats, cells: Ints | slice = slice(None)) -> Floats:
        return sum_into(shape, (counts.segment[cells], counts.predicted[cells], index[cells]), values[cells])[:, :-1]

    def by_outcome(values: Floats) -> Floats:
        """The hits, and the misses."""
        return sum_into((2, *shape), (~hit, counts.segment, counts.actual, index), values)[:, :, :-1]

    hits, misses = by_outcome(counts.rows)
    if mode == "sampled":
        rows, sampled = by_prediction(counts.rows), by_prediction(counts.rows * labelled)
        # With no such prediction in a bucket, it would have been sampled as the latest one was.
        hit_chance = _held(ratio(sampled, rows), np.ones(1))
        ordered = np.sort(hit_chance, axis=1)
        miss_chance = np.where(hit_chance == ordered[:, :1], ordered[:, 1:2], ordered[:, :1])
        population = rows.sum(1, keepdims=True)
    elif np.array_equal(counts.rows, counts.weight):
        hit_chance = miss_chance = np.ones((1, 1, len(times)))
        population = (hits + misses).sum(1, keepdims=True)
    else:
        hit_weight, miss_weight = by_outcome(counts.weight)
        population = (hit_weight + miss_weight).sum(1, keepdims=True)
        overall = _held(ratio((hits + misses).sum(1, keepdims=True), population), np.ones(1))
        hit_chance, miss_chance = (_held(ratio(hits, hit_weight), overall), _held(ratio(misses, miss_weight), overall))
    filled = (hits[0] + misses[0]).any(0)
    predicted = by_prediction(counts.rows, np.flatnonzero(counts.segment == 0))[0]
    arrays = (hits, misses, hit_chance, miss_chance, population, predicted)
    return Series(times[filled], counts.width, *(a if filled.all() else a.compress(filled, -1) for a in arrays))


def _held(values: Floats, default: Floats) -> Floats:
    """Each NaN replaced by the latest value before it."""
    known = ~np.isnan(values)
    return np.where(last_true(known) >= 0, carry(values, known), default)
