"""The daemon: a scheduled cycle for each model, the listener, the pushes, reload and shutdown."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from monitor.config.root import Config
from monitor.counting.state import StateFolder
from monitor.cycle import Clock, Cycle
from monitor.errors import InputError, PriorwatchError
from monitor.outputs.access import Access
from monitor.outputs.board import Board
from monitor.policy import build_policy
from monitor.sources.deadline import Stopped
from monitor.spelling import MINUTE
from monitor.stats.policy import Policy

if TYPE_CHECKING:
    from monitor.outputs.alertmanager import Pusher

log = logging.getLogger(__name__)

_RESEND_EVERY = 30


@dataclass(frozen=True)
class Setup:
    """A config, and all that can fail in taking it on."""

    config: Config
    policies: Mapping[str, Policy]
    pusher: "Pusher | None"
    access: Access

    @staticmethod
    def of(config: Config) -> "Setup":
        pusher = None
        if config.alertmanager:
            # httpx and the web stack are slow to import, and `--once` seldom needs them.
            from monitor.outputs.alertmanager import Pusher

            pusher = Pusher(config.alertmanager)
        policies = {model.name: build_policy(model) for model in config.models}
        return Setup(config, policies, pusher, Access.of(config.web))


class Daemon(ExitStack):
    """Holds the state folder from entry to exit. `start` serves and schedules; `once` does neither."""

    def __init__(self, load: Callable[[], Config], clock: Clock) -> None:
        super().__init__()
        self.board = Board()
        self._load, self._clock = load, clock
        self._setup = Setup.of(load())
        self._state = StateFolder(self._setup.config.state_dir)
        self._cycles: dict[str, Cycle] = {}
        self._pushing, self._reloading = threading.Lock(), threading.Lock()
        self._link: str | None = None
        self._epoch = clock.now() - time.monotonic()
        # A thread for each model as needed, so that a slow one keeps no other waiting.
        self._scheduler = BackgroundScheduler(
            executors={"default": ThreadPoolExecutor(10_000)},
            job_defaults={"coalesce": True, "misfire_grace_time": None},
            timezone=UTC,
        )

    def __enter__(self) -> "Daemon":
        self.enter_context(self._state)
        self.callback(self._stop)
        self._swap(self._setup)
        return self

    def once(self) -> list[PriorwatchError]:
        """One cycle for each model and one push. Returns the faults, which have been logged."""
        faults = []
        for cycle in self._cycles.values():
            self._run(cycle)
            faults += cycle.faults
            cycle.close()
        return faults if self._push() else [*faults, PriorwatchError("no Alertmanager took the alerts")]

    def start(self, listen: str | None = None) -> str:
        """Returns the listener's URL."""
        from monitor.outputs.web import Listener, application

        def access() -> Access:
            return self._setup.access

        app = application(self.board, access, self.reload, self._runbook_url)
        # A reload may come over HTTP as soon as the port is open.
        with self._reloading:
            listener = Listener(listen or self._setup.config.listen, app, access)
            self.callback(listener.close)
            self._link = listener.link
            self._scheduler.start()
            self._schedule()
        log.info("listening on %s", listener.url)
        return listener.url

    def reload(self) -> str | None:
        """Take on the config as it now is. If anything is wrong with it, keep the old one and return why."""
        with self._reloading:
            try:
                setup = Setup.of(self._load())
                for key in ("listen", "state_dir"):
                    if getattr(setup.config, key) != getattr(self._setup.config, key):
                        raise InputError(f"{key} cannot change while priorwatch runs; restart it")
                if (setup.access.tls is None) != (self._setup.access.tls is None):
                    raise InputError("TLS cannot be turned on or off while priorwatch runs; restart it")
                for model in setup.config.models:
                    if model.name in self._cycles:
                        self._cycles[model.name].check(model)
            except PriorwatchError as error:
                log.error("reload failed, so the old config stays: %s", error)
                self.board.set("config_last_reload_successful", 0)
                return str(error)
            self._swap(setup)
            self._schedule()
            log.info("config reloaded")
            return None

    def wait(self, signals: "SimpleQueue[int]", tick: Callable[[], None] = lambda: None) -> None:
        """Reload on SIGHUP, and return on any other signal. `tick` is called several times a second."""
        while True:
            with suppress(Empty):
                if signals.get(timeout=0.2) in (signal.SIGTERM, signal.SIGINT):
                    return
                self.reload()
            tick()
            # A clock that was set back would stall every job until it caught up.
            horizon = time.time() + 2 * max(self._setup.config.interval, _RESEND_EVERY)
            with self._reloading:
                if any(job.next_run_time.timestamp() > horizon for job in self._scheduler.get_jobs()):
                    self._schedule()

    def _external_url(self) -> str | None:
        return self._setup.config.external_url or self._link

    def _runbook_url(self) -> str | None:
        own = self._external_url()
        return self._setup.config.runbook_url or (own and f"{own.rstrip('/')}/runbook")

    def _swap(self, setup: Setup) -> None:
        models = {model.name: model for model in setup.config.models}
        _close([self._cycles.pop(name) for name in self._cycles.keys() - models.keys()])
        for name, model in models.items():
            if name in self._cycles:
                self._cycles[name].reconfigure(model, setup.policies[name])
            else:
                self._cycles[name] = Cycle(model, setup.policies[name], self._state, self._clock)
        if setup.config.alertmanager != self._setup.config.alertmanager:
            self.board.set("alertmanager_last_success_timestamp_seconds", None)
        self._setup = setup
        self.board.expect(list(models), self._clock.now())
        self.board.set("interval_seconds", setup.config.interval)
        self.board.set("config_last_reload_successful", 1)
        self.board.set("config_last_reload_success_timestamp_seconds", self._clock.wall())

    def _schedule(self) -> None:
        """Every job runs now, and then on its interval."""
        self._scheduler.remove_all_jobs()
        now, interval = datetime.now(UTC), self._setup.config.interval
        for name, cycle in self._cycles.items():
            self._scheduler.add_job(
                self._job, "interval", [cycle], id=f"model {name}", seconds=interval, next_run_time=now
            )
        self._scheduler.add_job(self._push, "interval", id="push", seconds=_RESEND_EVERY, next_run_time=now)

    def _job(self, cycle: Cycle) -> None:
        with suppress(Stopped):
            if stored := cycle.resume():
                self.board.pin(stored, cycle.model.alerts.extra_labels, None)
                if stored.alerts:
                    self._push()
            changed = self._run(cycle)
            # A reload that came during this pass must not wait a whole interval.
            while cycle.is_outdated:
                changed |= self._run(cycle)
            if changed:
                self._push()

    def _run(self, cycle: Cycle) -> bool:
        started = time.perf_counter()
        snapshot = cycle.run()
        return self.board.pin(snapshot, cycle.model.alerts.extra_labels, time.perf_counter() - started)

    def _push(self) -> bool:
        """False if no Alertmanager took the alerts. A look at another time pages nobody."""
        pusher = self._setup.pusher
        if pusher is None or self._clock.at is not None:
            return True
        # One at a time, so that an old "firing" cannot overtake its "resolved".
        with self._pushing:
            now = self._clock.now()
            # By a clock that was set back, every alert would have lapsed before it was sent.
            steady = self._epoch + time.monotonic()
            sent = steady if steady > now + MINUTE else now
            taken = pusher.push(self.board.alerts(now), self._external_url(), sent, self._runbook_url())
        self.board.add("alertmanager_push_failures_total", taken.count(False))
        if any(taken) and pusher is self._setup.pusher:
            self.board.set("alertmanager_last_success_timestamp_seconds", now)
        return any(taken)

    def _stop(self) -> None:
        if self._scheduler.running:
            self._scheduler.shutdown(wait=False)
        _close(list(self._cycles.values()))


def _close(cycles: Sequence[Cycle]) -> None:
    """All stop first, or each would start its next batch while the one before it closes."""
    for cycle in cycles:
        cycle.stop()
    for cycle in cycles:
        cycle.close()
