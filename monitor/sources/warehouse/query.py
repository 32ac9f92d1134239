"""The counting rules as one query. It is written in DuckDB's SQL, and sqlglot puts it into the engine's."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from monitor.batch import rounded
from monitor.sources.drivers import driver
from monitor.sources.sql.session import relation
from monitor.sources.warehouse.table import BLANK, FIRST, LABEL_LEAD, LAST, UNKNOWN, Table, instant

#: What becomes of a row that is not rejected: it is counted, repeats one that is, or only brings a label.
COUNTED, REPEAT, LABEL, ORPHAN = "counted", "repeat", "label", "orphan_label"
#: A label in bin b came at most 2^(b / BINS) seconds after its prediction. Finer bins would bring more rows back.
BINS = 2


class Group(NamedTuple):
    """A row of the result. The values of the segment columns follow these."""

    bucket: int
    fate: str
    rows: int
    n: float
    newest: int
    last_label: int | None
    #: Whether this is a bin of the score histogram, which is counted apart from segments and delays.
    is_bin: bool
    #: None in the bins for rows whose score is missing or bad.
    score: float | None
    has_score: bool | None
    total_weight: float | None
    predicted: int
    actual: int | None
    delay_bin: int | None
    weight: float


def counting_query(outcomes: Table, labels: Table | None, now: float) -> str:
    model = outcomes.model
    bucket, segments = int(model.bucket), [f"s{slot}" for slot in range(len(model.segments))]
    tables = [outcomes, *filter(None, [labels])]
    # A table has no order of arrival; its cursor column, if it has one, stands in.
    orders = {f"order_{table.name}": table for table in tables if table.column(table.source.cursor)}
    typed = " UNION ALL ".join(
        table.select(
            {name: str(own.column(own.source.cursor)) if own is table else "NULL" for name, own in orders.items()}
        )
        for table in tables
    )
    plausible = f"BETWEEN {instant(FIRST)} AND {instant(LAST)}"
    judged = f"""
        SELECT *, CASE WHEN actual >= 0 AND labelled_at {plausible} THEN labelled_at END AS dated,
            CASE WHEN origin = 1 AND id IS NULL THEN 'missing_id'
                WHEN origin = 0 AND (ts IS NULL OR NOT ts {plausible}) THEN 'bad_timestamp'
                WHEN predicted = {BLANK} THEN 'missing_prediction'
                WHEN predicted = {UNKNOWN} THEN 'unknown_prediction'
                WHEN actual = {UNKNOWN} THEN 'unknown_label'
                WHEN n IS NULL OR NOT n BETWEEN 0 AND 1e12 OR n <> FLOOR(n) THEN 'bad_count'
                WHEN NOT weight BETWEEN 0 AND 1e12 OR (weighted AND weight IS NULL AND actual >= 0) THEN 'bad_weight'
            END AS reason
        FROM ({typed}) AS typed"""
    if outcomes.column(outcomes.columns.id):
        resolved = _resolve_ids(judged, list(orders), weighted=bool(model.columns.weight))
    else:
        resolved = f"""
            SELECT *, COALESCE(reason, '{COUNTED}') AS fate, NULLIF(actual, {BLANK}) AS label, dated AS label_at,
                weight AS last_weight
            FROM ({judged}) AS judged"""
    # A label's row belongs to the first bucket whose recount no longer reads it. LAST is read every time.
    moment = f"""CASE WHEN origin = 0 AND ts {plausible} THEN EPOCH(ts)
        WHEN origin = 1 AND labelled_at {plausible} THEN EPOCH(labelled_at) + {LABEL_LEAD}
        WHEN ts > {instant(LAST)} OR (origin = 1 AND labelled_at IS NULL) THEN {LAST} ELSE 0 END"""
    delay = "EPOCH(label_at) - EPOCH(ts)"
    cell = {
        "c_predicted": "predicted",
        "c_actual": "label",
        "c_delay": f"""CASE WHEN {delay} > 1 THEN CAST(CEIL({BINS} * LN({delay}) / LN(2)) AS INT)
            WHEN label_at IS NOT NULL THEN 0 END""",
        "c_weight": "COALESCE(last_weight, 1)",
        **{f"c_{name}": name for name in segments},
    }
    bins, groups = "FALSE AS is_bin, 0 AS c_score, FALSE AS c_has, 0 AS total_weight", ", ".join(cell)
    score = {}
    if outcomes.rounding:
        score = {"c_score": rounded("score", outcomes.rounding), "c_has": "has_score"}
        bins = "GROUPING(c_score) = 0 AS is_bin, c_score, c_has, CAST(SUM(size * c_weight) AS DOUBLE) AS total_weight"
        groups = f"GROUPING SETS (({groups}), (c_predicted, c_actual, c_score, c_has))"
    values = ", ".join(f"CASE WHEN fate = '{COUNTED}' THEN {sql} END AS {name}" for name, sql in (cell | score).items())
    # Rows and labels later than now are kept apart, so that they alone wait.
    return f"""
        SELECT bucket, fate, COUNT(*) AS found, CAST(SUM(size) AS DOUBLE) AS n, MAX(moment) AS newest,
            MAX(labelled) AS last_label, {bins}, {", ".join(cell)}
        FROM (
            SELECT *, CAST(FLOOR(moment / {bucket}) AS BIGINT) * {bucket} AS bucket, moment > {int(now)} AS early,
                COALESCE(labelled > {int(now)}, FALSE) AS early_label
            FROM (
                SELECT fate, CAST(FLOOR({moment}) AS BIGINT) AS moment,
                    CASE WHEN fate = '{COUNTED}' THEN CAST(FLOOR(EPOCH(label_at)) AS BIGINT) END AS labelled,
                    CASE WHEN fate = '{COUNTED}' THEN n ELSE 0 END AS size, {values}
                FROM ({resolved}) AS resolved
            ) AS cells
        ) AS bucketed
        GROUP BY bucket, fate, early, early_label, {groups} ORDER BY bucket"""


def _resolve_ids(judged: str, orders: Sequence[str], weighted: bool) -> str:
    """Windows over the rows of each id do the join and the de-duplication in one shuffle."""
    # Rows with no key stand alone. They are spread by time, or one executor would get them all.
    each = "PARTITION BY row_key, spread ORDER BY"
    first = f"OVER ({each} {', '.join(['origin', *orders, 'ts', 'predicted'])})"
    last = ", ".join(f"{name} DESC NULLS LAST" for name in ("origin", *orders))
    # An undated label from the labels' table came after all the others; among dated ones the latest wins.
    kind = "CASE WHEN clash OR actual < 0 THEN 2 WHEN origin = 1 AND dated IS NULL THEN 0 ELSE 1 END"
    latest = f"OVER ({each} {kind}, dated DESC NULLS LAST, {last}, actual DESC)"
    weighed = f"OVER ({each} clash OR weight IS NULL, {last})"

    def of_id(column: str, window: str) -> str:
        shared = f"FIRST_VALUE(CASE WHEN NOT clash THEN {column} END) {window}"
        return f"CASE WHEN row_key IS NULL THEN {column} ELSE {shared} END"

    return f"""
        SELECT *, NULLIF({of_id("actual", latest)}, {BLANK}) AS label, {of_id("dated", latest)} AS label_at,
            {of_id("weight", weighed) if weighted else "weight"} AS last_weight,
            CASE WHEN reason IS NOT NULL THEN reason WHEN clash THEN 'id_conflict'
                WHEN origin = 1 AND place = 1 THEN '{ORPHAN}' WHEN origin = 1 THEN '{LABEL}'
                WHEN row_key IS NULL OR place = 1 THEN '{COUNTED}' ELSE '{REPEAT}' END AS fate
        FROM (
            SELECT *, ROW_NUMBER() {first} AS place, row_key IS NOT NULL AND origin = 0
                AND (ts <> FIRST_VALUE(ts) {first} OR predicted <> FIRST_VALUE(predicted) {first}) AS clash
            FROM (
                SELECT *, CASE WHEN reason IS NULL THEN id END AS row_key,
                    CASE WHEN reason IS NOT NULL OR id IS NULL THEN ts END AS spread
                FROM ({judged}) AS judged
            ) AS keyed
        ) AS placed"""


def transpile(query: str, dialect: str, tables: Sequence[Table], sample: int | None) -> str:
    sqlglot = driver("sqlglot", "spark" if dialect == "spark" else "postgres", tables[0].source.place)
    exp = sqlglot.exp

    def quote(name: str) -> str:
        return str(exp.to_identifier(name, quoted=True).sql(dialect))

    written = {table.name: relation(table.source, quote) for table in tables}
    if sample and "outcomes" in written:
        written["outcomes"] = f"(SELECT * FROM {written['outcomes']} AS whole LIMIT {sample})"

    def place(node: Any) -> Any:
        """The user's own SQL is already in the engine's dialect, so it goes in as it is."""
        return exp.Var(this=f"{written[node.name]} AS {node.name}") if isinstance(node, exp.Table) else node

    tree = sqlglot.parse_one(query, read="duckdb").transform(place)
    return str(tree.sql(dialect, unsupported_level=sqlglot.ErrorLevel.RAISE))
