"""Counting a file once, with no need to keep its rows, as long as no id comes twice."""

from pathlib import Path

import numpy as np

from monitor.counting.keys import batch_hashes, repeats
from monitor.counting.ledger import Ledger
from monitor.counting.staged import Staged
from monitor.counting.tallies import tally
from monitor.counting.work import Work

_SHELVES = 16


class Repeats(Exception):
    """An id may have come twice, and only a ledger that keeps its rows can settle that."""


class SinglePass(Ledger):
    #: No key is stored, so the quickest hash will do.
    digest = "hash"

    def __init__(self, scratch: Path) -> None:
        super().__init__(None, scratch)
        self._shelves = [scratch / f"hashes-{shelf}" for shelf in range(_SHELVES)]

    def finish(self) -> None:
        """Raises Repeats. The hashes wait on disk, by their first bits, so that memory stays bounded."""
        for shelf in filter(Path.exists, self._shelves):
            # A shelf holds a sorted run for each batch, which the stable sort only merges.
            if len(repeats(np.sort(np.fromfile(shelf, np.uint64), kind="stable"))):
                raise Repeats

    def _merge(self, work: Work, staged: Staged, now: int) -> None:
        hashes = batch_hashes(self.db)
        if len(repeats(hashes)):
            raise Repeats
        starts = np.arange(1, _SHELVES, dtype=np.uint64) * np.uint64(2**64 // _SHELVES)
        for shelf, part in zip(self._shelves, np.split(hashes, np.searchsorted(hashes, starts)), strict=True):
            with shelf.open("ab") as file:
                file.write(part.data)
        rows = "(SELECT *, NULL::BIGINT AS waited FROM staged WHERE reason IS NULL)"
        tally(work, rows, self.notes["bucket"], self.slots, "1", scored="score" in staged.columns)
