"""The models of one process take turns at the cores and the memory, so that fifty need little more than two."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from monitor.batch import Batch

#: A batch of this many rows, or bytes, is worth every core and the memory for loading.
_ROWS, _BYTES = 50_000, 4_000_000


class Queue:
    """First come, first served. Work that outlasts `patience` may hang, so it no longer holds up the rest."""

    def __init__(self, places: int, patience: float = 30) -> None:
        self._places, self._patience = places, patience
        self._changed = threading.Condition()
        #: In order of arrival: when each began, or infinity while it waits.
        self._began: dict[object, float] = {}

    @contextmanager
    def place(self, stop: threading.Event) -> Iterator[None]:
        """Waiting ends early once `stop` is set."""
        ticket = object()
        try:
            with self._changed:
                self._began[ticket] = float("inf")
                while ticket not in self._served() and not stop.is_set():
                    self._changed.wait(0.2)
                self._began[ticket] = time.monotonic()
            yield
        finally:
            with self._changed:
                del self._began[ticket]
                self._changed.notify_all()

    def _served(self) -> list[object]:
        overdue = time.monotonic() - self._patience
        return [ticket for ticket, began in self._began.items() if began > overdue][: self._places]


#: Small work never waits behind large.
LARGE, SMALL = Queue(1), Queue(2)


def is_large(batch: Batch) -> bool:
    return batch.size >= _ROWS or batch.bytes >= _BYTES
