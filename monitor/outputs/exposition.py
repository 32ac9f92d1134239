"""The text of /metrics. Each model's part is rendered once a cycle, so that a scrape only joins bytes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from types import SimpleNamespace

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest

from monitor.outputs.catalogue import METRICS, PREFIX
from monitor.outputs.samples import Sample

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

#: For each metric, its samples' lines.
Rendered = Mapping[str, bytes]


def render(samples: Iterable[Sample]) -> Rendered:
    """The client library checks and escapes every label of every sample anew, which takes ten times as long."""
    lines: defaultdict[str, list[str]] = defaultdict(list)
    for name, labels, value in samples:
        pairs = "{" + ",".join(map(_pair, sorted(labels.items()))) + "}" if labels else ""
        lines[name].append(f"{PREFIX}{name}{pairs} {float(value)!r}\n")
    return {name: "".join(text).encode() for name, text in lines.items()}


@lru_cache(1 << 16)
def _pair(label: tuple[str, str]) -> str:
    return f'{label[0]}="{escaped(label[1])}"'


def escaped(text: str) -> str:
    return text.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"")


@cache
def _header(name: str) -> bytes:
    entry = METRICS[name]
    family = Metric(PREFIX + name.removesuffix("_total"), entry.help, entry.type)
    return generate_latest(SimpleNamespace(collect=lambda: [family]))


def page(parts: Iterable[Rendered]) -> bytes:
    """The format wants all samples of a metric together, whichever model they are from."""
    parts = list(parts)
    lines = []
    for name in METRICS:
        if found := [part[name] for part in parts if name in part]:
            lines += [_header(name), *found]
    return b"".join(lines)


def process_metrics() -> bytes:
    return generate_latest(ProcessCollector(registry=CollectorRegistry()))
