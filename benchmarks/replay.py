"""Time `priorwatch replay` on 100 models with 60 days of hourly counts, a fifth of them with an incident, and on one
model of 100 segments with an incident in all of them.

.venv/bin/python -m benchmarks.replay
"""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.calibration.worlds import CLASSES, INCIDENTS, NOTHING, START, Incident, Run, simulate
from monitor.spelling import HOUR, format_time

MODELS, SEGMENTS, MAX_SECONDS = 100, 100, 30
DURING = 40 * 24, 45 * 24


def replayed(runs: Sequence[Run]) -> tuple[float, list[dict[str, Any]]]:
    """The seconds that it took, and the episodes."""
    with TemporaryDirectory() as folder:
        models = []
        for index, run in enumerate(runs):
            rows = "".join(
                f"{format_time(START + hour * HOUR)},{line},{CLASSES[actual]},{CLASSES[predicted]},{n}\n"
                for (line, hour, actual, predicted), n in np.ndenumerate(run.cells)
                if n
            )
            (Path(folder) / f"{index}.csv").write_text("timestamp,line,actual,predicted,n\n" + rows)
            evaluation = {"recall": {"defect": 0.92, "good": 0.96}, "prevalence": {"defect": 0.5}, "rows": 600}
            source = {"source": {"path": f"{index}.csv"}, "columns": {"count": "n"}}
            segments = {"segments": "line"} if len(run.cells) > 1 else {}
            models.append({"name": f"m{index}", "classes": CLASSES, "evaluation": evaluation, **source, **segments})
        (Path(folder) / "config.yaml").write_text(json.dumps({"models": models}))
        command = [sys.executable, "-m", "monitor", "replay", "--config", "config.yaml", "--format", "json"]
        started = time.perf_counter()
        done = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE)
        return time.perf_counter() - started, json.loads(done.stdout)["episodes"]


def main() -> None:
    incidents = [NOTHING if index % 5 else list(INCIDENTS.values())[index // 5 % 4] for index in range(MODELS)]
    seconds, episodes = replayed([simulate(n, incident=one, during=DURING) for n, one in enumerate(incidents)])
    alerted = {episode["model"] for episode in episodes}
    found = sum(f"m{index}" in alerted for index in range(0, MODELS, 5))
    print(f"{MODELS} models in {seconds:.1f} s (target {MAX_SECONDS}); {found} of {MODELS // 5} incidents found")
    one, episodes = replayed([simulate(0, per_day=3e6, incident=Incident(3), during=DURING, segments=SEGMENTS)])
    alerted = {episode["segment"] for episode in episodes} - {"all"}
    print(f"One model of {SEGMENTS} segments in {one:.1f} s; {len(alerted)} of them alerted")
    sys.exit(seconds > MAX_SECONDS)


if __name__ == "__main__":
    main()
