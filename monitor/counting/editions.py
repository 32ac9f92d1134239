"""Rows without ids are known by their file's edition, and a rewritten file replaces its own earlier rows."""

from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from monitor.batch import Part
from monitor.counting.tallies import MICROS
from monitor.spelling import MINUTE


def edition_of_row(parts: Sequence[Part]) -> str:
    """SQL for a row of `staged`."""
    return f"CASE WHEN key IS NULL THEN ({[part.edition for part in parts]}::BIGINT[])[(seq >> 40) + 1] END"


def note_editions(db: DuckDBPyConnection, parts: Sequence[Part], staged: str) -> str | None:
    """Record the time that each part covers, going by the staged rows for which the condition `staged` holds.

    Returns the condition for a row of `stored` to be replaced, if any part is a rewrite.
    """
    found = db.execute(f"""
        SELECT seq >> 40, min(ts), max(ts) FROM staged
        WHERE {staged} AND reason IS NULL AND ts IS NOT NULL GROUP BY 1 ORDER BY 1
    """).fetchall()
    if not (spans := [(parts[part], first, last) for part, first, last in found]):
        return None
    involved = list({edition for part, _, _ in spans for edition in (part.edition, part.previous or 0)})
    stored = db.execute(f"FROM editions WHERE edition IN {involved}").fetchall()
    editions = {edition: (family, first, last) for edition, family, first, last in stored}
    for part, first, last in spans:
        if part.edition in editions:
            family, earliest, latest = editions[part.edition]
            editions[part.edition] = family, min(first, earliest), max(last, latest)
        else:
            before = editions.get(part.previous)
            rewrite = before is not None and not _follows(db, parts, part, first, *before[1:])
            editions[part.edition] = before[0] if before and rewrite else part.edition, first, last
    touched = {part.edition: editions[part.edition] for part, _, _ in spans}
    db.execute(f"""
        DELETE FROM editions WHERE edition IN {list(touched)};
        INSERT INTO editions VALUES {", ".join(str((edition, *rest)) for edition, rest in touched.items())}
    """)
    if not (rewrites := [edition for edition, (family, _, _) in touched.items() if family != edition]):
        return None
    return f"""EXISTS (
        FROM editions new JOIN editions old ON old.family = new.family AND old.edition < new.edition
        WHERE new.edition IN {rewrites} AND old.edition = stored.edition
            AND stored.ts BETWEEN new.earliest AND new.latest)"""


def _follows(
    db: DuckDBPyConnection, parts: Sequence[Part], part: Part, first: int, old_first: int, old_last: int
) -> bool:
    """Whether new content that starts at `first` carries on from the old, as after a rotation."""
    if not part.rotated:
        # A log can be cut within one second. A round time is more likely a period that is being restated.
        return old_first < old_last == first and first % (15 * MINUTE * MICROS) != 0
    if first == old_last or first > max(old_first, old_last - 5 * MINUTE * MICROS):
        return True
    # The old file may be a backup. An export restates the overlap, where a log has a few stragglers.
    own = [index for index, other in enumerate(parts) if other.edition == part.edition]
    [(new, old)] = db.execute(f"""
        SELECT (SELECT count(*) FROM staged WHERE seq >> 40 IN {own} AND ts <= {old_last}),
            (SELECT count(*) FROM stored WHERE edition = {part.previous} AND ts >= {first})
    """).fetchall()
    return bool(first > old_first and new < old / 2)
