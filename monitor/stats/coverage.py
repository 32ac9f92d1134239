"""Who got a label, and whether that would bias the figures."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from monitor.stats.arrays import Bools, Floats, Ints, any_along, diagonal, ratio, sum_into
from monitor.stats.counts import Counts, Tally

#: A likelihood-ratio statistic that chance reaches about once in two million looks.
SURE = 25.0
#: Coverage that differs by this factor biases prevalence and recall by as much.
_UNEVEN = 1.1
#: The share of a class that may be hiding among the rows with no label.
_HIDDEN = 0.2


def evidence(x1: Floats, n1: Floats, x2: Floats, n2: Floats) -> Floats:
    """The likelihood-ratio statistic for two proportions being different; chi-square(1) if they are not."""

    def fit(x: Floats, n: Floats) -> Floats:
        return xlogy(x, ratio(x, n, 1)) + xlogy(n - x, ratio(n - x, n, 1))  # type: ignore[no-any-return]

    return 2 * (fit(x1, n1) + fit(x2, n2) - fit(x1 + x2, n1 + n2))


@dataclass(frozen=True)
class Coverage:
    """Rows by [group, predicted class]."""

    rows: Floats
    labelled: Floats
    #: The labelled rows that were predicted rightly, and the weight of all labelled rows.
    hits: Floats
    weight: Floats
    #: The labels that it would have, had each bucket's been spread evenly.
    evenly: Floats

    @staticmethod
    def of(tally: Tally) -> "Coverage":
        labelled, weight = tally.labelled, tally.weight[..., :-1, :]
        return Coverage(tally.rows.sum(-2), labelled.sum(-2), diagonal(labelled), weight.sum(-2), tally.evenly)

    @staticmethod
    def grouped(counts: Counts, group: Ints, groups: int) -> "Coverage":
        """`group` gives each cell's group."""
        labelled, hit = counts.is_labelled, counts.actual == counts.predicted
        sums = (counts.rows, counts.rows * labelled, counts.rows * hit, counts.weight * labelled, counts.evenly)
        return Coverage(*(sum_into((groups, len(counts.classes)), (group, counts.predicted), s) for s in sums))

    def from_each_on(self) -> "Coverage":
        """Each group added to all that follow it."""
        return Coverage(*(np.cumsum(a[::-1], 0)[::-1] for a in vars(self).values()))

    @property
    def share(self) -> Floats:
        return ratio(self.labelled, self.rows)

    @property
    def reweighted(self) -> Bools:
        """Where the labelled rows' weights already stand for the unlabelled ones."""
        return (self.weight > self.labelled) & (self.weight > self.rows / 2) & (self.weight < self.rows * 2)

    @property
    def uneven(self) -> Bools:
        """For each group, whether coverage differs by predicted class, materially and beyond chance."""
        rows, labelled = self.rows, self.labelled
        other_rows = rows.sum(-1, keepdims=True) - rows
        # Against the other classes at the same times: an outage hits all alike, whatever was predicted during it.
        shortfall = (self.evenly - labelled) * ratio(rows + other_rows, other_rows, 0)
        due = labelled + shortfall
        # Rare positives that lack their label dent the flagged rows' coverage only a little.
        hiding = shortfall > _HIDDEN * (self.hits + shortfall)
        material = (labelled > due * _UNEVEN) | (due > labelled * _UNEVEN) | hiding
        if not material.any():
            return any_along(material, -1)
        sure = evidence(labelled, rows, ratio(due, rows, 0).clip(0, 1) * other_rows, other_rows) > SURE
        return any_along(material & sure, -1) & ~any_along(self.reweighted & (labelled < rows), -1)

    @property
    def reviewed(self) -> Bools:
        """The predicted class that is labelled most, and nearly in full: its precision needs no other rows."""
        share = np.nan_to_num(self.share)
        return (share >= 0.8) & (share == share.max(-1, keepdims=True))  # type: ignore[no-any-return]


def never_labelled(tally: Tally) -> int | None:
    """A class that no label names although its predictions go unlabelled, as in a feed of positives alone."""
    seen = tally.labelled[0].sum(-1) > 0
    waiting = tally.unlabelled[0] > 0
    # Among several labelled classes, an unseen one may just be rare; then its coverage must stand out too.
    suspects = ~seen & (waiting.any() if seen.sum() == 1 else waiting & Coverage.of(tally).uneven[0])
    return int(suspects.argmax()) if suspects.any() else None
