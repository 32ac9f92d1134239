"""How labels, column names, durations and times are spelled, on the way in and on the way out."""

import json
import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Context, Decimal

MINUTE, HOUR, DAY = 60, 3600, 86400
MAX_CLASSES = 200

#: What databases, R, pandas and spreadsheets write in an empty cell.
BLANKS = frozenset({"", "null", "nan", "n/a", "na", "<na>", "#n/a", "\\n"})

_UNITS = {"w": 7 * DAY, "d": DAY, "h": HOUR, "m": MINUTE, "s": 1, "ms": 0.001}
_AMOUNT = r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?(ms|[wdhms])"
_NUMBER = re.compile(r"[+-]?([0-9]{1,24}([.,][0-9]{0,20})?|\.[0-9]{1,20})(e[+-]?[0-9]{1,2})?")
_EXACT = Context(prec=50)
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))


def text(value: object) -> str:
    """A scalar as a file would hold it."""
    if value is None:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value).lower() if isinstance(value, bool) else str(value)


def tidy(value: object) -> str:
    """The text without surrounding space or invisible marks, in one Unicode form."""
    return unicodedata.normalize("NFC", text(value).translate(_INVISIBLE)).strip()


def canonical(value: object) -> str:
    """The form in which two spellings of one label are equal: ` Defect` and `defect`, `1.0` and `true`."""
    folded = unicodedata.normalize("NFKC", tidy(value).casefold()).casefold().strip()
    if _NUMBER.fullmatch(folded):
        # The usual 28 digits would make different long numbers equal. `plus` turns -0 into 0.
        return format(_EXACT.normalize(_EXACT.plus(Decimal(folded.replace(",", ".")))), "f")
    return {"true": "1", "false": "0"}.get(folded, folded)


def display(value: object) -> str:
    """The name to show for a value found in data. A column with gaps turns 1 into 1.0; this undoes it."""
    return re.sub(r"^(-?[0-9]+)\.0$", r"\1", tidy(value))


def index_of(value: object, classes: Iterable[str]) -> int | None:
    """The position of the class that `value` spells."""
    wanted = canonical(value)
    return next((index for index, name in enumerate(classes) if canonical(name) == wanted), None)


def usual_positive(classes: Iterable[str]) -> int | None:
    """The position of the class whose name says that it is the positive one."""
    found = [index for index, name in enumerate(classes) if canonical(name) in ("1", "yes", "positive")]
    return found[0] if len(found) == 1 else None


def match_column(name: str, present: Iterable[str]) -> str | None:
    """The column that `name` means: the exact one, else the one that differs in case or spacing."""

    def loose(column: str) -> str:
        return re.sub(r"[\s_-]+", "_", tidy(column).casefold())

    wanted = loose(name)
    candidates = [column for column in present if loose(column) == wanted]
    return name if name in candidates else next(iter(candidates), None)


def printable(value: str) -> str:
    """Text from data, made safe for a terminal or a log line."""
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1].replace("\x7f", "\\u007f") for c in value)


def quoted(value: object) -> str:
    shown = text(value)
    return f'"{printable(shown[:80])}{"…" if len(shown) > 80 else ""}"'


def listed(values: Iterable[object], most: int = 12) -> str:
    names = [printable(text(value)[:80]) for value in values]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def parse_share(value: object, most: float = 1) -> float:
    """A share written as 0.003 or as 0.3%."""
    written = text(value).strip()
    try:
        share = float(Decimal(written.removesuffix("%")) / (100 if written.endswith("%") else 1))
    except (ArithmeticError, ValueError):
        share = -1
    if not 0 <= share <= most:
        raise ValueError("is not a share; write a number from 0 to 1, such as 0.003, or a percentage, such as 0.3%")
    return abs(share)


def parse_duration(value: object) -> float:
    """Seconds in a duration such as `90s`, `1h30m` or `14d`."""
    written = text(value).strip()
    if not re.fullmatch(f"(?:{_AMOUNT} ?)+", written):
        raise ValueError("is not a duration; write a number and a unit, such as 30s, 5m, 1h or 7d")
    seconds = sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_AMOUNT, written))
    if seconds > 200 * 365 * DAY:
        raise ValueError("is longer than 200 years; shorten it")
    return seconds


def format_duration(seconds: float) -> str:
    for unit in "dhm":
        if seconds >= 2 * _UNITS[unit] or seconds == _UNITS[unit]:
            return f"{round(seconds / _UNITS[unit], 1):g}{unit}"
    return f"{round(seconds, 1):g}s"


def parse_time(value: object) -> datetime:
    """An ISO 8601 date or time. The result is naive if the text has no offset."""
    try:
        moment = datetime.fromisoformat(text(value).strip().upper())
    except ValueError:
        moment = None
    if moment is None or not 1970 <= moment.year < 2200:
        raise ValueError("is not a time from 1970 to 2199; write it as 2026-05-01 or 2026-05-01T08:00:00Z")
    return moment


def format_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
