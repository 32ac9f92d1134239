"""A long load says how far it is, on one line of the terminal."""

import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TextIO

from monitor.batch import Batch, Cursors, Source
from monitor.spelling import printable

#: A load that is over sooner shows nothing.
_PATIENCE = 1.0
_ERASE_TO_END = "\x1b[K"


@dataclass(frozen=True)
class WithProgress:
    source: Source
    terminal: TextIO
    clock: Callable[[], float] = time.monotonic

    def pull(self, cursors: Cursors, count: Callable[[Batch], None]) -> None:
        started, rows, shown = self.clock(), 0, False

        def count_and_show(batch: Batch) -> None:
            nonlocal rows, shown
            count(batch)
            rows += batch.size
            if batch.parts and (seconds := self.clock() - started) >= _PATIENCE:
                shown = True
                self._show(f"{rows:,} rows read in {seconds:.0f}s, now at {printable(batch.parts[-1].name)}")

        try:
            self.source.pull(cursors, count_and_show)
        finally:
            if shown:
                self._show("")

    def _show(self, line: str) -> None:
        # The cursor is left at the start, so that a log line takes this one's place.
        self.terminal.write(f"{line[: shutil.get_terminal_size().columns - 1]}{_ERASE_TO_END}\r")
        self.terminal.flush()


def with_progress(source: Source) -> Source:
    return WithProgress(source, sys.stderr) if sys.stderr and sys.stderr.isatty() else source
