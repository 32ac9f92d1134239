"""The text of /metrics. Each model's part is rendered once a cycle, so that a scrape only joins bytes."""

import struct
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from itertools import product
from operator import itemgetter
from types import SimpleNamespace
from typing import Any

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest

from monitor.outputs.catalogue import METRICS, PREFIX
from monitor.outputs.samples import Grid

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_GZIP_HEADER, _LAST_BLOCK = b"\x1f\x8b\x08\0\0\0\0\0\0\xff", b"\x03\0"


class Text:
    """Lines of the page, kept only as deflate blocks that any others may follow. Prometheus always asks for gzip."""

    def __init__(self, plain: bytes) -> None:
        packer = zlib.compressobj(1, wbits=-12, memLevel=5)
        self.deflated, self.size = packer.compress(plain) + packer.flush(zlib.Z_FULL_FLUSH), len(plain)
        #: A CRC is linear: this is what the lines change in it, against as many zeros, whatever came before.
        self.crc_change = zlib.crc32(plain) ^ zlib.crc32(bytes(self.size))


#: For each metric, its samples' lines.
Rendered = Mapping[str, Text]


def render(grids: Iterable[Grid]) -> Rendered:
    """The client library checks and escapes every label of every sample anew, which takes twenty times as long."""
    lines: defaultdict[str, list[str]] = defaultdict(list)
    for grid in grids:
        # NaN is the one value that differs from itself.
        lines[grid.name] += [f"{head} {value!r}\n" for head, value in series(grid) if value == value]
    return {name: Text("".join(text).encode()) for name, text in lines.items() if text}


def series(grid: Grid) -> Iterator[tuple[str, float]]:
    """Each sample's name with its labels, in alphabetical order as the client library has them, and its value."""
    if not grid.labels:
        return zip([PREFIX + grid.name], grid.values, strict=True)
    frames, in_order = _layout(grid.name, tuple(grid.labels))
    labels = product(*map(_framed, frames, map(tuple, grid.labels.values())))
    return zip(map("".join, map(in_order, labels)), grid.values, strict=True)


@cache
def _layout(name: str, keys: tuple[str, ...]) -> tuple[list[tuple[str, str]], "itemgetter[Any]"]:
    """The text before and after each label's value, so that a line is only a join, and what sorts the labels."""
    first, last, opening = min(keys), max(keys), PREFIX + name + "{"
    frames = [(f'{opening if key == first else ","}{key}="', '"}' if key == last else '"') for key in keys]
    return frames, itemgetter(*map(keys.index, sorted(keys)))


@lru_cache(512)
def _framed(frame: tuple[str, str], values: tuple[str, ...]) -> list[str]:
    return [escaped(value).join(frame) for value in values]


def escaped(text: str) -> str:
    return text.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"")


@cache
def _header(name: str) -> Text:
    entry = METRICS[name]
    family = Metric(PREFIX + name.removesuffix("_total"), entry.help, entry.type)
    return Text(generate_latest(SimpleNamespace(collect=lambda: [family])))


def texts(parts: Iterable[Rendered]) -> Iterator[Text]:
    """The format wants all samples of a metric together, whichever model they are from."""
    parts = list(parts)
    for name in METRICS:
        if found := [part[name] for part in parts if name in part]:
            yield from (_header(name), *found)


def page(pieces: Iterable[Text]) -> bytes:
    return zlib.decompress(b"".join([*(text.deflated for text in pieces), _LAST_BLOCK]), wbits=-12)


def gzipped_page(pieces: Iterable[Text]) -> bytes:
    """One gzip member (RFC 1952) around the pieces as they were compressed before."""
    packed, checksum, size = [], 0, 0
    for text in pieces:
        packed.append(text.deflated)
        checksum, size = zlib.crc32(bytes(text.size), checksum) ^ text.crc_change, size + text.size
    return b"".join([_GZIP_HEADER, *packed, _LAST_BLOCK, struct.pack("<II", checksum, size % 2**32)])


def process_metrics() -> Text:
    return Text(generate_latest(ProcessCollector(registry=CollectorRegistry())))
