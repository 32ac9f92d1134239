"""Labels as they really come. With nothing declared, they give no wrong figure and no false drift alert."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.calibration.worlds import START, Incident, World, simulate
from monitor.spelling import DAY
from monitor.stats.judge import Memory, Observed, judge
from monitor.stats.maturity import NO_DELAYS, Delays

PAGING = {"prior_drift", "accuracy_diverged", "recall_dropped"}
CALM = {"noise": 0, "cycle": 0}


def look(counts, policy, day, delays=NO_DELAYS):
    snapshot, _ = judge(
        "m", Observed(counts, delays), replace(policy, windows={"7d": 7.0 * DAY}), Memory(), START + day * DAY
    )
    return snapshot, snapshot.figures.windows[0].estimates.rates, {alert.name for alert in snapshot.firing}


def first_load(world, day, dated=False, seed=0, **settings):
    run = simulate(seed, world, reference_days=14, watch_days=day - 14, **settings.pop("run", {}))
    counts, delays = run.history().at(START + day * DAY)
    return look(counts, replace(run.policy, **settings), day, delays if dated else NO_DELAYS)


@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize("coverage", [(1, 1), (0.95, 0.95)])
@pytest.mark.parametrize("delays", [(0, 10), (1, 10), (5, 5), (3, 0)])
def test_a_learned_maturity_gives_the_true_figures(delays, coverage, dated):
    snapshot, rates, firing = first_load(World(**CALM, delays=delays, coverage=coverage), 120, dated)
    assert (rates.prevalence[0, 1], rates.recall[0, 1]) == pytest.approx((0.003, 0.92), rel=0.1)
    assert (snapshot.verdicts["all"], firing & (PAGING | {"labels_biased"})) == ("steady", set())


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("rows", [5000, 100_000])
def test_late_positives_among_many_missing_labels_raise_no_drift(rows, seed):
    world = World(delays=(0, 10), coverage=(0.5, 0.5))
    assert not first_load(world, 120, seed=seed, run={"per_day": rows})[2] & PAGING


@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize("day", [15, 20, 30, 45, 60])
def test_a_short_history_of_late_labels_is_withheld_or_right(day, dated):
    snapshot, rates, firing = first_load(World(**CALM, delays=(0, 10)), day, dated)
    assert not firing & PAGING
    if np.isnan(rates.prevalence[0, 1]):
        assert snapshot.verdicts["all"] == "unknown"
        assert "labels.maturity" in next(a.description for a in snapshot.firing if a.name == "labels_biased")
    else:
        assert rates.prevalence[0, 1] == pytest.approx(0.003, rel=0.1)


def test_a_declared_maturity_ends_the_windows_and_a_real_shift_still_shows():
    run = {"incident": Incident(prior=2), "during": (40 * 24, np.inf)}
    snapshot, rates, _ = first_load(World(**CALM, delays=(0, 2)), 60, maturity=10.0 * DAY, run=run)
    assert snapshot.figures.maturity.frontier == START + 50 * DAY
    assert (rates.prevalence[0, 1], snapshot.verdicts["all"]) == (pytest.approx(0.006, rel=0.05), "prior_moved")


def test_a_fall_that_may_be_late_labels_is_not_called_steady():
    run = {"incident": Incident(prior=0.4), "during": (25 * 24, np.inf)}
    snapshot, _, firing = first_load(World(**CALM, coverage=(0.3, 0.3)), 30, run=run)
    assert (snapshot.verdicts["all"], firing & PAGING) == ("unknown", set())
    assert "labels.maturity" in snapshot.notice


@pytest.mark.parametrize(("coverage", "prior"), [(0.95, 0.4), (0.3, 2.5)])
def test_labels_that_are_missing_evenly_silence_nothing(coverage, prior):
    run = {"incident": Incident(prior), "during": (25 * 24, np.inf)}
    snapshot, _, firing = first_load(World(**CALM, coverage=(coverage, coverage)), 30, run=run)
    assert (snapshot.verdicts["all"], snapshot.figures.maturity.delay) == ("prior_moved", 0)
    assert "labels_biased" not in firing


def test_undeclared_sampling_withholds_all_but_the_reviewed_precision():
    snapshot, rates, firing = first_load(World(**CALM, coverage=(0.02, 1)), 30)
    assert np.isnan([*rates.prevalence[0], *rates.recall[0], rates.accuracy[0], rates.precision[0, 0]]).all()
    assert rates.precision[0, 1] == pytest.approx(0.0647, rel=0.1)
    assert (firing, snapshot.verdicts["all"]) == ({"labels_biased"}, "unknown")
    assert "labels.mode: sampled" in snapshot.firing[0].description
    assert np.isnan(snapshot.figures.reference.prevalence).all()


def test_declared_sampling_gives_the_true_figures_and_says_how_many_audits_would_settle_recall():
    snapshot, rates, _ = first_load(World(**CALM, coverage=(0.02, 1), mode="sampled"), 30)
    assert (rates.accuracy[0], rates.prevalence[0, 1]) == (
        pytest.approx(0.96, abs=0.001),
        pytest.approx(0.003, rel=0.15),
    )
    audit = snapshot.figures.windows[0].audit
    assert 0 < audit.needed < audit.unflagged - audit.audited
    assert f"about {audit.needed:,} more" in audit.explain(("good", "defect"))


def test_with_sampled_labels_a_falling_prior_may_be_recall():
    run = {"incident": Incident(recall=0.3), "during": (29 * 24, np.inf)}
    snapshot, _, _ = first_load(World(**CALM, coverage=(0.001, 1), mode="sampled"), 30, run=run)
    assert "prior or recall" in next(a.description for a in snapshot.firing if a.name == "prior_drift")


def relabelled(chance, seed=0, days=40):
    """`chance` is [hour, actual, predicted]."""
    run = simulate(seed, World(**CALM), reference_days=14, watch_days=days - 14)
    labelled = run.rng.binomial(run.cells, chance)
    return run.counts(np.concatenate([labelled, (run.cells - labelled).sum(2, keepdims=True)], 2)), run.policy


def test_an_undeclared_feed_of_positives_withholds_everything_and_a_declared_one_is_right():
    counts, policy = relabelled([[0, 0], [1, 1]])
    snapshot, rates, firing = look(counts, policy, 40)
    assert (np.isnan(rates.precision).all(), firing) == (True, {"labels_biased"})
    assert "positives_only" in snapshot.firing[0].description
    snapshot, rates, _ = look(counts, replace(policy, label_mode="positives_only", maturity=5.0 * DAY), 40)
    assert (rates.accuracy[0], snapshot.verdicts["all"]) == (pytest.approx(0.96, abs=0.001), "steady")


def test_complaint_driven_labels_give_no_figure():
    _, rates, firing = look(*relabelled([[0.001, 0.001], [0.9, 0.9]]), 40)
    assert (np.isnan(rates.precision).all(), np.isnan(rates.prevalence).all(), firing) == (
        True,
        True,
        {"labels_biased"},
    )


@pytest.mark.parametrize(
    "spell", [[[0.02, 1], [0.02, 1]], [[1, 1], [0, 0]], [[0, 0], [0, 0]], [[0.5, 0.5], [0.5, 0.5]]]
)
@pytest.mark.parametrize("watched", [False, True])
def test_a_spell_of_other_labelling_raises_no_drift_and_passes(spell, watched):
    chance = np.ones((40 * 24, 2, 2))
    chance[25 * 24 + 20 : 28 * 24 + 3] = spell
    counts, policy = relabelled(chance)
    delays = replace(NO_DELAYS, watching_since=START) if watched else NO_DELAYS
    for hour in [*range(25 * 24 + 20, 26 * 24 + 6), *range(26 * 24 + 6, 32 * 24, 6), 40 * 24]:
        snapshot, rates, firing = look(counts.between(0, START + hour * 3600), policy, hour / 24, delays)
        assert not firing & PAGING, hour
        assert not abs(rates.prevalence[0, 1] / 0.003 - 1) > 0.3, hour
    assert snapshot.verdicts["all"] == "steady"


def test_a_new_audit_rate_is_no_drift():
    chance = np.ones((40 * 24, 2, 2))
    chance[: 30 * 24, :, 0], chance[30 * 24 :, :, 0] = 0.2, 0.01
    counts, policy = relabelled(chance)
    assert not look(counts, replace(policy, label_mode="sampled"), 40)[2] & PAGING


def test_one_segment_that_turns_to_selective_labels_is_withheld_alone():
    run = simulate(0, World(**CALM), reference_days=14, watch_days=16, segments=8)
    chance = np.ones(run.cells.shape)
    chance[-1, 20 * 24 :, :, 0] = 0.02
    labelled = run.rng.binomial(run.cells, chance)
    counts = run.counts(np.concatenate([labelled, (run.cells - labelled).sum(2, keepdims=True)], 2))
    snapshot, rates, firing = look(counts, replace(run.policy, maturity=0), 30)
    assert (snapshot.verdicts["all"], snapshot.verdicts["line=8"], firing & PAGING) == ("steady", "unknown", set())
    assert np.isnan(rates.accuracy).tolist() == [False] * 8 + [True]


def test_sampled_labels_teach_no_reference_until_unflagged_rows_are_audited():
    chance = np.ones((40 * 24, 2, 2))
    chance[: 20 * 24, :, 0], chance[20 * 24 :, :, 0] = 0, 0.02
    counts, policy = relabelled(chance)
    policy = replace(policy, label_mode="sampled", maturity=0)
    snapshot, rates, firing = look(counts, policy, 19)
    assert np.isnan(snapshot.figures.reference.prevalence).all()
    assert (firing, rates.precision[0, 1]) == ({"labels_biased"}, pytest.approx(0.0647, rel=0.1))
    assert "Auditing about" in snapshot.firing[0].description
    assert look(counts, policy, 40)[0].figures.reference.prevalence[0, 1] == pytest.approx(0.003, rel=0.1)


def test_audits_drawn_from_one_hour_a_day_are_not_late_labels():
    chance = np.ones((40 * 24, 2, 2))
    chance[np.arange(40 * 24) % 24 != 9, :, 0] = 0
    counts, policy = relabelled(chance)
    snapshot, rates, _ = look(counts, replace(policy, label_mode="sampled"), 40)
    assert (snapshot.figures.maturity.delay, rates.accuracy[0]) == (0, pytest.approx(0.96, abs=0.002))


def stepped(states, policy):
    """The snapshots of a daemon that sees each (day, counts, delays) in turn."""
    memory = Memory()
    for day, counts, delays in states:
        snapshot, memory = judge("m", Observed(counts, delays), policy, memory, START + round(day * DAY))
        yield snapshot


def test_a_feed_of_positives_that_stops_is_stale_not_a_fall_to_zero():
    chance = np.zeros((40 * 24, 2, 2))
    chance[: 25 * 24, 1] = 1
    counts, policy = relabelled(chance)
    policy = replace(policy, label_mode="positives_only", maturity=1.0 * DAY)
    days = [*np.arange(25, 27, 1 / 24), 28, 31, 35, 40]
    snapshots = list(stepped([(day, counts, NO_DELAYS) for day in days], policy))
    assert not {alert.name for snapshot in snapshots for alert in snapshot.firing} & PAGING
    assert ("labels_stale", "all", None) in {alert.key for alert in snapshots[-1].firing}
    assert snapshots[-1].verdicts["all"] == "unknown"
    assert np.isnan(look(relabelled(0)[0], policy, 40)[1].prevalence).all()


def test_an_alert_holds_when_labels_turn_out_slower_and_the_frontier_moves_back():
    world = World(**CALM, coverage=(0.95, 0.95))
    run = simulate(0, world, reference_days=14, watch_days=46, incident=Incident(recall=0.5), during=(57 * 24, np.inf))
    counts, one = run.history().counts, np.ones(1, int)
    slow = Delays(one * (START + 39 * DAY), one * 2, one > 0, one * 20.0 * DAY, one * 40.0)
    before, after = stepped([(59.9, counts, NO_DELAYS), (60, counts, slow)], run.policy)
    assert after.figures.maturity.frontier < START + 41 * DAY
    assert before.verdicts["all"] == after.verdicts["all"] == "model_worse"
