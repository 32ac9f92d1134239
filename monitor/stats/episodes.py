"""The alert episodes that the daemon would have raised over a history.

Every state comes from the daemon's own `judge`, at the end of a bucket. Judging every bucket would take too
long, so it judges where something may have changed, and bisects between any two states that differ.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from monitor.spelling import DAY
from monitor.stats.arrays import Floats, Ints
from monitor.stats.drift import memory as drift_memory
from monitor.stats.history import History
from monitor.stats.judge import Memory, Observed, judge
from monitor.stats.labels import weigh_labels
from monitor.stats.pipeline import Pulse
from monitor.stats.policy import Policy
from monitor.stats.snapshot import Alert, Figures, Snapshot


@dataclass(frozen=True)
class Timeline:
    start: float
    end: float
    #: The verdict at the end.
    verdict: str
    #: Each with its start, its end, and its description when it began.
    episodes: Sequence[Alert]


@dataclass(frozen=True)
class _State:
    time: int
    snapshot: Snapshot | None
    memory: Memory


class _Feed:
    """When outcomes or labels came, and the pulse that a daemon watching them would have had."""

    def __init__(self, arrivals: Ints, width: int, newest: Floats | None = None) -> None:
        """`newest` is how recent the feed was after each distinct arrival."""
        self.arrivals, self._width = np.unique(arrivals), width
        self._newest = (self.arrivals if newest is None else newest).tolist()
        # Only a gap can teach the pulse anything.
        self._gaps = np.flatnonzero(np.diff(self.arrivals) > width)
        self._pulses = [Pulse()]
        for gap in self._gaps:
            before = replace(self._pulses[-1], last=self._newest[gap])
            self._pulses.append(before.beat(self._newest[gap + 1], int(self.arrivals[gap + 1]), True))

    def at(self, time: int) -> Pulse:
        came = bisect_right(self.arrivals, time)
        pulse = self._pulses[np.searchsorted(self._gaps, came - 1)]
        return replace(pulse, last=self._newest[came - 1] if came else None)

    def long_silences(self, stale_after: float | None) -> Iterator[int]:
        """The last step of each silence that might be too long, and the step that ends it."""
        for gap, pulse in zip(self._gaps, self._pulses, strict=False):
            following = int(self.arrivals[gap + 1])
            if following - self._newest[gap] > (stale_after or pulse.patience(self.arrivals[: gap + 1], self._width)):
                yield from (following - self._width, following)


def find_episodes(history: History, policy: Policy, wanted: Callable[[Alert], bool]) -> Timeline:
    """`history` must have rows."""
    episodes: list[Alert] = []
    running: dict[tuple[str, str, str | None], int] = {}
    for state in _Replay(history, policy, wanted).states():
        firing = {alert.key: alert for alert in state.memory.alerts if alert.end is None and wanted(alert)}
        for key in running.keys() - firing.keys():
            index = running.pop(key)
            episodes[index] = replace(episodes[index], end=state.time)
        for key in [key for key in firing if key not in running]:
            running[key] = len(episodes)
            episodes.append(replace(firing[key], start=state.time))
    verdict = state.snapshot.verdicts["all"] if state.snapshot else "unknown"
    return Timeline(float(history.counts.bucket[0]), state.time, verdict, episodes)


class _Replay:
    def __init__(self, history: History, policy: Policy, wanted: Callable[[Alert], bool]) -> None:
        self._history, self._policy, self._wanted = history, policy, wanted
        counts = history.counts
        self._width = counts.width
        overall = counts.segment == 0
        self._outcomes = _Feed(counts.bucket[overall] + counts.width, counts.width, history.newest)
        self._labels = _Feed(history.known[overall & counts.is_labelled], counts.width)

    def states(self) -> Iterator[_State]:
        """In order of time. Between two that follow each other, the same alerts fire."""
        steps = self._outcomes.arrivals
        first, last = int(steps[0]), int(steps[-1])
        # The charts look back far enough that each of these shows all that happened since the one before.
        stride = min(drift_memory(self._width) // 2, max(1, 30 * DAY // self._width))
        known = {*steps[::stride].tolist(), last, *self._guard_changes()}
        known.update(self._outcomes.long_silences(self._policy.stale_after))
        known.update(self._labels.long_silences(self._policy.labels_stale_after))
        state = _State(first - self._width, None, Memory(first_time=first))
        for time in sorted(time for time in known if first <= time <= last):
            for state in self._advance(state, time):  # noqa: B020 - each state is judged from the one before
                yield state

    def _advance(self, before: _State, time: int) -> Iterator[_State]:
        after = self._judge(before, time)
        stops: Sequence[int] = []
        if time - before.time > self._width and after.snapshot and after.snapshot.figures:
            stops = self._chart_changes(after.snapshot.figures, before.time, time)
            if not stops and self._firing(before) != self._firing(after):
                stops = [before.time + (time - before.time) // self._width // 2 * self._width]
        if not stops:
            yield after
            return
        for stop in [*stops, time]:
            for before in self._advance(before, stop):  # noqa: B020
                yield before

    def _judge(self, before: _State, time: int) -> _State:
        counts, delays = self._history.at(time)
        outcomes = self._outcomes.at(time)
        # The pulses are given rather than learned, since the steps in between are skipped.
        memory = replace(before.memory, time=None, outcomes=outcomes, labels=self._labels.at(time))
        return _State(
            time, *judge("", Observed(counts, delays, newest_outcome=outcomes.last), self._policy, memory, time)
        )

    def _firing(self, state: _State) -> set[object]:
        return {alert.key for alert in state.memory.alerts if alert.end is None and self._wanted(alert)}

    def _chart_changes(self, figures: Figures, start: int, end: int) -> Sequence[int]:
        """The steps between these times at which, by the charts as they stand at `end`, an alarm changed."""
        drift = figures.drift
        if not len(drift.times):
            return []
        alarms = np.concatenate([drift.prior.on, drift.diverged, drift.recall.on.reshape(-1, len(drift.times))])
        changed = (
            drift.times[np.diff(alarms, prepend=False).any(0)] + self._width + int(end - figures.maturity.frontier)
        )
        return [step for step in np.union1d(changed - self._width, changed).tolist() if start < step < end]

    def _guard_changes(self) -> Iterator[int]:
        """The days between which the labels came to be distrusted, or trusted again."""
        history = self._history
        if self._policy.label_mode == "positives_only" or (
            history.counts.is_labelled.all() and not history.has_late_labels
        ):
            return
        steps = self._outcomes.arrivals
        probes = steps[np.diff(steps // DAY, prepend=-1) > 0].tolist()

        def distrusted(time: int) -> bool:
            counts, delays = history.at(time)
            return weigh_labels(counts.only(0), delays, self._policy, time).bias is not None

        for (earlier, was), (later, now) in pairwise(zip(probes, map(distrusted, probes), strict=True)):
            if was != now:
                yield from (earlier, later)
