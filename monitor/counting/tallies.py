"""Rows become signed entries of the sums: `counts`, `delays` and `scores`."""

from collections.abc import Sequence

from monitor.counting.vocabulary import ALL
from monitor.counting.work import Work
from monitor.spelling import DAY

MICROS = 1_000_000


def tally(work: Work, rows: str, bucket: int, slots: Sequence[str], sign: str, scored: bool) -> None:
    """`sign` is SQL for 1 or -1."""
    work.fill("change", tally_query(rows, bucket, slots, sign))
    work.db.execute(f"""
        INSERT INTO counts {cells_query("change", slots)};
        INSERT INTO delays SELECT bucket - bucket % {DAY}, actual, predicted, dated, delay_bin, sum(n)
        FROM change WHERE actual IS NOT NULL GROUP BY ALL
    """)
    if scored:
        work.db.execute(f"INSERT INTO scores {scores_query(rows, bucket, sign)}")


def tally_query(rows: str, bucket: int, slots: Sequence[str], sign: int | str) -> str:
    """The rows, added up by everything that `counts` and `delays` tell apart."""
    n, weight = "coalesce(n, 1)::DOUBLE", "coalesce(weight, 1)"
    delay = f"coalesce((labelled_at - ts) // {MICROS}, waited, 0)"
    return f"""
        SELECT ts // {bucket * MICROS} * {bucket} AS bucket, actual, predicted, {"".join(f"{s}, " for s in slots)}
            labelled_at IS NOT NULL AS dated,
            CASE WHEN {delay} > 1 THEN ceil(8 * log2({delay}))::SMALLINT ELSE 0 END AS delay_bin,
            sum({sign} * {n}) AS n, sum({sign} * {n} * {weight}) AS weight,
            sum({sign} * {n} * {weight} * {weight}) AS squares
        FROM {rows} WHERE predicted IS NOT NULL AND weight IS DISTINCT FROM 0 GROUP BY ALL
    """


def scores_query(rows: str, bucket: int, sign: int | str) -> str:
    """The rows in the shape of `scores`."""
    n = "coalesce(n, 1)::DOUBLE"
    return f"""
        SELECT ts // {bucket * MICROS} * {bucket} AS bucket, actual, predicted, score,
            sum({sign} * {n}) AS n, sum({sign} * {n} * coalesce(weight, 1)) AS weight
        FROM {rows} WHERE score IS NOT NULL AND predicted IS NOT NULL AND weight IS DISTINCT FROM 0 GROUP BY ALL
    """


def cells_query(tally: str, slots: Sequence[str]) -> str:
    """A tally in the shape of `counts`: each row once overall, and once for each of its segments."""
    return f"""
        SELECT bucket, segment, actual, predicted, sum(n) AS n, sum(weight) AS weight, sum(squares) AS squares
        FROM (SELECT *, unnest([{", ".join([str(ALL), *slots])}]) AS segment FROM {tally})
        WHERE segment IS NOT NULL GROUP BY ALL
    """
