"""Makes the committed state of the current format. Run it only when the format's number changes:

.venv/bin/python -m tests.survival.old_state
"""

import lzma
from pathlib import Path
from tempfile import TemporaryDirectory

from monitor.counting.backup import back_up
from monitor.counting.schema import FORMAT
from monitor.spelling import HOUR
from tests.support.site import Site, ago

SETTINGS = {
    "columns": {"count": "n"},
    "segments": "line",
    "labels": {"maturity": "2h", "source": {"path": "labels"}},
    "reference": {"prevalence": {"defect": 0.003}},
}
#: In each hour and segment: predicted, actual, score and rows.
CELLS = [("good", "good", 0.125, 930), ("defect", "good", 0.75, 40), ("good", "defect", 0.25, 5)]
CELLS += [("defect", "defect", 0.875, 25)]


def packed(version):
    return Path(__file__).with_name(f"format-{version}.duckdb.xz")


def outcomes():
    """Two days on two lines. The caught defects have no id, and the missed ones get their labels later."""
    text = "id,timestamp,predicted,actual,score,n,line\n"
    for hour in range(3, 51):
        for line in "ab":
            for predicted, actual, score, n in CELLS:
                id, label = f"{hour}{line}{score}" * (score != 0.875), actual * (score != 0.25)
                text += f"{id},{ago(hour)},{predicted},{label},{score},{n},{line}\n"
    return text


def main():
    with TemporaryDirectory() as folder, Site(Path(folder)) as site:
        site.configure(**SETTINGS)
        site.write("a.csv", outcomes())
        site.write("labels/early.csv", "id,actual\nwaits,defect\n")
        site.pull(-HOUR)
        late = "".join(f"{hour}{line}0.25,defect,{ago(hour - 2)}\n" for hour in range(3, 51) for line in "ab")
        site.write("labels/late.csv", "id,actual,labelled_at\n" + late)
        site.pull(HOUR)
        [copy] = back_up(site.folder / "state", site.folder / "copy")
        packed(FORMAT).write_bytes(lzma.compress(copy.read_bytes()))
        print(packed(FORMAT), site.alert("prior_drift").start)


if __name__ == "__main__":
    main()
