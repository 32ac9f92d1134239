"""How a ledger's scores come to be rounded."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from duckdb import DuckDBPyConnection

from monitor.batch import ROW, Recount
from monitor.spelling import DAY, HOUR, index_of
from monitor.stats.rounding import LARGEST, Rounding

_FIT_ON, _SMALL_BATCH = 50_000, 2000


@dataclass
class Rounder:
    rounding: Rounding
    fitted_at: float = -np.inf

    def fit(self, db: DuckDBPyConnection, score: str, n: str, kept: str, size: int, now: float) -> Rounding:
        """For the `size` rows of `raw` that are about to be staged. `score` and the count `n` are SQL."""
        if size >= _SMALL_BATCH or abs(now - self.fitted_at) >= HOUR:
            sampled = f"FROM raw WHERE hash({ROW}) % {size // _FIT_ON + 1} = 0 AND {kept}"
            rows = f"SELECT {score} AS score, ({n})::DOUBLE AS n {sampled}"
            if size < _FIT_ON // 2:
                # A small batch says little of the top scores, so some of the day before join it.
                [(latest,)] = db.execute("SELECT coalesce(max(bucket), 0) FROM scores").fetchall()
                since = (min(latest, now) - DAY) * 1_000_000
                rows += (
                    f" UNION ALL (SELECT score, coalesce(n, 1) FROM stored WHERE ts >= {since} LIMIT {_FIT_ON // 2})"
                )
            found = db.execute(f"FROM ({rows}) WHERE abs(score) <= {LARGEST} AND n > 0").fetchnumpy()
            scores, ends = np.asarray(found["score"]), np.cumsum(found["n"])
            if len(scores) and ends[-1] != len(scores):
                # As many draws as rows, each row in proportion to the outcomes that it stands for.
                scores = scores[np.searchsorted(ends, np.linspace(0, ends[-1], len(scores), endpoint=False), "right")]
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
