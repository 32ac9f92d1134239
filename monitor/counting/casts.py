"""SQL that reads a raw column of any type as text, a number, a time or a key."""

from dataclasses import dataclass

from monitor.batch import literal, literals
from monitor.spelling import BLANKS

_SPACE = "' \t\u00a0'"
_YEAR_2200 = 7_258_118_400_000_000


@dataclass(frozen=True)
class Column:
    sql: str
    type: str = "VARCHAR"

    @property
    def text(self) -> str:
        return self.sql if self.type == "VARCHAR" else f"{self.sql}::VARCHAR"

    @property
    def trimmed(self) -> str:
        return f"trim({self.text}, {_SPACE})"

    @property
    def blank(self) -> str:
        return f"coalesce(list_contains({literals(sorted(BLANKS))}, lower({self.trimmed})), true)"

    @property
    def filled(self) -> str:
        if self.type != "VARCHAR":
            return f"{self.sql} IS NOT NULL"
        return f"CASE WHEN {self.sql} BETWEEN '!' AND '~' THEN true ELSE coalesce({self.trimmed}, '') <> '' END"

    @property
    def real(self) -> str:
        """NULL unless it is a number, finite or not. 0,5 is a half, but 1,000 could be one or a thousand."""
        value = f"TRY_CAST({self.sql} AS DOUBLE)"
        if self.type == "VARCHAR":
            thousands = f"regexp_full_match({self.trimmed}, '[1-9][0-9]{{0,2}},[0-9]{{3}}')"
            comma = f"TRY_CAST(replace({self.trimmed}, ',', '.') AS DOUBLE)"
            value = f"coalesce({value}, CASE WHEN NOT {thousands} THEN {comma} END)"
        return value

    def score(self, decimal_comma: bool) -> str:
        """As `real`, and also as spreadsheets show it: 1.5%, −0.7, and 1,000 where other commas are decimal."""
        if self.type != "VARCHAR":
            return self.real
        digits = f"replace(rtrim({self.trimmed}, '% '), '−', '-')"
        plain = Column(f"replace({digits}, ',', '.')" if decimal_comma else digits)
        return f"coalesce(TRY_CAST({self.sql} AS DOUBLE), {plain.real} / if(ends_with({self.trimmed}, '%'), 100, 1))"

    @property
    def has_decimal_comma(self) -> str:
        return f"CASE WHEN contains({self.text}, ',') THEN {self.score(False)} IS NOT NULL END"

    @property
    def number(self) -> str:
        return f"CASE WHEN isfinite({self.real}) THEN {self.real} END"

    @property
    def whole_number(self) -> str:
        grouped = f"regexp_full_match({self.trimmed}, '[0-9]{{1,3}}[.,][0-9]{{3}}')"
        clear = f"NOT {grouped}" if self.type == "VARCHAR" else "true"
        return f"CASE WHEN {clear} AND ({self.number}) % 1 = 0 THEN TRY_CAST({self.number} AS BIGINT) END"

    @property
    def is_time(self) -> bool:
        return self.type.startswith(("TIMESTAMP", "DATE"))

    def micros(self, timestamp_format: str | None) -> str:
        """Microseconds since 1970, or NULL. A time with no offset is in the session's time zone."""
        if self.is_time:
            return f"epoch_us(TRY_CAST({self.sql} AS TIMESTAMPTZ))"
        readings = [self._iso(self.text), self._epoch(), self._iso(self._respelled())]
        if timestamp_format:
            readings.insert(0, f"epoch_us(try_strptime({self.trimmed}, {literal(timestamp_format)})::TIMESTAMPTZ)")
        return f"coalesce({', '.join(readings)})"

    @staticmethod
    def plausible(micros: str) -> str:
        """Leaves out the zero dates that stand for "unknown", and 01/02/26 read as the year 1."""
        return f"{micros} BETWEEN 86400000000 AND {_YEAR_2200}"

    @staticmethod
    def _iso(text: str) -> str:
        # The cast would take BST for Bangladesh, and CST for Chicago.
        return f"CASE WHEN NOT ends_with({text}, 'T') THEN epoch_us(try(TRY_CAST({text} AS TIMESTAMPTZ))) END"

    def _respelled(self) -> str:
        """ISO times as other tools write them: lower case, a comma in the seconds, a space before the offset."""
        text = f"replace(replace(upper({self.trimmed}), ',', '.'), ' GMT', ' UTC')"
        return f"regexp_replace({text}, ' ([+-][0-9:]+)( UTC)?$', '\\1')"

    def _epoch(self) -> str:
        # From 1973 to 2199 the units do not overlap, so the size of the number tells which it is.
        number = f"TRY_CAST({self.text} AS DOUBLE)"
        units = (f"WHEN {number} BETWEEN 1e{8 + k} AND 7.3e{9 + k} THEN {number} * 1e{6 - k}" for k in (0, 3, 6, 9))
        return f"TRY_CAST(CASE {' '.join(units)} END AS BIGINT)"

    def key(self, digest: str) -> str:
        """A digest of an id, the same for 7, 7.0 and " 7"; NULL for a blank one."""
        text = self.text
        tidied = f"regexp_replace(trim({text}), '^(-?[0-9]+)\\.0+$', '\\1')"
        # Trimming every id would cost as much as hashing it, so the usual ones go straight through.
        usual = f"strlen({text}) > 4 AND {text} > '!' AND NOT contains({text}, '.') AND NOT contains({text}, ' ')"
        return f"CASE WHEN {usual} THEN {digest}({text}) WHEN NOT {self.blank} THEN {digest}({tidied}) END"

    def lookup(self, codes: dict[str, int]) -> str:
        """The code of the column's text, or NULL."""
        return f"({list(codes.values())}::INTEGER[])[list_position({literals(list(codes))}, {self.text})]"
