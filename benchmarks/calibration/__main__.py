"""How often the detector cries wolf, and how soon it sees a real change.

    .venv/bin/python -m benchmarks.calibration [PART ...] [--runs 1000] [--nannyml PYTHON]

The detector's constants were tuned on the seeds (0, n). Reported figures use (1, n), and the tests (2, n).
"""

import argparse
import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from benchmarks.calibration import peer, trials
from benchmarks.calibration.worlds import ADDED, BASIC, INCIDENTS, MILD, Incident

GROSS = {
    "prior ×10": Incident(10),
    "stuck on negative": Incident(recall=0, specificity=1),
    "stuck on positive": Incident(recall=1, specificity=0),
}
BOTH = {
    "prior ×2 and recall 0.80": Incident(2, 0.8),
    "prior ×0.5 and specificity 0.94": Incident(0.5, specificity=0.94),
}
STRONG = dict(list(INCIDENTS.items())[:4])

Repeat = Callable[..., np.ndarray]


def rate(episodes: np.ndarray) -> str:
    return f"{episodes.mean():.3f} ± {episodes.std() / np.sqrt(len(episodes)):.3f}"


def false_alarms(repeat: Repeat) -> None:
    for days in (30, 14):
        for name, world in BASIC.items():
            cells = [
                rate(repeat(trials.false_alarms, world=world, per_day=rows, reference_days=days))
                for rows in (5e3, 1e5, 5e6)
            ]
            print(f"{name}, {days} reference days, at 5,000 / 100,000 / 5M rows a day: {' / '.join(cells)}")


def added_worlds(repeat: Repeat) -> None:
    for name, world in ADDED.items():
        print(f"{name}: {rate(repeat(trials.false_alarms, 0.2 if world.delays else 1, world=world))}")
    print(f"100 segments, mild: {rate(repeat(trials.false_alarms, 0.2, world=MILD, segments=100))}")


def delays(repeat: Repeat) -> None:
    for name, incident in (INCIDENTS | {"prior ×2, built up over 14 days": Incident(2, ramp=14 * 24)}).items():
        print(f"{name}: median {np.median(repeat(trials.delay, incident=incident)):g} h")
    for name, incident in (STRONG | BOTH).items():
        print(f"verdict after 3 days of {name}: {repeat(trials.verdict_is_right, 0.5, incident=incident).mean():.1%}")


def budgets(repeat: Repeat) -> None:
    for budget in (0.01, 1):
        quiet = [rate(repeat(trials.false_alarms, 0.5, world=w, budget=budget)) for w in (MILD, ADDED["heavy tails"])]
        hours = [f"{np.median(repeat(trials.delay, 0.3, incident=i, budget=budget)):g}" for i in INCIDENTS.values()]
        print(f"false_alarms_per_month {budget}: mild {quiet[0]}, heavy tails {quiet[1]}; delays {' / '.join(hours)} h")


def every_minute(repeat: Repeat) -> None:
    for name, incident in GROSS.items():
        minutes = repeat(trials.watched_every_minute, 0.1, incident=incident, until_first=True)[:, 0]
        print(f"{name}: median {np.median(minutes):g} min")
    for name, incident in (STRONG | {"prior ×10": GROSS["prior ×10"]}).items():
        _, pages, cleared = repeat(trials.watched_every_minute, 0.03, incident=incident).T
        print(f"{name} for 3 days: {pages[pages > 0].mean():.2f} pages, median to clear {np.median(cleared):.0f} h")


def intervals(_: Repeat) -> None:
    for labels in trials.LABELS:
        worst = [min(trials.interval_coverage((1, n), labels, n, 20_000).values()) for n in (1, 3, 10, 30, 300, 3000)]
        print(f"{labels}: worst cover at 1, 3, 10, 30, 300, 3000 positives: {' / '.join(f'{w:.1%}' for w in worst)}")


PARTS = {part.__name__: part for part in (false_alarms, added_worlds, delays, budgets, every_minute, intervals)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}, or none; default: all")
    parser.add_argument("--runs", type=int, default=1000, help="runs for each figure; slow ones take a part of it")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--nannyml", metavar="PYTHON", help="the Python of an environment that has NannyML")
    options = parser.parse_args()
    with ProcessPoolExecutor(options.jobs) as pool:

        def repeat(trial: Callable[..., object], part: float = 1, **settings: object) -> np.ndarray:
            seeds = [(1, run) for run in range(max(2, round(options.runs * part)))]
            return np.array(list(pool.map(partial(trial, **settings), seeds, chunksize=5)))

        for name in [name for name in options.parts or PARTS if name != "none"]:
            print(f"\n## {name}")
            PARTS[name](repeat)
        if options.nannyml:
            print("\n## NannyML")
            peer.compare(options.nannyml, options.runs, float(repeat(trials.false_alarms, world=MILD).mean()))


if __name__ == "__main__":
    main()
