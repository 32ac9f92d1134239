"""What a ledger lets go of as time passes."""

from monitor.config.model import Model
from monitor.counting.ledger import Ledger
from monitor.counting.merge import MICROS
from monitor.counting.schema import SUMS
from monitor.counting.seen import expire_seen


def tidy(ledger: Ledger, model: Model, now: float) -> None:
    """Purge the rows that are past retention, add up the sums, and checkpoint."""
    db, before = ledger.db, int(now - model.retention)
    # A row dated in the future is kept, or the purged span would reach into the present.
    old = f"arrived < {before} AND coalesce(ts, 0) < {before * MICROS}"
    with ledger.transaction():
        [(first, last)] = db.execute(f"SELECT min(ts), max(ts) FROM outcomes WHERE {old}").fetchall()
        db.execute(f"DELETE FROM outcomes WHERE {old}")
        if first is not None:
            span = [first, last, *ledger.notes.get("purged", ())]
            ledger.note(purged=[min(span), max(span)])
        expire_seen(db, now, model.retention)
        for table, query in SUMS.items():
            db.execute(f"CREATE OR REPLACE TEMP TABLE sums AS {query}")
            db.execute(f"DELETE FROM {table}; INSERT INTO {table} FROM sums ORDER BY 1; DROP TABLE sums")
    db.execute("CHECKPOINT")
