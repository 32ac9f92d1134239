"""Sampled labels, where the rate of audits changes. Audits often rise because the prior did, which would bias both."""

from dataclasses import replace

import numpy as np

from monitor.stats.arrays import Floats, Ints, ratio, running_sum, sum_into
from monitor.stats.counts import Counts
from monitor.stats.coverage import SURE, evidence
from monitor.stats.curves import Histogram, Scores
from monitor.stats.estimates import LabelMode

#: Time is halved at most this often.
_DEPTH = 5


def reweighted(counts: Counts) -> Counts:
    """Each label is weighted by the inverse of the coverage in its spell."""
    starts, factors = _spells(counts.only(0))
    if len(starts) < 2:
        return counts
    spell = np.searchsorted(starts, counts.bucket, "right") - 1
    factor = np.where(counts.is_labelled, factors[spell, counts.predicted], 1)
    return replace(counts, weight=counts.rows * factor, squares=counts.rows * factor**2)


def labelled_scores(scores: Scores, cells: Counts, mode: LabelMode) -> Histogram:
    """The histogram of the buckets from the first of `cells` to the last, weighted as `reweighted` does."""
    first, end = (float(cells.bucket[0]), float(cells.bucket[-1] + cells.width)) if len(cells.rows) else (0, 0)
    starts, factors = _spells(cells.only(0)) if mode == "sampled" else ((), ())
    if len(starts) < 2:
        return scores(first, end)
    parts = [scores(start, stop) for start, stop in zip(starts, [*starts[1:], end], strict=True)]
    head, *rest = (replace(part, weight=part.rows * factor) for part, factor in zip(parts, factors, strict=True))
    return sum(rest, head)


def _spells(overall: Counts) -> tuple[Ints, Floats]:
    """When each spell of steady coverage starts, and its inverse coverage by [spell, predicted]."""
    times, index = overall.by_bucket()
    shape, cells = (len(overall.classes), len(times)), (overall.predicted, index)
    rows, labels = (running_sum(sum_into(shape, cells, overall.rows * part)) for part in (1, overall.is_labelled))
    edges = [0, *_changes(rows, labels, 0, len(times), _DEPTH), len(times)]
    return times[edges[: -1 if len(times) else 0]], ratio(np.diff(rows[:, edges]), np.diff(labels[:, edges]), 1).T


def _changes(rows: Floats, labels: Floats, first: int, end: int, depth: int) -> list[int]:
    """By binary segmentation. `rows` and `labels` are running sums."""
    if end - first < 2 or not depth:
        return []
    n, x = (sums[:, first + 1 : end + 1] - sums[:, first : first + 1] for sums in (rows, labels))
    strength = evidence(x[:, :-1], n[:, :-1], x[:, -1:] - x[:, :-1], n[:, -1:] - n[:, :-1]).max(0)
    if strength.max() < SURE:
        return []
    cut = first + 1 + int(strength.argmax())
    return [*_changes(rows, labels, first, cut, depth - 1), cut, *_changes(rows, labels, cut, end, depth - 1)]
