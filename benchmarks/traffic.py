"""Seeded outcomes for the survival scripts, with the counts that they must come to."""

import os
from collections import Counter
from pathlib import Path

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

HEADER = "id,timestamp,predicted,actual,score,line\n"
CLASSES = np.array(["good", "defect"])
MODEL = {
    "name": "line",
    "classes": ["good", "defect"],
    "positive": "defect",
    "source": {"path": "outcomes"},
    "segments": "line",
}
Cells = Counter[tuple[str, str]]


def traffic(start: int, seconds: int, rows: int) -> tuple[str, str, Cells]:
    """Rows at 2% prevalence in 10 segments, the labels that a tenth of them get later, and the final counts.

    Another tenth have no id, so only their file's cursor keeps them from counting twice.
    """
    random = np.random.default_rng(start)
    times = np.sort(random.integers(start + 1, start + seconds, rows))
    defect = random.random(rows) < 0.02
    scores = 1 / (1 + np.exp(-random.normal(np.where(defect, 1.4, -1.75))))
    actual, predicted = CLASSES[defect * 1].tolist(), CLASSES[(scores > 0.5) * 1].tolist()
    ids = [f"{start}-{n}" if n % 10 != 1 else "" for n in range(rows)]
    lines = random.integers(10, size=rows).tolist()
    outcomes = "".join(
        f"{ids[n]},{time},{predicted[n]},{actual[n] if n % 10 else ''},{score:.4f},{lines[n]}\n"
        for n, (time, score) in enumerate(zip(times.tolist(), scores.tolist(), strict=True))
    )
    labels = "id,actual\n" + "".join(f"{ids[n]},{actual[n]}\n" for n in range(0, rows, 10))
    return outcomes, labels, Counter(zip(actual, predicted, strict=True))


def deliver(file: Path, text: str, now: float) -> None:
    file.parent.mkdir(exist_ok=True)
    with file.open("a") as stream:
        stream.write(text)
    os.utime(file, (now - 60, now - 60))


def counted(metrics: bytes, window: str = "30d") -> Cells:
    return +Counter(
        {
            (sample.labels["actual"], sample.labels["predicted"]): int(sample.value)
            for family in text_string_to_metric_families(metrics.decode())
            if family.name == "priorwatch_outcomes"
            for sample in family.samples
            if (sample.labels["segment"], sample.labels["window"]) == ("all", window)
        }
    )
