"""The state folder: a ledger for each model, a lock, and room for temporary files."""

import re
import shutil
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from types import TracebackType
from typing import Self
from urllib.parse import quote

import duckdb
from filelock import FileLock, Timeout
from xxhash import xxh3_64_hexdigest

from monitor.counting.engine import Engine
from monitor.counting.ledger import Ledger
from monitor.counting.migrations import migrate
from monitor.errors import PriorwatchError, explain


def log_of(ledger: Path) -> Path:
    """Where DuckDB keeps the changes since its last checkpoint."""
    return ledger.with_name(f"{ledger.name}.wal")


def is_damage(error: Exception) -> bool:
    """DuckDB reports a bad block under several types, and a full disk under the same ones."""
    return isinstance(error, duckdb.Error) and bool(
        re.search(r"(?i)corrupt|checksum|could not read enough", str(error))
    )


def remedy_for(error: Exception) -> str:
    """What to do about a fault of a ledger that did open."""
    if is_damage(error):
        return "it is damaged, so restore it from a backup, or move it away to count afresh"
    if isinstance(error, MemoryError | duckdb.OutOfMemoryException):
        return "check the free memory and the disk's space"
    return "check the disk's space and permissions"


class InUse(PriorwatchError):
    """Another priorwatch holds the state folder."""


class StateFolder:
    def __init__(self, path: Path, patience: float = 2) -> None:
        self.path, self._patience = path, patience
        self.scratch = path / "priorwatch.tmp"
        # A file of its own, because DuckDB's lock is lost if its file is opened twice in one process.
        self._lock = FileLock(path / "priorwatch.lock", thread_local=False)
        self._engine: Engine | None = None
        self._starting = Lock()

    def ledger(self, model: str) -> Path:
        name = quote(model, safe="").replace(".", "%2E")
        return self.path / f"{name if len(name) < 120 else name[:100] + xxh3_64_hexdigest(model.encode())}.duckdb"

    def open(self, model: str) -> Ledger:
        """A new ledger is made aside, since one that a kill or a full disk cut short would look like a damaged one."""
        path = self.ledger(model)
        if not path.exists():
            self.scratch.mkdir(exist_ok=True)
            with TemporaryDirectory(dir=self.scratch) as folder:
                new = Path(folder, path.name)
                try:
                    with closing(Ledger(new, self._working_engine())) as ledger:
                        ledger.db.execute("CHECKPOINT")
                except PriorwatchError as error:
                    # The ledger's own advice is for one that holds rows.
                    raise error.__context__ or error from None
                # It belongs to a ledger that was moved away, and may be wanted with that one.
                if log_of(path).exists():
                    log_of(path).replace(f"{log_of(path)}.old")
                new.rename(path)
        ledger = Ledger(path, self._working_engine())
        try:
            # Or damage in a block that is seldom read would come to light only after much had been written.
            ledger.verify()
            migrate(ledger)
        except BaseException:
            ledger.close(checkpoint=False)
            raise
        return ledger

    def _working_engine(self) -> Engine:
        """If the engine is spoilt, each ledger fails one pass and then moves to a new one."""
        with self._starting:
            if not (self._engine and self._engine.works):
                self._engine = Engine(self.scratch)
            return self._engine

    def __enter__(self) -> Self:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock.acquire(self._patience)
            # Whatever is in there was left by a process that was killed.
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir(exist_ok=True)
        except Timeout:
            raise InUse(f"{self.path}: in use by another priorwatch; stop that one, or set another state_dir") from None
        except OSError as error:
            self._lock.release()
            raise PriorwatchError(
                f"{self.path}: {explain(error)}; set state_dir to a folder that can be written"
            ) from None
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._engine:
            self._engine.close()
            self._engine = None
        shutil.rmtree(self.scratch, ignore_errors=True)
        self._lock.release()
