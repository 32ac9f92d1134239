"""What the statistics need to know of a model's settings, as plain numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from monitor.spelling import DAY
from monitor.stats.arrays import Floats
from monitor.stats.counts import Counts
from monitor.stats.curves import Histogram
from monitor.stats.estimates import LabelMode
from monitor.stats.stakes import Stakes


@dataclass(frozen=True)
class Evaluation:
    """What was measured before launch. Arrays are by class."""

    accuracy: float
    prevalence: Floats
    #: NaN when only an accuracy was reported.
    recall: Floats
    #: The rows behind each recall.
    rows: Floats
    #: The rows themselves, if they came from a file with times.
    history: Counts | None = None
    #: [actual, predicted]: how each class was predicted, if that is known in full.
    predicted: Floats | None = None
    scores: Histogram | None = None


@dataclass(frozen=True)
class ReferencePlan:
    learn: float = 14.0 * DAY
    start: float | None = None
    end: float | None = None
    prevalence: Floats | None = None
    is_evaluation: bool = False


@dataclass(frozen=True)
class Policy:
    positive: int | None = None
    #: Lengths in seconds, by name.
    windows: Mapping[str, float] = field(default_factory=lambda: {"30d": 30.0 * DAY})
    segment_windows: Mapping[str, float] = field(default_factory=dict)
    since: float | None = None
    evaluation: Evaluation | None = None
    reference: ReferencePlan = ReferencePlan()
    label_mode: LabelMode = "complete"
    maturity: float | None = None
    accuracy_tolerance: float = 0.01
    smallest_change: float = 0.2
    false_alarms: float = 0.1
    stale_after: float | None = None
    labels_stale_after: float | None = None
    stakes: Stakes = field(default_factory=Stakes)

    @property
    def all_windows(self) -> Mapping[str, float]:
        return {**self.windows, **self.segment_windows}
