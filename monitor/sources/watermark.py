"""How far a table or a feed has been read, by a value that rises as its rows are written.

Each read starts somewhat before the highest value seen, for rows that tie with it or commit late,
and now and then from the beginning, for rows that changed without it. The ledger skips what it has met.
"""

import operator
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from xxhash import xxh3_64_hexdigest

from monitor.batch import Cursors, Reading
from monitor.config.sources import RemoteSource
from monitor.spelling import DAY, MINUTE

#: A cursor's value in JSON: itself, or a date or time under the name of its type.
_Mark = str | int | float | dict[str, str] | None


@dataclass
class _State:
    #: Where the next read starts, and the highest value seen.
    floor: _Mark = None
    high: _Mark = None
    #: A value that is no time becomes the floor once it has been held for the overlap.
    held: _Mark = None
    held_at: float = 0
    #: The first such value becomes the floor at once, so one more whole read is due when it has been held.
    whole_due: float | None = None
    #: When the last whole read began, and how many rows it found.
    scanned_at: float = 0
    scanned_rows: int = 0
    #: Of the read under way: where it goes on if it is cut short, when it began, and whether it is a whole one.
    resume: _Mark = None
    began: float = 0
    whole: bool = True
    rows: int = 0
    #: The server asked to be left alone until then.
    not_before: float = 0


class Watermark:
    def __init__(self, config: RemoteSource, reading: Reading, cursors: Cursors, identity: Iterable[object]) -> None:
        """A source with another `identity` starts from the beginning."""
        self._config, self.clock = config, reading.clock or time.time
        self._key = xxh3_64_hexdigest(repr([*identity, reading.required]).encode())
        stored = cursors.get(self._key, {})
        self.state = _State() if stored.get("reread") else _State(**stored)
        # A clock that ran ahead has left waits that never end, and may have let a row carry the cursor off.
        if self.clock() < max(self.state.began, self.state.held_at) - MINUTE:
            self.state = _State(scanned_rows=self.state.scanned_rows)

    @property
    def cursors(self) -> Cursors:
        return {self._key: asdict(self.state)}

    @property
    def floor(self) -> Any:
        return None if self.state.whole else _value(self.state.floor)

    @property
    def resume(self) -> Any:
        return _value(self.state.resume)

    @resume.setter
    def resume(self, value: Any) -> None:
        self.state.resume = _mark(value)

    def begin(self, rescan: float) -> None:
        state, now = self.state, self.clock()
        if state.resume is None:
            state.began, state.rows = now, 0
            state.whole = state.floor is None or abs(now - state.scanned_at) >= rescan
            state.whole |= state.whole_due is not None and now >= state.whole_due
            state.high = None if state.whole else state.high

    def passed(self, rows: int, values: Iterable[Any]) -> None:
        self.state.rows += rows
        self.state.high = _mark(highest([_value(self.state.high), *values]))

    def finish(self) -> None:
        state, high = self.state, _value(self.state.high)
        state.resume = None
        if state.whole:
            state.scanned_at, state.scanned_rows = state.began, state.rows
            if state.whole_due is not None and state.began >= state.whole_due:
                state.whole_due = None
        if high is None:
            state.floor = None
        elif (earlier := self._step_back(high)) is not None:
            state.floor = _mark(earlier)
        elif state.floor is None or state.held is None or rank(high) < rank(_value(state.held)):
            state.floor, state.held, state.held_at = state.high, state.high, self.clock()
            state.whole_due = state.held_at + self._config.overlap
        elif state.began >= state.held_at + self._config.overlap:
            state.floor, state.held, state.held_at = state.held, state.high, self.clock()

    def _step_back(self, value: Any) -> Any:
        """A time less the overlap, spelled as it was. One row from the future must not carry the cursor off."""
        began, overlap = self.state.began, self._config.overlap
        moment = _time(value)
        if isinstance(moment, datetime):
            now = datetime.fromtimestamp(began, moment.tzinfo or ZoneInfo(self._config.timezone))
            moment = min(moment, now.replace(tzinfo=moment.tzinfo)) - timedelta(seconds=overlap)
            if not isinstance(value, str):
                return moment
            return moment.isoformat(value[10], "seconds").replace("+00:00", "Z" if value.endswith("Z") else "+00:00")
        if isinstance(moment, date):
            day = min(moment, date.fromordinal(719163 + int(began // DAY))) - timedelta(days=1, seconds=overlap)
            return day.isoformat() if isinstance(value, str) else day
        kind, number = rank(value)
        unit = next((10**k for k in (0, 3, 6, 9) if kind == 1 and 1e9 <= number / 10**k <= began + 366 * DAY), None)
        return unit and int(min(number, began * unit) - overlap * unit)


def highest(values: Iterable[Any]) -> Any:
    """By `rank`, or None. That is slow, so ISO times alone, or whole numbers alone, are compared directly."""
    found = [value for value in values if value is not None]
    for key, kind in ((datetime.fromisoformat, 2), (operator.index, 1)):
        with suppress(TypeError, ValueError):
            if rank(top := max(found, key=key))[0] == kind:
                return top
    return max(found, key=rank, default=None)


def rank(value: Any) -> tuple[int, Any]:
    """Orders values of any type. Text (0) gives way to numbers (1) and those to times (2), so rubbish never leads."""
    if moment := _time(value):
        since_1970 = datetime.combine(moment, datetime.min.time()) if type(moment) is date else moment
        assert isinstance(since_1970, datetime)
        return 2, since_1970.replace(tzinfo=since_1970.tzinfo or ZoneInfo("UTC"))
    if found := re.fullmatch(r"-?[0-9]{1,30}(\.[0-9]+)?", str(value)):
        return 1, float(value) if found[1] else int(value)
    return 0, str(value)


def _time(value: Any) -> date | None:
    if isinstance(value, str) and value[4:5] == "-" and value[7:8] == "-":
        with suppress(ValueError):
            value = date.fromisoformat(value) if len(value) == 10 else datetime.fromisoformat(value)
    return value if isinstance(value, date) and value.year >= 1970 else None


def _mark(value: Any) -> _Mark:
    if isinstance(value, date):
        return {"datetime" if isinstance(value, datetime) else "date": value.isoformat()}
    if value is None or isinstance(value, bytes):
        return None
    return value if isinstance(value, int | float) else str(value)


def _value(mark: _Mark) -> Any:
    if isinstance(mark, dict):
        return datetime.fromisoformat(mark["datetime"]) if "datetime" in mark else date.fromisoformat(mark["date"])
    return mark
