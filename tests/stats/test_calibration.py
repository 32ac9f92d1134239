"""A quick, seeded slice of the calibration benchmark, and the two knobs."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.calibration import trials
from benchmarks.calibration.worlds import ADDED, BASIC, CLEAN, START, Incident, simulate
from monitor.spelling import DAY
from monitor.stats.assess import assess
from monitor.stats.counts import Counts
from monitor.stats.judge import Memory, Observed, judge
from monitor.stats.policy import Policy

SLICE = 2


def test_false_alarms_stay_within_the_budget():
    cases = [(world, rows, days) for world in BASIC.values() for rows in (5e3, 1e5, 5e6) for days in (14, 30)]
    assert (
        np.mean([trials.false_alarms((SLICE, n, seed), *case) for n, case in enumerate(cases) for seed in range(20)])
        <= 0.12
    )


def test_false_alarms_stay_low_in_the_added_worlds():
    worlds = [world for world in ADDED.values() if not world.delays]
    assert (
        np.mean([trials.false_alarms((SLICE, n, seed), world) for n, world in enumerate(worlds) for seed in range(20)])
        <= 0.15
    )


@pytest.mark.parametrize(
    ("incident", "hours"),
    [(Incident(2), 7), (Incident(0.5), 11), (Incident(recall=0.8), 11), (Incident(specificity=0.94), 3)],
)
def test_median_delays(incident, hours):
    assert np.median([trials.delay((SLICE, seed), incident) for seed in range(101)]) <= hours


@pytest.mark.parametrize(
    "incident", [Incident(10), Incident(recall=0, specificity=1), Incident(recall=1, specificity=0)]
)
def test_a_gross_failure_shows_within_half_an_hour(incident):
    assert (
        np.median([trials.watched_every_minute((SLICE, seed), incident, until_first=True)[0] for seed in range(15)])
        <= 30
    )


def test_a_model_that_flags_less_because_it_got_better_is_not_stuck():
    better = Incident(specificity=0.9999)
    assert trials.watched_every_minute((SLICE, 0), better, hours=3)[1] == 0


def drift_after(incident, per_day=5e6, **settings):
    run = simulate(SLICE, CLEAN, per_day, incident=incident, during=(31 * 24, np.inf))
    return assess(run.counts(), replace(run.policy, **settings), START + 60 * DAY).drift


def test_a_change_under_the_smallest_never_alerts_however_sure_it_is():
    assert not drift_after(Incident(1.15)).prior.on.any()
    assert drift_after(Incident(1.15), smallest_change=0.1).prior.on.any()
    assert not drift_after(Incident(1.8), smallest_change=1).prior.on.any()
    assert drift_after(Incident(2.5), smallest_change=1).prior.on.any()


def test_a_larger_budget_alerts_sooner():
    strict, lax = (drift_after(Incident(2), 5000, false_alarms=budget).prior.on.sum() for budget in (0.001, 1))
    assert 0 < strict < lax


def test_the_detectable_change_is_what_a_month_does_show():
    quiet = drift_after(Incident(), 5000)
    rise, recall = quiet.detectable_rise[0, 1], quiet.detectable_recall[0, 1]
    assert quiet.detectable_fall[0, 1] < 0.003 < drift_after(Incident()).detectable_rise[0, 1] < rise
    assert drift_after(Incident(rise / 0.003 * 1.2), 5000).prior.on.any()
    assert drift_after(Incident(recall=recall - 0.08), 5000).recall.on.any()


def test_too_few_rows_to_see_a_change_is_not_steady():
    run = simulate(SLICE, CLEAN, 20, reference_days=1, watch_days=1)
    declared = replace(run.policy, reference=replace(run.policy.reference, prevalence=np.array([0.997, 0.003])))
    assert judge("m", Observed(run.counts()), declared, Memory(), START + 2 * DAY)[0].verdicts["all"] == "unknown"


def test_a_class_that_is_nearly_always_missed_cannot_page():
    hits = np.where(np.arange(60) < 30, 600.0, 100.0)
    rows = np.stack([np.full(60, 10.0**5), 10**5 - hits, hits], 1).ravel()
    actual, predicted, bucket = np.tile([0, 1, 1], 60), np.tile([0, 0, 1], 60), START + np.arange(60).repeat(3) * DAY
    counts = Counts(("a", "b"), ("all",), DAY, bucket, actual * 0, actual, predicted, rows, rows, rows)
    assert not assess(counts, Policy(), START + 60 * DAY).drift.recall.on.any()


def test_a_hundred_times_the_references_traffic_is_no_drift():
    alarms = 0
    for seed in range(30):
        small, large = (simulate((SLICE, seed), per_day=rows) for rows in (2e4, 2e6))
        cells = np.concatenate([small.cells[:, :720], large.cells[:, 720:]], 1)
        drift = assess(small.counts(cells), small.policy, START + 60 * DAY).drift
        alarms += drift.prior.on.any() or drift.recall.on.any()
    assert alarms <= 4
