"""Follow a feed's pages to their end. The cursor moves only there, since pages may come in any order."""

import logging
import marshal
import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import httpx
from xxhash import xxh3_64_intdigest

from monitor.batch import Batch, Cursors, Reading
from monitor.config.sources import HttpSource
from monitor.errors import PriorwatchError
from monitor.sources.http.client import Busy, Client, OutOfTime, Refused, Timer, follow
from monitor.sources.http.page import Page, read_page
from monitor.sources.rows import ListRows, RowBatch
from monitor.sources.watermark import Watermark, highest, rank
from monitor.spelling import DAY, format_time, listed, match_column, quoted

log = logging.getLogger(__name__)

_BATCH_ROWS, _BATCH_BYTES, _BATCH_SECONDS = 250_000, 40 << 20, 2
TIMER = Timer(time.monotonic, time.sleep)


@dataclass(frozen=True)
class Http:
    config: HttpSource
    reading: Reading

    def pull(self, cursors: Cursors, count: Callable[[Batch], None]) -> None:
        config = self.config
        identity = (config.address, config.records, config.next, config.next_param, config.since_param, config.cursor)
        mark = Watermark(config, self.reading, cursors, identity)
        if mark.clock() < (then := mark.state.not_before):
            raise PriorwatchError(f"{config.place}: asked not to be called before {format_time(then)}; wait for that")
        with closing(Client(config, TIMER, mark.clock)) as client:
            _Pull(config, self.reading, client, mark, count).run()


class _Pull:
    def __init__(
        self, config: HttpSource, reading: Reading, client: Client, mark: Watermark, count: Callable[[Batch], None]
    ) -> None:
        self._config, self._reading, self._client, self._mark, self._count = config, reading, client, mark, count
        self._cursor = config.cursor or reading.time
        names = (reading.id, self._cursor, *reading.required, *reading.wanted)
        self._columns = [name for index, name in enumerate(names) if not match_column(name, names[:index])]
        self._rows: list[tuple[Any, ...]] = []
        self._bytes, self._flushed = 0, TIMER.monotonic()
        self._next: str | None = None
        self._fields: set[str] = set()

    def run(self) -> None:
        mark = self._mark
        # A cursor that the user has not vouched for may stand still when a label changes.
        mark.begin(self._config.rescan or (math.inf if self._config.cursor else DAY))
        # A link may have expired, so it is tried once.
        self._next, mark.resume = mark.resume, None
        try:
            for page in self._pages():
                self._take(page)
                due = TIMER.monotonic() - self._flushed >= min(_BATCH_SECONDS, self._config.timeout / 4)
                if due or len(self._rows) >= _BATCH_ROWS or self._bytes >= _BATCH_BYTES:
                    self._flush()
            if self._fields and not mark.state.scanned_at:
                self._check_fields()
        except Refused as fault:
            # A history too long for one pull is read over several.
            if isinstance(fault, OutOfTime | Busy):
                mark.resume = self._next
            if isinstance(fault, Busy) and fault.wait:
                mark.state.not_before = mark.clock() + fault.wait
            self._flush()
            raise PriorwatchError(f"{self._config.place}: {fault}") from None
        mark.finish()
        self._flush()

    def _pages(self) -> Iterator[Page]:
        config, first = self._config, self._client.url
        if config.since_param and (since := self._mark.floor) is not None:
            first = first.copy_set_param(config.since_param, str(since))
        visited: set[str | None] = {self._next or (None if config.next_param else str(first))}
        contents: set[int] = set()
        resumed = self._next
        while True:
            url = first
            if self._next and config.next_param:
                url = first.copy_set_param(config.next_param, self._next)
            elif self._next:
                url = httpx.URL(self._next)
            try:
                answer = self._client.get(url)
            except Busy as fault:
                if resumed and self._next == resumed and not fault.wait:
                    self._next = None
                raise
            page = read_page(answer, config)
            self._bytes += len(answer.body)
            yield page
            if page.next is None:
                return
            following = page.next if config.next_param else str(follow(answer.url, page.next))
            # Some feeds mark their end by giving back the same token with no records.
            if not page.records and following == self._next:
                return
            # Later versions of the format give equal values different bytes.
            content = xxh3_64_intdigest(marshal.dumps(page.records, 2))
            if following in visited or (page.records and content in contents):
                raise Refused("its pages run in a loop; check next and next_param")
            visited.add(following)
            contents.add(content)
            self._next = following

    def _take(self, page: Page) -> None:
        if not page.records:
            return
        present = sorted(set().union(*page.records))
        self._fields.update(present)
        keys = [match_column(name, present) for name in self._columns]
        # One record may lack a field. A page where all lack the id, or the time and the prediction, is something else.
        for names in ([self._reading.id], self._reading.required[:2]):
            if not any(match_column(name, present) for name in names):
                raise Refused(self._lacks(names[0]))
        self._rows += zip(*(page.column(key) for key in keys), strict=True)
        if self._config.since_param and (key := match_column(self._cursor, present)):
            # The order of other text is the server's secret, so only a time or a number can be a cursor.
            top = highest(page.column(key))
            self._mark.passed(len(page.records), [top] if rank(top)[0] else [])

    def _check_fields(self) -> None:
        """After the first whole read, a field that no record had is a wrong name rather than a gap."""
        needed = [*self._reading.required[:2], *([self._cursor] if self._config.since_param else [])]
        for name in [*needed, *self._reading.required[2:]]:
            if not match_column(name, self._fields):
                if name in needed:
                    raise Refused(self._lacks(name))
                log.warning("%s: %s", self._config.place, self._lacks(name))

    def _lacks(self, name: str) -> str:
        return (
            f"its records have no {quoted(name)} among {self._config.scrub(listed(sorted(self._fields), 30))}; "
            "give its name under columns or cursor, or set records to where the list is in the answer"
        )

    def _flush(self) -> None:
        rows, self._rows, self._bytes = ListRows(self._rows), [], 0
        version = [name for name in self._columns if match_column(name, (self._reading.id, self._cursor))]
        self._count(
            RowBatch(self._config.place, self._mark.cursors, self._reading.scratch, rows, self._columns, version)
        )
        self._flushed = TIMER.monotonic()
