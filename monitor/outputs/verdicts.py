"""The status document as text for a terminal. It needs no statistics, so `priorwatch status` starts quickly."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from monitor.outputs.catalogue import SEVERITIES, Severity, reaches
from monitor.outputs.terminal import paragraph
from monitor.spelling import listed, printable

#: The most urgent first.
VERDICT_WORDS = {
    "both": "the prior moved, and the model got worse",
    "model_worse": "the model got worse; the prior is not known to have moved",
    "prior_moved": "the prior moved; no recall is known to have dropped",
    "unknown": "cannot tell from the data at hand",
    "learning": "still learning what is usual",
    "steady": "neither the prior nor the model has changed",
}
#: More alerts of one model's segments than this would bury the other models.
_MOST_IN_SEGMENTS = 5


def status_text(models: Sequence[Mapping[str, Any]], least: Severity) -> str:
    """Each model's verdict, and its alerts of at least this severity."""
    blocks = []
    for model in models:
        notes = [*model["notes"], model["summary"], *_alerts(model["alerts"], least), *_segments(model)]
        head = printable(f"{model['name']}: {model['verdict']} ({VERDICT_WORDS[model['verdict']]})")
        blocks.append("\n".join([head, *(line for note in notes if note for line in paragraph(note, "  "))]))
    return "\n\n".join(blocks)


def _alerts(alerts: Sequence[Mapping[str, Any]], least: Severity) -> Iterator[str]:
    firing = {(alert["alert"], alert["segment"], alert["class"]) for alert in alerts}
    in_segments = []
    for alert in sorted(alerts, key=lambda alert: -SEVERITIES.index(alert["severity"])):
        name, segment, severity = alert["alert"], alert["segment"], alert["severity"]
        # The main alert repeats prior_drift's sentences, and segments would repeat the model's.
        said = name == "prior_drift" and ("accuracy_diverged", segment, None) in firing
        if said or not reaches(severity, least):
            continue
        if segment == "all":
            yield f"{severity.upper()} {name}: {alert['description']}"
        elif (name, "all", alert["class"]) not in firing:
            in_segments.append(f"{severity.upper()} {name} in {segment}: {alert['description']}")
    yield from in_segments[:_MOST_IN_SEGMENTS]
    if more := len(in_segments[_MOST_IN_SEGMENTS:]):
        yield f"Segments have {more} more; the status page and --format json show them all."


def _segments(model: Mapping[str, Any]) -> Iterator[str]:
    for verdict in ("both", "model_worse", "prior_moved"):
        if names := [name for name, found in model["segments"].items() if found == verdict]:
            yield f"Segments with {verdict}: {listed(names)}."
