"""The temporary tables of one batch."""

from collections import Counter

from duckdb import DuckDBPyConnection


class Work:
    """It remembers how many rows each table has, since asking DuckDB costs as much as a small job does.

    A table exists once it has been filled, even with no rows.
    """

    def __init__(self, db: DuckDBPyConnection) -> None:
        self.db = db
        self.rows: Counter[str] = Counter()
        #: How many rows passed staging and were then refused.
        self.refusals = 0

    def fill(self, table: str, query: str) -> int:
        """Returns how many rows were added."""
        start = f"INSERT INTO {table}" if table in self.rows else f"CREATE OR REPLACE TEMP TABLE {table} AS"
        added = self.count(f"{start} {query}")
        self.rows[table] += added
        return added

    def delete(self, table: str, condition: str) -> None:
        self.rows[table] -= self.count(f"DELETE FROM {table} WHERE {condition}")

    def refuse(self, reason: str, seqs: str) -> int:
        """Move the rows whose `seq` a query gives from `typed` to `refused`. Returns how many there were."""
        if found := self.fill("refused", f"SELECT seq, '{reason}' AS reason FROM ({seqs})"):
            self.refusals += found
            self.delete("typed", f"seq IN (SELECT seq FROM refused WHERE reason = '{reason}')")
        return found

    def count(self, query: str) -> int:
        """The query's one number, or how many rows a statement changed."""
        return int(self.db.execute(query).fetchall()[0][0])

    def drop(self, *tables: str) -> None:
        for table in tables:
            del self.rows[table]
            self.db.execute(f"DROP TABLE IF EXISTS temp.{table}")
