"""A simulated defect line for the real daemon to watch: evaluated 50/50, live at 0.3%."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from monitor.spelling import DAY, HOUR, format_time

HISTORY = 35 * DAY
#: When the changes began, before the demo starts.
CHANGED = 3 * DAY
_LINES = {"A": 0.45, "B": 0.35, "C": 0.2}
_UNITS_PER_SECOND = 100_000 / DAY
_ARRIVE_EVERY = 2


@dataclass(frozen=True)
class Station:
    """An inspection model, and how things stand once its change has begun."""

    name: str
    story: str
    prevalence: float = 0.003
    recall: float = 0.92


USUAL = Station("solder", "nothing has changed")
STATIONS = (
    USUAL,
    Station("coating", "a bad batch of paint has raised defects from 0.3% to 1.2%", prevalence=0.012),
    Station("weld", "a smudged lens has cut recall from 92% to 70%", recall=0.70),
)


class Factory:
    """Writes a config and a growing file of counted outcomes for each station."""

    def __init__(self, folder: Path, now: float) -> None:
        self._folder, self._written = folder, int(now)
        self._random = np.random.default_rng(2)
        self.config = folder / "priorwatch.yaml"
        models = [
            {
                "name": station.name,
                "classes": ["good", "defect"],
                "positive": "defect",
                "source": {"kind": "files", "path": f"{station.name}.csv"},
                "columns": {"count": "units"},
                "segments": ["line"],
                "evaluation": {"counts": {"defect": {"defect": 276, "good": 24}, "good": {"defect": 12, "good": 288}}},
            }
            for station in STATIONS
        ]
        self.config.write_text(json.dumps({"interval": "5s", "models": models}, indent=2))
        open_hour = self._written - self._written % HOUR
        for station in STATIONS:
            rows = ["timestamp,line,actual,predicted,units\n"]
            for hour in range(open_hour - HISTORY, open_hour, HOUR):
                rows += self._rows(station if hour >= open_hour - CHANGED else USUAL, hour, HOUR)
            (folder / f"{station.name}.csv").write_text("".join(rows))
        self._append(open_hour, self._written - open_hour)

    def produce(self, now: float) -> None:
        """Add the outcomes since the last call."""
        if (seconds := int(now) - self._written) >= _ARRIVE_EVERY:
            self._written += seconds
            self._append(self._written, seconds)

    def _append(self, time: int, seconds: int) -> None:
        for station in STATIONS:
            with (self._folder / f"{station.name}.csv").open("a") as file:
                file.writelines(self._rows(station, time, seconds))

    def _rows(self, station: Station, time: int, seconds: int) -> Iterator[str]:
        defects, good = station.prevalence, 1 - station.prevalence
        cells = {
            "defect,defect": defects * station.recall,
            "defect,good": defects * (1 - station.recall),
            "good,defect": good * 0.04,
            "good,good": good * 0.96,
        }
        stamp = format_time(time)
        units = self._random.poisson(
            np.outer(list(_LINES.values()), list(cells.values())) * _UNITS_PER_SECOND * seconds
        )
        for line, by_cell in zip(_LINES, units.tolist(), strict=True):
            yield from (f"{stamp},{line},{cell},{n}\n" for cell, n in zip(cells, by_cell, strict=True) if n)


def introduction() -> str:
    stories = "\n".join(f"  {station.name}: {station.story}" for station in STATIONS)
    return (
        "Three models inspect 100,000 units a day each. All scored 94% on a 50/50 test set, and all run\n"
        f"where 0.3% of units are defective. In the last three days:\n\n{stories}\n\n"
        "priorwatch is told none of that. From the outcomes alone it finds:"
    )
