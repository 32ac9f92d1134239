"""Figures as people read them."""

import math
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

PER = 100_000


def percent(share: float, decimals: int = 2) -> str:
    """Enough digits to tell 0.3% from 0.31%, and 99.97% from 100%."""
    if math.isnan(share):
        return "unknown"
    distance = min(abs(share), abs(1 - share))
    if distance > 1e-12:
        decimals = min(8, max(decimals, math.ceil(-math.log10(distance))))
    return f"{share * 100:.{decimals}f}".rstrip("0").rstrip(".") + "%"


def amount(rows: float) -> str:
    return f"{rows:,.0f}" if abs(rows) >= 10 else f"{rows:.2g}"


def number(value: float) -> str:
    """Three significant digits, and never an exponent."""
    decimals = max(0, 2 - math.floor(math.log10(abs(value)))) if value else 0
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def exact(value: float) -> str:
    """Every digit, for a value that the reader will copy."""
    return repr(value).removesuffix(".0")


def when(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M UTC")


def named(label: str) -> str:
    """A class in a sentence, where a bare 1 would read as a figure."""
    return f"class {label}" if label[:1].isdigit() else label


def mix(classes: Sequence[str], shares: Iterable[float], positive: int | None) -> str:
    """The positive class's share, or else the largest shares."""
    pairs = list(zip(classes, shares, strict=True))
    shown = [pairs[positive]] if positive is not None and len(pairs) == 2 else sorted(pairs, key=lambda n: -n[1])
    return ", ".join(f"{percent(share)} {named(name)}" for name, share in shown[:6]) + (", …" if len(shown) > 6 else "")
