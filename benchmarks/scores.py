"""How good the threshold advice, the provisional prevalence and the flag-rate warning are, in simulation.

python -m benchmarks.scores
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import stats

from benchmarks.calibration.trials import onset_of
from benchmarks.calibration.worlds import ADDED, BASIC, START, Incident, Run, simulate
from monitor.spelling import DAY, HOUR
from monitor.stats.advice import least_cost
from monitor.stats.arrays import starts
from monitor.stats.assess import assess
from monitor.stats.curves import Curve
from monitor.stats.flags import Flags
from monitor.stats.stakes import Stakes

_EDGES = np.linspace(12, -6, 3000)


class Case(NamedTuple):
    """The negatives' scores are standard normal."""

    prevalence: float
    positives: object
    miss: float
    false_alarm: float


CASES = {
    "the worked example": Case(0.003, stats.norm(3.156), 500, 2),
    "cheaper misses": Case(0.003, stats.norm(3.156), 50, 2),
    "a weak model": Case(0.05, stats.norm(1), 10, 1),
    "a near-perfect model": Case(0.01, stats.norm(4.5), 100, 1),
    "positives twice as spread": Case(0.003, stats.norm(4, 2), 500, 2),
    "a cliff in the positives": Case(0.003, stats.uniform(2, 3), 500, 2),
    "a common class": Case(0.3, stats.norm(2), 1, 1),
}


def regret(seed: object, case: Case, positives: int = 1000) -> float:
    """How much more the advised threshold costs than the best one, on the whole population."""
    prevalence, positive, miss, false_alarm = case
    shares = -np.diff([prevalence * positive.cdf(_EDGES), (1 - prevalence) * stats.norm.cdf(_EDGES)])
    rows = np.random.default_rng(seed).poisson(shares * positives / prevalence).astype(float)
    seen = rows.sum(0) > 0
    curve = Curve(_EDGES[1:][seen], *rows[:, seen] / rows.sum(), *rows[:, seen])
    thresholds = np.append(least_cost(curve, Stakes(miss, false_alarm), np.inf).threshold, _EDGES)
    costs = miss * prevalence * positive.cdf(thresholds) + false_alarm * (1 - prevalence) * stats.norm.sf(thresholds)
    return float(costs[0] / costs.min() - 1)


def flags_without_labels(run: Run) -> Flags:
    unlabelled = run.counts()
    unlabelled = replace(unlabelled, actual=np.full_like(unlabelled.actual, 2))
    return assess(unlabelled, run.policy, START + run.cells.shape[1] * HOUR).flags


def flag_false_alarms(seed: object, world: object, per_day: float = 100_000) -> int:
    return int(starts(flags_without_labels(simulate(seed, world, per_day)).shifted.on).sum())


def flag_delay(seed: object, world: object, incident: Incident) -> float:
    """In hours."""
    onset = onset_of(seed)
    flags = flags_without_labels(simulate(seed, world, incident=incident, during=(onset, np.inf)))
    hours = (flags.times - START) // HOUR + 1 - onset
    return float(np.where(flags.shifted.on & (hours > 0), hours, np.inf).min())


def provisional_covers(seed: object, world: object) -> tuple[bool, float]:
    """For a day with no labels, after 30 days with them: whether the interval holds its prevalence, and its width."""
    run = simulate(seed, world, watch_days=1)
    counts = run.counts()
    young = counts.bucket >= START + 30 * DAY
    truth = counts.rows[young & (counts.actual == 1)].sum() / counts.rows[young].sum()
    policy = replace(run.policy, windows={"1d": DAY}, maturity=DAY)
    figures = assess(replace(counts, actual=np.where(young, 2, counts.actual)), policy, START + 31 * DAY)
    lower, upper = (limit[1] for limit in figures.windows[0].provisional.limits)
    return not (lower > truth or upper < truth), upper - lower


def main() -> None:
    for name, case in CASES.items():
        found = [regret((1, seed), case) for seed in range(400)]
        print(f"advice, {name}: mean {np.mean(found):.2%}, 95th percentile {np.quantile(found, 0.95):.2%}")
    for name, world in BASIC.items():
        covers, width = np.transpose([provisional_covers((2, seed), world) for seed in range(400)])
        print(f"provisional, {name}: covers {covers.mean():.1%}, median width {np.nanmedian(width):.2%}")
    for name, world in (BASIC | ADDED).items():
        volumes = (5e3, 1e5, 5e6) if name in BASIC else (1e5,) * (not world.delays)
        for rows in volumes:
            rate = np.mean([flag_false_alarms((3, seed), world, rows) for seed in range(300)])
            print(f"flag rate, {name}, {rows:,.0f} a day: {rate:.3f} false alarms a month")
    incidents = [Incident(2), Incident(4), Incident(10), Incident(specificity=0.94), Incident(recall=0, specificity=1)]
    for incident in incidents:
        medians = {n: np.median([flag_delay((4, seed), BASIC[n], incident) for seed in range(101)]) for n in BASIC}
        print(f"flag rate, {incident}: median hours {', '.join(f'{n} {h:g}' for n, h in medians.items())}")


if __name__ == "__main__":
    main()
