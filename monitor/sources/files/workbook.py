"""A sheet of an Excel workbook as CSV, with each row on the line of its number.

calamine holds every cell of a sheet's rectangle, empty or not, and aborts when memory runs out.
So it runs in a process of its own, under a cap.
"""

import errno
import json
import os
import re
import signal
import subprocess
import sys
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from monitor.errors import InputError
from monitor.sources.drivers import driver
from monitor.sources.files import sheet as program
from monitor.sources.files.dialect import TITLE_ROWS

_MAX_UNPACKED = 1 << 30
#: As Python, Rust and calamine say it.
_NO_ROOM = re.compile("MemoryError|memory allocation|limit exceeded")


def write_sheet(name: str, stream: IO[bytes], sheet: str | None, required: Sequence[str], target: Path) -> None:
    """With no `sheet` named, take the one that has the required columns."""
    driver("python_calamine", "xlsx", f"{name}: a workbook")
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(stream) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED:
            raise InputError(f"{name}: over 1 GiB unpacked; save it as CSV")
    stream.seek(0)
    # By its path, as its package is slow to import.
    command = [sys.executable, "-P", program.__file__, json.dumps([sheet, required, TITLE_ROWS, str(target)])]
    settings = {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[3]), *sys.path]), "PYTHONIOENCODING": "utf-8"}
    environment = os.environ | settings | {"RUST_BACKTRACE": "0"}
    done = subprocess.run(command, input=stream.read(), capture_output=True, env=environment)
    if done.returncode:
        titles, reason = (output.decode(errors="replace").strip() for output in (done.stdout, done.stderr))
        raise _fault(name, done.returncode, titles.rpartition("\n")[2], reason)


def _fault(name: str, status: int, title: str, reason: str) -> Exception:
    last = reason.rpartition("\n")[2]
    if status == program.REFUSED:
        return InputError(f"{name}: {last}")
    if _NO_ROOM.search(reason) or status == -signal.SIGKILL:
        return InputError(
            f"{name}{title and f' sheet {title}'}: needs over 1.5 GiB of memory, "
            f"or has over {program.MAX_CELLS:,} cells with the empty ones; "
            "delete any stray cell far from the rows (Ctrl+End finds it), or save it as CSV"
        )
    if status == program.DISK_FAULT or status < 0:
        return OSError(errno.EIO, last or f"its reader was stopped by signal {-status}")
    return EOFError(f"not a whole workbook: {last}")
