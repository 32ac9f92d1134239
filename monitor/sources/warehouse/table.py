"""One table of a warehouse, and its rows in the shape that the counting query starts from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np

from monitor.batch import identifier, literal
from monitor.config.model import Model
from monitor.config.sources import Columns, TableSource
from monitor.errors import InputError
from monitor.spelling import BLANKS, DAY, canonical, format_time, match_column
from monitor.stats.rounding import LARGEST, Rounding

BLANK, UNKNOWN = -1, -2
#: A label may be dated this long before its prediction, and is still found when that is recounted.
LABEL_LEAD = 2 * DAY
#: The first and last plausible times.
FIRST, LAST = DAY, 7_258_118_400
_MAX_SPELLINGS = _SCORES_TO_FIT = 50_000
_NUMBER = "^[-+]?([0-9]{1,20}([.][0-9]{0,20})?|[.][0-9]{1,20})([eE](-[0-2]?|[+]?)[0-9]{1,2})?$"


def instant(seconds: float) -> str:
    return f"CAST('{format_time(seconds).replace('T', ' ').replace('Z', '+00:00')}' AS TIMESTAMPTZ)"


@dataclass
class Table:
    #: What the query calls it: `outcomes` or `labels`.
    name: str
    source: TableSource
    columns: Columns
    present: Sequence[str]
    model: Model
    #: Rows before this time are not read.
    floor: int | None
    #: How each class, and each value of `where`, is spelled in the rows that are read.
    codes: dict[str, int] = field(default_factory=dict)
    matching: dict[str, set[str]] = field(default_factory=dict)
    unknown: dict[str, str] = field(default_factory=dict)
    #: SQL for a row's score if it is usable, and for whether it has any. `rounding` is set if some row has.
    score: str = "CAST(NULL AS DOUBLE)"
    has_score: str = "FALSE"
    rounding: Rounding | None = None

    def column(self, name: str | None) -> str | None:
        found = match_column(name, self.present) if name else None
        return identifier(found) if found else None

    def cast(self, name: str | None, kind: str) -> str:
        return f"CAST({self.column(name) or 'NULL'} AS {kind})"

    def learn_spellings(self, fetch: Callable[[str], Iterator[Sequence[Any]]]) -> None:
        """No engine compares text as `canonical` does, so the spellings come here, and go back as lists."""
        known = dict.fromkeys(BLANKS, BLANK) | {canonical(name): code for code, name in enumerate(self.model.classes)}
        filters = {name: set(map(canonical, values)) for name, values in self.model.where.items() if self.column(name)}
        fields = ("actual",) if self.name == "labels" else ("actual", "predicted")
        names = [*filters, *(getattr(self.columns, field) for field in fields)]
        texts = ", ".join(f"{self.cast(name, 'TEXT')} AS c{index}" for index, name in enumerate(names))
        found = list(fetch(f"SELECT DISTINCT {texts} FROM {self.name} WHERE {self._recent} LIMIT {_MAX_SPELLINGS}"))
        if len(found) == _MAX_SPELLINGS:
            raise InputError(
                f"{self.source.place}: {', '.join(names)} hold {_MAX_SPELLINGS:,} or more different values; "
                "name the columns of labels, or filter in a query in place of where"
            )
        self.codes = {name: code for code, name in enumerate(self.model.classes)}
        self.matching = {name: set(self.model.where[name]) for name in filters}
        for row in found:
            filtered = dict(zip(filters, row, strict=False))
            if any(text is None or canonical(text) not in filters[name] for name, text in filtered.items()):
                continue
            for name, text in filtered.items():
                self.matching[name].add(text)
            for name, text in zip(fields, row[len(filters) :], strict=True):
                if canonical(text) not in known:
                    self.unknown.setdefault(name, text)
                elif text is not None:
                    self.codes[text] = known[canonical(text)]

    def learn_scores(self, fetch: Callable[[str], Iterator[Sequence[Any]]], rounding: Rounding) -> None:
        """A sample of the scores comes here, so that the engine can be told how to round them."""
        column = self.column(self.columns.score)
        if column is None or len(self.model.classes) > 2:
            return
        rows = f"FROM {self.name} WHERE {self._kept} AND {column} IS NOT NULL"
        if not (first := list(fetch(f"SELECT {column} {rows} LIMIT 1"))):
            return
        number = f"CAST({column} AS DOUBLE)"
        self.has_score = f"{column} IS NOT NULL"
        if type(first[0][0]) not in (int, float, Decimal):
            # One cast that fails would fail the whole query, and PostgreSQL has no TRY_CAST.
            text = f"TRIM(CAST({column} AS TEXT))"
            number = f"CASE WHEN REGEXP_MATCHES({text}, '{_NUMBER}') THEN CAST({text} AS DOUBLE) END"
            self.has_score = f"COALESCE({text}, '') <> ''"
        self.score = f"CASE WHEN ABS({number}) <= {LARGEST} THEN {number} END"
        sample = fetch(f"SELECT {self.score} {rows} ORDER BY RANDOM() LIMIT {_SCORES_TO_FIT}")
        self.rounding = rounding.refitted(np.array([score for (score,) in sample if score is not None], float))

    def select(self, extra: Mapping[str, str]) -> str:
        """The typed rows, with `extra` as further columns."""
        columns, own = self.columns, self.name == "outcomes"
        text = f"TRIM({self.cast(columns.id, 'TEXT')})"
        whole = f"{text} LIKE '%.0' AND REGEXP_MATCHES({text}, '^-?[0-9]+[.]0$')"
        blank = f"LENGTH({text}) < 5 AND LOWER({text}) IN ({', '.join(map(literal, sorted(BLANKS)))})"
        shortened = f"SUBSTRING({text}, 1, LENGTH({text}) - 2)"
        values = {
            "origin": "0" if own else "1",
            "id": f"CASE WHEN {blank} THEN NULL WHEN {whole} THEN {shortened} ELSE {text} END",
            "ts": self.cast(columns.timestamp if own else None, "TIMESTAMPTZ"),
            "predicted": self._code(columns.predicted) if own else "0",
            "actual": self._code(columns.actual),
            "labelled_at": self.cast(columns.labelled_at, "TIMESTAMPTZ"),
            "n": self.cast(columns.count, "DOUBLE") if own and columns.count else "1",
            "weight": self.cast(columns.weight, "DOUBLE"),
            "score": self.score,
            "has_score": self.has_score,
            "weighted": "TRUE" if self.column(columns.weight) else "FALSE",
        }
        values |= {
            f"s{slot}": self.cast(name if own else None, "TEXT") for slot, name in enumerate(self.model.segments)
        }
        named = ", ".join(f"{sql} AS {name}" for name, sql in {**values, **extra}.items())
        return f"SELECT {named} FROM {self.name} WHERE {self._kept}"

    @property
    def _kept(self) -> str:
        conditions = [self._recent]
        for name, spellings in self.matching.items():
            conditions.append(f"{self.cast(name, 'TEXT')} IN ({', '.join(map(literal, sorted(spellings)))})")
        return " AND ".join(conditions)

    def _code(self, name: str) -> str:
        text = self.cast(name, "TEXT")
        cases = " ".join(f"WHEN {literal(spelling)} THEN {code}" for spelling, code in self.codes.items())
        return f"CASE WHEN {text} IS NULL THEN {BLANK} ELSE CASE {text} {cases} ELSE {UNKNOWN} END END"

    @property
    def _recent(self) -> str:
        """On the bare column, so that the engine can use an index or skip partitions."""
        if self.floor is not None and self.name == "outcomes":
            return f"{self.column(self.columns.timestamp)} >= {instant(self.floor)}"
        if self.floor is not None and (dated := self.column(self.columns.labelled_at)):
            return f"({dated} >= {instant(self.floor - LABEL_LEAD)} OR {dated} IS NULL)"
        return "TRUE"
