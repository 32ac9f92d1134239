"""The numbers under which classes and segments are stored."""

from collections.abc import Sequence
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from monitor.batch import literal
from monitor.counting.casts import Column
from monitor.errors import InputError
from monitor.spelling import BLANKS, HOUR, MAX_CLASSES, canonical, display, listed

#: The code of an empty label.
BLANK = -1
#: The segment that holds every row.
ALL = 0
NONE, OTHER = "(none)", "(other)"
_MAX_SPELLINGS, _REMEMBERED = 10_000, 100
_MAX_VALUE_LENGTH = 200
#: In bytes. Spellings are fetched and put into SQL, so a stray document in a field must not be.
_MAX_SPELLING = 1000


class Classes:
    """Class names by code. Without declared ones, each new label becomes a class."""

    def __init__(self, declared: Sequence[str] = ()) -> None:
        self.names = list(declared)
        self._inferring = not declared
        #: For each field, the code of each spelling that has lately meant a class or a blank.
        self.codes: dict[str, dict[str, int]] = {}

    def learn(self, db: DuckDBPyConnection, field: str, column: Column, kept: str) -> bool:
        """Take the field's codes from the spellings in `raw`. Returns whether any is new."""
        known = dict.fromkeys(BLANKS, BLANK) | {canonical(name): code for code, name in enumerate(self.names)}
        spellings = db.execute(f"""
            SELECT {column.text} AS spelling FROM raw WHERE strlen(spelling) <= {_MAX_SPELLING} AND {kept}
            GROUP BY ALL ORDER BY count(*) DESC, spelling LIMIT {_MAX_SPELLINGS}
        """).fetchall()
        codes = {name: code for code, name in enumerate(self.names)}
        for (spelling,) in spellings:
            meaning = canonical(spelling)
            if meaning not in known and self._inferring:
                if len(self.names) == MAX_CLASSES:
                    raise InputError(
                        f"column {column.sql} has more than {MAX_CLASSES} different values "
                        f"({listed(self.names[-3:])}, …), so it holds scores or ids; name the column of labels"
                    )
                known[meaning] = len(self.names)
                self.names.append(display(spelling))
            if meaning in known:
                codes[spelling] = known[meaning]
        before = self.codes.get(field, {})
        self.codes[field] = codes | before if len(before) < _REMEMBERED else codes
        return not codes.keys() <= before.keys()


@dataclass(frozen=True)
class SegmentColumn:
    """Gives the values of one column their places in the table `segments`."""

    name: str
    column: Column
    places: int
    idle_after: float

    def code(self, db: DuckDBPyConnection, kept: str, seen_at: str, now: float) -> str:
        """SQL for each raw row's segment. When places run short, the busiest current values get them."""
        stored = db.execute(f"SELECT value, id, seen, listed FROM segments WHERE name = {literal(self.name)}")
        rows = stored.fetchall()
        ids = {value: code for value, code, _, _ in rows}
        holders = {value: seen for value, _, seen, holds in rows if holds and value != OTHER}
        found = self._found(db, kept, "0", now)
        # Reading the times is dear, and only needed to tell who is idle.
        crowded = len(holders.keys() | {value for _, value, _ in found}) > self.places
        if crowded:
            found = self._found(db, kept, seen_at, now)
        newest = max((seen for _, _, seen in found), default=0) if crowded else now
        for _, value, seen in found:
            if value in holders:
                holders[value] = max(holders[value], seen) if crowded else now
        idle = sorted((v for v in holders if holders[v] < newest - self.idle_after), key=holders.__getitem__)
        for _, value, seen in sorted(found, key=lambda entry: entry[2] < newest - self.idle_after):
            if value not in holders and value != OTHER:
                if len(holders) >= self.places and idle and seen >= newest - self.idle_after:
                    del holders[idle.pop(0)]
                if len(holders) < self.places:
                    holders[value] = seen if crowded else now
        places = holders | {OTHER: now}
        before = {value: seen for value, _, seen, holds in rows if holds}
        # Who is idle is a matter of days, so the times alone are written at most once an hour.
        if before.keys() != places.keys() or any(abs(before[value] - seen) >= HOUR for value, seen in places.items()):
            ids = self._store(db, ids, places)
        codes = {value: ids[value] for value in holders}
        codes |= {spelling: ids[value] for spelling, value, _ in found if value in holders}
        return f"coalesce({Column(self._text).lookup(codes)}, {ids[OTHER]})"

    def _store(self, db: DuckDBPyConnection, ids: dict[str, int], places: dict[str, float]) -> dict[str, int]:
        """Returns the ids, with new ones for the new values."""
        [(last_id,)] = db.execute(f"SELECT coalesce(max(id), {ALL}) FROM segments").fetchall()
        ids = ids | {value: last_id + n for n, value in enumerate([v for v in places if v not in ids], 1)}
        entries = (f"({ids[v]}, {literal(self.name)}, {literal(v)}, {seen}, true)" for v, seen in places.items())
        db.execute(f"""
            UPDATE segments SET listed = false WHERE name = {literal(self.name)};
            DELETE FROM segments WHERE id IN {[ids[value] for value in places]};
            INSERT INTO segments VALUES {", ".join(entries)}
        """)
        return ids

    @property
    def _text(self) -> str:
        text, most = self.column.text, _MAX_SPELLING
        return f"coalesce(CASE WHEN strlen({text}) > {most} THEN left({text}, {most}) ELSE {text} END, '')"

    def _found(self, db: DuckDBPyConnection, kept: str, seen_at: str, now: float) -> list[tuple[str, str, float]]:
        """Each spelling, busiest first, with the value that it means and when it was last seen."""
        found = db.execute(f"""
            SELECT {self._text} AS spelling, least({now}, coalesce(max({seen_at}), 0) / 1e6) FROM raw
            WHERE {kept} GROUP BY spelling ORDER BY count(*) DESC, spelling LIMIT {_MAX_SPELLINGS}
        """).fetchall()
        return [(spelling, _segment_value(spelling), seen) for spelling, seen in found]


def _segment_value(spelling: str) -> str:
    value = display(spelling).replace("\u00a0", " ")[:_MAX_VALUE_LENGTH]
    # NA is North America as often as it is a gap.
    return NONE if value.casefold() in BLANKS - {"na"} else value
