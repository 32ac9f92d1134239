"""Sources give raw rows and a cursor, nothing more."""

from collections.abc import Callable

from monitor.batch import Reading, Source
from monitor.config.sources import SourceConfig
from monitor.sources.files import Files

KINDS: dict[str, Callable[[SourceConfig, Reading], Source]] = {"files": Files}


def open_source(config: SourceConfig, reading: Reading) -> Source:
    return KINDS[config.kind](config, reading)
