"""What the statistics do only for speed must change no result."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.calibration.worlds import START, Incident, simulate
from monitor.spelling import DAY
from monitor.stats import arrays, charts
from monitor.stats.arrays import take
from monitor.stats.estimates import estimate
from monitor.stats.judge import Memory, Observed, judge
from monitor.stats.memo import remembered

RUN = simulate(0, reference_days=14, watch_days=7, incident=Incident(3, 0.7), during=(400, np.inf), segments=3)
END = START + 21 * DAY


def test_the_size_of_the_parts_changes_nothing(monkeypatch):
    # Or the second judgement would only remember the first.
    monkeypatch.setattr(charts, "_climb", charts._climb.__wrapped__)
    found = []
    for size in (10**9, 100):
        monkeypatch.setattr(arrays, "_AT_ONCE", size)
        snapshot, _ = judge("m", Observed(RUN.counts()), RUN.policy, Memory(), END)
        drift = snapshot.figures.drift
        found.append([snapshot.alerts, drift.prior.on, drift.recall.on, drift.detectable_rise, drift.detectable_recall])
    assert {"prior_drift", "recall_dropped"} <= {alert.name for alert in snapshot.alerts}
    np.testing.assert_equal(*found)


def test_a_remembered_result_depends_on_every_part_of_a_large_array():
    total, values = remembered(np.sum), np.zeros((300, 1000))
    assert total(values[:, :-1]) == 0
    values[-1, -2] = 1
    assert total(values[:, :-1]) == 1


def test_an_alert_that_is_not_retold_differs_only_in_its_words():
    observed = Observed(RUN.counts())
    before, memory = judge("m", observed, RUN.policy, Memory(), END - 3 * DAY)
    retold, kept = (judge("m", observed, RUN.policy, memory, END, retell)[0].firing for retell in (True, False))
    words = {alert.key: alert.description for alert in before.firing}
    assert kept != retold
    assert kept == [replace(alert, description=words.get(alert.key, alert.description)) for alert in retold]


def test_a_segments_limits_are_the_same_alone_as_among_the_rest():
    estimates = estimate(RUN.counts().tally(), "complete")
    for name, limits in take(estimates, [2]).intervals.items():
        np.testing.assert_array_equal(limits, np.array(estimates.intervals[name])[:, [2]])


@pytest.mark.parametrize("weights", [(1, 1), (1, 2), (2, 1)])
def test_added_counts_share_one_array_only_without_weights(weights):
    plain = RUN.counts()
    first, second = (replace(plain, weight=plain.rows * w, squares=plain.rows * w**2).compact() for w in weights)
    both = (first + second).only(1)
    assert (both.weight is both.rows) == (weights == (1, 1))
    np.testing.assert_array_equal(both.weight, plain.only(1).rows * sum(weights))
