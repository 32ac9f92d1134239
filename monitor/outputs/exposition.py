"""The text of /metrics. Each model's part is rendered once a cycle, so that a scrape only joins bytes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import product, starmap
from types import SimpleNamespace

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest

from monitor.outputs.catalogue import METRICS, PREFIX
from monitor.outputs.samples import Grid

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

#: For each metric, its samples' lines.
Rendered = Mapping[str, bytes]


def render(grids: Iterable[Grid]) -> Rendered:
    """The client library checks and escapes every label of every sample anew, which takes twenty times as long."""
    lines: defaultdict[str, list[str]] = defaultdict(list)
    for grid in grids:
        # NaN is the one value that differs from itself.
        lines[grid.name] += [f"{head} {value!r}\n" for head, value in series(grid) if value == value]
    return {name: "".join(text).encode() for name, text in lines.items() if text}


def series(grid: Grid) -> Iterator[tuple[str, float]]:
    """Each sample's name with its labels, in alphabetical order as the client library has them, and its value."""
    name, keys = PREFIX + grid.name, list(grid.labels)
    fields = ",".join(f'{key}="{{{keys.index(key)}}}"' for key in sorted(keys))
    form = f"{name}{{{{{fields}}}}}" if keys else name
    labels = product(*([escaped(value) for value in values] for values in grid.labels.values()))
    return zip(starmap(form.format, labels), grid.values, strict=True)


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
