"""All that a ledger holds, as the statistics take it."""

from monitor.config.model import Model
from monitor.counting.ledger import Ledger
from monitor.counting.reads import read_counts, read_delays, read_intake, read_newest
from monitor.stats.judge import Observed


class Observer:
    """Lasts as long as its ledger is open and its model's settings stay the same."""

    def __init__(self, ledger: Ledger, model: Model) -> None:
        self._ledger, self.model = ledger, model

    def observe(self, now: float) -> Observed:
        ledger, model = self._ledger, self.model
        counts = read_counts(ledger, model.classes, model.segments, now)
        delays, intake = read_delays(ledger, model.classes), read_intake(ledger, now)
        return Observed(counts, delays, intake, read_newest(ledger, counts, now), bool(model.where))
