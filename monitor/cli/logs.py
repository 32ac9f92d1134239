"""Logs go to stderr, one line each, as text or JSON."""

import json
import logging
from enum import StrEnum

from monitor.spelling import format_time, printable


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


class Level(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


class _Formatter(logging.Formatter):
    def __init__(self, style: Format, timed: bool) -> None:
        super().__init__()
        self._json, self._timed = style is Format.JSON, timed

    def format(self, record: logging.LogRecord) -> str:
        entry = {"time": format_time(record.created), "level": record.levelname.lower(), "message": record.getMessage()}
        trace = self.formatException(record.exc_info) if record.exc_info else ""
        if self._json:
            return json.dumps(entry | ({"exception": trace} if trace else {}))
        line = f"{entry['level']}: {printable(entry['message'])}"
        return f"{entry['time'] + ' ' if self._timed else ''}{line}\n{trace}".rstrip("\n")


def configure(style: Format = Format.TEXT, level: Level = Level.INFO, timed: bool = False) -> None:
    handler = logging.StreamHandler()
    if handler.stream.isatty():
        # Erases what is left of a progress line.
        handler.terminator = "\x1b[K\n"
    handler.setFormatter(_Formatter(style, timed))
    # Libraries stay at errors whatever the level: httpx logs whole URLs, passwords included.
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.getLogger("monitor").setLevel(level.upper())
