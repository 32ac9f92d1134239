"""What the sources need of a database."""

from collections.abc import Callable, Generator, Sequence
from typing import Any, Protocol

from monitor.config.sources import TableSource
from monitor.errors import InputError, PriorwatchError, explain
from monitor.sources.rows import Rows
from monitor.spelling import listed, match_column, quoted

#: Closing it ends the statement.
Batches = Generator[Rows, None, None]


class Session(Protocol):
    def columns(self, source: TableSource) -> Sequence[str]: ...

    def read(
        self, source: TableSource, columns: Sequence[str], cursor: str | None, floor: Any, limit: int | None
    ) -> Batches:
        """The rows in order of `cursor`, a batch at a time. Rows where it is NULL are never below `floor`."""


class DatabaseFault(PriorwatchError):
    def __init__(self, source: TableSource, error: BaseException) -> None:
        cause = source.scrub(explain(error))[:300].rstrip(". ")
        super().__init__(f"{source.place}: {cause}; check the database, and the source's url, table and timeout")


def relation(source: TableSource, quote: Callable[[str], str]) -> str:
    """SQL for a FROM clause. The user's query goes to the database as it was written."""
    if source.query:
        return f"(\n{source.query.rstrip('; ')}\n)"
    return ".".join(map(quote, str(source.table).split(".")))


def check_columns(place: str, present: Sequence[str], needed: Sequence[str]) -> None:
    if missing := [name for name in needed if not match_column(name, present)]:
        raise InputError(
            f"{place}: no column {' or '.join(map(quoted, missing))} among {listed(present, 30)}; "
            "give its name under columns, or make it in a query"
        )
