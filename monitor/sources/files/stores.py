"""Where files lie: on a disk, or in an object store."""

import glob
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol
from uuid import uuid4

from monitor.config.sources import FilesSource
from monitor.errors import InputError, PriorwatchError, explain
from monitor.sources.drivers import driver
from monitor.sources.files.cursor import Cursor
from monitor.sources.files.listing import is_unfinished, list_files, renamed_away


@dataclass(frozen=True)
class Entry:
    #: Changes whenever the file does.
    stamp: str
    modified: float
    #: Whether the stamp can be trusted to change with the next write.
    lasting: bool = True
    inode: int = 0
    #: It was renamed out of the configured path, and is followed for its last rows.
    stray: bool = False


class Store(Protocol):
    #: Whether a file can be seen while it is being written, and be renamed.
    live: bool

    def list(self, cursors: Mapping[str, Cursor]) -> dict[str, Entry]: ...

    def fetch(self, name: str) -> AbstractContextManager[Path]:
        """The file on a local disk. It stays there after the context, until the next `release`."""

    def release(self) -> None: ...


def open_store(config: FilesSource, spool: Path) -> Store:
    return _Disk(config.path) if isinstance(config.path, Path) else _Objects(config.path, config, spool)


@dataclass
class _Disk:
    pattern: Path
    live = True

    def list(self, cursors: Mapping[str, Cursor]) -> dict[str, Entry]:
        files = list_files(self.pattern)
        strays = renamed_away(cursors, files)
        return {path: self._entry(status, path in strays) for path, status in (files | strays).items()}

    @staticmethod
    def _entry(status: os.stat_result, stray: bool) -> Entry:
        # ctime catches a rewrite that restores mtime, unless both writes fall within one tick of its clock.
        stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
        return Entry(stamp, status.st_mtime, time.time() - status.st_ctime > 2, status.st_ino, stray)

    def fetch(self, name: str) -> AbstractContextManager[Path]:
        return nullcontext(Path(name))

    def release(self) -> None:
        pass


class _Objects:
    live = False

    def __init__(self, url: str, config: FilesSource, spool: Path) -> None:
        self._url, self._spool, self._done = url, spool, list[Path]()
        self._options = {key: value.get_secret_value() for key, value in config.storage_options.items()}
        self._scheme = url.partition("://")[0]
        fsspec = driver("fsspec", "s3", url)
        if self._scheme in ("s3", "s3a"):
            driver("s3fs", "s3", url)
        try:
            fsspec.get_filesystem_class(self._scheme)
        except (ImportError, ValueError) as error:
            raise InputError(f"{url}: {explain(error)}; check the path, or pip install its file system") from None
        options = {key: {"true": True, "false": False}.get(value, value) for key, value in self._options.items()}
        with self._explained(url):
            self._fs, self._pattern = fsspec.url_to_fs(url, **options)

    def list(self, cursors: Mapping[str, Cursor]) -> dict[str, Entry]:
        fs, pattern = self._fs, self._pattern.rstrip("/")
        with self._explained(self._url):
            # A cached listing would hide new objects for ever.
            fs.invalidate_cache()
            if not glob.has_magic(pattern) and (self._url.endswith("/") or fs.info(pattern)["type"] == "directory"):
                pattern += "/*"
            found = fs.glob(pattern, detail=True)
            # glob takes a bucket that is missing or forbidden for an empty one.
            if not found and not glob.has_magic(root := pattern.partition("/")[0]):
                fs.ls(root or "/")
        return {
            fs.unstrip_protocol(name): _entry(info)
            for name, info in found.items()
            if info["type"] == "file" and info["size"] != 0 and not is_unfinished(name, pattern)
        }

    @contextmanager
    def fetch(self, name: str) -> Iterator[Path]:
        file = self._spool / uuid4().hex
        try:
            with self._explained(name, passing=FileNotFoundError):
                self._fs.get_file(self._fs._strip_protocol(name), str(file))
            yield file
        finally:
            self._done.append(file)

    def release(self) -> None:
        while self._done:
            self._done.pop().unlink(missing_ok=True)

    @contextmanager
    def _explained(self, place: str, passing: type[Exception] | tuple[()] = ()) -> Iterator[None]:
        try:
            yield
        except passing:
            raise
        # Each file system raises its own library's errors.
        except Exception as error:
            cause = "no such bucket or object" if isinstance(error, FileNotFoundError) else explain(error)
            for secret in sorted(self._options.values(), key=len, reverse=True):
                cause = cause.replace(secret, "***") if len(secret) > 5 else cause
            raise StoreFault(f"{place}: {cause}; check the path, the store and storage_options") from None


class StoreFault(PriorwatchError):
    """An object store failed, as against a file in it."""


def _entry(info: Mapping[str, Any]) -> Entry:
    """Each store has its own names for an object's version and time."""
    fields = {key.lower().replace("_", ""): value for key, value in info.items()}
    modified = next((fields[key] for key in ("lastmodified", "mtime", "created") if fields.get(key)), 0)
    seconds = modified.timestamp() if isinstance(modified, datetime) else modified
    return Entry(f"{info['size']}:{fields.get('etag') or modified}", seconds if isinstance(seconds, float | int) else 0)
