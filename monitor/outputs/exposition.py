"""The text of /metrics. Each model's part is rendered once a cycle, so that a scrape only joins bytes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest

from monitor.outputs.catalogue import METRICS, PREFIX
from monitor.outputs.samples import Sample

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

#: For each metric, its HELP and TYPE lines, and its samples' lines.
Rendered = Mapping[str, tuple[bytes, bytes]]


@dataclass(frozen=True)
class _OneFamily:
    family: Metric

    def collect(self) -> Iterable[Metric]:
        return [self.family]


def render(samples: Iterable[Sample]) -> Rendered:
    families: dict[str, Metric] = {}
    for name, labels, value in samples:
        if name not in families:
            entry = METRICS[name]
            families[name] = Metric(PREFIX + name.removesuffix("_total"), entry.help, entry.type)
        families[name].add_sample(PREFIX + name, dict(labels), value)
    texts = {name: generate_latest(_OneFamily(family)).split(b"\n", 2) for name, family in families.items()}
    return {name: (b"%s\n%s\n" % (help, kind), body) for name, (help, kind, body) in texts.items()}


def page(parts: Iterable[Rendered]) -> bytes:
    """The format wants all samples of a metric together, whichever model they are from."""
    parts = list(parts)
    lines = []
    for name in METRICS:
        if found := [part[name] for part in parts if name in part]:
            lines += [found[0][0], *(body for _, body in found)]
    return b"".join(lines)


def process_metrics() -> bytes:
    return generate_latest(ProcessCollector(registry=CollectorRegistry()))
