"""What a ledger lets go of as time passes, so that its size levels off."""

import numpy as np

from monitor.batch import OWN_TABLES, literal
from monitor.config.model import Model
from monitor.counting.jumps import believed, in_doubt
from monitor.counting.ledger import Ledger
from monitor.counting.schema import SUMS
from monitor.counting.seen import expire_seen
from monitor.counting.tallies import MICROS
from monitor.counting.vocabulary import ALL
from monitor.spelling import DAY, HOUR
from monitor.stats.snapshot import Figures

#: The whole model's counts are few, and a later config may want them as its reference.
_HISTORY = 365 * DAY
#: A table of sums is rewritten once it has grown by this factor and this many rows, so each row pays a fixed share.
_GROWTH, _SLACK = 1.25, 2000
#: A first load leaves little to add up, unless it leaves more rows than this.
_FIRST_LOAD = 1_000_000
_NEVER = 2.0**62


def tidy(ledger: Ledger, model: Model, figures: Figures | None, now: float) -> None:
    """Purge what is past retention, add up the sums, and checkpoint. `figures` show which counts are in use."""
    sure = believed(ledger, now)
    with ledger.transaction():
        _purge_rows(ledger, int(sure - model.retention))
        _forget_files(ledger, int(sure - model.retention))
        expire_seen(ledger.db, sure, model.retention)
        _compact(ledger, model, figures, int(now))
        ledger.db.execute("DELETE FROM notes WHERE rowid NOT IN (SELECT max(rowid) FROM notes GROUP BY name)")
    ledger.checkpoint()


def _purge_rows(ledger: Ledger, before: int) -> None:
    # A row dated in the future is kept, or the purged span would reach into the present.
    old = f"arrived < {before} AND coalesce(ts, 0) < {before * MICROS}"
    [(first, last, rows)] = ledger.db.execute(f"SELECT min(ts), max(ts), count(*) FROM outcomes WHERE {old}").fetchall()
    ledger.will_delete(2 * rows)
    ledger.db.execute(f"DELETE FROM outcomes WHERE {old}")
    if first is not None:
        span = [first, last, *ledger.notes.get("purged", ())]
        ledger.note(purged=[min(span), max(span)])


def _forget_files(ledger: Ledger, before: int) -> None:
    """If a forgotten file comes again, each of its rows is known by its id or lies in the purged span."""
    if "purged" not in ledger.notes:
        return
    edition, previous, gone = (f"(value ->> '{name}')::BIGINT" for name in ("edition", "previous", "gone"))
    with_rows = "SELECT DISTINCT edition FROM stored WHERE edition IS NOT NULL"
    families = f"SELECT family FROM editions WHERE edition IN ({with_rows})"
    forgotten = f"{gone} < {before} AND {edition} NOT IN (SELECT edition FROM editions WHERE family IN ({families}))"
    if ledger.db.execute(f"FROM cursors WHERE {forgotten} LIMIT 1").fetchall():
        ledger.drop_cursors(forgotten)
    named = f"SELECT unnest([coalesce({edition}, 0), coalesce({previous}, 0)]) FROM cursors"
    ledger.db.execute(f"DELETE FROM editions WHERE edition NOT IN ({named} UNION ALL {with_rows})")


def _compact(ledger: Ledger, model: Model, figures: Figures | None, now: int) -> None:
    db, sizes = ledger.db, dict(ledger.notes.get("compacted", {}))

    def size(table: str) -> int:
        return int(db.execute(f"SELECT count(*) FROM {table}").fetchall()[0][0])

    due = []
    for table in SUMS:
        rows = size(table)
        if rows > _GROWTH * sizes.setdefault(table, min(rows, _FIRST_LOAD)) + _SLACK:
            due.append(table)
    # An hour from a clock that ran ahead would pass for a recent one.
    if "intake" not in due and db.execute(f"FROM intake WHERE hour > {now} AND {in_doubt(ledger)}").fetchall():
        due.append("intake")
    needed = _needed(ledger, model, figures) if due and figures and not in_doubt(ledger) else {}
    # Only the last day's intake is read by the hour. The rest is kept as totals, for the counters.
    hour = f"CASE WHEN hour BETWEEN {now - 2 * DAY} AND {now + HOUR} THEN hour ELSE 0 END"
    queries = SUMS | {"intake": f"SELECT {hour}, reason, sum(n) FROM intake GROUP BY ALL"}
    for table in due:
        [(create,)] = db.execute(f"SELECT sql FROM {OWN_TABLES} WHERE table_name = '{table}'").fetchall()
        # A new table has no deleted rows, whose removal in some later checkpoint would renumber the others.
        db.execute(f"""
            CREATE OR REPLACE TEMP TABLE sums AS FROM ({queries[table]}) WHERE {needed.get(table, "true")};
            DROP TABLE {table}; {create} INSERT INTO {table} FROM sums ORDER BY ALL; DROP TABLE sums
        """)
        sizes[table] = size(table)
        ledger.note(compactions=ledger.notes.get("compactions", 0) + 1)
    ledger.note(compacted=sizes)


def _needed(ledger: Ledger, model: Model, figures: Figures) -> dict[str, str]:
    """For each table, the condition for a row to stay. Ages count from the latest mature data, not from the clock."""
    if figures.bias or not len(judged := figures.drift.times):
        return {}
    [(oldest,)] = ledger.db.execute(f"SELECT min(ts) // {MICROS} FROM outcomes").fetchall()
    longest = max([*figures.policy.windows.values(), *figures.policy.segment_windows.values()])
    # A row that is still kept may get a label, which takes it out of its bucket's sums.
    recent = int(min(judged[-1] - longest, judged[-1] if oldest is None else oldest) - model.bucket)
    watched = min(recent, int(judged[0]))
    year = min(watched, int(judged[-1] - _HISTORY))
    ends = _reference_ends(figures)
    named = ", ".join(f"({literal(name)}, {end})" for name, end in zip(figures.segments, ends, strict=True))
    own_end = f"""(SELECT max(until) FROM segments JOIN (VALUES {named}) AS ends(called, until)
        ON called = name || '=' || value WHERE id = segment)"""
    # A segment's bucket is read only where the whole model has one.
    learned = f"bucket IN (SELECT bucket FROM counts WHERE bucket < {year} AND bucket < {own_end})"
    return {
        "counts": f"""CASE WHEN segment = {ALL} THEN bucket >= {year} OR bucket < {ends[0]} OR {learned}
            ELSE coalesce(bucket >= {watched} OR bucket < {own_end}, bucket >= {year}) END""",
        "scores": f"bucket >= {recent} OR bucket < {ends[0]}",
        "delays": f"day >= {year - DAY}",
    }


def _reference_ends(figures: Figures) -> list[int]:
    """For each segment, when its reference period ends."""
    reference = figures.reference
    ends = np.where(reference.learning, _NEVER, 0)
    for usual in (reference.shares, reference.misses):
        np.maximum.at(ends, usual.segment, usual.ready)
    # The predictions have a reference even where the evaluation gives the labels theirs.
    ends[0] = max(ends[0], figures.flags.start.get("all", _NEVER) + figures.policy.reference.learn)
    return [int(end) for end in ends]
