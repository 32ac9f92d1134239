"""All that a ledger holds, as the statistics take it."""

from monitor.config.model import Model
from monitor.counting.ledger import Ledger
from monitor.counting.reads import read_counts, read_delays, read_intake, read_newest
from monitor.counting.scores import ScoreReader
from monitor.stats.judge import Observed


class Observer:
    """Lasts as long as its ledger is open and its model's settings stay the same."""

    def __init__(self, ledger: Ledger, model: Model) -> None:
        self._ledger, self.model = ledger, model
        self._scores = ScoreReader(ledger, model.classes) if len(model.classes) == 2 else None

    def observe(self, now: float) -> Observed:
        ledger, model = self._ledger, self.model
        counts = read_counts(ledger, model.classes, model.segments, now)
        delays, intake = read_delays(ledger, model.classes), read_intake(ledger, now)
        scores = self._scores and self._scores.update(now)
        return Observed(counts, delays, intake, read_newest(ledger, counts, now), bool(model.where), scores)
