"""Score histograms come up from the ledger. The table is large, so each span is read once and then kept up."""

from collections.abc import Sequence

import numpy as np

from monitor.counting.ledger import Ledger
from monitor.counting.reads import Columns, Tail, arrays, class_order, not_yet
from monitor.counting.tallies import scores_query
from monitor.stats.curves import Histogram

_CELLS = "coalesce(actual, -1) AS actual, predicted, score, sum(n) AS n, sum(weight) AS weight"


class ScoreReader:
    """Call `update` after the ledger has changed, and then call it with a span of time."""

    def __init__(self, ledger: Ledger, classes: Sequence[str]) -> None:
        self._ledger, self._order = ledger, class_order(ledger, classes)
        self._tail = Tail(ledger, "scores")
        self._spans: dict[tuple[int, int], Histogram] = {}
        self._asked: set[tuple[int, int]] = set()
        self._corrections: list[Columns] = []

    def update(self, now: float | None = None) -> "ScoreReader | None":
        """Itself, or None if no row has a score."""
        added = self._tail.advance()
        if not self._tail.rows:
            return None
        kept = self._asked & self._spans.keys() if added else set()
        changes = [self._by_bucket(f"FROM {added}")] if added and kept else []
        self._spans = {span: self._plus(self._spans[span], changes, span) for span in kept}
        self._asked = set()
        width = self._ledger.notes["bucket"]
        queries = [scores_query(rows, width, sign) for rows, sign in not_yet(self._ledger, now)]
        self._corrections = [self._by_bucket(" UNION ALL ".join(queries))] if queries else []
        return self

    def __call__(self, start: float, end: float) -> Histogram:
        width = self._ledger.notes["bucket"]
        start, end = np.clip([start, end], -(2**40), 2**40)
        span = int(start // width * width), int(np.ceil(end / width) * width)
        if span not in self._spans:
            query = f"SELECT {_CELLS} FROM scores WHERE bucket >= {span[0]} AND bucket < {span[1]} GROUP BY ALL"
            self._spans[span] = self._histogram(arrays(self._ledger, f"{query} HAVING sum(n) <> 0"))
        self._asked.add(span)
        return self._plus(self._spans[span], self._corrections, span)

    def _by_bucket(self, query: str) -> Columns:
        return arrays(self._ledger, f"SELECT bucket, {_CELLS} FROM ({query}) GROUP BY ALL")

    def _plus(self, histogram: Histogram, changes: Sequence[Columns], span: tuple[int, int]) -> Histogram:
        for change in changes:
            within = (change["bucket"] >= span[0]) & (change["bucket"] < span[1])
            histogram += self._histogram({name: values[within] for name, values in change.items()})
        return histogram

    def _histogram(self, cells: Columns) -> Histogram:
        actual, predicted = self._order[cells["actual"]], self._order[cells["predicted"]]
        return Histogram.of(cells["score"], actual, predicted, cells["n"], cells["weight"])
