"""One pass for one model: pull, count, assess."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import duckdb

from monitor.batch import Batch
from monitor.config.model import Model
from monitor.counting.jumps import in_doubt, notice_jump
from monitor.counting.ledger import Ledger
from monitor.counting.observer import Observer
from monitor.counting.retention import tidy
from monitor.counting.rules import rules_for
from monitor.counting.state import StateFolder, is_damage, remedy_for
from monitor.counting.turns import LARGE, SMALL, is_large
from monitor.errors import PriorwatchError, explain
from monitor.sources import open_source
from monitor.sources.deadline import Stopped, pull_within
from monitor.spelling import HOUR
from monitor.stats.findings import DRIFT_ALERTS
from monitor.stats.judge import Memory, failed, judge
from monitor.stats.pipeline import SourceHealth
from monitor.stats.policy import Policy
from monitor.stats.snapshot import Snapshot

log = logging.getLogger(__name__)

_OUTSIDE_FAULTS = (OSError, MemoryError, duckdb.OperationalError, duckdb.FatalException)


@dataclass(frozen=True)
class Clock:
    wall: Callable[[], float] = time.time
    #: Assess as of this time instead. Files still age, and rows are still purged, by the wall.
    at: float | None = None

    def now(self) -> float:
        return self.wall() if self.at is None else self.at


class Cycle:
    """Owns a model's ledger. It never raises for a fault of that model: the snapshot tells of it."""

    def __init__(self, model: Model, policy: Policy, state: StateFolder, clock: Clock) -> None:
        self._settings = model, policy
        self._passed: tuple[Model, Policy] | None = None
        self._state, self._clock = state, clock
        self._ledger: Ledger | None = None
        self._observer: Observer | None = None
        self._memory = Memory()
        self._keeps_memory = True
        self._tidied = float("-inf")
        self._last: Snapshot | None = None
        self._running, self._stop = threading.Lock(), threading.Event()
        #: What went wrong in the last pass.
        self.faults: list[PriorwatchError] = []

    @property
    def model(self) -> Model:
        return self._settings[0]

    @property
    def is_outdated(self) -> bool:
        """Whether the settings have changed since the last pass began."""
        return self._passed is not self._settings

    def check(self, model: Model) -> None:
        """Raise if the stored rows would mean something else under these settings."""
        if ledger := self._ledger:
            ledger.check(model)

    def reconfigure(self, model: Model, policy: Policy) -> None:
        """Takes effect in the next pass."""
        self._settings = model, policy

    def resume(self) -> Snapshot | None:
        """Before the first pass, the stored counts and alerts, so that a long first pull resolves nothing."""
        if self._passed:
            return None
        model, policy = self._settings
        # Whatever fails here fails again in the first pass, which reports it.
        with self._running, suppress(Exception), SMALL.place(self._stop):
            _, observer = self._open(model)
            if (then := self._memory.time) is not None:
                snapshot, _ = judge(model.name, observer.observe(then), policy, self._memory, then)
                self._last = replace(snapshot, alerts=self._memory.alerts, sources={})
        return self._last

    def run(self) -> Snapshot:
        """Raises only Stopped, once `close` has been called."""
        with self._running:
            model, policy = self._passed = self._settings
            self.faults = []
            try:
                snapshot = self._pass(model, policy)
            except Exception as error:
                if self._stop.is_set():
                    raise Stopped from None
                self._close_ledger(checkpoint=not is_damage(error))
                fault = self._fault(error, f"{self._state.ledger(model.name)}: ", remedy_for(error))
                snapshot, self._memory = failed(
                    model.name, str(fault), list(model.sources), self._memory, self._clock.now()
                )
            _log_changes(self._last, snapshot)
            self._last = snapshot
            return snapshot

    def stop(self) -> None:
        """Start no more work."""
        self._stop.set()

    def close(self) -> None:
        self.stop()
        while not self._running.acquire(timeout=0.1):
            if ledger := self._ledger:
                with suppress(duckdb.Error):
                    ledger.db.interrupt()
        self._close_ledger()
        self._running.release()

    def _pass(self, model: Model, policy: Policy) -> Snapshot:
        ledger, observer = self._open(model)
        self._state.scratch.mkdir(exist_ok=True)
        arrival = min(self._clock.now(), self._clock.wall())
        if self._clock.at is None:
            self._memory = notice_jump(ledger, model.name, self._memory, arrival)
        sources = {name: self._pull(ledger, model, name, arrival) for name in model.sources}
        if model.labels.source and not self.faults and (orphans := ledger.count_orphans(arrival)) and not model.where:
            log.warning(
                "%s: %s labels have an id that no prediction has; check that both sources use the same ids",
                model.name,
                f"{orphans:,}",
            )
        with SMALL.place(self._stop):
            now, memory = self._clock.now(), replace(self._memory, sources=sources)
            snapshot, memory = judge(model.name, observer.observe(now), policy, memory, now)
        if in_doubt(ledger):
            memory = replace(memory, judged_until=max(memory.judged_until, self._memory.judged_until))
        if self._keeps_memory:
            ledger.note(memory=memory.to_json())
        if abs(arrival - self._tidied) >= HOUR:
            with SMALL.place(self._stop), ledger.engine.loading():
                tidy(ledger, model, snapshot.figures if self._keeps_memory else None, arrival)
            self._tidied = arrival
        # Only now, or a ledger that cannot be written would have its failures forgiven in every pass.
        self._memory = memory
        return snapshot

    def _open(self, model: Model) -> tuple[Ledger, Observer]:
        if self._stop.is_set():
            raise Stopped
        if self._ledger is None:
            self._ledger, self._observer = self._state.open(model.name), None
            stored = Memory.from_json(self._ledger.notes.get("memory", {}))
            # A look at another time must not disturb the present's alerts, and the past does not inherit them.
            at = self._clock.at
            past = at is not None and at < (stored.time or 0)
            self._keeps_memory = not past and (at is None or at <= self._clock.wall() + HOUR)
            if self._memory.time is None:
                self._memory = Memory(starts=stored.starts, plan=stored.plan) if past else stored
        if self._observer is None or self._observer.model is not model:
            self._ledger.adopt(model)
            self._observer = Observer(self._ledger, model)
        return self._ledger, self._observer

    def _pull(self, ledger: Ledger, model: Model, name: str, arrival: float) -> SourceHealth:
        rules, before = rules_for(model, name), self._memory.sources.get(name, SourceHealth())

        def add(batch: Batch) -> None:
            if self._stop.is_set():
                raise Stopped
            for rejections in ledger.add(name, batch, rules, arrival):
                rejections.log(log, f"{model.name}: ")

        def count(batch: Batch) -> None:
            if not is_large(batch):
                # Another model's batch may be using the little memory that small ones share.
                with suppress(duckdb.OutOfMemoryException), SMALL.place(self._stop):
                    return add(batch)
            with LARGE.place(self._stop), ledger.engine.loading():
                return add(batch)

        source = open_source(rules.source, rules.reading(self._state.scratch, self._clock.wall))
        try:
            pull_within(source, ledger.cursors(name), count, rules.source.timeout, self._stop)
        except (Stopped, duckdb.Error):
            raise
        except Exception as error:
            fault = self._fault(error, f"source of {name}: ", "check the source and the disk's space")
            return SourceHealth(before.failures + 1, before.last_success, str(fault))
        return SourceHealth(0, self._clock.now())

    def _fault(self, error: Exception, place: str, remedy: str) -> PriorwatchError:
        if not isinstance(error, PriorwatchError):
            if not (isinstance(error, _OUTSIDE_FAULTS) or is_damage(error)):
                log.debug("the fault's origin", exc_info=error)
                remedy = "this is a bug in priorwatch, and --log-level debug shows where"
            error = PriorwatchError(f"{place}{explain(error)}; {remedy}")
        self.faults.append(error)
        return error

    def _close_ledger(self, checkpoint: bool = True) -> None:
        if self._ledger:
            self._ledger.close(checkpoint)
            self._ledger = None


def _log_changes(before: Snapshot | None, after: Snapshot) -> None:
    """Each fault and alert is logged when it begins and when it ends, not on every pass."""
    model = after.model

    def errors(snapshot: Snapshot | None) -> set[str]:
        return {health.error for health in snapshot.sources.values() if health.error} if snapshot else set()

    for error in errors(after) - errors(before):
        log.error("%s: %s", model, error)
    if errors(before) and not errors(after):
        log.info("%s: every source works again", model)
    if after.notice and not errors(after) and (before is None or not before.sources or not before.notice):
        log.warning("%s: %s", model, after.notice)
    was, now = ({alert.key: alert for alert in s.firing} if s else {} for s in (before, after))
    for key, alert in (now | was).items():
        name = alert.name if alert.segment == "all" else f"{alert.name} in {alert.segment}"
        if key not in was:
            level = logging.INFO if alert.segment == "all" or alert.name in DRIFT_ALERTS else logging.DEBUG
            log.log(level, "%s: %s fires. %s", model, name, alert.description)
        elif key not in now:
            log.info("%s: %s is resolved", model, name)
    if before is None or before.verdicts["all"] != after.verdicts["all"]:
        log.info("%s: the verdict is %s", model, after.verdicts["all"])
