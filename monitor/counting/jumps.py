"""A clock that jumps may be wrong, so for a week nothing is purged and no drift alert resolves on its word."""

import logging
from dataclasses import replace

from monitor.counting.ledger import Ledger
from monitor.spelling import DAY, HOUR, MINUTE, format_duration, format_time
from monitor.stats.judge import Memory

log = logging.getLogger(__name__)

#: A longer gap between two passes is a jump, and a clock that has run on for this long is believed.
DOUBT = 7 * DAY


def notice_jump(ledger: Ledger, model: str, memory: Memory, now: float) -> Memory:
    """Compare `now` with the last pass. Returns the memory to go on with."""
    last = now if memory.time is None else memory.time
    if not -MINUTE <= now - last <= DOUBT:
        log.warning(
            "%s: the clock is %s %s the last pass, at %s; if it is wrong, correct it within %s, and nothing is lost",
            model,
            format_duration(abs(now - last)),
            "past" if now > last else "behind",
            format_time(last),
            format_duration(DOUBT),
        )
        ledger.note(jump={"left": last, "landed": now})
        if now < last:
            return _rewound(memory, now)
    elif (jump := ledger.notes.get("jump")) and now - jump["landed"] > DOUBT:
        _settle(ledger, int(now))
    return memory


def in_doubt(ledger: Ledger) -> bool:
    return bool(ledger.notes.get("jump"))


def believed(ledger: Ledger, now: float) -> float:
    """A time that has surely come."""
    return min(now, ledger.notes["jump"]["left"]) if in_doubt(ledger) else now


def _rewound(memory: Memory, now: float) -> Memory:
    """An alert that ended in the future would go on firing in Alertmanager until then."""
    alerts = tuple(
        replace(
            alert,
            start=min(alert.start, now),
            end=alert.end and min(alert.end, now),
            held_until=min(alert.held_until, now + HOUR),
        )
        for alert in memory.alerts
    )
    labels = replace(memory.labels, last=memory.labels.last and min(memory.labels.last, now))
    return replace(memory, alerts=alerts, labels=labels, first_time=min(memory.first_time or now, now))


def _settle(ledger: Ledger, now: int) -> None:
    """What was dated by a clock that ran ahead would otherwise never age."""
    with ledger.transaction():
        ledger.db.execute(f"UPDATE outcomes SET arrived = {now} WHERE arrived > {now}")
        dates = ("first_label", "labels_restated")
        ledger.note(jump=None, **{name: now for name in dates if ledger.notes.get(name, now) > now})
        if (checked := ledger.notes.get("orphans_checked")) and checked["at"] > now:
            ledger.note(orphans_checked={name: time - (checked["at"] - now) for name, time in checked.items()})
