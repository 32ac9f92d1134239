"""Time `priorwatch replay` on 100 models with 60 days of hourly counts. A fifth of them have an incident.

.venv/bin/python -m benchmarks.replay
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.calibration.worlds import CLASSES, INCIDENTS, NOTHING, simulate
from monitor.spelling import format_time

MODELS, MAX_SECONDS = 100, 30


def main() -> None:
    with TemporaryDirectory() as folder:
        models = []
        for index in range(MODELS):
            incident = NOTHING if index % 5 else list(INCIDENTS.values())[index // 5 % 4]
            counts = simulate(index, incident=incident, during=(40 * 24, 45 * 24)).counts()
            cells = zip(counts.bucket, counts.actual, counts.predicted, counts.rows, strict=True)
            rows = "".join(f"{format_time(t)},{CLASSES[a]},{CLASSES[p]},{n:.0f}\n" for t, a, p, n in cells)
            (Path(folder) / f"{index}.csv").write_text("timestamp,actual,predicted,n\n" + rows)
            evaluation = {"recall": {"defect": 0.92, "good": 0.96}, "prevalence": {"defect": 0.5}, "rows": 600}
            source = {"source": {"path": f"{index}.csv"}, "columns": {"count": "n"}}
            models.append({"name": f"m{index}", "classes": CLASSES, "evaluation": evaluation, **source})
        (Path(folder) / "config.yaml").write_text(json.dumps({"models": models}))
        command = [sys.executable, "-m", "monitor", "replay", "--config", "config.yaml", "--format", "json"]
        started = time.perf_counter()
        done = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE)
        seconds = time.perf_counter() - started
    alerted = {episode["model"] for episode in json.loads(done.stdout)["episodes"]}
    found = sum(f"m{index}" in alerted for index in range(0, MODELS, 5))
    print(f"{MODELS} models in {seconds:.1f} s (target {MAX_SECONDS}); {found} of {MODELS // 5} incidents found")
    sys.exit(seconds > MAX_SECONDS)


if __name__ == "__main__":
    main()
