"""How a ledger's scores come to be rounded."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from duckdb import DuckDBPyConnection

from monitor.batch import ROW, Recount
from monitor.counting.casts import Column
from monitor.spelling import DAY, HOUR, index_of
from monitor.stats.rounding import LARGEST, Rounding

_FIT_ON, _SMALL_BATCH = 50_000, 2000


@dataclass
class Rounder:
    rounding: Rounding
    fitted_at: float = -np.inf

    def fit(self, db: DuckDBPyConnection, column: Column, kept: str, size: int, now: float) -> Rounding:
        """For the `size` rows of `raw` that are about to be staged."""
        if size >= _SMALL_BATCH or abs(now - self.fitted_at) >= HOUR:
            sampled = f"FROM raw WHERE hash({ROW}) % {size // _FIT_ON + 1} = 0 AND {kept}"
            rows = f"SELECT {column.real} AS score {sampled}"
            if size < _FIT_ON // 2:
                # A small batch says little of the top scores, so some of the day before join it.
                [(latest,)] = db.execute("SELECT coalesce(max(bucket), 0) FROM scores").fetchall()
                since = (min(latest, now) - DAY) * 1_000_000
                rows += f" UNION ALL (SELECT score FROM stored WHERE ts >= {since} LIMIT {_FIT_ON // 2})"
            scores = np.asarray(db.execute(f"FROM ({rows}) WHERE abs(score) <= {LARGEST}").fetchnumpy()["score"])
            self.rounding, self.fitted_at = self.rounding.refitted(scores), now
        return self.rounding


def replace_scores(db: DuckDBPyConnection, recount: Recount, classes: Sequence[str]) -> None:
    """A warehouse rounds and counts its scores itself. The old counts are cancelled, since the table only grows."""
    code = {name: index_of(name, classes) for name in {name for row in recount.scores for name in row[1:3] if name}}
    rows = [
        (bucket, code.get(actual or ""), code[predicted], *rest) for bucket, actual, predicted, *rest in recount.scores
    ]
    db.execute(
        f"""INSERT INTO scores SELECT bucket, actual, predicted, score, sum(n), sum(weight) FROM (
            SELECT * REPLACE (-n AS n, -weight AS weight) FROM scores WHERE bucket IN {list(recount.buckets)}
            UNION ALL SELECT r[1], r[2], r[3], r[4], r[5], r[6] FROM unnest(from_json(?, '[["DOUBLE"]]')) AS new(r)
        ) GROUP BY ALL HAVING sum(n) <> 0 OR abs(sum(weight)) > 1e-9""",
        [json.dumps(rows)],
    )
