"""Rates with their intervals, from the labels at hand."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from monitor.stats.arrays import Bools, Floats, diagonal, ratio
from monitor.stats.counts import Tally
from monitor.stats.coverage import Coverage
from monitor.stats.intervals import Interval, WeightedRows, lower_limit, mean_interval, share_interval
from monitor.stats.rates import Rates, rates

LabelMode = Literal["complete", "sampled", "positives_only"]


@dataclass(frozen=True)
class Estimates:
    """For each segment. What is undefined or withheld is NaN.

    Limits are dear, so all is worked out when asked for: `take` the segments that are wanted first.
    """

    #: [segment, actual, predicted]: the labelled rows' weights, made to stand for the population, and their squares.
    weight: Floats
    squares: Floats
    withheld: Bools
    #: [segment, predicted]
    no_precision: Bools

    @cached_property
    def confusion(self) -> Floats:
        return self._hide("confusion", self.weight)

    @cached_property
    def rates(self) -> Rates:
        return Rates(**{name: self._hide(name, values) for name, values in vars(rates(self.weight)).items()})

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """By the name of the rate."""
        hits, misses, false_alarms, classes = self._rows
        shares = {
            "prevalence": (classes, _others(classes)),
            "recall": (hits, misses),
            "precision": (hits, false_alarms),
        }
        events, others = (WeightedRows(*np.stack(side, 1)) for side in zip(*shares.values(), strict=True))
        found = dict(zip(shares, map(Interval, *share_interval(events, others)), strict=True))
        found["balanced_accuracy"] = mean_interval(self.rates.recall, found["recall"])
        return {name: Interval(*(self._hide(name, limit) for limit in limits)) for name, limits in found.items()}

    def intervals_of(self, segment: int) -> dict[str, Interval]:
        return {name: Interval(lower[segment], upper[segment]) for name, (lower, upper) in self.intervals.items()}

    @cached_property
    def surely_below_baseline(self) -> Bools:
        """The model and the baseline differ only on the commonest class's misses and the other classes' hits."""
        hits, misses, _, classes = self._rows
        commonest = np.arange(len(self.weight)), classes.total.argmax(-1)
        lost, gained = (WeightedRows(*(a[commonest] for a in rows)) for rows in (misses, _others(hits)))
        return (lower_limit(lost, gained) > 0.5) & ~self.withheld

    @property
    def _rows(self) -> tuple[WeightedRows, WeightedRows, WeightedRows, WeightedRows]:
        """By class: its hits, its misses, its false alarms, and all its rows."""
        weight, squares = self.weight, self.squares
        # A cell with no rows borrows the weight of those predicted alike.
        usual_weight = ratio(squares.sum(1, keepdims=True), weight.sum(1, keepdims=True), 1)
        cells = WeightedRows(weight, squares, np.where(weight > 0, ratio(squares, weight), usual_weight))
        errors = _off_diagonal(cells)
        return WeightedRows(*map(diagonal, cells)), errors.pooled(2), errors.pooled(1), cells.pooled(2)

    def _hide(self, name: str, values: Floats) -> Floats:
        hidden = self.no_precision if name == "precision" else self.withheld.reshape(-1, *[1] * (values.ndim - 1))
        return np.where(hidden, np.nan, values)


def _off_diagonal(rows: WeightedRows) -> WeightedRows:
    wrong = ~np.eye(rows.total.shape[-1], dtype=bool)
    return WeightedRows(*(values * wrong for values in rows))


def _others(rows: WeightedRows) -> WeightedRows:
    """For each class, the rows of all other classes."""
    return _off_diagonal(WeightedRows(*(values[:, None] for values in rows))).pooled(2)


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
    return Estimates(weight, squares, withheld | unusable, no_precision | unusable)


def predicted_share(tally: Tally) -> Floats:
    """The mix of predictions, which needs no labels."""
    coverage = Coverage.of(tally)
    predicted = np.where(coverage.reweighted & (tally.unlabelled > 0), coverage.rows, tally.weight.sum(1))
    return ratio(predicted, predicted.sum(-1, keepdims=True))
