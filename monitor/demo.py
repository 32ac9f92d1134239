"""A simulated defect line for the real daemon to watch: evaluated 50/50, live at 0.3%."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit, ndtr, ndtri

from monitor.spelling import DAY, HOUR, format_time

HISTORY = 35 * DAY
#: When the changes began, before the demo starts.
CHANGED = 3 * DAY
_LINES = {"A": 0.45, "B": 0.35, "C": 0.2}
_UNITS_PER_SECOND = 100_000 / DAY
_ARRIVE_EVERY = 2
_CLASSES = ("good", "defect")
#: Good units' scores are standard normal until they are squashed into 0 to 1. From here on 4% of them are flagged.
_FLAG_FROM = float(ndtri(0.96))
_STEPS = np.arange(-8, 16) / 4
_SCORES = expit(1.5 * _STEPS).round(3).tolist()
_EDGES = np.concatenate([[-np.inf], _FLAG_FROM + _STEPS[1:], [np.inf]])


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
                "classes": _CLASSES,
                "positive": "defect",
                "source": {"kind": "files", "path": f"{station.name}.csv"},
                "columns": {"count": "units"},
                "costs": {"miss": 500, "false_alarm": 2},
                "segments": ["line"],
                "evaluation": {"counts": {"defect": {"defect": 276, "good": 24}, "good": {"defect": 12, "good": 288}}},
            }
            for station in STATIONS
        ]
        self.config.write_text(json.dumps({"interval": "5s", "models": models}, indent=2))
        open_hour = self._written - self._written % HOUR
        for station in STATIONS:
            rows = ["timestamp,line,actual,predicted,score,units\n"]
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
        """Each class's scores are normal on a scale of their own, and are written as the nearest of a few dozen."""
        shares = [
            prevalence * np.diff(ndtr(_EDGES - mean))
            for prevalence, mean in (
                (1 - station.prevalence, 0),
                (station.prevalence, _FLAG_FROM + ndtri(station.recall)),
            )
        ]
        units = self._random.poisson(np.multiply.outer(list(_LINES.values()), shares) * _UNITS_PER_SECOND * seconds)
        stamp, lines = format_time(time), list(_LINES)
        for (line, actual, score), n in zip(np.argwhere(units).tolist(), units[units > 0].tolist(), strict=True):
            yield f"{stamp},{lines[line]},{_CLASSES[actual]},{_CLASSES[_SCORES[score] >= 0.5]},{_SCORES[score]},{n}\n"


def introduction() -> str:
    stories = "\n".join(f"  {station.name}: {station.story}" for station in STATIONS)
    return (
        "Three models inspect 100,000 units a day each. All scored 94% on a 50/50 test set, and all run\n"
        "where 0.3% of units are defective. A miss costs 500, and a false alarm 2. In the last three days:\n\n"
        f"{stories}\n\n"
        "priorwatch is told none of that. From the outcomes alone it finds:"
    )
