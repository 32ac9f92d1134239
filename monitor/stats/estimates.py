"""Rates with their intervals, from the labels at hand."""

from dataclasses import dataclass, fields, replace
from typing import Literal

import numpy as np

from monitor.stats.arrays import Bools, Floats, diagonal, ratio
from monitor.stats.counts import Tally
from monitor.stats.coverage import Coverage
from monitor.stats.intervals import Interval, WeightedRows, mean_interval, share_interval
from monitor.stats.rates import Rates, rates

LabelMode = Literal["complete", "sampled", "positives_only"]


@dataclass(frozen=True)
class Estimates:
    """For each segment. What is undefined or withheld is NaN."""

    rates: Rates
    #: By the name of the rate.
    intervals: dict[str, Interval]
    #: [segment, actual, predicted], weighted to stand for the population.
    confusion: Floats
    withheld: Bools
    surely_below_baseline: Bools


def estimate(tally: Tally, mode: LabelMode, distrusted: bool = False, unusable: bool = False) -> Estimates:
    """`distrusted` says that labels are known to be uneven; `unusable` withholds precision too."""
    weight, squares = tally.weight[:, :-1], tally.squares[:, :-1]
    coverage = Coverage.of(tally)
    if mode == "sampled":
        # Begg and Greenes: each label stands for all the rows that were predicted alike.
        scale = ratio(coverage.rows, coverage.weight, 1)[:, None]
        weight, squares = weight * scale, squares * scale**2
        withheld = ((coverage.labelled == 0) & (coverage.rows > 0)).any(-1)
        no_precision = np.zeros_like(coverage.rows, bool)
    else:
        withheld = coverage.uneven | coverage.uneven[0] | distrusted
        no_precision = withheld[:, None] & ~coverage.reviewed
    withheld, no_precision = withheld | unusable, no_precision | unusable

    # A cell with no rows borrows the weight of those predicted alike.
    usual_weight = ratio(squares.sum(1, keepdims=True), weight.sum(1, keepdims=True), 1)
    heaviest = np.where(weight > 0, ratio(squares, weight), usual_weight)
    right = np.eye(weight.shape[-1], dtype=bool)

    def pooled(cells: Bools, axis: int) -> WeightedRows:
        return WeightedRows((weight * cells).sum(axis), (squares * cells).sum(axis), (heaviest * cells).max(axis))

    def outside(rows: WeightedRows) -> WeightedRows:
        """For each class, the rows of all other classes."""
        total, square, one = (values[:, None, :] * ~right for values in rows)
        return WeightedRows(total.sum(-1), square.sum(-1), one.max(-1))

    hits = WeightedRows(diagonal(weight), diagonal(squares), diagonal(heaviest))
    misses, classes = pooled(~right, 2), pooled(np.ones_like(right), 2)
    figures = rates(weight)
    intervals = {
        "prevalence": share_interval(classes, outside(classes)),
        "recall": share_interval(hits, misses),
        "precision": share_interval(hits, pooled(~right, 1)),
    }
    intervals["balanced_accuracy"] = mean_interval(figures.recall, intervals["recall"])
    # The model and the baseline differ only on the commonest class's misses and the other classes' hits.
    commonest = np.arange(len(weight)), classes.total.argmax(-1)
    below = share_interval(outside(hits), misses).upper[commonest] < 0.5

    def hide(name: str, values: Floats) -> Floats:
        hidden = no_precision if name == "precision" else withheld.reshape(-1, *[1] * (values.ndim - 1))
        return np.where(hidden, np.nan, values)

    return Estimates(
        replace(figures, **{f.name: hide(f.name, getattr(figures, f.name)) for f in fields(figures)}),
        {name: Interval(*(hide(name, limit) for limit in limits)) for name, limits in intervals.items()},
        hide("confusion", weight),
        withheld,
        below & ~withheld,
    )


def predicted_share(tally: Tally) -> Floats:
    """The mix of predictions, which needs no labels."""
    coverage = Coverage.of(tally)
    predicted = np.where(coverage.reweighted & (tally.unlabelled > 0), coverage.rows, tally.weight.sum(1))
    return ratio(predicted, predicted.sum(-1, keepdims=True))
