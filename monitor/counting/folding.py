"""All deliveries of one id become one row: its first prediction, and its latest label."""

from collections.abc import Sequence

from monitor.counting.tallies import MICROS
from monitor.counting.work import Work

#: How a column of `outcomes` follows from an id's deliveries, if not as the first value that came.
_FOLDED = {
    "key": "key",
    "edition": "NULL::BIGINT",
    "weight": "arg_max(weight, seq)",
    "arrived": "coalesce(min(CASE WHEN predicted IS NOT NULL THEN arrived END), min(arrived))",
    "actual": "arg_max(actual, recency)",
    "labelled_at": "arg_max_null(labelled_at, CASE WHEN actual IS NOT NULL THEN recency END)",
    "waited": "CASE WHEN count(actual) > 0 THEN any_value(waited) END",
}


def drop_unchanged(work: Work, columns: Sequence[str]) -> None:
    """Take the rows that say nothing new out of `typed`, and their stored rows out of `displaced`.

    They are most of a rewritten file, and folding them costs ten times as much as a first load.
    """
    exact = [name for name in columns if name in ("ts", "predicted", "weight")]
    first = [name for name in columns if name not in (*_FOLDED, *exact)]
    same = ["reason IS NULL", *(f"(new.{name} IS NULL OR new.{name} = old.{name})" for name in exact)]
    same += [f"(new.{name} IS NULL OR old.{name} IS NOT NULL)" for name in first]
    unchanged = f"""
        SELECT seq, place FROM staged new JOIN displaced old USING (key)
            {"ANTI JOIN twice USING (key)" if work.rows["twice"] else ""}
        WHERE CASE WHEN {" AND ".join(same)} THEN new.actual IS NULL
            OR (new.actual = old.actual AND new.labelled_at IS NOT DISTINCT FROM old.labelled_at) END
    """
    if work.fill("unchanged", unchanged):
        work.delete("typed", "seq IN (SELECT seq FROM unchanged)")
        work.delete("displaced", "place IN (SELECT place FROM unchanged)")


def fold(work: Work, columns: Sequence[str], now: int, predictions: bool, labels_flowing: bool) -> None:
    """Move the staged rows whose id is in `displaced` or `twice` into the table `merged`, with these columns."""
    keys = " UNION ALL ".join(f"SELECT key FROM {table}" for table in ("displaced", "twice") if work.rows[table])
    delivered = f"(FROM staged SEMI JOIN ({keys}) USING (key) WHERE reason IS NULL)"
    every = f"SELECT * EXCLUDE (reason), {now}::BIGINT AS arrived, NULL::BIGINT AS waited FROM {delivered}"
    if work.rows["displaced"]:
        watched = f"{labels_flowing} AND actual IS NULL AND arrived < {now}"
        every += f""" UNION ALL BY NAME SELECT -1::BIGINT AS seq, *
            REPLACE (CASE WHEN {watched} THEN {now} - ts // {MICROS} ELSE waited END AS waited)
            FROM displaced WHERE key IS NOT NULL"""
    if predictions:
        _refuse_conflicts(work, every)
    # The latest date wins, and then the latest delivery.
    recency = "(coalesce(labelled_at, 0)::HUGEINT << 64) + seq" if "labelled_at" in columns else "seq"
    if "labelled_at" in columns and not predictions:
        # An undated label beats all that came before it, unless it comes with its prediction: an export
        # that repeats old rows must not undo a dated correction.
        undated = f"SELECT key, max(seq) AS undated FROM {delivered} WHERE actual IS NOT NULL AND labelled_at IS NULL"
        every = f"FROM ({every}) LEFT JOIN ({undated} GROUP BY key) USING (key)"
        recency = f"CASE WHEN seq >= coalesce(undated, -1) THEN {recency} END"
    folded = ", ".join(f"{_FOLDED.get(name, f'arg_min({name}, seq)')} AS {name}" for name in columns)
    work.fill("merged", f"SELECT {folded} FROM (SELECT *, {recency} AS recency FROM ({every})) GROUP BY key")
    work.delete("typed", "reason IS NULL AND key IN (SELECT key FROM merged)")


def _refuse_conflicts(work: Work, every: str) -> None:
    work.refuse(
        "id_conflict",
        f"""WITH every AS MATERIALIZED (SELECT key, seq, ts, predicted FROM ({every}))
        SELECT seq FROM every JOIN (
            SELECT key, arg_min(ts, seq) AS first_ts, arg_min(predicted, seq) AS first_predicted FROM every GROUP BY key
        ) USING (key) WHERE ts <> first_ts OR predicted <> first_predicted""",
    )
