"""The health of what feeds the monitor: sources that fail, feeds that fall silent, rows that are refused."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from monitor.spelling import DAY
from monitor.stats.arrays import Ints
from monitor.stats.counts import Counts

#: A source is down after this many failed pulls in a row.
FAILURES = 3
_UNTIL_KNOWN, _KNOWN_AFTER, _MEMORY = 4 * DAY, 14 * DAY, 60 * DAY


@dataclass(frozen=True)
class SourceHealth:
    failures: int = 0
    last_success: float | None = None
    error: str | None = None


@dataclass(frozen=True)
class Intake:
    """Rows by reason of rejection, or `accepted`: ever, and in the last day."""

    total: Mapping[str, int] = field(default_factory=dict)
    recent: Mapping[str, int] = field(default_factory=dict)
    #: The latest rejected rows, newest first: when each was read, the reason, and a message with its place.
    examples: Sequence[tuple[float, str, str]] = ()

    @property
    def read_recently(self) -> int:
        """A row with a bad score is among the accepted ones too."""
        return sum(self.recent.values()) - self.recent.get("bad_score", 0)

    def too_many(self, rarest_share: float, orphans_expected: bool) -> dict[str, int]:
        """The last day's rejections by reason, if they are enough to matter."""
        harmless = ("accepted", "purged", "bad_score", *["orphan_label"] * orphans_expected)
        refused = {reason: n for reason, n in self.recent.items() if n and reason not in harmless}
        rejected, read = sum(refused.values()), self.read_recently
        # A misspelt rare class is few of the rows and all of the positives.
        misspelt = refused.get("unknown_label", 0)
        many = (rejected >= 10 and rejected >= read / 100) or (misspelt >= 10 and misspelt >= read * rarest_share / 10)
        return refused if many or rejected > read / 2 else {}


@dataclass(frozen=True)
class Pulse:
    """When a feed last brought something new, and the silences that it has come back from."""

    last: float | None = None
    #: The longest silence that ended on each day.
    silences: Mapping[str, float] = field(default_factory=dict)

    def beat(self, time: float | None, now: float, was_watching: bool) -> "Pulse":
        if time is None or self.last is None or time <= self.last or not was_watching:
            return replace(self, last=time)
        day = str(int(now // DAY))
        silences = {**self.silences, day: max(self.silences.get(day, 0), round(now - self.last, -2))}
        return Pulse(time, {key: value for key, value in silences.items() if int(key) * DAY > now - _MEMORY})

    def patience(self, buckets: Ints, width: int) -> float:
        """1.5 times the longest quiet spell seen, in the data's own times or in their arrival."""
        times = np.unique(buckets[buckets > buckets[-1] - _MEMORY]) if len(buckets) else buckets
        longest = max([np.diff(times).max(initial=width) + width, *self.silences.values()])
        known = len(buckets) and buckets[-1] - buckets[0] >= _KNOWN_AFTER - width
        return float(max(1.5 * longest, 0 if known else _UNTIL_KNOWN))


@dataclass(frozen=True)
class Silence:
    since: float
    allowed: float


def outcomes_silence(overall: Counts, pulse: Pulse, stale_after: float | None, now: float) -> Silence | None:
    allowed = stale_after or pulse.patience(overall.bucket, overall.width)
    return Silence(pulse.last, allowed) if pulse.last is not None and now - pulse.last > allowed else None


def labels_silence(
    overall: Counts, pulse: Pulse, delay: float, watched: float, stale_after: float | None, now: float
) -> Silence | None:
    """No label has come for too long, although rows have been waiting for one all that time."""
    labelled, unlabelled = overall.bucket[overall.is_labelled], overall.bucket[~overall.is_labelled]
    waiting = unlabelled[unlabelled > labelled[-1]] if len(labelled) else unlabelled
    if not len(waiting):
        return None
    # Labels often come in batches, which only watching them arrive can show.
    allowed = stale_after or max(pulse.patience(labelled, overall.width), _UNTIL_KNOWN * (watched < _KNOWN_AFTER))
    since = max(float(waiting[0]) + delay, pulse.last or 0)
    return Silence(since, allowed) if now - since > allowed else None
