"""Sources give raw rows and a cursor, nothing more."""

from pkgutil import resolve_name

from monitor.batch import Reading, Source
from monitor.config.sources import SourceConfig
from monitor.sources.progress import with_progress

#: By name, so that a kind's imports cost only those who use it.
KINDS = {
    "files": "monitor.sources.files:Files",
    "sql": "monitor.sources.sql:Sql",
    "http": "monitor.sources.http:Http",
    "warehouse": "monitor.sources.warehouse:Warehouse",
}


def open_source(config: SourceConfig, reading: Reading) -> Source:
    return with_progress(resolve_name(KINDS[config.kind])(config, reading))
