"""Outcomes at 0.3% prevalence, with UUIDs, scores and 20 segments. The same arguments give the same rows."""

import json
import sys
from pathlib import Path

import duckdb

START, SECONDS = 1_767_225_600, 30 * 86400


def outcomes(rows: int, start: float = START, seconds: float = SECONDS, first: int = 0, segments: int = 20) -> str:
    """A query. Row number i has the same id, label and score wherever it appears."""
    return f"""
        SELECT ((hash(i, 'high')::UHUGEINT << 64) + hash(i))::UUID::VARCHAR AS id,
            to_timestamp({start} + (i - {first}) * {seconds / rows}) AS timestamp,
            actual, (z >= 1.75)::TINYINT AS predicted, 1 / (1 + exp(3.5 - 2 * z)) AS score,
            'line-' || hash(i || 'line') % {segments} AS line
        FROM (
            SELECT i, actual, 3.156 * actual + sqrt(-2 * ln({_uniform("a")})) * cos(2 * pi() * {_uniform("b")}) AS z
            FROM (SELECT i, ({_uniform("y")} < 0.003)::TINYINT AS actual FROM range({first}, {first + rows}) t(i)))
    """


def _uniform(salt: str) -> str:
    return f"((hash(i || '{salt}') >> 11) + 0.5) / 2 ** 53"


def write(query: str, file: Path) -> Path:
    """The format follows the name. A file appears whole, and one that exists is kept."""
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_name(f".{file.name}")
        with duckdb.connect() as db:
            db.execute(f"SET TimeZone = 'UTC'; SET enable_progress_bar = false; COPY ({query}) TO '{draft}'")
        draft.rename(file)
    return file


def model(file: Path, name: str = "line", **settings: object) -> dict[str, object]:
    costs = {"miss": 500, "false_alarm": 2}
    return {
        "name": name,
        "classes": [0, 1],
        "source": {"path": str(file)},
        "segments": "line",
        "costs": costs,
    } | settings


def config(folder: Path, *models: dict[str, object], **settings: object) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "priorwatch.yaml").write_text(json.dumps({"models": models} | settings))
    return folder / "priorwatch.yaml"


if __name__ == "__main__":
    query, file = outcomes(int(sys.argv[1])), Path(sys.argv[2])
    halves = {
        ".predictions": f"SELECT * EXCLUDE actual FROM ({query})",
        ".labels": f"SELECT id, actual FROM ({query}) ORDER BY hash(id)",
    }
    write(halves.get(file.suffixes[0], query), file)
