"""Hands the simulated counts to NannyML, which lives in an environment of its own."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.calibration.trials import onset_of
from benchmarks.calibration.worlds import BASIC, INCIDENTS, simulate
from benchmarks.speed.rivals import NO_TELEMETRY


def compare(python: str, runs: int, our_false_alarms: float) -> None:
    seeds = [(1, run) for run in range(runs)]
    cells = {
        "tuning": [simulate((0, run)).cells[0] for run in range(runs)],
        "onsets": [onset_of(seed) for seed in seeds],
    }
    for name, world in BASIC.items():
        cells[name] = [simulate(seed, world).cells[0] for seed in seeds]
    for name, incident in INCIDENTS.items():
        cells[name] = [simulate(seed, incident=incident, during=(onset_of(seed), np.inf)).cells[0] for seed in seeds]
    with TemporaryDirectory() as folder:
        np.savez(Path(folder) / "cells.npz", **cells)
        script = Path(__file__).with_name("run_nannyml.py")
        subprocess.run(
            [python, script, Path(folder) / "cells.npz", str(our_false_alarms)],
            check=True,
            env=os.environ | NO_TELEMETRY,
        )
