"""Which of a batch's ids a ledger may hold already. There is no index: it would cost far more than it saves."""

import os
from concurrent.futures import ThreadPoolExecutor
from weakref import WeakSet

import numpy as np
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

#: Scanning fewer rows than this takes a few milliseconds. It is also how many count as recent.
FEW_ROWS = 500_000
#: All the filters of a process share this many words: 128 MB.
_WORDS = 1 << 24
_CHUNK = 1 << 20
#: For each value of 16 bits, a word with four bits set.
_PATTERNS = np.bitwise_or.reduce(
    np.uint64(1) << np.random.default_rng(0).integers(64, size=(4, 1 << 16), dtype=np.uint64)
)


_filters: "WeakSet[KeyFilter]" = WeakSet()


def batch_hashes(db: DuckDBPyConnection) -> Hashes:
    """Sorted. Sorting 8-byte hashes finds repeats several times quicker than grouping the keys does."""
    hashes = np.asarray(db.execute("SELECT hash(key) AS h FROM staged WHERE key IS NOT NULL").fetchnumpy()["h"])
    if len(hashes) > FEW_ROWS:
        # numpy sorts on one core. The stable sort then only merges the sorted parts.
        parts = np.array_split(hashes, min(os.cpu_count() or 1, 8))
        with ThreadPoolExecutor(len(parts)) as pool:
            list(pool.map(np.ndarray.sort, parts))
    hashes.sort(kind="stable" if len(hashes) > FEW_ROWS else None)
    return hashes


def repeats(ordered: Hashes) -> Hashes:
    return np.asarray(ordered[1:][ordered[1:] == ordered[:-1]])


class KeyFilter:
    """A Bloom filter of a ledger's keys, in memory. New ids then need no scan to prove that they are new."""

    def __init__(self) -> None:
        self._words: Hashes = np.zeros(0, np.uint64)
        self._offered = self._added = 0
        _filters.add(self)

    def sift(self, db: DuckDBPyConnection, hashes: Hashes, rows: int) -> Hashes:
        """The hashes that may be of stored keys. All are taken to be stored from now on."""
        if not len(hashes):
            return hashes
        # Building costs as much as a few scans, so one small batch, as in a run from cron, goes without.
        self._offered += max(len(hashes), FEW_ROWS // 4)
        rows += len(hashes)
        # A word for each key, with room to grow. The last doubling of the budget is only for the very large.
        budget = _WORDS // max(len(_filters), 1 if rows > _WORDS else 2)
        size = 1 << min(4 * rows, budget).bit_length() - 1
        outgrown = len(self._words) < min(size, rows) or len(self._words) > 2 * budget
        # Purged keys keep their bits, so a filter that has seen far more than the ledger holds is made anew.
        if outgrown or self._added > 2 * rows + 10 * FEW_ROWS:
            self._words = np.zeros(0, np.uint64)
            if rows < FEW_ROWS // 2 or self._offered < FEW_ROWS:
                return hashes
            self._build(db, size)
        return self._add(hashes)

    def _build(self, db: DuckDBPyConnection, size: int) -> None:
        self._words, self._added = np.zeros(size, np.uint64), 0
        try:
            [(last,)] = db.execute("SELECT coalesce(max(rowid), -1) FROM outcomes").fetchall()
            for start in range(0, last + 1, _CHUNK):
                span = f"place >= {start} AND place < {start + _CHUNK} AND tag IS NOT NULL"
                stored = db.execute(f"SELECT hash(key) AS h FROM stored WHERE {span}").fetchnumpy()["h"]
                self._add(np.sort(stored))
        except BaseException:
            # Half a filter would call stored ids new.
            self._words = np.zeros(0, np.uint64)
            raise

    def _add(self, hashes: Hashes) -> Hashes:
        """Returns those whose bits were all set. Small slices stay in the processor's cache."""
        self._added += len(hashes)
        found = [hashes[:0]]
        for start in range(0, len(hashes), 1 << 15):
            part = hashes[start : start + (1 << 15)]
            pieces = part.view(np.uint16).reshape(-1, 4)
            bits = _PATTERNS.take(pieces[:, 0]) | _PATTERNS.take(pieces[:, 1])
            word = (part >> np.uint64(65 - len(self._words).bit_length())).view(np.intp)
            # With one word alone, every other batch of 10,000 would have a false match, and pay for a scan.
            neighbour = word ^ (pieces[:, 2] & min(255, len(self._words) - 1))
            found.append(part[self._words.take(word) & self._words.take(neighbour) & bits == bits])
            np.bitwise_or.at(self._words, word, bits)
            np.bitwise_or.at(self._words, neighbour, bits)
        return np.concatenate(found)
