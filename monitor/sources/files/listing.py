"""Which files a path stands for."""

import glob
import os
import stat
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from monitor.errors import PriorwatchError, explain
from monitor.sources.files.cursor import Cursor

_UNFINISHED = (".tmp", ".part", ".partial", ".crc", "~")


def list_files(pattern: Path) -> dict[str, os.stat_result]:
    """The files that match. A folder with none is merely empty; a missing folder or file is a fault."""
    try:
        if pattern.is_dir():
            pattern /= "*"
        # A folder may have brackets in its name, so whatever exists as written is taken as written.
        base = next(folder for folder in (pattern, *pattern.parents) if folder.exists())
        rest = pattern.relative_to(base)
        missing = list(takewhile(lambda part: not glob.has_magic(part), rest.parts))
        if missing:
            raise PriorwatchError(f"{base / missing[0]}: no such file or folder; check the path")
        if not rest.parts:
            if not base.is_file():
                raise PriorwatchError(f"{base}: not a regular file; save its content to a file")
            return {str(base): base.stat()}
        # glob would take a folder that cannot be read for an empty one.
        os.scandir(base).close()
    except OSError as error:
        raise PriorwatchError(f"{pattern}: {explain(error)}; check the path and its permissions") from None
    files, folder = {}, "" if base == Path() else str(base)
    for name in glob.glob(str(rest), root_dir=base, recursive=True):  # noqa: PTH207 - skips hidden files
        if is_unfinished(name, str(rest)):
            continue
        # Making a Path of each name would cost more than asking the disk.
        path = os.path.join(folder, name)  # noqa: PTH118
        with suppress(FileNotFoundError):
            if stat.S_ISREG((status := os.stat(path)).st_mode):  # noqa: PTH116
                files[path] = status
    return files


def is_unfinished(name: str, pattern: str) -> bool:
    """Files being written, hidden ones, and the lock that Excel keeps beside a workbook, unless asked for by name."""

    def marked(path: str) -> bool:
        *folders, file = path.replace(os.sep, "/").split("/")
        return file.endswith(_UNFINISHED) or file.startswith((".", "~$")) or "_temporary" in folders

    return marked(name) and not marked(pattern)


def renamed_away(cursors: Mapping[str, Cursor], files: Mapping[str, os.stat_result]) -> dict[str, os.stat_result]:
    """Files that rotation has renamed out of the pattern, perhaps with rows not read yet."""
    lost: dict[str, dict[int, str]] = defaultdict(dict)
    for path, cursor in cursors.items():
        if cursor.inode and (path not in files or files[path].st_ino != cursor.inode):
            lost[os.path.split(path)[0]][cursor.inode] = "" if cursor.followed else path
    found = {}
    for folder, old_paths in lost.items():
        with suppress(OSError), os.scandir(folder or os.curdir) as entries:
            for entry in entries:
                path = os.path.join(folder, entry.name)  # noqa: PTH118
                if old_paths.get(entry.inode(), path) != path and path not in files and entry.is_file():
                    found[path] = entry.stat()
    return found
