"""priorwatch beside NannyML, Evidently, pandas with scikit-learn, and one bare GROUP BY, on the same files.

    .venv/bin/python -m benchmarks.speed [files labels scores cycle idle fleet scrape python start rest huge]

With no name it runs all but `huge`, which takes 100 million rows and 10 GB of disk. The rivals' environments and the
data are made once, in benchmarks/data. It stops if any counts differ.
"""

import argparse
import os
from pathlib import Path

from benchmarks.speed import calls, daemon, files, rest
from benchmarks.speed.processes import Bench

PARTS = {
    "files": files.against_rivals,
    "labels": files.labels_apart,
    "scores": files.cost_of_scores,
    "cycle": daemon.cycle,
    "idle": daemon.idle,
    "fleet": daemon.fleet,
    "scrape": daemon.scrape,
    "python": calls.evaluate,
    "start": calls.start,
    "rest": rest.everything_else,
    "huge": files.huge,
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("parts", nargs="*", metavar="PART")
parser.add_argument("--folder", type=Path, default=Path(__file__).parents[1] / "data")
parser.add_argument("--runs", type=int, default=3, help="each figure is the median of so many")
options = parser.parse_args()
if unknown := set(options.parts) - PARTS.keys():
    parser.error(f"no such part: {', '.join(unknown)}")
print(f"{os.cpu_count()} cores, medians of {options.runs}")
for name in options.parts or list(PARTS)[:-1]:
    print(f"\n== {name}", flush=True)
    PARTS[name](Bench(options.folder.absolute(), options.runs))
