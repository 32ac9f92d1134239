"""PromQL from the catalogue. Prometheus answers a misspelt name with no data, so names are checked here."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from monitor.outputs.catalogue import METRICS, PREFIX
from monitor.stats.wording import PER


def selector(metric: str, *matchers: str) -> str:
    return PREFIX + METRICS[metric].name + (f"{{{', '.join(matchers)}}}" if matchers else "")


@dataclass(frozen=True)
class Scope:
    """What a panel or an alert is about. Call it with a metric's name to get that metric there."""

    #: For a label, the operator and value that pin it. Each metric takes those that it has.
    pins: Mapping[str, str] = field(default_factory=dict)
    #: Matchers on the labels that Prometheus adds.
    target: tuple[str, ...] = ()
    #: The labels that tell results apart, wherever a metric has them.
    keep: tuple[str, ...] = ()
    #: Take the last value within this time, so that a failed scrape leaves no hole.
    look_back: str | None = None

    def __call__(self, metric: str, *by: str, **equal: str) -> str:
        labels = METRICS[metric].labels
        if unknown := {*by, *equal} - {*labels, "job", "instance"}:
            raise KeyError(f"{metric} has no label {unknown}")
        kept = [label for label in self.keep if label in labels]
        # One series, whichever instance it came from: a restart at a new address must not break a line.
        return f"max{grouping([*kept, *by])} ({self.series(metric, *by, **equal)})"

    def series(self, metric: str, *free: str, **equal: str) -> str:
        pins = {**self.pins, **{label: f'="{value}"' for label, value in equal.items()}}
        own = [label + pins[label] for label in METRICS[metric].labels if label in pins and label not in free]
        found = selector(metric, *self.target, *own)
        return f"last_over_time({found}[{self.look_back}])" if self.look_back else found

    def pin(self, label: str, match: str) -> "Scope":
        return replace(self, pins={**self.pins, label: match})

    def per(self, *labels: str) -> "Scope":
        return replace(self, keep=labels)


def grouping(labels: Iterable[str]) -> str:
    return f" by ({names})" if (names := ", ".join(labels)) else ""


def of_positive(scope: Scope, by_class: str, join: str = "and") -> str:
    """The positive class's value out of one for each class. With `unless`, the negative class's."""
    return f"max without (class) (({by_class}) {join} on (class) {scope('positive_class_info', 'class')})"


def review_queue(scope: Scope) -> str:
    return f"{PER} * {of_positive(scope, scope('predicted_ratio', 'class'))}"


def usual_review_queue(scope: Scope) -> str:
    caught, false_alarms = _usual_flags(scope)
    return f"{PER} * ({caught} + {false_alarms})"


def usual_precision(scope: Scope) -> str:
    caught, false_alarms = _usual_flags(scope)
    return f"1 / (1 + {false_alarms} / {caught})"


def _usual_flags(scope: Scope) -> tuple[str, str]:
    share, recall = scope("reference_prevalence_ratio", "class"), scope("reference_recall_ratio", "class")
    return of_positive(scope, f"{share} * {recall}"), of_positive(scope, f"{share} * (1 - {recall})", "unless")
