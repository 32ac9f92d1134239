"""One simulated run of each kind, through the product's own detector with its default settings."""

from dataclasses import replace

import numpy as np

from benchmarks.calibration.worlds import START, Incident, Run, World, simulate
from monitor.spelling import HOUR, MINUTE
from monitor.stats.arrays import starts
from monitor.stats.assess import assess
from monitor.stats.drift import Drift
from monitor.stats.episodes import find_episodes
from monitor.stats.estimates import estimate
from monitor.stats.judge import Memory, Observed, judge

DRIFT = ("prior_drift", "recall_dropped")


def charted(run: Run, budget: float | None) -> Drift:
    counts = run.history().counts
    policy = replace(run.policy, false_alarms=budget) if budget else run.policy
    return assess(counts, policy, START + run.cells.shape[1] * HOUR).drift


def false_alarms(
    seed: object,
    world: World,
    per_day: float = 100_000,
    reference_days: int = 30,
    segments: int = 1,
    budget: float | None = None,
) -> int:
    """Episodes in the 30 days after the reference, when nothing has changed."""
    if world.delays:
        # Two more weeks, so that 30 days have matured by the end.
        run = simulate(seed, world, per_day, reference_days, 44)
        return len(find_episodes(run.history(), run.policy, lambda alert: alert.name in DRIFT).episodes)
    drift = charted(simulate(seed, world, per_day, reference_days, segments=segments), budget)
    return int(starts(drift.prior.on).sum() + starts(drift.recall.on).sum())


def onset_of(seed: object) -> int:
    """An incident begins on the hour, at any time of the second day after the reference."""
    return 31 * 24 + int(np.random.default_rng(seed).integers(24))


def delay(seed: object, incident: Incident, budget: float | None = None) -> float:
    """Hours until the right alert fires, looking at each closed bucket. Infinite if not within four weeks."""
    onset = onset_of(seed)
    drift = charted(simulate(seed, incident=incident, during=(onset, np.inf)), budget)
    on = drift.prior.on[0] if incident.prior != 1 else drift.recall.on[0].any(0)
    hours = (drift.times - START) // HOUR + 1 - onset
    return float(np.where(on & (hours > 0), hours, np.inf).min())


def verdict_is_right(seed: object, incident: Incident) -> bool:
    """Three days into the incident."""
    onset = onset_of(seed)
    run = simulate(seed, watch_days=5, incident=incident, during=(onset, np.inf))
    now = START + (onset + 72) * HOUR
    snapshot, _ = judge("", Observed(run.counts().between(0, now)), run.policy, Memory(), now)
    return snapshot.verdicts["all"] == incident.verdict


def watched_every_minute(
    seed: object, incident: Incident, hours: int = 72, until_first: bool = False
) -> tuple[float, int, float]:
    """Minutes to the first alert, episodes of the right alert, and hours to clear after the incident ends.

    The incident begins at any minute. Once a closed bucket holds the alarm, the open one cannot change it,
    so from then on, and once the incident is over, only the ends of buckets are looked at.
    """
    rng = np.random.default_rng(seed)
    onset = onset_of(seed) * 60 + int(rng.integers(60))
    run = simulate(seed, watch_days=10, incident=incident, during=(onset / 60, onset / 60 + hours))
    name = DRIFT[incident.prior == 1]
    cells, memory = run.cells.copy(), Memory()
    first, episodes, cleared, firing, settled = np.inf, 0, np.inf, False, False
    for hour in range(onset // 60, cells.shape[1]):
        minutes = np.arange(hour * 60, hour * 60 + 60)
        each = rng.poisson(run.rates[((minutes >= onset) & (minutes < onset + hours * 60)).astype(int), 0, hour] / 60)
        for minute in minutes[-1:] if settled or minutes[0] >= onset + hours * 60 else minutes[minutes >= onset]:
            cells[0, hour] = each[: minute % 60 + 1].sum(0)
            now = START + (minute + 1) * MINUTE
            snapshot, memory = judge("", Observed(run.counts(cells[:, : hour + 1])), run.policy, memory, now)
            alerts = [alert for alert in snapshot.firing if alert.name == name]
            settled = any(alert.held_until == 0 for alert in alerts)
            if alerts and not firing:
                first, episodes = min(first, minute + 1 - onset), episodes + 1
                if until_first:
                    return first, episodes, cleared
            if firing and not alerts:
                cleared = (minute + 1 - onset) / 60 - hours
            firing = bool(alerts)
    return first, episodes, cleared


LABELS = {
    "complete": (1, 1),
    "complete, half missing": (0.5, 0.5),
    "positives_only": (1, 1),
    "sampled": (0.02, 1),
    "weights": (0.02, 1),
}


def interval_coverage(seed: object, labels: str, positives: float, repeats: int = 4000) -> dict[str, float]:
    """How often each interval holds the truth, in windows that expect this many positives."""
    run = simulate(seed, reference_days=1, watch_days=0)
    truth = np.array([[0.997 * 0.96, 0.997 * 0.04], [0.003 * 0.08, 0.003 * 0.92]])
    cells = run.rng.poisson(truth * positives / 0.003, (repeats, 1, 2, 2))
    labelled = run.rng.binomial(cells, LABELS[labels])
    if labels == "positives_only":
        labelled[:, :, 0] = 0
    unlabelled = (cells - labelled).sum(2, keepdims=True) * (labels != "weights")
    # Each repeat is a segment of its own.
    counts = run.counts(np.concatenate([labelled, unlabelled], 2))
    if labels == "weights":
        weight = 1 / np.array(LABELS[labels])[counts.predicted]
        counts = replace(counts, weight=counts.rows * weight, squares=counts.rows * weight**2)
    tally = (counts.labelled_as(0) if labels == "positives_only" else counts).tally()
    found = estimate(tally, "sampled" if labels == "sampled" else "complete").intervals
    true = {
        "prevalence": truth.sum(1),
        "recall": [0.96, 0.92],
        "precision": truth.diagonal() / truth.sum(0),
        "balanced_accuracy": 0.94,
    }
    covered = {}
    for name, (lower, upper) in found.items():
        holds = ((lower <= true[name]) & (upper >= true[name]))[1:].sum(0) / (~np.isnan(lower))[1:].sum(0)
        covered[name] = float(np.min(holds))
    return covered
