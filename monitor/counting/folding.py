"""All deliveries of one id become one row: its first prediction, and its latest label.

The rule is for two rows, `old` and `new`. It is associative, so any number can be folded in pairs.
"""

from collections.abc import Mapping, Sequence

from monitor.counting.tallies import MICROS
from monitor.counting.work import Work

_CONFLICT = "old.ts <> new.ts OR old.predicted <> new.predicted"


def _folded(columns: Sequence[str]) -> dict[str, str]:
    """SQL for each column. Most keep the first value that came."""
    # Short of a label that overrules, the later date wins, and then the later delivery.
    later = "new.overrules OR coalesce(new.labelled_at, 0) >= coalesce(old.labelled_at, 0)"
    wins = f"new.actual IS NOT NULL AND (old.actual IS NULL OR {later if 'labelled_at' in columns else 'true'})"
    own = {name: f"CASE WHEN {wins} THEN new.{name} ELSE old.{name} END" for name in ("actual", "labelled_at")}
    own |= {"weight": "coalesce(new.weight, old.weight)", "overrules": "greatest(old.overrules, new.overrules)"}
    return {name: own.get(name, f"coalesce(old.{name}, new.{name})") for name in columns}


def _named(values: Mapping[str, str]) -> str:
    return ", ".join(f"{value} AS {name}" for name, value in values.items())


def fold_repeats(work: Work, columns: Sequence[str]) -> None:
    """Leave one staged row for each id in the table `twice`. `columns` are those of `typed`."""
    copies = "(FROM staged SEMI JOIN twice USING (key) WHERE reason IS NULL)"
    if "predicted" in columns:
        predictions = f"SELECT key, seq, ts, predicted FROM {copies}"
        if work.rows["displaced"]:
            predictions += " UNION ALL SELECT key, -1, ts, predicted FROM displaced SEMI JOIN twice USING (key)"
        first = "key, arg_min(ts, seq) AS ts, arg_min(predicted, seq) AS predicted"
        work.refuse(
            "id_conflict",
            f"""WITH every AS MATERIALIZED ({predictions}) SELECT seq FROM every new
            JOIN (SELECT {first} FROM every GROUP BY key) old USING (key) WHERE {_CONFLICT}""",
        )
    names, table = list(dict.fromkeys(["seq", "overrules", *columns])), "copies"
    turn = "row_number() OVER (PARTITION BY key ORDER BY seq) - 1 AS turn"
    work.fill(table, f"SELECT {', '.join(names)}, {turn} FROM {copies}")
    work.delete("typed", f"seq IN (SELECT seq FROM {table})")
    # Each round halves the copies of every id.
    while work.rows[table]:
        halved = "halved" if table == "copies" else "copies"
        work.fill(
            halved,
            f"""SELECT {_named(_folded(names))}, old.turn // 2 AS turn
            FROM (FROM {table} WHERE turn % 2 = 0) old LEFT JOIN (FROM {table} WHERE turn % 2 = 1) new
                ON new.key = old.key AND new.turn - 1 = old.turn""",
        )
        work.drop(table)
        table, single = halved, f"key NOT IN (SELECT key FROM {halved} WHERE turn = 1)"
        work.fill("typed", f"BY NAME SELECT seq, {', '.join(columns)} FROM {table} WHERE {single}")
        work.delete(table, single)


def fold_stored(work: Work, columns: Sequence[str], now: int, labels_flowing: bool) -> None:
    """Fill the table `merged` with the rows of `displaced` that staged rows change, in these columns of `outcomes`."""
    watched = f"{labels_flowing} AND old.actual IS NULL AND new.actual IS NOT NULL AND old.arrived < {now}"
    values = _folded(columns) | {
        "arrived": f"CASE WHEN old.predicted IS NULL AND new.predicted IS NOT NULL THEN {now} ELSE old.arrived END",
        "waited": f"CASE WHEN {watched} THEN {now} - old.ts // {MICROS} ELSE old.waited END",
        "edition": "old.edition",
        "key": "old.key",
    }
    # Most rows of a rewritten file say nothing new.
    told = [name for name in columns if name not in ("key", "arrived", "waited", "edition")]
    changed = " OR ".join(f"({values[name]}) IS DISTINCT FROM old.{name}" for name in told)
    work.fill(
        "merged",
        f"""SELECT seq, place, {_CONFLICT} AS conflict, {_named(values)}
        FROM displaced old JOIN staged new ON new.key = old.key
        WHERE CASE WHEN reason IS NULL THEN {_CONFLICT} OR {changed} END""",
    )
