"""A ledger of an earlier format becomes one of the current format, whole or not at all."""

from duckdb import DuckDBPyConnection

from monitor.counting.ledger import Ledger
from monitor.counting.schema import FORMAT, KEY_MASK, OUTCOMES, add_column, insertion


def _split_keys(db: DuckDBPyConnection) -> None:
    """Format 1 kept all 128 bits of a key, in one column."""
    later = db.execute("DESCRIBE outcomes").fetchall()[5:]
    db.execute(f"ALTER TABLE outcomes RENAME TO whole_keys; {OUTCOMES}")
    for name, kind, *_ in later:
        add_column(db, name, kind)
    db.execute(insertion(f"(SELECT * REPLACE (key & {KEY_MASK} AS key) FROM whole_keys)"))
    db.execute("DROP TABLE whole_keys")


#: By the format that each step starts from.
_STEPS = {1: _split_keys}


def migrate(ledger: Ledger) -> None:
    if steps := range(ledger.notes["format"], FORMAT):
        with ledger.engine.loading(), ledger.transaction():
            for format in steps:
                _STEPS[format](ledger.db)
            ledger.note(format=FORMAT)
        ledger.checkpoint()
