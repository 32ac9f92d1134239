"""The DuckDB to which ledgers are attached, and the memory that they share in it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock

import duckdb

from monitor.batch import connect

_MB = 1_000_000
_WORKING = 360 * _MB
#: A fleet needs the memory for its counts, so it gets less for loading, and between loads only a small cache.
_FLEET, _FLEET_LOADING, _FLEET_RESTING = 16, 200 * _MB, 96 * _MB
#: Until a checkpoint, DuckDB holds 17 kB for each block of 2,048 rows with a deleted one, and cannot spill that.
_BLOCK_ROWS, _BLOCK_BYTES = 2048, 17_500
#: It holds about this much for a ledger's small tables, and all ledgers may hold this much more.
_EACH, _HELD = _MB, 96 * _MB
_STEP = 4 * _MB


class Engine:
    def __init__(self, scratch: Path) -> None:
        self._db, self._lock = connect(scratch), Lock()
        #: By attached ledger.
        self._held: dict[str, int] = {}
        self._loads = self._limit = 0

    def session(self, ledger: str) -> duckdb.DuckDBPyConnection:
        self.hold(ledger, 0, 0)
        return self._db.cursor()

    def detach(self, ledger: str, checkpoint: bool) -> None:
        with self._lock, suppress(duckdb.Error):
            self._held.pop(ledger, None)
            self._db.execute(f"SET checkpoint_on_detach = '{'DEFAULT' if checkpoint else 'DISABLED'}'; DETACH {ledger}")

    def close(self) -> None:
        self._db.close()

    @property
    def works(self) -> bool:
        """A damaged ledger fails on its own. Only a fault in DuckDB itself spoils them all."""
        with self._lock, suppress(duckdb.Error):
            return bool(self._db.execute("SELECT 1").fetchall())
        return False

    def hold(self, ledger: str, deleted: int, among: int) -> None:
        """Make room for a ledger that has deleted so many rows, among so many, since its last checkpoint."""
        with self._lock:
            blocks = min(deleted, among // _BLOCK_ROWS + 1)
            self._held[ledger] = blocks * _BLOCK_BYTES
            self._set_limit()

    def holds_too_much(self, ledger: str) -> bool:
        return self._held[ledger] > max(_HELD // len(self._held), _EACH)

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Large work gets every core. Small work costs less with no helper threads."""
        try:
            with self._lock:
                self._loads += 1
                self._set_limit()
                self._db.execute("RESET threads")
            yield
        finally:
            with self._lock, suppress(duckdb.Error):
                self._loads -= 1
                if not self._loads:
                    self._db.execute("SET threads = 1")
                self._set_limit()

    def _set_limit(self) -> None:
        ledgers = len(self._held)
        working = _WORKING if ledgers <= _FLEET else _FLEET_LOADING if self._loads else _FLEET_RESTING
        # In steps, since each change costs as much as a small query.
        limit = working + ledgers * _EACH + -(-sum(self._held.values()) // _STEP) * _STEP
        # Lowering it fails while more than that is in use, and is then left for the next time.
        with suppress(duckdb.OutOfMemoryException):
            if limit != self._limit:
                self._db.execute(f"SET memory_limit = '{limit}B'")
                self._limit = limit
