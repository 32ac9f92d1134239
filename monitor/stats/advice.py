"""Which threshold to use."""

from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context

import numpy as np
from scipy.special import expit, ndtri

from monitor.stats.arrays import Floats, ratio
from monitor.stats.curves import Curve
from monitor.stats.stakes import Stakes

#: Advice needs this many labelled rows of each class.
ENOUGH_LABELS = 50
#: How far the smoothing reaches, in standard deviations of the negatives' normal scores.
_REACH = 0.5
#: A line whose errors add up to more standard deviations than this does not fit, as at a cliff in the scores.
_MISFIT = 1.3


@dataclass(frozen=True)
class Advice:
    #: NaN if nothing should be flagged.
    threshold: float
    recall: float
    precision: float
    #: The share of outcomes that it flags, and the cost for each outcome.
    queue: float
    cost: float


def best_recall(curve: Curve, stakes: Stakes, capacity: float) -> Advice:
    """The lowest threshold whose queue fits."""
    return _advice(curve, _costs(curve, stakes), int((curve.queue <= capacity * (1 + 1e-9)).sum()))


def least_cost(curve: Curve, stakes: Stakes, present: float) -> Advice:
    """The lowest point of a noisy curve is a lucky one, so a smoothed one is taken if these rows allow it.

    They do not if it is surely dearer than the lowest, or dearer than the `present` cost.
    """
    costs = _costs(curve, stakes)
    lowest = int(costs.argmin())
    noise = ratio((stakes.miss * curve.positives) ** 2, curve.positive_rows, 0)
    noise += ratio((stakes.false_alarm * curve.negatives) ** 2, curve.negative_rows, 0)
    variance = np.append(0, np.cumsum(noise))
    smooth = _break_even(curve, stakes, max(lowest - 1, 0))
    if smooth is None or (costs[smooth] - costs[lowest]) ** 2 > 4 * abs(variance[smooth] - variance[lowest]):
        return _advice(curve, costs, lowest)
    allowed = np.flatnonzero(costs <= max(min(present, costs[0]), costs[lowest]))
    return _advice(curve, costs, int(allowed[abs(allowed - smooth).argmin()]))


def _break_even(curve: Curve, stakes: Stakes, centre: int) -> int | None:
    """How many scores are worth flagging, by a logistic regression on the rows around `centre`, if one fits."""
    normal = ndtri(((curve.queue - curve.caught - curve.negatives / 2) / curve.negatives.sum()).clip(1e-9, 1 - 1e-9))
    x = normal - normal[centre]
    near = np.exp(-((x / _REACH) ** 2) / 2)
    # Weighted by their costs, the two classes are level where flagging breaks even.
    gain, loss = near * stakes.miss * curve.positives, near * stakes.false_alarm * curve.negatives
    total = (gain + loss).sum()
    gain, both = gain / total, (gain + loss) / total
    design, line = np.stack([np.ones_like(x), x]), np.zeros(2)
    for _ in range(30):
        chance = expit(line @ design)
        curvature = (design * both * chance * (1 - chance)) @ design.T + 1e-9 * np.eye(2)
        step = np.linalg.solve(curvature, design @ (gain - both * chance))
        line += step / max(1, abs(step).max() / 3)
        if abs(step).max() < 1e-4:
            break
    # Under the line's own odds, how far would the running sum of its errors stray by chance?
    one_gain = stakes.miss * curve.caught[-1] / curve.positive_rows.sum() / total
    one_loss = stakes.false_alarm * curve.negatives.sum() / curve.negative_rows.sum() / total
    variance = near * both * chance * (1 - chance) * (one_gain * (1 - chance) + one_loss * chance)
    fits = abs(np.cumsum(gain - both * chance)).max() <= _MISFIT * np.sqrt(variance.sum())
    return int((line @ design > 0).sum()) if fits else None


def _costs(curve: Curve, stakes: Stakes) -> Floats:
    """For flagging the first 0, 1, … scores."""
    caught, queue = np.append(0, curve.caught), np.append(0, curve.queue)
    return stakes.cost(caught[-1] - caught, queue - caught)


def _advice(curve: Curve, costs: Floats, flagged: int) -> Advice:
    if not flagged:
        return Advice(np.nan, 0, np.nan, 0, float(costs[0]))
    score, *lower = curve.thresholds[flagged - 1 : flagged + 1].tolist()
    recall, precision, queue = (float(values[flagged - 1]) for values in (curve.recall, curve.precision, curve.queue))
    threshold = _short(score, (score - lower[0]) / 64 if lower else 0)
    return Advice(threshold, recall, precision, queue, float(costs[flagged]))


def _short(value: float, slack: float) -> float:
    """The number with the fewest digits that is at most `slack` below."""
    cut = (float(Context(digits, ROUND_FLOOR).create_decimal(repr(value))) for digits in range(1, 18))
    return next(short for short in cut if value - short <= slack)
