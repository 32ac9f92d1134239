"""A batch's scores are rounded before they are stored. A bad one is named, and its row counts without it."""

import json
from collections.abc import Sequence

import numpy as np
from duckdb import DuckDBPyConnection

from monitor.batch import BAD_SCORE, Recount, Rejections, rounded
from monitor.counting.staging import Staged
from monitor.spelling import DAY, index_of
from monitor.stats.rounding import Rounding

_FIT_ON = 30_000


def round_scores(db: DuckDBPyConnection, staged: Staged, rounding: Rounding) -> tuple[Rounding, list[Rejections]]:
    """Redefine the view `staged`. Returns the rounding that now holds, and the bad scores."""
    scored = "FROM unrounded WHERE reason IS NULL AND score IS NOT NULL"
    scores = np.asarray(db.execute(f"SELECT score {scored}").fetchnumpy()["score"])
    bad = np.isnan(scores)
    if not len(scores):
        return rounding, []
    scores = scores[~bad] if bad.any() else scores
    # A small batch says little of the top scores, so some of the day before join it.
    if len(scores) < _FIT_ON:
        [(since,)] = db.execute(f"SELECT max(ts) - {DAY * 1_000_000} {scored}").fetchall()
        earlier = f"SELECT score FROM stored WHERE ts >= {since} AND score IS NOT NULL LIMIT {_FIT_ON}"
        scores = np.append(scores, db.execute(earlier).fetchnumpy()["score"])
    rounding = rounding.refitted(scores)
    score = f"CASE WHEN NOT isnan(score) THEN {rounded('score', rounding)} END"
    db.execute(f"CREATE OR REPLACE TEMP VIEW staged AS SELECT * REPLACE ({score} AS score) FROM unrounded")
    return rounding, staged.describe(
        db, f"SELECT seq, '{BAD_SCORE}' AS reason {scored} AND isnan(score)"
    ) if bad.any() else []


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
