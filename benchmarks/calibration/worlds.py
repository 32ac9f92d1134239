"""Simulated production: hourly counts of a model with prevalence 0.003, recall 0.92 and specificity 0.96."""

from dataclasses import dataclass, replace

import numpy as np

from monitor.spelling import DAY, HOUR
from monitor.stats.arrays import take
from monitor.stats.counts import Counts
from monitor.stats.history import History
from monitor.stats.maturity import Delays
from monitor.stats.policy import Evaluation, Policy, ReferencePlan

START = 1_767_571_200  # a Monday
CLASSES = ("good", "defect")


@dataclass(frozen=True)
class World:
    #: The standard deviation of each day's log prevalence. The error rates get half as much.
    noise: float = 0.1
    #: The swing of prevalence through the day.
    cycle: float = 0.3
    #: Weekend prevalence over weekday prevalence.
    weekend_prevalence: float = 1
    #: The swing of traffic through the day, and weekend traffic over weekday traffic.
    traffic_cycle: float = 0
    weekend_traffic: float = 1
    #: The correlation of one day's noise with the next's.
    correlation: float = 0
    #: If set, the noise is Student's t with this many degrees of freedom, at the same variance.
    tails: int | None = None
    #: The standard deviation of each hour's log prevalence, on top of the day's.
    bursts: float = 0
    #: Prevalence creeps by this factor every 30 days.
    creep: float = 1
    #: Two days bring no rows, and their backlog is worked off in the six hours that follow.
    outage: bool = False
    #: The median days that a negative's label takes, and a positive's.
    delays: tuple[float, float] | None = None
    #: The chance of a label for a row predicted good, and for one predicted defect.
    coverage: tuple[float, float] = (1, 1)
    mode: str = "complete"


CLEAN, MILD, HARSH = World(0, 0), World(), World(0.2, 0.5)
BASIC = {"clean": CLEAN, "mild": MILD, "harsh": HARSH}
ADDED = {
    "weekly cycle": World(weekend_prevalence=1.3),
    "traffic cycle": World(traffic_cycle=0.8, weekend_traffic=0.4),
    "correlated noise": World(correlation=0.5),
    "heavy tails": World(tails=4),
    "gradual drift, too small to matter": World(creep=1.05),
    "hourly bursts": World(bursts=0.5),
    "idle weekends": World(weekend_traffic=0),
    "outage and catch-up": World(outage=True),
    "late labels, undeclared": World(delays=(0.25, 3)),
    "sampled labels, declared": World(coverage=(0.02, 1), mode="sampled"),
    "sampled labels, undeclared": World(coverage=(0.02, 1)),
}


@dataclass(frozen=True)
class Incident:
    prior: float = 1
    recall: float = 0.92
    specificity: float = 0.96
    #: It builds up over this many hours.
    ramp: float = 0

    @property
    def verdict(self) -> str:
        worse = (self.recall, self.specificity) != (0.92, 0.96)
        return [["steady", "model_worse"], ["prior_moved", "both"]][self.prior != 1][worse]


NOTHING = Incident()
INCIDENTS = {
    "prior ×2": Incident(2),
    "prior ×0.5": Incident(0.5),
    "recall 0.80": Incident(recall=0.8),
    "specificity 0.94": Incident(specificity=0.94),
    "prior ×1.5": Incident(1.5),
}


@dataclass(frozen=True)
class Run:
    """`cells` is [segment, hour, actual, predicted]; `rates` are its expected values without the incident, and with."""

    world: World
    rates: np.ndarray
    cells: np.ndarray
    policy: Policy
    rng: np.random.Generator

    def counts(self, cells: np.ndarray | None = None) -> Counts:
        """With every label in. `cells` may have a last `actual` for unlabelled rows."""
        cells = self.cells if cells is None else cells
        if len(cells) > 1:
            cells = np.concatenate([cells.sum(0, keepdims=True), cells])
        step, segment, actual, predicted = np.nonzero(cells.swapaxes(0, 1))
        rows = cells[segment, step, actual, predicted].astype(float)
        names = ("all", *(f"line={index}" for index in range(1, len(cells))))
        return Counts(CLASSES, names, HOUR, START + step * HOUR, segment, actual, predicted, rows, rows, rows)

    def history(self) -> History:
        """With labels as the world gives them."""
        labelled = self.rng.binomial(self.cells, self.world.coverage)
        counts = self.counts(np.concatenate([labelled, (self.cells - labelled).sum(2, keepdims=True)], 2))
        waited = np.zeros(len(counts.rows))
        if self.world.delays:
            # Twenty equally likely delays stand for a log-normal spread.
            spread = np.exp(0.7 * np.sort(np.random.default_rng(0).normal(size=2000))[50::100])
            rows = self.rng.multinomial(counts.rows.astype(int), np.full(20, 0.05)).astype(float)
            entry, quantile = np.nonzero(rows)
            rows = rows[entry, quantile]
            counts = replace(take(counts, entry), rows=rows, weight=rows, squares=rows)
            waited = np.array([*self.world.delays, 0])[counts.actual] * DAY * spread[quantile]
        known = counts.bucket + HOUR + np.round(waited / HOUR).astype(int) * HOUR
        day, cell = counts.bucket - counts.bucket % DAY, counts.actual * 2 + counts.predicted
        return History(counts, known, Delays(day, cell, waited > 0, waited, counts.rows, float(START)))


def simulate(
    seed: object,
    world: World = MILD,
    per_day: float = 100_000,
    reference_days: int = 30,
    watch_days: int = 30,
    incident: Incident = NOTHING,
    during: tuple[float, float] = (0, np.inf),
    segments: int = 1,
) -> Run:
    """`during` is in hours since the start. Each segment has its own noise, and a share that falls with its rank."""
    rng = np.random.default_rng(seed)
    days = reference_days + watch_days
    hour = np.arange(days * 24)
    weekend = hour // 24 % 7 >= 5

    def daily(scale: float) -> np.ndarray:
        shape = (segments, days)
        noise = (
            rng.standard_t(world.tails, shape) / np.sqrt(world.tails / (world.tails - 2))
            if world.tails
            else rng.normal(size=shape)
        )
        for day in range(1, days):
            noise[:, day] = world.correlation * noise[:, day - 1] + np.sqrt(1 - world.correlation**2) * noise[:, day]
        return np.exp(scale * noise - scale**2 / 2).repeat(24, 1)

    traffic = (1 + world.traffic_cycle * np.sin(2 * np.pi * (hour - 9) / 24)) * np.where(
        weekend, world.weekend_traffic, 1
    )
    if world.outage:
        down = rng.integers(reference_days * 24, len(hour) - 54)
        traffic[down : down + 48], traffic[down + 48 : down + 54] = 0, 9
    share = 1 / np.arange(1, segments + 1)
    rows = per_day / 24 * traffic * (share / share.sum())[:, None]
    prevalence = 0.003 * daily(world.noise) * (1 + world.cycle * np.sin(2 * np.pi * hour / 24))
    prevalence *= np.where(weekend, world.weekend_prevalence, 1) * world.creep ** (hour / 720)
    prevalence *= np.exp(rng.normal(-(world.bursts**2) / 2, world.bursts, prevalence.shape))
    miss_noise, alarm_noise = daily(world.noise / 2), daily(world.noise / 2)

    def expected(prior: object, recall: float, specificity: float) -> np.ndarray:
        positive = (prevalence * prior).clip(0, 1)
        miss, alarm = (
            (1 - rate) * noise if 0 < rate < 1 else 1 - rate
            for rate, noise in ((recall, miss_noise), (specificity, alarm_noise))
        )
        shares = [[(1 - positive) * (1 - alarm), (1 - positive) * alarm], [positive * miss, positive * (1 - miss)]]
        return np.moveaxis(np.array(shares) * rows, (0, 1), (2, 3)).clip(min=0)

    affected = (np.minimum(hour + 1, during[1]) - np.maximum(hour, during[0])).clip(0, 1)[:, None, None]
    built_up = ((hour - during[0]) / incident.ramp).clip(0, 1) if incident.ramp else 1
    usual, changed = expected(1, 0.92, 0.96), expected(incident.prior**built_up, incident.recall, incident.specificity)
    rates = usual * (1 - affected) + changed * affected

    recall = rng.binomial(300, [0.96, 0.92]) / 300
    evaluation = Evaluation(recall.mean(), np.full(2, 0.5), recall, np.full(2, 300.0))
    plan = ReferencePlan(learn=reference_days * DAY)
    policy = Policy(positive=1, evaluation=evaluation, reference=plan, label_mode=world.mode)
    return Run(world, np.stack([usual, changed]), rng.poisson(rates), policy, rng)
