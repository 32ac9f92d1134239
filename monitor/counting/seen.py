"""Tables and feeds deliver rows again. A row that has not changed is skipped before it is judged.

Ids alone would keep the counts right, but a bad row would be rejected in every pull,
and an old label would overwrite a newer one from the other source.
"""

from duckdb import DuckDBPyConnection

from monitor.batch import OWN_TABLES, Raw, identifier, literal
from monitor.spelling import DAY

#: A row that still comes has its entry renewed this often, and an entry lasts at least this long.
_RENEW, _KEEP = 7 * DAY, 30 * DAY


def skip_seen(db: DuckDBPyConnection, raw: Raw, source: str, now: int) -> bool:
    """Delete from `raw` the rows that were met before, and remember the others. Returns whether any is left."""
    version, digest = (", ".join([literal(source), *map(identifier, names)]) for names in (raw.version, raw.columns))
    # hash() may change with DuckDB's version. Every row is then delivered once more, which its id absorbs.
    db.execute(f"""
        CREATE TABLE IF NOT EXISTS seen (
            version UBIGINT USING COMPRESSION uncompressed, digest UBIGINT USING COMPRESSION uncompressed, met BIGINT);
        CREATE OR REPLACE TEMP TABLE offered AS
        SELECT rowid AS place, hash({version}) AS version, hash({digest}) AS digest FROM parsed;
        CREATE OR REPLACE TEMP TABLE earlier AS
        SELECT rowid AS place, digest, met >= {now - _RENEW} AS recent FROM seen SEMI JOIN offered USING (version)
    """)
    if db.execute("FROM earlier LIMIT 1").fetchall():
        # A row's former content is forgotten, so that a label that is changed back counts as a change.
        db.execute("""
            DELETE FROM parsed WHERE rowid IN (SELECT place FROM offered SEMI JOIN earlier USING (digest));
            DELETE FROM seen WHERE rowid IN (
                SELECT place FROM earlier WHERE NOT recent OR digest NOT IN (SELECT digest FROM offered));
            DELETE FROM offered WHERE digest IN (SELECT digest FROM earlier WHERE recent)
        """)
    db.execute(f"INSERT INTO seen SELECT version, digest, {now} FROM offered; DROP TABLE offered; DROP TABLE earlier")
    return bool(db.execute("SELECT 1 FROM parsed LIMIT 1").fetchall())


def expire_seen(db: DuckDBPyConnection, now: float, retention: float) -> None:
    if db.execute(f"FROM {OWN_TABLES} WHERE table_name = 'seen'").fetchall():
        db.execute(f"DELETE FROM seen WHERE met < {int(now - max(retention, _KEEP))}")


def forget_seen(db: DuckDBPyConnection) -> None:
    db.execute("DROP TABLE IF EXISTS seen")
