"""Whole processes, timed, and the environments that they run in."""

import os
import statistics
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from benchmarks.speed import data
from benchmarks.speed.rivals import NO_TELEMETRY

ROOT = Path(__file__).parents[2]
PRIORWATCH = [sys.executable, "-m", "monitor"]
_PACKAGES = {
    "nannyml": ["nannyml==0.13.1", "statsmodels", "pandas<3"],
    "evidently": ["evidently==0.7.23", "pandas<3", "pyarrow"],
    "priorwatch": [str(ROOT)],
}
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"} | NO_TELEMETRY
ENVIRONMENT["AWS_EC2_METADATA_DISABLED"] = "true"


class Timed(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def timed(command: Sequence[object]) -> Timed:
    with TemporaryFile("w+") as out, TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=errors, env=ENVIRONMENT, cwd=ROOT)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        for stream in (out, errors):
            stream.seek(0)
        if process.returncode:
            sys.exit(f"{command} failed:\n{errors.read()}")
        return Timed(seconds, usage.ru_maxrss * 1024 / 1e6, out.read())


@dataclass(frozen=True)
class Bench:
    folder: Path
    runs: int

    def in_turns(self, jobs: Mapping[str, Callable[[], Timed]]) -> dict[str, Timed]:
        """The median time and the highest memory. Taking turns spreads the machine's moods evenly."""
        rounds = [{name: job() for name, job in jobs.items()} for _ in range(self.runs)]
        columns = {name: list(zip(*(found[name] for found in rounds), strict=True)) for name in jobs}
        return {name: Timed(statistics.median(s), max(m), outputs[-1]) for name, (s, m, outputs) in columns.items()}

    def python(self, name: str) -> Path:
        """A rival's own Python, or one with only priorwatch's requirements."""
        home = self.folder / name
        if not (home / "installed").exists():
            venv.create(home, with_pip=True, clear=True)
            timed([home / "bin/python", "-m", "pip", "install", "--quiet", *_PACKAGES[name]])
            (home / "installed").touch()
        return home / "bin/python"

    def rival(self, name: str, file: Path, *options: str) -> Timed:
        python = self.python(name) if name in _PACKAGES else sys.executable
        return timed([python, Path(__file__).with_name("rivals.py"), name, file, *options])

    def file(self, rows: int, format: str = "parquet") -> Path:
        """Written by another process, since a child's peak memory starts from its parent's."""
        file = self.folder / f"{rows}.{format}"
        if not file.exists():
            timed([sys.executable, "-m", data.__name__, rows, file])
        return file
