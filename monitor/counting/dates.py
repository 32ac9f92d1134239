"""Times as people write them: 31.05.2026, 31 May 2026, 5/31/2026 10:30 PM. Read only where they are unambiguous."""

import json
import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from duckdb import DuckDBPyConnection

from monitor.batch import PART, Part, literals
from monitor.counting.casts import Column

log = logging.getLogger(__name__)

_TWO_WAYS = r"^\s*([0-9]{1,2})[/-]([0-9]{1,2})[/-]([0-9]{2,4})"
_NAMED = ("%d %B %Y", "%d/%B/%Y", "%B %d %Y", "%a %d %B %Y", "%A %B %d %Y")
_CLEAR = ("%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", *_NAMED, *(date.replace("%B", "%b") for date in _NAMED))
#: 31/05/26 could be 2031-05-26, but no calendar puts the day between the year and the month.
_DAY_FIRST, _MONTH_FIRST = ("%d/%m/%Y",), ("%m/%d/%y", "%m/%d/%Y")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_REMEMBERED = 1000


def time_complaint(value: str) -> str | None:
    """What to say of a time that was rejected for being ambiguous."""
    if re.match(_TWO_WAYS, value):
        return "does not show which number is the day; set timestamp_format, such as %d/%m/%Y or %m/%d/%Y %H:%M"
    if zone := re.search(r"[0-9] ([A-Z]{2,3}T)\s*$", value):
        return f"ends in {zone[1]}, which is no offset; set timezone, and a timestamp_format that ends in {zone[1]}"
    return None


@dataclass
class DateOrders:
    """Whether each edition of a file puts the day first. One file is no evidence for another."""

    day_first: dict[str, bool | None] = field(default_factory=dict)

    def micros(self, db: DuckDBPyConnection, column: Column, parts: Sequence[Part]) -> str:
        """SQL for the microseconds since 1970 of a local spelling, or NULL."""
        keys = [f"{part.edition} {column.sql}" for part in parts]
        evidence = db.execute(f"""
            SELECT {PART}, bool_or(a::INT BETWEEN 13 AND 31 AND b::INT <= 12 AND length(year) = 4),
                bool_or(b::INT BETWEEN 13 AND 31 AND a::INT <= 12)
            FROM (SELECT {PART}, unnest(regexp_extract({column.text}, '{_TWO_WAYS}', ['a', 'b', 'year']))
                FROM raw WHERE regexp_matches({column.text}, '{_TWO_WAYS}'))
            GROUP BY 1 ORDER BY 1
        """).fetchall()
        for index, *shown in evidence:
            for day_first in (order for order, seen in zip((True, False), shown, strict=True) if seen):
                self._learn(keys[index], day_first, parts[index].name)
        order = f"{json.dumps([self.day_first.get(key) for key in keys])}::BOOLEAN[]"
        self.day_first = dict(list(self.day_first.items())[-_REMEMBERED:])
        day, month = _parse(column, _DAY_FIRST), _parse(column, _MONTH_FIRST)
        # 12/11/26 alone could also start with its year.
        lone = f"CASE WHEN {day} IS NULL THEN {month} WHEN {month} IS NULL OR {month} = {day} THEN {day} END"
        lone = f"CASE WHEN regexp_matches({column.text}, '[/-][0-9]{{4}}') THEN {lone} END"
        either = f"CASE ({order})[{PART}::BIGINT + 1] WHEN true THEN {day} WHEN false THEN {month} ELSE {lone} END"
        return f"CASE WHEN regexp_matches({column.text}, '{_TWO_WAYS}') THEN {either} ELSE {_parse(column, _CLEAR)} END"

    def _learn(self, key: str, day_first: bool, name: str) -> None:
        if key not in self.day_first:
            self.day_first[key] = day_first
            first = "day" if day_first else "month"
            log.info("%s: its dates show that the %s comes first; timestamp_format says so for every file", name, first)
        elif self.day_first[key] != day_first:
            self.day_first[key] = None


def _parse(column: Column, dates: Iterable[str]) -> str:
    text = f"trim(regexp_replace(replace({column.trimmed}, '-', '/'), '[ ,\u00a0\u202f]+', ' ', 'g'))"
    formats = literals([date + clock for date in dates for clock in _CLOCKS]).removesuffix("::VARCHAR[]")
    micros = f"epoch_us(try_strptime({text}, {formats})::TIMESTAMPTZ)"
    return f"list_filter([{micros}], lambda t: {Column.plausible('t')})[1]"
