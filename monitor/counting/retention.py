"""What a ledger lets go of as time passes, so that its size levels off."""

import math
from collections.abc import Callable

from monitor.batch import OWN_TABLES, literal
from monitor.config.model import Model
from monitor.counting.jumps import believed, in_doubt
from monitor.counting.ledger import Ledger
from monitor.counting.needs import Needs, Spans, find_needs
from monitor.counting.reads import read_counts
from monitor.counting.schema import SUMS
from monitor.counting.seen import expire_seen
from monitor.counting.tallies import MICROS
from monitor.counting.vocabulary import ALL
from monitor.spelling import DAY, HOUR
from monitor.stats.snapshot import Figures

#: A table of sums is rewritten once it has grown by this factor and this many rows, so each row pays a fixed share.
_GROWTH, _SLACK = 1.25, 2000
#: A first load leaves little to add up, unless it leaves more rows than this.
_FIRST_LOAD = 1_000_000
_NEVER = 2.0**50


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
    needs = _needs(ledger, model, figures) if set(due) - {"intake"} else None
    # Only the last day's intake is read by the hour. The rest is kept as totals, for the counters.
    hour = f"CASE WHEN hour BETWEEN {now - 2 * DAY} AND {now + HOUR} THEN hour ELSE 0 END"
    queries = SUMS | {"intake": f"SELECT {hour}, reason, sum(n) FROM intake GROUP BY ALL"}
    queries |= _kept(needs) if needs else {}
    for table in due:
        [(create,)] = db.execute(f"SELECT sql FROM {OWN_TABLES} WHERE table_name = '{table}'").fetchall()
        # A new table has no deleted rows, whose removal in some later checkpoint would renumber the others.
        db.execute(f"""
            CREATE OR REPLACE TEMP TABLE sums AS {queries[table]};
            DROP TABLE {table}; {create} INSERT INTO {table} FROM sums ORDER BY ALL; DROP TABLE sums
        """)
        sizes[table] = size(table)
        ledger.note(compactions=ledger.notes.get("compactions", 0) + 1)
    ledger.note(compacted=sizes)


def _needs(ledger: Ledger, model: Model, figures: Figures | None) -> Needs | None:
    if figures is None or in_doubt(ledger) or not len(figures.flags.times):
        return None
    [(oldest,)] = ledger.db.execute(f"SELECT min(ts) // {MICROS} FROM outcomes").fetchall()
    delay = model.labels.maturity or figures.maturity.delay or 0
    counts = read_counts(ledger, model.classes, model.segments).among(figures.segments)
    return find_needs(counts, figures, _NEVER if oldest is None else oldest, delay)


def _kept(needs: Needs) -> dict[str, str]:
    """For each table that loses old sums, a query for those that stay."""
    ends = {name: _day(end, math.ceil) for name, end in needs.ends.items()}
    named = ", ".join(f"({literal(name)}, {end})" for name, end in ends.items())
    own_end = f"""(SELECT max(until) FROM segments JOIN (VALUES {named}) AS ends(called, until)
        ON called = name || '=' || value WHERE id = segment)"""
    history, first_end = _within("bucket", needs.history), max(ends["all"], _day(needs.flags_end, math.ceil))
    # A segment's bucket is read only where the whole model has one.
    learned = f"bucket IN (SELECT bucket FROM counts WHERE NOT {history} AND bucket < {own_end})"
    scores = f"FROM ({SUMS['scores']}) WHERE {_within('bucket', needs.recent)} OR bucket < {ends['all']}"
    if needs.pooled:
        first, end = _day(needs.pooled[0], math.ceil), _day(needs.pooled[1], math.floor)
        scores = f"""SELECT if(bucket >= {first} AND bucket < {end}, {first}, bucket), actual, predicted, score,
            sum(n), sum(weight) FROM ({scores}) GROUP BY ALL"""
    return {
        "counts": f"""FROM ({SUMS["counts"]})
            WHERE CASE WHEN segment = {ALL} THEN {history} OR bucket < {first_end} OR {learned}
            ELSE coalesce({_within("bucket", needs.watched)} OR bucket < {own_end}, {history}) END""",
        "scores": scores,
        "delays": f"""FROM ({SUMS["delays"]}) WHERE {_within("day", needs.history)}""",
    }


def _within(column: str, spans: Spans) -> str:
    tests = (f"{column} >= {_day(start, math.floor)} AND {column} < {_day(end, math.ceil)}" for start, end in spans)
    return f"({' OR '.join(tests)})"


def _day(time: float, rounded: Callable[[float], int]) -> int:
    """Days are kept whole, since a part of one may be too small to show that its labels were biased."""
    return rounded(min(max(time, -_NEVER), _NEVER) / DAY) * DAY
