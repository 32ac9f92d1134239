"""All that a ledger holds, as the statistics take it."""

from monitor.config.model import Model
from monitor.counting.ledger import Ledger
from monitor.counting.reads import (
    Tail,
    as_counts,
    listed_segments,
    not_yet,
    read_delays,
    read_intake,
    read_newest,
)
from monitor.counting.scores import ScoreReader
from monitor.counting.tallies import cells_query, tally_query
from monitor.stats.counts import Counts
from monitor.stats.judge import Observed


class Observer:
    """Keeps the counts in memory, and reads only what was added to them. A new ledger or config needs a new one."""

    def __init__(self, ledger: Ledger, model: Model) -> None:
        self._ledger, self.model = ledger, model
        self._scores = ScoreReader(ledger, model.classes) if len(model.classes) == 2 else None
        self._tail = Tail(ledger, "counts")
        self._counts: Counts | None = None
        self._listed: dict[int, str] = {}

    def observe(self, now: float) -> Observed:
        """The open bucket ends at `now`, and a label that is dated later has not come yet."""
        ledger, model, counts = self._ledger, self.model, self._stored_counts()
        if later := not_yet(ledger, now):
            tallies = " UNION ALL ".join(tally_query(rows, counts.width, ledger.slots, sign) for rows, sign in later)
            counts += self._change(f"({cells_query(f'({tallies})', ledger.slots)})").among(counts.segments)
        delays, intake = read_delays(ledger, model.classes), read_intake(ledger, now)
        scores = self._scores and self._scores.update(now)
        return Observed(counts, delays, intake, read_newest(ledger, counts, now), bool(model.where), scores)

    def _stored_counts(self) -> Counts:
        ledger, model, counts, before = self._ledger, self.model, self._counts, self._tail.rows
        added, listed = self._tail.advance(), listed_segments(ledger, model.segments)
        if counts is None or added is None or listed != self._listed:
            counts, self._listed = None, listed
        elif self._tail.rows > before:
            change = self._change(added)
            counts = counts + change.among(counts.segments) if set(change.segments) <= set(counts.segments) else None
        self._counts = counts or as_counts(ledger, "counts", model.classes, listed)[0]
        return self._counts

    def _change(self, cells: str) -> Counts:
        return as_counts(self._ledger, cells, self.model.classes, self._listed, signed=True)[0]
