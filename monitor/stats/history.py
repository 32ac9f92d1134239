"""Counts as they stood at any earlier time, before the later labels had come."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from monitor.stats.arrays import Floats, Ints, sum_into, take
from monitor.stats.counts import Counts
from monitor.stats.maturity import Delays


@dataclass(frozen=True)
class History:
    #: A cell may have several entries, whose labels came at different times.
    counts: Counts
    #: For each entry: the end of the bucket by which its labels had come, and how long they took.
    known: Ints
    delays: Delays
    #: For each bucket with rows, the time of its last one. Without it, rows are taken to reach the bucket's end.
    newest: Floats | None = None

    def at(self, time: int) -> tuple[Counts, Delays]:
        past = slice(np.searchsorted(self.counts.bucket, time))
        came = self.counts.is_labelled[past] & (self.known[past] <= time)
        overall = came & (self.counts.segment[past] == 0)
        delays = take(take(self.delays, past), overall)
        if not self.has_late_labels:
            return take(self.counts, past), delays
        cells, index = self._cells
        cells = cells.between(-np.inf, time)

        def split(values: Floats) -> Floats:
            return sum_into((len(cells.rows), 2), (index[past], 1 - came), values[past]).ravel()

        # Each cell becomes two: its rows that had a label by then, and those that had none.
        twice = take(cells, np.arange(2 * len(cells.rows)) // 2)
        actual = np.where(np.arange(len(twice.rows)) % 2, len(cells.classes), twice.actual)
        sums = self.counts
        twice = replace(
            twice, actual=actual, rows=split(sums.rows), weight=split(sums.weight), squares=split(sums.squares)
        )
        return take(twice, twice.rows > 0), delays

    def overall(self) -> "History":
        """Without the segments."""
        kept = self.counts.segment == 0
        return replace(self, counts=self.counts.only(0), known=self.known[kept], delays=take(self.delays, kept))

    @cached_property
    def has_late_labels(self) -> bool:
        return bool((self.known > self.counts.bucket + self.counts.width).any())

    @cached_property
    def _cells(self) -> tuple[Counts, Ints]:
        """The distinct cells, and each entry's index among them."""
        counts = self.counts
        times, bucket = counts.by_bucket()
        shape = (len(times), len(counts.segments), len(counts.classes) + 1, len(counts.classes))
        keys = np.ravel_multi_index((bucket, counts.segment, counts.actual, counts.predicted), shape)
        _, first, index = np.unique(keys, return_index=True, return_inverse=True)
        return take(counts, first), index
