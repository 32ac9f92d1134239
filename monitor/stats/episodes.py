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
from monitor.stats.curves import Scores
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
    #: Each with its start, its end, and its description when it began.
    episodes: Sequence[Alert]
    #: How things stood at the end. Its alerts too are described as they began.
    snapshot: Snapshot

    @property
    def end(self) -> float:
        return self.snapshot.time

    @property
    def verdict(self) -> str:
        return self.snapshot.verdicts["all"]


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


def find_episodes(
    history: History, policy: Policy, wanted: Callable[[Alert], bool], model: str = "", scores: Scores | None = None
) -> Timeline:
    """`history` must have rows. `scores` are as they stand at its end, so only the last judgement has them."""
    episodes: list[Alert] = []
    running: dict[tuple[str, str, str | None], int] = {}
    for state in _Replay(model, history, policy, wanted, scores).states():
        firing = {alert.key: alert for alert in state.memory.alerts if alert.end is None and wanted(alert)}
        for key in running.keys() - firing.keys():
            index = running.pop(key)
            episodes[index] = replace(episodes[index], end=state.time)
        for key in [key for key in firing if key not in running]:
            running[key] = len(episodes)
            episodes.append(replace(firing[key], start=state.time))
    assert state.snapshot
    return Timeline(float(history.counts.bucket[0]), episodes, state.snapshot)


def snapshots_at(model: str, history: History, policy: Policy, times: Sequence[int]) -> Iterator[Snapshot]:
    """What the daemon would have shown at these ends of buckets, which lie within the history, in order."""
    replay, asked = _Replay(model, history, policy), set(times)
    # When an alert began is no matter here, so nothing is searched for between the checkpoints.
    state = replay.beginning
    for time in sorted(time for time in asked | replay.checkpoints() if time <= times[-1]):
        state = replay.judge(state, time)
        if time in asked and state.snapshot:
            yield state.snapshot


class _Replay:
    def __init__(
        self,
        model: str,
        history: History,
        policy: Policy,
        wanted: Callable[[Alert], bool] = lambda _: True,
        scores: Scores | None = None,
    ) -> None:
        self._model, self._history, self._policy, self._wanted, self._scores = model, history, policy, wanted, scores
        counts = history.counts
        self._width = counts.width
        overall = counts.segment == 0
        self._outcomes = _Feed(counts.bucket[overall] + counts.width, counts.width, history.newest)
        self._labels = _Feed(history.known[overall & counts.is_labelled], counts.width)
        first = int(self._outcomes.arrivals[0])
        self.beginning = _State(first - self._width, None, Memory(first_time=first))

    def checkpoints(self) -> set[int]:
        """The steps that must be judged for the later ones to come out right."""
        steps = self._outcomes.arrivals
        first, last = int(steps[0]), int(steps[-1])
        # The charts look back far enough that each of these shows all that happened since the one before.
        stride = min(drift_memory(self._width) // 2, max(1, 30 * DAY // self._width))
        known = {*steps[::stride].tolist(), last, *self._guard_changes()}
        known.update(self._outcomes.long_silences(self._policy.stale_after))
        known.update(self._labels.long_silences(self._policy.labels_stale_after))
        return {time for time in known if first <= time <= last}

    def states(self) -> Iterator[_State]:
        """In order of time. Between two that follow each other, the same alerts fire."""
        state = self.beginning
        for time in sorted(self.checkpoints()):
            for state in self._advance(state, time):  # noqa: B020 - each state is judged from the one before
                yield state

    def _advance(self, before: _State, time: int) -> Iterator[_State]:
        after = self.judge(before, time)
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

    def judge(self, before: _State, time: int) -> _State:
        counts, delays = self._history.at(time)
        outcomes = self._outcomes.at(time)
        # The pulses are given rather than learned, since the steps in between are skipped.
        memory = replace(before.memory, time=None, outcomes=outcomes, labels=self._labels.at(time))
        scores = self._scores if time == self._outcomes.arrivals[-1] else None
        observed = Observed(counts, delays, newest_outcome=outcomes.last, scores=scores)
        return _State(time, *judge(self._model, observed, self._policy, memory, time, retell=False))

    def _firing(self, state: _State) -> set[object]:
        return {alert.key for alert in state.memory.alerts if alert.end is None and self._wanted(alert)}

    def _chart_changes(self, figures: Figures, start: int, end: int) -> Sequence[int]:
        """The steps between these times at which, by the charts as they stand at `end`, an alarm changed."""
        drift, flags = figures.drift, figures.flags
        alarms = np.concatenate([drift.prior.on, drift.diverged, *drift.recall.on])
        # The drift rule sees a bucket once it is mature. Predictions are seen at once.
        changed = self._width + np.union1d(
            drift.times[np.diff(alarms, prepend=False).any(0)] + int(end - figures.maturity.frontier),
            flags.times[np.diff(flags.shifted.on, prepend=False)],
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
