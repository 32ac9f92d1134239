"""The latest of everything. Cycles pin their snapshots here; scrapes, visitors and pushes only read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from threading import Lock

from monitor.outputs.exposition import Rendered, Text, page, render, texts
from monitor.outputs.samples import build_info, labelled_samples, sample
from monitor.stats.findings import update_alerts
from monitor.stats.snapshot import Alert, Snapshot


@dataclass(frozen=True)
class _Entry:
    snapshot: Snapshot
    labels: Mapping[str, str]
    rendered: Rendered
    #: False for a snapshot of the stored counts, which stands in until the first pull is done.
    current: bool


class Board:
    def __init__(self) -> None:
        self._lock = Lock()
        self._entries: dict[str, _Entry] = {}
        self._retired: list[_Entry] = []
        self._values: dict[str, float | None] = {}
        self._expected: Sequence[str] = ()
        self._was_ready = False

    def expect(self, models: Sequence[str], now: float) -> None:
        """Show these models from now on. The alerts of any other one resolve."""
        with self._lock:
            self._expected = models
            for name in self._entries.keys() - set(models):
                entry = self._entries.pop(name)
                resolved = update_alerts(entry.snapshot.alerts, (), lambda _: False, now)
                self._retired.append(replace(entry, snapshot=replace(entry.snapshot, alerts=resolved)))

    def pin(self, snapshot: Snapshot, labels: Mapping[str, str], seconds: float | None) -> bool:
        """`seconds` is how long the cycle took. Returns whether an alert began or ended."""
        duration = sample("cycle_duration_seconds", seconds, snapshot.model)
        entry = _Entry(
            snapshot, labels, render(chain(labelled_samples(snapshot, labels), duration)), seconds is not None
        )
        with self._lock:
            before = self._entries.get(snapshot.model)
            if snapshot.model in self._expected:
                self._entries[snapshot.model] = entry
        return before is None or {a.key for a in before.snapshot.firing} != {a.key for a in snapshot.firing}

    def set(self, metric: str, value: float | None) -> None:
        """A metric of the daemon as a whole."""
        with self._lock:
            self._values[metric] = value

    def add(self, metric: str, amount: float) -> None:
        with self._lock:
            self._values[metric] = (self._values.get(metric) or 0) + amount

    def _shown(self) -> list[_Entry]:
        with self._lock:
            return [self._entries[name] for name in self._expected if name in self._entries]

    @property
    def snapshots(self) -> list[Snapshot]:
        return [entry.snapshot for entry in self._shown()]

    @property
    def ready(self) -> bool:
        """Every model has had its first cycle. A model that a reload adds does not take the others away."""
        self._was_ready |= 0 < len(self._expected) == sum(entry.current for entry in self._shown())
        return self._was_ready

    def metrics(self) -> bytes:
        return page(self.metric_texts())

    def metric_texts(self) -> list[Text]:
        with self._lock:
            own = [found for name, value in self._values.items() for found in sample(name, value)]
        own += build_info()
        return list(texts([*(entry.rendered for entry in self._shown()), render(own)]))

    def alerts(self, now: float) -> Iterator[tuple[str, Alert, Mapping[str, str]]]:
        """Each alert to push, with its model and that model's extra labels."""
        with self._lock:
            self._retired = [e for e in self._retired if update_alerts(e.snapshot.alerts, (), lambda _: False, now)]
            entries = [e for e in self._retired if e.snapshot.model not in self._entries] + list(self._entries.values())
        for entry in entries:
            for alert in entry.snapshot.alerts:
                yield entry.snapshot.model, alert, entry.labels
