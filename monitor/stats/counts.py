"""Outcomes counted by bucket, segment, true class and predicted class."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from monitor.stats.arrays import Bools, Floats, Ints, narrow, ratio, sum_into, take

_POOLED_ROWS = 24
_CELL, _SUMS = ("bucket", "segment", "actual", "predicted"), ("rows", "weight", "squares")


@dataclass(frozen=True)
class Tally:
    """Counts added up over time. The axes are [group, actual, predicted]; the last `actual` is unlabelled."""

    rows: Floats
    #: The sums of the rows' weights, and of their squares. Without weights both equal `rows`.
    weight: Floats
    squares: Floats
    #: [group, predicted]: the labels that each class would have, had each bucket's been spread evenly.
    evenly: Floats

    @property
    def labelled(self) -> Floats:
        return self.rows[..., :-1, :]

    @property
    def unlabelled(self) -> Floats:
        return self.rows[..., -1, :]


@dataclass(frozen=True)
class Counts:
    """One entry for each cell that holds rows, in order of time. Segment 0 holds every row."""

    classes: tuple[str, ...]
    segments: tuple[str, ...]
    #: The length of a bucket, and each cell's bucket by its start, in seconds.
    width: int
    bucket: Ints
    #: These three may be `narrow`.
    segment: Ints
    #: `len(classes)` stands for unlabelled.
    actual: Ints
    predicted: Ints
    rows: Floats
    weight: Floats
    squares: Floats

    def between(self, start: float, end: float) -> "Counts":
        """The buckets that overlap [start, end)."""
        # np.searchsorted would first turn every bucket into a float.
        first = bisect_right(self.bucket, start - self.width)
        return take(self, slice(first, bisect_left(self.bucket, end)))

    def __add__(self, change: "Counts") -> "Counts":
        """`change` is over the same classes and segments, and may be negative. Cells that empty are dropped."""
        if not len(change.rows):
            return self
        first = np.searchsorted(self.bucket, change.bucket[0])
        sums = _SUMS[:1] if all(c.rows is c.weight is c.squares for c in (self, change)) else _SUMS
        both = {name: np.append(getattr(self, name)[first:], getattr(change, name)) for name in (*_CELL, *sums)}
        key = np.searchsorted(np.unique(both["bucket"]), both["bucket"])
        for name, size in zip(_CELL[1:], (len(self.segments), len(self.classes) + 1, len(self.classes)), strict=True):
            key = key * size + both[name]
        order = np.argsort(key, kind="stable")
        runs = np.flatnonzero(np.diff(key[order], prepend=-1))
        cells = {name: both[name][order[runs]] for name in _CELL}
        cells |= {name: np.add.reduceat(both[name][order], runs) for name in sums}
        kept = cells["rows"] > 0
        columns = {name: np.append(getattr(self, name)[:first], values[kept]) for name, values in cells.items()}
        return replace(self, **dict.fromkeys(_SUMS, columns["rows"]) | columns).compact()  # type: ignore[arg-type]

    def compact(self) -> "Counts":
        """Without weights the three sums are equal, and one array serves for all."""
        unweighted = np.array_equal(self.rows, self.weight) and np.array_equal(self.rows, self.squares)
        return replace(self, weight=self.rows, squares=self.rows) if unweighted else self

    def only(self, segment: int) -> "Counts":
        chosen = take(self, np.flatnonzero(self.segment == segment))
        return replace(chosen, segments=(self.segments[segment],), segment=np.zeros_like(chosen.segment))

    @property
    def is_labelled(self) -> Bools:
        return self.actual < len(self.classes)

    def by_bucket(self) -> tuple[Ints, Ints]:
        """The starts of the buckets that hold rows, and each cell's index among them."""
        first = np.flatnonzero(np.append(len(self.bucket) > 0, self.bucket[1:] != self.bucket[:-1]))
        return self.bucket[first], np.repeat(np.arange(len(first)), np.diff(first, append=len(self.bucket)))

    def tally(self) -> Tally:
        """Grouped by segment."""
        return self.tally_by(self.segment, len(self.segments))

    def tally_by(self, group: Ints, groups: int) -> Tally:
        """`group` gives each cell's group."""
        shape = (groups, len(self.classes) + 1, len(self.classes))
        index = (group, self.actual, self.predicted)
        rows = sum_into(shape, index, self.rows)
        # See `compact`.
        weight, squares, evenly = (
            rows if values is self.rows else sum_into(shape, index, values)
            for values in (self.weight, self.squares, self.evenly)
        )
        return Tally(rows, weight, squares, evenly.sum(1))

    @cached_property
    def evenly(self) -> Floats:
        """The labels that each cell would have at its segment's coverage at the time. Thin buckets are pooled."""
        if self.is_labelled.all():
            return self.rows
        _, index = self.by_bucket()
        sizes = np.bincount(index, self.rows * (self.segment == 0))
        _, pool = np.unique((np.cumsum(sizes) - sizes) // _POOLED_ROWS, return_inverse=True)
        group = pool[index] * len(self.segments) + self.segment
        coverage = ratio(np.bincount(group, self.rows * self.is_labelled), np.bincount(group, self.rows))
        return np.asarray(self.rows * coverage[group])

    def labelled_as(self, label: int) -> "Counts":
        """With every unlabelled row given this label."""
        return replace(self, actual=np.where(self.is_labelled, self.actual, label))

    def over(self, classes: Sequence[str]) -> "Counts":
        """The same cells under another list of classes, which must hold every class that occurs."""
        order = np.array([classes.index(name) if name in classes else -1 for name in self.classes] + [len(classes)])
        return replace(self, classes=tuple(classes), actual=order[self.actual], predicted=order[self.predicted])

    def among(self, segments: Sequence[str]) -> "Counts":
        """The cells of these segments, numbered as they are."""
        position = narrow([segments.index(name) if name in segments else -1 for name in self.segments])
        shared = take(self, position[self.segment] >= 0)
        return replace(shared, segments=tuple(segments), segment=position[shared.segment])

    @property
    def rarer_class(self) -> int | None:
        """Of two classes, the one that is named less often, as a label or as a prediction."""
        if len(self.classes) != 2:
            return None
        first, second, _ = np.bincount(self.actual, self.weight, 3) + np.bincount(self.predicted, self.weight, 3)
        return int(second <= first)
