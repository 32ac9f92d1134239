"""Copy ledgers that a daemon may be writing, without its help.

Between two checkpoints, DuckDB leaves alone every block that the file's header or its log refers to, and only appends
to the log. So the log, and then the file, copied within that time are what a crash would have left.
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from xxhash import xxh3_128

from monitor.counting.ledger import Ledger
from monitor.counting.state import log_of
from monitor.errors import InputError, PriorwatchError, explain

#: The file begins with three headers, and each checkpoint ends by rewriting one.
_HEADERS = 3 * 4096
_ATTEMPTS, _PAUSE = 300, 0.2


def back_up(state: Path, target: Path) -> Iterator[Path | PriorwatchError]:
    """Yields each ledger's copy, or why there is none. A copy is in `target` only once it is whole and checked."""
    ledgers = sorted(state.glob("*.duckdb"))
    if not ledgers:
        raise InputError(f"{state}: holds no ledger that can be read; check state_dir and its permissions")
    try:
        target.mkdir(parents=True, exist_ok=True)
        if any(target.glob("*.duckdb*")):
            raise InputError(f"{target}: already holds a ledger; name a new folder")
        with TemporaryDirectory(prefix=".partial-", dir=target) as folder:
            for ledger in ledgers:
                copy = Path(folder, ledger.name)
                try:
                    _copy_between_checkpoints(ledger, copy)
                    _check(copy)
                except (PriorwatchError, duckdb.Error) as error:
                    cause = explain(error).replace(str(copy), "its copy")
                    yield PriorwatchError(f"{ledger}: not backed up: {cause}")
                else:
                    yield copy.rename(target / ledger.name)
    except OSError as error:
        raise PriorwatchError(
            f"{error.filename or target}: {explain(error)}; check the permissions, and the space in {target}"
        ) from None


def _copy_between_checkpoints(ledger: Path, copy: Path) -> None:
    for _ in range(_ATTEMPTS):
        headers = _digest(ledger, _HEADERS)
        log_of(copy).write_bytes(b"")
        with suppress(FileNotFoundError):
            shutil.copyfile(log_of(ledger), log_of(copy))
        shutil.copyfile(ledger, copy)
        logged = log_of(copy).stat().st_size
        if _digest(log_of(ledger), logged) == _digest(log_of(copy), logged) and _digest(ledger, _HEADERS) == headers:
            return
        time.sleep(_PAUSE)
    raise PriorwatchError("it was rewritten during every attempt; try again once the daemon's load is over")


def _digest(file: Path, length: int) -> bytes:
    digest = xxh3_128()
    with suppress(FileNotFoundError), file.open("rb") as stream:
        while block := stream.read(min(1 << 20, length - stream.tell())):
            digest.update(block)
    return digest.digest()


def _check(copy: Path) -> None:
    """Fold the log in, and test every block."""
    with closing(Ledger(copy, copy.parent)) as ledger:
        ledger.db.execute("CHECKPOINT")
        ledger.verify()
    with copy.open("rb+") as file:
        os.fsync(file.fileno())
