"""95% intervals, for display. Looking at them every minute is no test; the drift rule is."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from monitor.stats.arrays import Floats, ratio, shift

_TAIL = 0.025


class Interval(NamedTuple):
    lower: Floats
    upper: Floats


class WeightedRows(NamedTuple):
    """Some rows: the sum of their weights, of their squares, and the weight that one more might have."""

    total: Floats
    squares: Floats
    heaviest: Floats

    def pooled(self, axis: int) -> "WeightedRows":
        return WeightedRows(self.total.sum(axis), self.squares.sum(axis), self.heaviest.max(axis))


def share_interval(events: WeightedRows, others: WeightedRows) -> Interval:
    """Limits for events / (events + others). With unit weights they are Clopper-Pearson's.

    Each weighted sum is taken as a gamma variable of the same mean and variance, and each limit allows
    for one more row of the heaviest weight on its side. That keeps the cover when an audit finds no miss.
    """
    defined = np.where(events.total + others.total > 0, 1, np.nan)
    return Interval(defined * lower_limit(events, others), defined * (1 - lower_limit(others, events)))


def clopper_pearson(events: Floats, trials: Floats) -> Interval:
    one, others = np.ones_like(events), trials - events
    return share_interval(WeightedRows(events, events, one), WeightedRows(others, others, one))


def lower_limit(events: WeightedRows, others: WeightedRows) -> Floats:
    event_scale = ratio(events.squares, events.total)
    rest = others.total + others.heaviest
    rest_scale = ratio(others.squares + others.heaviest**2, rest)
    limit = betaincinv(ratio(events.total, event_scale), ratio(rest, rest_scale), _TAIL)
    return np.where(events.total > 0, shift(limit, ratio(event_scale, rest_scale)), 0)


def mean_interval(values: Floats, limits: Interval) -> Interval:
    """Limits for the mean of independent estimates on the last axis, by recovering their variances (MOVER)."""
    below, above = (np.sqrt(((limit - values) ** 2).sum(-1)) / values.shape[-1] for limit in limits)
    return Interval(values.mean(-1) - below, values.mean(-1) + above)
