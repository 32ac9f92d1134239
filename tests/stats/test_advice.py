import numpy as np
import pytest

from benchmarks.scores import CASES, regret
from monitor.stats.advice import best_recall, least_cost
from monitor.stats.curves import Curve
from monitor.stats.stakes import Stakes


@pytest.mark.parametrize("case", CASES)
def test_advice_from_a_thousand_positives_costs_within_two_percent_of_the_best(case):
    assert np.mean([regret((9, seed), CASES[case]) for seed in range(40)]) < 0.02


def curve(positives, negatives):
    rows = np.array([positives, negatives], float)
    return Curve(np.array([0.9, 0.5, 0.1]), *rows / rows.sum(), *rows)


def test_never_flagging_is_advised_when_it_is_cheapest():
    advice = least_cost(curve([30, 20, 10], [3000, 4000, 5000]), Stakes(2, 1), np.inf)
    assert np.isnan(advice.threshold)
    assert (advice.recall, advice.queue, advice.cost) == (0, 0, pytest.approx(120 / 12060))


@pytest.mark.parametrize(("capacity", "threshold"), [(0.05, np.nan), (0.1, 0.9), (0.29, 0.9), (0.3, 0.5), (1, 0.1)])
def test_a_tie_fits_the_capacity_whole_or_not_at_all(capacity, threshold):
    advice = best_recall(curve([60, 30, 10], [40, 170, 690]), Stakes(), capacity)
    assert advice.threshold == pytest.approx(threshold, nan_ok=True)
