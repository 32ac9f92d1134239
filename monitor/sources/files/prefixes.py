"""Digests of a file's first bytes. A large file that only grows is not hashed from its start in every pull."""

import os
import threading
from dataclasses import dataclass
from typing import IO

from xxhash import xxh3_128

#: A shorter prefix is always hashed whole.
_LARGE = 64 << 20
#: A longer one is taken on the evidence of so many blocks, so many times in a row.
_SPOTS, _SPOT, _TRUSTED = 64, 16 << 10, 60
_REMEMBERED = 1000


@dataclass
class _Hashed:
    digest: xxh3_128
    spots: bytes
    #: The file's size and time of change when it was last seen.
    size: int
    changed: int
    #: How often it has been trusted since the file was hashed whole.
    trusted: int


#: By device, inode and length. A digest's running state cannot be stored, so it lasts only as long as the process.
_hashed: dict[tuple[int, int, int], _Hashed] = {}
_lock = threading.Lock()


class Prefixes:
    def __init__(self, stream: IO[bytes], status: os.stat_result | None) -> None:
        """`status` is given if the stream is a file on disk, as it stands."""
        self._stream, self._status = stream, status
        self._known = {0: xxh3_128()}
        self._trusted = 0

    @property
    def proven(self) -> bool:
        """Whether every digest came from the bytes as they are now."""
        return not self._trusted

    def digest(self, length: int) -> xxh3_128:
        """The running digest of the first `length` bytes, picking up from the nearest one known."""
        if length not in self._known:
            self._recall(length)
        start = max(known for known in self._known if known <= length)
        digest = self._known[start].copy()
        self._stream.seek(start)
        while start < length and (block := self._stream.read(min(1 << 20, length - start))):
            digest.update(block)
            start += len(block)
        self._known[start] = digest
        return digest

    def remember(self, length: int, digest: xxh3_128) -> None:
        """For the next pull, which will start at `length`."""
        if (status := self._status) and length >= _LARGE:
            hashed = _Hashed(digest.copy(), self._spots(length), status.st_size, status.st_ctime_ns, self._trusted)
            with _lock:
                _hashed[status.st_dev, status.st_ino, length] = hashed
                if len(_hashed) > _REMEMBERED:
                    del _hashed[next(iter(_hashed))]

    def _recall(self, length: int) -> None:
        status = self._status
        if not status or not (hashed := _hashed.get((status.st_dev, status.st_ino, length))):
            return
        untouched = (status.st_size, status.st_ctime_ns) == (hashed.size, hashed.changed)
        # A change that added nothing is no append.
        appended = untouched or status.st_size > hashed.size
        if appended and hashed.trusted < _TRUSTED and self._spots(length) == hashed.spots:
            self._known[length] = hashed.digest
            hashed.trusted += 1
            self._trusted = max(self._trusted, hashed.trusted)

    def _spots(self, length: int) -> bytes:
        """The last block is among them, so a change of any earlier row's length shows."""
        digest = xxh3_128()
        for spot in range(_SPOTS + 1):
            self._stream.seek((length - _SPOT) * spot // _SPOTS)
            digest.update(self._stream.read(_SPOT))
        return digest.digest()
